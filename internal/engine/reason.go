package engine

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Reason is why a job waits. A waiting job has the first of these that is set:
// its own (RefuseOnly), its class's (Refuse), its queue's (RefuseRest), or else
// NextRound. Each holds until it is replaced, until nobody is left whom it
// covers, or until ClearReasons.
type Reason struct {
	Cause model.Cause
	// Ahead is the job that goes first or holds the reservation, if there is one.
	Ahead *model.Job
	// Detail adds a few words for the user, such as the name of a limit.
	Detail string
}

// NoRoom refuses the jobs of a class that was found not to fit. Which lack is to
// blame changes as other jobs start, so the engine works that out as time passes.
func (e *Engine) NoRoom(class *Class) { class.Refuse(Reason{Cause: class.lack}) }

// diagnose brings the causes of the queue's classes that have no room up to date.
func (e *Engine) diagnose(q *Queue) {
	version := q.Freed + q.taken + uint64(e.Cluster.StateChanges)
	for _, class := range q.refused {
		if class.reason.Cause.NoRoom() && class.diagnosed != version {
			class.lack, class.diagnosed = e.Cluster.Diagnose(class.Shape), version
			class.reason.Cause = class.lack
		}
	}
}

// RefuseUnlessRoom calls NoRoom if the class's jobs fit nowhere now, and reports
// whether they do fit.
func (e *Engine) RefuseUnlessRoom(class *Class) (fits bool) {
	fits = e.Cluster.FirstFit().Place(class.Shape) != nil
	if !fits {
		e.NoRoom(class)
	}
	return fits
}

// RefuseAll replaces a queue's reasons: classes that fit nowhere lack room, and
// the others wait for the given reason.
func (e *Engine) RefuseAll(q *Queue, despiteRoom Reason) {
	q.ClearReasons()
	for _, class := range q.Classes {
		if e.RefuseUnlessRoom(class) {
			class.Refuse(despiteRoom)
		}
	}
}

// Refuse gives the reason for all the jobs of a class.
func (class *Class) Refuse(r Reason) {
	if class.Waiting == 0 {
		return
	}
	class.reason = r
	if !class.refused {
		class.refused = true
		class.Queue.refused = append(class.Queue.refused, class)
	}
}

// RefuseOnly gives the reason for one waiting job, where the others of its class
// differ, as under a per-user limit. Such jobs cost time at every instant.
func (j *Job) RefuseOnly(r Reason) {
	if j.State != Waiting {
		return
	}
	if j.reason == nil {
		j.reason = new(Reason)
		j.Class.singles++
		j.Class.Queue.singles = append(j.Class.Queue.singles, j)
	}
	*j.reason = r
}

// RefuseRest gives the reason for the queue's jobs that have no other.
func (q *Queue) RefuseRest(r Reason) {
	if q.Waiting > 0 {
		q.fallback = r
	}
}

// ClearReasons forgets the queue's reasons, before a pass that gives new ones.
func (q *Queue) ClearReasons() {
	for _, class := range q.refused {
		class.refused = false
	}
	for _, j := range q.singles {
		j.reason = nil
		j.Class.singles--
	}
	q.refused, q.singles, q.fallback = q.refused[:0], q.singles[:0], Reason{}
}

func (q *Queue) forgetClass(class *Class) {
	if class.refused {
		class.refused = false
		i := slices.Index(q.refused, class)
		q.refused = slices.Delete(q.refused, i, i+1)
	}
}

func (q *Queue) forgetSingle(j *Job) {
	if j.reason != nil {
		j.reason = nil
		j.Class.singles--
		i := slices.Index(q.singles, j)
		q.singles = slices.Delete(q.singles, i, i+1)
	}
}

// Why returns the reason that a waiting job has now. Only in Observer.Elapse is it
// settled which of the causes that mean no room applies.
func (j *Job) Why() Reason {
	switch {
	case j.reason != nil:
		return j.Class.scaled(*j.reason)
	case j.Class.refused:
		return j.Class.scaled(j.Class.reason)
	}
	return j.Class.Queue.fallback
}

func (class *Class) scaled(r Reason) Reason {
	if r.Cause.NoRoom() && class.ScalingDetail != "" {
		r.Detail = class.ScalingDetail
	}
	r.Cause = class.cause(r.Cause)
	return r
}

func (class *Class) cause(c model.Cause) model.Cause {
	if class.Scaling != 0 && c.NoRoom() {
		return class.Scaling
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
			cause = first.Class.cause(cause)
			q.Waited[cause] += float64(jobs) * seconds
			if jobs > 0 && first.Generation < oldest && first.Class.Shape.Sum.GPU > 0 {
				oldest, q.idleCause, q.wantsGPUs = first.Generation, cause, true
			}
		}
		for _, j := range q.singles {
			charge(j, 1, j.reason.Cause)
		}
		for _, class := range q.refused {
			rest -= class.Waiting - class.singles
			charge(class.First, class.Waiting-class.singles, class.reason.Cause)
		}
		q.Waited[q.fallback.Cause] += float64(rest) * seconds
		if !q.wantsGPUs && rest > 0 {
			q.wantsGPUs = slices.ContainsFunc(q.Classes, func(class *Class) bool { return class.Shape.Sum.GPU > 0 })
		}
	}
}
