package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// explain gives every admitted job its reason, and reports whether any job fits.
func (s *Scheduler) explain(p engine.Pass) (anyFits bool) {
	for _, q := range p.Queues() {
		for _, class := range q.AllClasses() {
			cl := s.classOf(class)
			if s.fitsNow(cl) {
				anyFits = true
				p.Refuse(class, s.whyNot(cl))
			} else {
				cl.verdict = engine.Reason{}
				p.NoRoom(class)
			}
		}
	}
	return anyFits
}

// whyNot says why a class that fits has not started.
func (s *Scheduler) whyNot(cl *class) engine.Reason {
	if s.clock.cycle < model.Never {
		return cl.verdict
	}
	ahead := cmp.Or(s.blockers[cl.Queue().ID()], cmp.Or(s.blockers...))
	reservationToCome := slices.ContainsFunc(s.reservations, func(r *reservation) bool { return r.To > s.timers.Now() })
	if ahead == nobody || cl.verdict.Cause == model.Reserved && reservationToCome {
		return cl.verdict
	}
	return engine.Reason{Cause: model.Behind, Ahead: ahead}
}
