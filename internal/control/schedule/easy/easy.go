// Package easy is EASY backfill: first come, first served, except that a later
// job may start if, going by estimates, that does not delay the first waiting one.
package easy

import (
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
	outlooks   []*outlook // by queue; nil while none is needed
	candidates heap.Heap[candidate]
	plan       reservation
	window     model.Time // from now until the reservation, or Never if there is none
}

type candidate struct {
	job       *engine.Job
	shortOnly bool // the class's jobs that outlast the reservation are in its way
}

// Policy is the component.
var Policy = &control.Policy{Name: "easy", Deployed: true, Build: build}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	fifo := schedule.NewOrdered(schedule.ByArrival, schedule.Strict, b.Placer)
	return &scheduler{placer: b.Placer, estimator: b.Estimator(), fifo: fifo}, nil
}

// Enqueue implements engine.Scheduler.
func (s *scheduler) Enqueue(v engine.View, j *engine.Job) {
	s.fifo.Enqueue(v, j)
	s.fresh = append(s.fresh, j.Ref())
}

// Observe keeps the outlooks up to date, and drops one that has come to cost more than a new one would.
func (s *scheduler) Observe(v engine.View, ev engine.Event) {
	for i, o := range s.outlooks {
		switch {
		case o == nil || ev.Job == nil || ev.Kind == engine.Arrived:
		case ev.Kind != engine.Started:
			o.remove(ev.Job)
		case o.changes > len(o.holdings)+len(o.mirror.Nodes):
			s.outlooks[i] = nil
		default:
			o.add(v, ev.Job, s.estimator.End(ev.Job))
		}
	}
}

func (s *scheduler) outlookOf(p engine.Pass, q *engine.Queue) *outlook {
	o := dense.At(&s.outlooks, q.ID())
	if *o == nil {
		*o = newOutlook(p.Cluster(), q.Pool())
		for _, j := range p.Running() {
			(*o).add(p.View(), j, s.estimator.End(j))
		}
	}
	return *o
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
	p.RefuseQueue(q, engine.Reason{Cause: model.Reserved, Ahead: head.Submission()})
	least, wanted := leastNeed(q.WithRoom(), q.Pool())
	if !wanted {
		return
	}
	o := s.outlookOf(p, q)
	s.window, s.plan.tight, s.plan.least = model.Never, false, least
	if at := max(p.Now(), o.earliestStart(head.Shape())); at < model.Never { // one that overran may end at any moment
		s.window = at - p.Now()
		s.plan.open(o, at)
		defer s.plan.close()
	}
	s.plan.findGaps(p.Cluster())
	for _, class := range q.WithRoom() {
		if class != head.Class() {
			s.offer(class, !s.plan.hasGapsFor(p.Cluster(), class.Shape()))
		}
	}
	for len(s.candidates) > 0 && p.Err() == nil {
		s.try(p, s.candidates.Pop().Value)
	}
}

// leastNeed returns a need that fits wherever the largest bundle of some class does, and whether any has admitted jobs.
func leastNeed(classes []*engine.Class, pool *cluster.Pool) (least cluster.Need, wanted bool) {
	least.CPU, least.Memory, least.GPU = model.Unlimited, model.Unlimited, model.One
	for _, class := range classes {
		need := class.Shape().Parts[0].Need
		least.CPU = min(least.CPU, need.CPU)
		least.Memory = min(least.Memory, need.Memory)
		least.GPU = min(least.GPU, need.GPU)
		wanted = wanted || class.Admitted() > 0
	}
	least.Whole, least.Share = int32(least.GPU/model.One), least.GPU%model.One
	least.Allowed = pool.Has
	return least, wanted
}

// offer makes a candidate of a class's first job, or of its first that would end before the reservation.
func (s *scheduler) offer(class *engine.Class, shortOnly bool) {
	var j *engine.Job
	if shortOnly {
		j = dense.At(&s.shortlists, class.ID()).first(s.window)
	} else {
		j = class.First()
	}
	if j != nil {
		s.candidates.Push(0, j.Generation(), candidate{j, shortOnly})
	}
}

// try starts a job unless that would delay the reservation, and offers the next of its class.
func (s *scheduler) try(p engine.Pass, c candidate) {
	j, class := c.job, c.job.Class()
	if len(j.Shape().Parts) == 1 && class.LacksRoom() {
		return
	}
	outlasts := s.window < model.Never && s.estimator.RunTime(j) > s.window
	if outlasts && !s.plan.hasGapsFor(p.Cluster(), j.Shape()) {
		s.offer(class, true)
		return
	}
	slots := s.placer.Place(j.Shape())
	if slots == nil {
		return
	}
	if outlasts {
		slots = s.besideReservation(p.Cluster(), j, slots)
		s.plan.whatIf.Take(slots...)
	}
	switch {
	case slots != nil:
		p.Start(j, slots)
		s.plan.gapsTaken = true
	case s.plan.gapsTaken:
		s.plan.findGaps(p.Cluster())
	}
	s.offer(class, c.shortOnly || slots == nil)
}

// besideReservation returns slots on which j can run past the reservation
// without delaying it, or nil. preferred is where the placement would put j.
func (s *scheduler) besideReservation(c *cluster.Cluster, j *engine.Job, preferred []cluster.Slot) []cluster.Slot {
	if !s.plan.touches(preferred) {
		return preferred
	}
	survived := s.plan.survives(preferred)
	if survived {
		return preferred
	}
	if !s.plan.leavesRoomFor(c, j.Shape()) {
		return nil
	}
	t := c.Try()
	defer t.Undo()
	for _, id := range s.plan.nodes {
		if schedule.CouldHelp(c, []cluster.Slot{{Node: id}}, j.Shape()) {
			t.Hide(id)
		}
	}
	return s.placer.Place(j.Shape())
}
