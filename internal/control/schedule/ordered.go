package schedule

import (
	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Blocking says what a job that does not fit does to those ranked after it.
type Blocking bool

// The two kinds of Blocking.
const (
	Strict   Blocking = true  // it holds up its whole queue
	Skipping Blocking = false // it holds up only the jobs of its own shape
)

// Ordered starts jobs in the order of a Rank and, left to itself, never stops one.
type Ordered struct {
	// MakeRoom, if set, may stop jobs of later rank for one that does not fit. It
	// returns the slots, or nil.
	MakeRoom func(p engine.Pass, j *engine.Job) []cluster.Slot
	// Delay may be nil.
	Delay Delay

	rank     Rank
	blocking Blocking
	placer   Placer

	lanes  []*lane // by queue if Strict, by class if Skipping
	active []*lane // to look at in the next pass, whether or not they have room
	heads  heap.Heap[*lane]
}

// lane is jobs that block one another.
type lane struct {
	jobs  Ranked
	queue *engine.Queue
	// class is set if the lane need only be tried when that has room.
	class   *engine.Class
	triedAt uint64     // queue.Freed when its first job was refused; 0 after a new first
	retryAt model.Time // when its first job is next allowed more nodes, or Never
	active  bool
}

// Delay limits where a job may go, by how long it has waited. It must allow a
// job at least as much as any later one of its class.
type Delay interface {
	// Open sets the placer up for a job. It returns when the job will next be
	// allowed more, or Never.
	Open(j *engine.Job, now model.Time) model.Time
}

// NewOrdered returns the policy.
func NewOrdered(rank Rank, blocking Blocking, placer Placer) *Ordered {
	return &Ordered{rank: rank, blocking: blocking, placer: placer}
}

// Enqueue implements engine.Scheduler.
func (o *Ordered) Enqueue(_ engine.View, j *engine.Job) {
	id := j.Class().ID()
	if o.blocking == Strict {
		id = j.Class().Queue().ID()
	}
	slot := dense.At(&o.lanes, id)
	if *slot == nil {
		*slot = &lane{queue: j.Class().Queue()}
		// A placement may find room for unequal bundles where the engine finds none.
		if o.blocking == Skipping && o.MakeRoom == nil && len(j.Shape().Parts) == 1 {
			(*slot).class = j.Class()
		}
	}
	l := *slot
	l.jobs.Add(o.rank(j), j)
	if l.jobs.Heap[0].Value == j {
		l.triedAt = 0
	}
	o.activate(l)
}

// Head returns the job that holds up a queue that has admitted jobs, under Strict.
func (o *Ordered) Head(q *engine.Queue) *engine.Job { return o.lanes[q.ID()].jobs.First().Value }

// Schedule implements engine.Scheduler.
func (o *Ordered) Schedule(p engine.Pass) {
	o.offerLanes(p)
	for len(o.heads) > 0 && p.Err() == nil {
		offered := o.heads.Pop()
		l := offered.Value
		if l.isHopeless() { // the room is taken, so most of the others are too
			o.heads.Keep(func(other *heap.Item[*lane]) bool { return !other.Value.isHopeless() })
			continue
		}
		if first := l.jobs.First(); first == nil || first.Tie != offered.Tie { // it has left
			o.offer(l)
			continue
		}
		j := l.jobs.Heap[0].Value
		l.retryAt = model.Never
		if o.Delay != nil {
			l.retryAt = o.Delay.Open(j, p.Now())
		}
		slots := o.placer.Place(j.Shape())
		if slots == nil && o.MakeRoom != nil {
			slots = o.MakeRoom(p, j)
		}
		if slots == nil {
			o.refuse(p, l, j)
			continue
		}
		l.jobs.Pop()
		p.Start(j, slots)
		o.offer(l)
	}
}

// isHopeless reports whether the lane can be left until its class has room.
func (l *lane) isHopeless() bool { return l.class != nil && l.class.LacksRoom() }

// offerLanes offers the lanes whose first job might fare better than last time.
func (o *Ordered) offerLanes(p engine.Pass) {
	if o.blocking == Skipping && p.Admitted() > 0 {
		o.activateThoseWithRoom(p)
	}
	kept := o.active[:0]
	for _, l := range o.active {
		if l.queue.Admitted() == 0 {
			l.jobs.Heap = l.jobs.Heap[:0]
		}
		l.active = len(l.jobs.Heap) > 0 && l.class == nil
		if l.active {
			kept = append(kept, l)
		}
		if len(l.jobs.Heap) > 0 && (l.triedAt != l.queue.Freed() || l.retryAt <= p.Now()) {
			if o.blocking == Strict {
				p.ClearReasons(l.queue)
			}
			o.offer(l)
		}
	}
	o.active = kept
}

func (o *Ordered) activateThoseWithRoom(p engine.Pass) {
	for _, q := range p.Queues() {
		if q.Admitted() == 0 {
			continue
		}
		for _, class := range q.WithRoom() {
			if class.Admitted() > 0 {
				o.activate(o.lanes[class.ID()])
			}
		}
	}
}

func (o *Ordered) activate(l *lane) {
	if !l.active {
		l.active = true
		o.active = append(o.active, l)
	}
}

// offer does not yet look whether the lane's first job still waits, since most offers come to nothing.
func (o *Ordered) offer(l *lane) {
	if len(l.jobs.Heap) > 0 {
		o.heads.Push(l.jobs.Heap[0].Key, l.jobs.Heap[0].Tie, l)
	}
}

func (o *Ordered) refuse(p engine.Pass, l *lane, first *engine.Job) {
	l.triedAt = l.queue.Freed()
	if l.retryAt < model.Never && p.Fits(first.Shape()) {
		const kept = "the nodes with room are kept for other jobs until a timeout"
		p.Wake(l.retryAt)
		p.Refuse(first.Class(), engine.Reason{Cause: model.Reserved, Detail: kept})
	} else {
		p.NoRoom(first.Class())
	}
	if o.blocking == Strict {
		p.RefuseRest(l.queue, engine.Reason{Cause: model.Behind, Ahead: first.Submission()})
	}
}
