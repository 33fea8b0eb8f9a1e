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
		p.RefuseQueue(q, engine.Reason{})
		for _, class := range q.WithRoom() {
			cl := s.classOf(class)
			if cl.verdictHolds < s.passes {
				cl.verdict = engine.Reason{}
			}
			cl.verdictHolds = s.passes + 1
			p.Refuse(class, s.whyNot(cl))
			anyFits = true
		}
	}
	s.passes++
	return anyFits
}

// judge records why a class did not start. That holds for as long as it has room at the end of each pass.
func (s *Scheduler) judge(cl *class, verdict engine.Reason) {
	cl.verdict, cl.verdictHolds = verdict, s.passes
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
