package engine

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Reason is why a job waits. A waiting job has the first of these that is set:
// its own (RefuseOnly), its line's (Refuse), its queue's (RefuseRest), or else
// NextRound. Each holds until it is replaced, until nobody is left whom it
// covers, or until Review.
type Reason struct {
	Cause model.Cause
	// Ahead is the job that goes first or holds the reservation, if there is one.
	Ahead *model.Job
	// Detail adds a few words for the user, such as the name of a limit.
	Detail string
}

// NoRoom refuses the jobs of a line that was found not to fit. Which lack is to
// blame changes as other jobs start, so the engine works that out as time passes.
func (e *Engine) NoRoom(l *Line) { l.Refuse(Reason{Cause: l.lack}) }

// diagnose brings the causes of the queue's lines that have no room up to date.
func (e *Engine) diagnose(q *Queue) {
	version := q.Freed + q.taken + uint64(e.Cluster.StateChanges)
	for _, l := range q.refused {
		if l.reason.Cause.NoRoom() && l.diagnosed != version {
			l.lack, l.diagnosed = e.Cluster.Diagnose(l.Shape), version
			l.reason.Cause = l.lack
		}
	}
}

// RefuseUnlessRoom calls NoRoom if the line's jobs fit nowhere now, and reports
// whether they do fit.
func (e *Engine) RefuseUnlessRoom(l *Line) (fits bool) {
	if fits = e.Cluster.FirstFit().Place(l.Shape) != nil; !fits {
		e.NoRoom(l)
	}
	return fits
}

// RefuseAll replaces a queue's reasons: lines that fit nowhere lack room, and
// the others wait for the given reason.
func (e *Engine) RefuseAll(q *Queue, despiteRoom Reason) {
	q.Review()
	for _, l := range q.Lines {
		if e.RefuseUnlessRoom(l) {
			l.Refuse(despiteRoom)
		}
	}
}

// Refuse gives the reason for all the jobs of a line.
func (l *Line) Refuse(r Reason) {
	if l.Waiting == 0 {
		return
	}
	l.reason = r
	if !l.refused {
		l.refused = true
		l.Queue.refused = append(l.Queue.refused, l)
	}
}

// RefuseOnly gives the reason for one waiting job, where the others of its line
// differ, as under a per-user limit. Such jobs cost time at every instant.
func (j *Job) RefuseOnly(r Reason) {
	if j.State != Waiting {
		return
	}
	if j.reason == nil {
		j.reason = new(Reason)
		j.Line.singles++
		j.Line.Queue.singles = append(j.Line.Queue.singles, j)
	}
	*j.reason = r
}

// RefuseRest gives the reason for the queue's jobs that have no other.
func (q *Queue) RefuseRest(r Reason) {
	if q.Waiting > 0 {
		q.fallback = r
	}
}

// Review forgets the queue's reasons, before a pass that gives new ones.
func (q *Queue) Review() {
	for _, l := range q.refused {
		l.refused = false
	}
	for _, j := range q.singles {
		j.reason = nil
		j.Line.singles--
	}
	q.refused, q.singles, q.fallback = q.refused[:0], q.singles[:0], Reason{}
}

func (q *Queue) forgetLine(l *Line) {
	if l.refused {
		l.refused = false
		i := slices.Index(q.refused, l)
		q.refused = slices.Delete(q.refused, i, i+1)
	}
}

func (q *Queue) forgetSingle(j *Job) {
	if j.reason != nil {
		j.reason = nil
		j.Line.singles--
		i := slices.Index(q.singles, j)
		q.singles = slices.Delete(q.singles, i, i+1)
	}
}

// Why returns the reason that a waiting job has now. Only in Observer.Elapse is it
// settled which of the causes that mean no room applies.
func (j *Job) Why() Reason {
	switch {
	case j.reason != nil:
		return j.Line.scaled(*j.reason)
	case j.Line.refused:
		return j.Line.scaled(j.Line.reason)
	}
	return j.Line.Queue.fallback
}

func (l *Line) scaled(r Reason) Reason {
	if r.Cause.NoRoom() && l.ScalingDetail != "" {
		r.Detail = l.ScalingDetail
	}
	r.Cause = l.cause(r.Cause)
	return r
}

func (l *Line) cause(c model.Cause) model.Cause {
	if l.Scaling != 0 && c.NoRoom() {
		return l.Scaling
	}
	return c
}

// IdleCause says why the pool's free GPUs stay free while a job waits for GPUs:
// it is the cause of the refused job that has waited longest. It is valid in
// Observer.Elapse.
func (q *Queue) IdleCause() (cause model.Cause, wanted bool) {
	return q.idleCause, q.Waiting > 0 && q.wantsGPUs
}

// runWaitClocks charges a span to the cause of every waiting job, at a cost
// that follows the number of reasons and not of jobs.
func (e *Engine) runWaitClocks(span model.Time) {
	seconds := span.Seconds()
	for _, q := range e.Queues {
		if q.Waiting == 0 {
			continue
		}
		e.diagnose(q)
		rest, oldest := q.Waiting-len(q.singles), ^uint64(0)
		q.idleCause, q.wantsGPUs = q.fallback.Cause, false
		charge := func(first *Job, jobs int, cause model.Cause) {
			cause = first.Line.cause(cause)
			q.Waited[cause] += float64(jobs) * seconds
			if jobs > 0 && first.Stint < oldest && first.Line.Shape.Sum.GPU > 0 {
				oldest, q.idleCause, q.wantsGPUs = first.Stint, cause, true
			}
		}
		for _, j := range q.singles {
			charge(j, 1, j.reason.Cause)
		}
		for _, l := range q.refused {
			rest -= l.Waiting - l.singles
			charge(l.First, l.Waiting-l.singles, l.reason.Cause)
		}
		q.Waited[q.fallback.Cause] += float64(rest) * seconds
		if !q.wantsGPUs && rest > 0 {
			q.wantsGPUs = slices.ContainsFunc(q.Lines, func(l *Line) bool { return l.Shape.Sum.GPU > 0 })
		}
	}
}
