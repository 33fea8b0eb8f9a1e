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
			q.Review()
		}
		for _, w := range s.queue {
			if reason, ok := w.obstacle(now); ok {
				w.job.RefuseOnly(reason)
			}
		}
	}
	for _, q := range e.Queues {
		for _, engineLine := range q.Lines {
			l := s.lineOf(engineLine)
			if s.fitsNow(l) {
				anyFits = true
				l.Refuse(s.whyNot(l))
			} else {
				l.verdict = engine.Reason{}
				e.NoRoom(engineLine)
			}
		}
	}
	return anyFits
}

// whyNot says why a line that fits has not started.
func (s *Scheduler) whyNot(l *line) engine.Reason {
	if s.clock.cycle < model.Never {
		return l.verdict
	}
	ahead := s.blockers[l.Queue.ID]
	if i := slices.IndexFunc(s.blockers, func(j *model.Job) bool { return j != nil }); i >= 0 {
		ahead = cmp.Or(ahead, s.blockers[i])
	}
	if ahead == nil || l.verdict.Cause == model.Reserved && s.avoidReservations(s.among, s.engine.Now(), model.Never) != "" {
		return l.verdict
	}
	return engine.Reason{Cause: model.Behind, Ahead: ahead}
}
