package engine

import "github.com/rehearse/rehearse/internal/model"

// This file splits each job's wait by cause, at no cost while the job waits. A class has
// clocks that run for its causes. A job subtracts a clock's reading when it comes under
// that clock, and adds the reading when it leaves.

// CauseTimes is a span of time for each cause.
type CauseTimes [model.NumCauses]model.Time

func (t *CauseTimes) add(other *CauseTimes, sign model.Time) {
	for cause := range t {
		t[cause] += sign * other[cause]
	}
}

// causeClock runs for one cause at a time, which may be ofQueue and is kept in classWaits.
// It holds its reading less what addRunning gives for that cause.
type causeClock = CauseTimes

// addRunning adds the reading of a clock that has always run for one cause.
func (q *Queue) addRunning(to *CauseTimes, cause model.Cause, sign model.Time) {
	if cause == ofQueue {
		to.add(&q.waits.ownCauses, sign)
	} else {
		to[cause] += sign * q.e.now
	}
}

// turn has a clock run for another cause from now on.
func (q *Queue) turn(clock *causeClock, from, to model.Cause) {
	if from != to {
		q.addRunning(clock, from, 1)
		q.addRunning(clock, to, -1)
	}
}

func (j *Job) addReading(clock *causeClock, cause model.Cause, sign model.Time) {
	j.byCause.add(clock, sign)
	j.class.queue.addRunning(&j.byCause, cause, sign)
}

// timeAdmitted takes a sign of -1 when the job begins to compete, and of 1 when it stops.
func (j *Job) timeAdmitted(sign model.Time) {
	j.addReading(&j.class.admittedClock, j.class.waits.cause, sign)
}

// timeHold takes a sign of -1 when a hold begins, and of 1 when it ends.
func (j *Job) timeHold(cause model.Cause, sign model.Time) {
	if cause == model.Limit {
		j.addReading(&j.class.limitedClock, j.class.waits.limitCause, sign)
	} else {
		j.class.queue.addRunning(&j.byCause, cause, sign)
	}
}

// retimeHold is for a held job that is given another reason.
func (j *Job) retimeHold(from, to model.Cause) {
	if from != to {
		j.timeHold(from, 1)
		j.timeHold(to, -1)
	}
}

// WaitedByCause splits Waited as Queue.Waited does the queue's. The job must not be waiting.
func (j *Job) WaitedByCause() CauseTimes {
	times := j.byCause
	times[model.Behind] += times[model.NextRound] - j.kept
	times[model.NextRound] = j.kept
	return times
}
