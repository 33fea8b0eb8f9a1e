package slurm

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// array is the tasks of one submission. Those that have never run are a single
// record in Slurm's queue: they age together, and a pass or a cycle that cannot
// start one looks at none of the others. A requeued task is a record of its own.
type array struct {
	throttle, running int
	unstarted         int        // tasks that have never run, whether or not they have arrived
	since             model.Time // when those began to age
	stuckIn           int        // the last Scheduler.round that could not start one
}

// arrayOf returns nil for a job that is no task.
func (s *Scheduler) arrayOf(j engine.Submission) *array {
	a := j.Array()
	if a == nil {
		return nil
	}
	if s.arrays[a] == nil {
		s.arrays[a] = &array{throttle: a.Throttle, unstarted: s.tasks[a], since: model.Never}
	}
	return s.arrays[a]
}

// full reports whether as many tasks run as may. A nil array never is.
func (a *array) full() bool { return a != nil && a.throttle > 0 && a.running >= a.throttle }

// countTask notes that a job has started or stopped.
func (s *Scheduler) countTask(j *engine.Job, change int) {
	a := s.arrayOf(j.Submission())
	if a == nil {
		return
	}
	a.running += change
	if change > 0 && j.Preemptions()+j.Moves() == 0 {
		a.unstarted--
	}
	s.stale = s.stale || a.throttle > 0 && s.turnsPassed
}

// passTurns lets other tasks arrive in place of those that were requeued, since a
// throttle counts only tasks that run.
func (s *Scheduler) passTurns(p engine.Pass) {
	for _, w := range s.yielding {
		if !w.gone() {
			p.PassTurn(w.job)
			s.turnsPassed = true
		}
	}
	s.yielding = nil
}

// sharesRecord reports whether the job is one of the tasks that are one record.
func (w *waiter) sharesRecord() bool { return w.array != nil && !w.again }

// passedOver reports whether this round has already failed to start a job's record.
func (s *Scheduler) passedOver(w *waiter) bool { return w.sharesRecord() && w.array.stuckIn == s.round }

// passOver notes that this round is done with a job's record, unless the job has started.
func (s *Scheduler) passOver(w *waiter) {
	if w.sharesRecord() && !w.gone() {
		w.array.stuckIn = s.round
	}
}

// plannedRuns returns for how many runs backfill reserves nodes when it tests a job's
// record. The throttle does not bound that.
func (s *Scheduler) plannedRuns(w *waiter) int {
	if !w.sharesRecord() {
		return 1
	}
	return max(1, min(w.array.unstarted, s.cfg.BFMaxJobArrayResv))
}
