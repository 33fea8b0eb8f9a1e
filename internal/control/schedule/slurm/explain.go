package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// explain gives every waiting job its reason, and reports whether any fits.
func (s *Scheduler) explain(e *engine.Engine) (anyFits bool) {
	// The jobs of a long queue that were over a limit keep that reason for this long.
	const reasonLife, longQueue = 30 * model.Second, 256
	now := e.Now()
	if s.stale && (len(s.queue) < longQueue || now >= s.reviewed+reasonLife) {
		s.stale, s.reviewed = false, now
		for _, q := range e.Queues {
			q.ClearReasons()
		}
		for _, w := range s.queue {
			if reason, ok := w.obstacle(now); ok {
				w.job.RefuseOnly(reason)
			}
		}
	}
	for _, q := range e.Queues {
		for _, engineLine := range q.Classes {
			cl := s.classOf(engineLine)
			if s.fitsNow(cl) {
				anyFits = true
				cl.Refuse(s.whyNot(cl))
			} else {
				cl.verdict = engine.Reason{}
				e.NoRoom(engineLine)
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
	ahead := s.blockers[cl.Queue.ID]
	if i := slices.IndexFunc(s.blockers, func(j *model.Job) bool { return j != nil }); i >= 0 {
		ahead = cmp.Or(ahead, s.blockers[i])
	}
	if ahead == nil || cl.verdict.Cause == model.Reserved && s.avoidReservations(s.among, s.engine.Now(), model.Never) != "" {
		return cl.verdict
	}
	return engine.Reason{Cause: model.Behind, Ahead: ahead}
}
