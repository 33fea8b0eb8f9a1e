package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// queue is the waiting pods. They are tried by priority and then by their last attempt, the earliest first.
//
// Pods that are woken together fail in their order, and so keep it. A pod's turn therefore changes only when some are
// woken and others not: those that are go behind those that are not.
type queue struct {
	byClass [][]*lane
	active  heap.Heap[*lane]
	// front and back are the lowest and the highest turn that have been given.
	front, back uint64
}

func newQueue() queue { return queue{front: 1 << 62, back: 1 << 62} }

// lane is the waiting pods that fare alike: if one can neither fit nor evict, none can.
type lane struct {
	class *engine.Class
	laneKey
	pods    []entry // by rising turn
	active  bool
	watched bool

	// refusedBy is what kept a ruled pod off the nodes at its last attempt.
	refusedBy refusals
	// searched is the evictor's mark when it last found no node that eviction would give room, or 0.
	searched int
}

type laneKey struct {
	priority int
	evicts   bool
	splits   bool // its jobs' pods may start apart
}

type entry struct {
	ref  engine.Ref
	turn uint64
	// nominated is where the pod has evicted others, until its next attempt.
	nominated []cluster.Slot
}

// laneOf returns the lane for a job, which it makes if there is none.
func (q *queue) laneOf(j *engine.Job, evicts, splits bool) *lane {
	lanes, key := dense.At(&q.byClass, j.Class().ID()), laneKey{j.Owner().Priority, evicts, splits}
	at := slices.IndexFunc(*lanes, func(l *lane) bool { return l.laneKey == key })
	if at < 0 {
		at = len(*lanes)
		*lanes = append(*lanes, &lane{class: j.Class(), laneKey: key})
	}
	return (*lanes)[at]
}

// add gives a job a turn in its lane. A turn of 0 is at the back.
func (q *queue) add(l *lane, j *engine.Job, turn uint64) {
	if turn == 0 {
		q.back++
		turn = q.back
	}
	at := len(l.pods)
	for at > 0 && l.pods[at-1].turn > turn {
		at--
	}
	l.pods = slices.Insert(l.pods, at, entry{ref: j.Ref(), turn: turn})
}

// first returns the lane's first pod that still waits, or nil.
func (l *lane) first() *entry {
	for len(l.pods) > 0 && !l.pods[0].ref.Current() {
		l.pods = l.pods[1:]
	}
	if len(l.pods) == 0 {
		return nil
	}
	return &l.pods[0]
}

// activate has a lane tried in this round. It does not yet look whether its first pod still waits.
func (q *queue) activate(l *lane) {
	if !l.active && len(l.pods) > 0 {
		l.active = true
		q.active.Push(-int64(l.priority), l.pods[0].turn, l)
	}
}

// isHopeless reports whether the lane can be left until its class has room.
func (l *lane) isHopeless() bool { return !l.watched && l.class.LacksRoom() }

// parkHopeless takes such lanes out of the round.
func (q *queue) parkHopeless() {
	q.active.Keep(func(item *heap.Item[*lane]) bool {
		item.Value.active = !item.Value.isHopeless()
		return item.Value.active
	})
}

// pop returns the lane whose first pod is next, or nil at the end of a round.
func (q *queue) pop() *lane {
	for len(q.active) > 0 {
		item := q.active.Pop()
		l := item.Value
		l.active = false
		if first := l.first(); first != nil && first.turn == item.Tie {
			return l
		}
		q.activate(l) // that pod has left
	}
	return nil
}

// nominate puts a lane's first pod ahead of all others of its priority. In Kubernetes those may go first,
// but must leave it its room.
func (q *queue) nominate(l *lane, slots []cluster.Slot) {
	q.front--
	l.pods[0].turn, l.pods[0].nominated = q.front, slots
	q.activate(l)
}

// toFront puts the pods of some lanes that are not active ahead of all others, and keeps their order.
func (q *queue) toFront(lanes []*lane) {
	for _, e := range slices.Backward(inTurn(lanes)) {
		q.front--
		e.turn = q.front
	}
}

// toBack puts them behind all others.
func (q *queue) toBack(lanes []*lane) {
	for _, e := range inTurn(lanes) {
		q.back++
		e.turn = q.back
	}
}

func inTurn(lanes []*lane) (entries []*entry) {
	for _, l := range lanes {
		for i := range l.pods {
			entries = append(entries, &l.pods[i])
		}
	}
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.turn, b.turn) })
	return entries
}
