package schedule

import (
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
	MakeRoom func(e *engine.Engine, j *engine.Job) []cluster.Slot

	rank     Rank
	blocking Blocking
	placer   Placer
	gate     Gate // may be nil

	lanes  []*lane // by queue if Strict, by class if Skipping
	active []*lane
	heads  heap.Heap[*lane]
}

// lane is jobs that block one another.
type lane struct {
	jobs    ranked
	queue   *engine.Queue
	triedAt uint64     // queue.Freed when its first job was refused; 0 after a new first
	retryAt model.Time // when its first job's gate opens further, or Never
	active  bool
}

// Gate limits where a job may go, by how long it has waited. It must be at
// least as open to a job as to any later one of its class.
type Gate interface {
	// Open sets the placer up for a job. It returns when the job will next be
	// allowed more, or Never.
	Open(j *engine.Job, now model.Time) model.Time
}

// Gated returns the policy with a gate before its placer.
func (o *Ordered) Gated(g Gate) *Ordered {
	o.gate = g
	return o
}

// NewOrdered returns the policy.
func NewOrdered(rank Rank, blocking Blocking, placer Placer) *Ordered {
	return &Ordered{rank: rank, blocking: blocking, placer: placer}
}

// Enqueue implements engine.Scheduler.
func (o *Ordered) Enqueue(_ *engine.Engine, j *engine.Job) {
	id := j.Class.ID
	if o.blocking == Strict {
		id = j.Class.Queue.ID
	}
	slot := grow(&o.lanes, id)
	if *slot == nil {
		*slot = &lane{queue: j.Class.Queue}
	}
	l := *slot
	l.jobs.Push(o.rank(j), j.Generation, j)
	if l.jobs.Heap[0].Value == j {
		l.triedAt = 0
	}
	if !l.active {
		l.active = true
		o.active = append(o.active, l)
	}
}

// Schedule implements engine.Scheduler.
func (o *Ordered) Schedule(e *engine.Engine) {
	kept := o.active[:0]
	for _, l := range o.active {
		if l.queue.Waiting == 0 || len(l.jobs.Heap) == 0 {
			l.jobs.Heap, l.active = l.jobs.Heap[:0], false
			continue
		}
		kept = append(kept, l)
		if l.triedAt != l.queue.Freed || l.retryAt <= e.Now() {
			if o.blocking == Strict {
				l.queue.ClearReasons()
			}
			o.offer(l)
		}
	}
	o.active = kept
	for len(o.heads) > 0 && e.Err() == nil {
		l := o.heads.Pop().Value
		j := l.jobs.Heap[0].Value
		l.retryAt = model.Never
		if o.gate != nil {
			l.retryAt = o.gate.Open(j, e.Now())
		}
		slots := o.placer.Place(j.Shape)
		if slots == nil && o.MakeRoom != nil {
			slots = o.MakeRoom(e, j)
		}
		if slots != nil {
			l.jobs.Pop()
			e.Start(j, slots)
			o.offer(l)
			continue
		}
		l.triedAt = l.queue.Freed
		if l.retryAt < model.Never && e.Cluster.FirstFit().Place(j.Shape) != nil {
			e.Wake(l.retryAt)
			j.Class.Refuse(engine.Reason{Cause: model.Reserved, Detail: "the nodes with room are kept for other jobs until a timeout"})
		} else {
			e.NoRoom(j.Class)
		}
		if o.blocking == Strict {
			l.queue.RefuseRest(engine.Reason{Cause: model.Behind, Ahead: j.Job})
		}
	}
}

func (o *Ordered) offer(l *lane) {
	if first := l.jobs.first(); first != nil {
		o.heads.Push(first.Key, first.Tie, l)
	}
}

// ranked is waiting jobs by rank, with their Generation as the tie.
type ranked struct{ heap.Heap[*engine.Job] }

// first returns the best job that is still waiting, or nil.
func (r *ranked) first() *heap.Item[*engine.Job] {
	for len(r.Heap) > 0 {
		if top := &r.Heap[0]; top.Value.Generation == top.Tie {
			return top
		}
		r.Pop()
	}
	return nil
}

// add pushes a running job, first clearing out those that have stopped if they
// have come to outnumber the rest.
func (r *ranked) add(key int64, j *engine.Job, running int) {
	if len(r.Heap) > 2*running+64 {
		r.Keep(func(item *heap.Item[*engine.Job]) bool { return item.Value.Generation == item.Tie })
	}
	r.Push(key, j.Generation, j)
}
