package slurm

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// This file is Slurm's admit stage. Slurm looks at limits in every pass, so its
// two loops ask mayRun and never go by a hold, which only tells the engine why a
// job waits and that no node would help it.

// Apply implements admit.Applier. The site's rules then work as Slurm's own limits do.
func (s *Scheduler) Apply(rules *admit.Rules) {
	s.rules = rules
	s.testsAll = false
}

// Arrive implements engine.Admitter.
func (s *Scheduler) Arrive(_ engine.View, j *engine.Job) {
	w := &waiter{job: j, ref: j.Ref(), array: s.arrayOf(j.Submission()), again: j.Preemptions() > 0}
	w.permit = s.rules.Permit(j)
	if w.permit != nil {
		w.permitChanged = func() {
			if !w.gone() {
				s.disturb()
			}
		}
	}
	s.fresh = append(s.fresh, w)
	if w.again && w.array != nil {
		s.yielding = append(s.yielding, w)
	}
}

// Enqueue implements engine.Scheduler. Only a requeued job is news.
func (s *Scheduler) Enqueue(v engine.View, j *engine.Job) {
	if j.Preemptions() > 0 {
		s.Arrive(v, j)
	}
}

// Admit implements engine.Admitter.
func (s *Scheduler) Admit(g engine.Gate) {
	s.prepare()
	s.takeArrivals(g)
}

// takeArrivals queues the jobs that have begun to wait, but rejects those that
// are over a limit on their own.
func (s *Scheduler) takeArrivals(g engine.Gate) {
	if len(s.fresh) > 0 {
		s.clock.request(g.Now())
		s.clock.changed()
	}
	for _, w := range s.fresh {
		if w.gone() {
			continue
		}
		w.owner = s.ownerOf(w.job.Owner())
		if why := w.neverAllowed(); why != "" {
			g.Reject(w.job, why)
			continue
		}
		s.insert(w, g.Now())
		switch why, obstructed := w.obstacle(g.Now()); {
		case !obstructed:
			g.Admit(w.job)
		case w.job.Held():
			g.Hold(w.job, why)
		default:
			s.requeued = append(s.requeued, w)
		}
	}
	s.fresh = s.fresh[:0]
	s.compact()
}

// reviewHolds brings the holds up to date at the end of a pass.
//
// An autoscaler buys nodes for all the admitted jobs at once. So under one, each
// job that is admitted counts against the limits of those after it in the queue,
// as if it ran. A job for which it can buy nothing stays admitted in case that
// changes, but does not use up a limit that another job could run under.
func (s *Scheduler) reviewHolds(p engine.Pass) {
	// In a long queue and with no autoscaler, a hold is not reviewed more often than this.
	const holdLife, longQueue = 30 * model.Second, 256
	jointly := p.Autoscaled() && (len(s.quotas) > 0 || s.rules.Capped())
	due := s.requeued
	s.requeued = nil
	if jointly || s.stale && (p.Autoscaled() || len(s.queue) < longQueue || p.Now() >= s.reviewed+holdLife) {
		s.stale, s.reviewed = false, p.Now()
		due = s.ordered()
	}
	admitAll(p, due, jointly, p.Hold)
	if jointly {
		admitAll(p, s.notStuck(), jointly, func(*engine.Job, engine.Reason) {})
	}
}

// admitAll admits the jobs that meet no obstacle, and hands the others to hold.
func admitAll(p engine.Pass, queue []*waiter, jointly bool, hold func(*engine.Job, engine.Reason)) {
	var counted []*waiter
	for _, w := range queue {
		if w.gone() {
			continue
		}
		if why, obstructed := w.obstacle(p.Now()); obstructed {
			hold(w.job, why)
			continue
		}
		p.Admit(w.job)
		if jointly {
			w.suppose(1)
			counted = append(counted, w)
		}
	}
	for _, w := range counted {
		w.suppose(-1)
	}
}

// notStuck returns the jobs for which the autoscaler may be able to buy nodes.
func (s *Scheduler) notStuck() []*waiter {
	return slices.DeleteFunc(slices.Clone(s.queue), func(w *waiter) bool { return w.class.Stuck() })
}
