// Package easy is EASY backfill: first come, first served, except that a later
// job may start if, going by estimates, that does not delay the first waiting one.
package easy

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

type scheduler struct {
	placer    schedule.Placer
	estimator engine.Estimator
	fifo      *schedule.Ordered

	shortlists []shortlist // by class
	fresh      []engine.Ref
	running    schedule.Ranked // by expected end
	candidates heap.Heap[candidate]
	plan       reservation
}

type candidate struct {
	job       *engine.Job
	shortOnly bool // the class's jobs that outlast the reservation are in its way
}

// reservation is the earliest start of the first waiting job.
type reservation struct {
	job   *engine.Job
	at    model.Time           // Never if no running job's end would make room
	slots []cluster.Slot       // one way in which it could start then
	ended []schedule.RankedJob // the running jobs expected to end by then
	// tight is set if no node will have room for a bundle beyond those of slots,
	// so that the job cannot make way by starting elsewhere.
	tight bool
}

// Policy is the component.
var Policy = &control.Policy{Name: "easy", Deployed: true, Build: func(b *control.PolicyBuilder) (engine.Scheduler, error) {
	fifo := schedule.NewOrdered(schedule.ByArrival, schedule.Strict, b.Placer)
	return &scheduler{placer: b.Placer, estimator: b.Estimator(), fifo: fifo}, nil
}}

// Enqueue implements engine.Scheduler.
func (s *scheduler) Enqueue(v engine.View, j *engine.Job) {
	s.fifo.Enqueue(v, j)
	s.fresh = append(s.fresh, j.Ref())
}

// Observe keeps the running jobs in order of expected end.
func (s *scheduler) Observe(v engine.View, ev engine.Event) {
	if ev.Kind == engine.Started {
		s.running.Sweep(len(v.Running()))
		s.running.Add(int64(s.estimator.End(ev.Job)), ev.Job)
	}
}

// Schedule implements engine.Scheduler.
func (s *scheduler) Schedule(p engine.Pass) {
	s.fifo.Schedule(p)
	for _, ref := range s.fresh { // most jobs start at once and are never listed
		if j := ref.Job(); ref.Current() {
			dense.At(&s.shortlists, j.Class().ID()).add(ref, s.estimator.RunTime(j))
		}
	}
	s.fresh = s.fresh[:0]
	for _, q := range p.Queues() {
		if q.Admitted() > 1 {
			s.backfill(p, q, s.fifo.Head(q))
		}
	}
}

func (s *scheduler) backfill(p engine.Pass, q *engine.Queue, head *engine.Job) {
	for class := range q.Classes {
		switch {
		case class == head.Class():
		case p.Fits(class.Shape()):
			s.offer(candidate{job: class.First()})
		default:
			p.NoRoom(class)
		}
	}
	if len(s.candidates) == 0 {
		return
	}
	s.reserve(p, head)
	for len(s.candidates) > 0 && p.Err() == nil {
		s.try(p, s.candidates.Pop().Value)
	}
	for _, item := range s.plan.ended {
		if item.Tie != 0 { // else it started in this pass, and is in s.running
			s.running.Restore(item)
		}
	}
}

func (s *scheduler) offer(c candidate) { s.candidates.Push(0, c.job.Generation(), c) }

// reserve ends running jobs in a what-if, soonest first, until j fits. It leaves
// them out of s.running.
func (s *scheduler) reserve(p engine.Pass, j *engine.Job) {
	r, c := &s.plan, p.Cluster()
	*r = reservation{job: j, at: model.Never, slots: r.slots[:0], ended: r.ended[:0]}
	t := c.Try()
	defer t.Undo()
	for top := s.running.First(); top != nil && top.Key < int64(model.Never); top = s.running.First() {
		at := max(p.Now(), model.Time(top.Key)) // one that overran may end at any moment
		if at > r.at {
			break
		}
		slots := top.Value.Slots()
		r.ended = append(r.ended, s.running.Pop())
		t.Release(slots...)
		if r.at == model.Never && schedule.CouldHelp(c, slots, j.Shape()) {
			r.slots = append(r.slots, c.FirstFit().Place(j.Shape())...)
			if len(r.slots) > 0 {
				r.at = at
			}
		}
	}
	if need := j.Shape().Parts[0].Need; r.at < model.Never && len(j.Shape().Parts) == 1 && !need.Exclusive {
		t.Take(r.slots...)
		spare, _ := c.FirstFit().Choose(need)
		r.tight = spare == nil
	}
}

// try starts a job unless that would delay the reservation, and offers the next of its class.
func (s *scheduler) try(p engine.Pass, c candidate) {
	j, class := c.job, c.job.Class()
	slots := s.placer.Place(j.Shape())
	if slots == nil {
		p.NoRoom(class)
		return
	}
	window := s.plan.at - p.Now()
	if s.plan.at == model.Never || s.estimator.RunTime(j) <= window {
		s.plan.ended = append(s.plan.ended, schedule.RankedJob{Value: j})
	} else {
		slots = s.besideReservation(p.Cluster(), j, slots)
	}
	if slots != nil {
		p.Start(j, slots)
	} else {
		c.shortOnly = true
	}
	c.job = class.First()
	if c.shortOnly {
		c.job = s.shortlists[class.ID()].first(window)
	}
	if c.job != nil {
		s.offer(c)
	} else {
		p.Refuse(class, engine.Reason{Cause: model.Reserved, Ahead: s.plan.job.Submission()})
	}
}

// besideReservation returns slots on which j can run past the reservation
// without delaying it, or nil. preferred is where the placement would put j.
func (s *scheduler) besideReservation(c *cluster.Cluster, j *engine.Job, preferred []cluster.Slot) []cluster.Slot {
	r := &s.plan
	if !schedule.ShareNode(preferred, r.slots) {
		return preferred
	}
	preferred = slices.Clone(preferred)
	survived := r.survives(c, preferred)
	if survived {
		return preferred
	}
	t := c.Try()
	defer t.Undo()
	for _, slot := range r.slots {
		t.Hide(slot.Node)
	}
	return s.placer.Place(j.Shape())
}

// survives reports whether the reserved job could still start on time if slots
// were held until then, and moves the reservation if it has to.
func (r *reservation) survives(c *cluster.Cluster, slots []cluster.Slot) bool {
	t := c.Try()
	defer t.Undo()
	t.Take(slots...)
	for _, item := range r.ended {
		for i, s := range item.Value.Slots() {
			if !r.tight || schedule.ShareNode(item.Value.Slots()[i:i+1], slots) {
				t.Release(s)
			}
		}
	}
	if !r.tight {
		moved := c.FirstFit().Place(r.job.Shape())
		if moved != nil {
			r.slots = append(r.slots[:0], moved...)
		}
		return moved != nil
	}
	for _, s := range slots {
		n, reserved := c.Nodes[s.Node], 0
		for _, held := range r.slots {
			if held.Node == s.Node {
				reserved += int(held.Count)
			}
		}
		need := r.job.Shape().Parts[0].Need
		if reserved > 0 && (!n.Admits(need) || n.Copies(need) < reserved) {
			return false
		}
	}
	return true
}
