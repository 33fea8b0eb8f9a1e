package slurm

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// explain gives a reason to the admitted jobs that the loops have given none, and reports whether any job fits.
func (s *Scheduler) explain(p engine.Pass) (anyFits bool) {
	for _, q := range p.Queues() {
		why := engine.Reason{Cause: model.NextRound}
		if ahead := cmp.Or(s.blockers[q.ID()], cmp.Or(s.blockers...)); ahead != nobody && !s.backfills() {
			why = engine.Reason{Cause: model.Behind, Ahead: ahead}
		}
		p.RefuseOthers(q, why)
		anyFits = anyFits || len(q.WithRoom()) > 0
	}
	return anyFits
}

func (s *Scheduler) backfills() bool { return s.clock.cycle < model.Never }
