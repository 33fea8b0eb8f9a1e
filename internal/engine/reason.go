package engine

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Reason is why a job waits. A waiting job has the first of these that is set:
// its hold's, its class's (Refuse), its queue's (RefuseRest), or else NextRound.
// A class's or a queue's lasts until it is replaced, until nobody is left whom it
// covers, or until ClearReasons.
type Reason struct {
	Cause model.Cause
	// Ahead is the job that goes first or holds the reservation, or else zero.
	Ahead Submission
	// Detail adds a few words for the user, such as the name of a limit.
	Detail string
}

// RefuseAll gives every admitted job its reason at the end of a pass: those that
// fit nowhere lack room, and the others wait for the given reason.
func (p Pass) RefuseAll(despiteRoom Reason) {
	for _, q := range p.e.queues {
		p.RefuseQueue(q, despiteRoom)
	}
}

// RefuseQueue is RefuseAll for one queue.
func (p Pass) RefuseQueue(q *Queue, despiteRoom Reason) {
	p.ClearReasons(q)
	for class := range q.Classes {
		if p.Fits(class.shape) {
			p.Refuse(class, despiteRoom)
		} else {
			p.NoRoom(class)
		}
	}
}

// NoRoom refuses the jobs of a class that was found not to fit. Which lack is to
// blame changes as other jobs start, so the engine works that out as time passes.
func (p Pass) NoRoom(class *Class) { p.Refuse(class, Reason{Cause: class.lack}) }

// Refuse gives the reason for all the admitted jobs of a class.
func (Pass) Refuse(class *Class, why Reason) {
	if class.waiting == 0 {
		return
	}
	class.reason = why
	if !class.refused {
		class.refused = true
		class.queue.refused = append(class.queue.refused, class)
	}
}

// RefuseRest gives the reason for the queue's jobs that have no other.
func (Pass) RefuseRest(q *Queue, why Reason) {
	if q.waiting > 0 {
		q.fallback = why
	}
}

// ClearReasons forgets the reasons of a queue and its classes, before a pass that gives new ones.
func (Pass) ClearReasons(q *Queue) {
	for _, class := range q.refused {
		class.refused = false
	}
	q.refused = q.refused[:0]
	q.fallback = Reason{}
}

// Explain says why no node has come for a class. While the scheduler finds the
// class no room, a cause from NodeStarting on replaces the scheduler's, and so
// does a detail. A cause of 0 and an empty detail leave the scheduler's.
func (f Fleet) Explain(class *Class, cause model.Cause, detail string) {
	if detail != "" && !class.Stuck() && f.e.held > 0 {
		f.Reschedule() // a held job may be admitted in its place
	}
	class.scaling = Reason{Cause: cause, Detail: detail}
}

// Stuck reports whether the autoscaler last said that something keeps it from buying nodes for the class.
func (c *Class) Stuck() bool { return c.scaling.Detail != "" }

// LacksRoom reports whether the scheduler last found no room for the class.
func (c *Class) LacksRoom() bool { return c.refused && c.reason.Cause.NoRoom() }

// forgetReasons is for a class whose last job has left.
func (c *Class) forgetReasons() {
	q := c.queue
	c.scaling = Reason{}
	c.diagnosed = 0
	if c.refused {
		c.refused = false
		i := slices.Index(q.refused, c)
		q.refused = slices.Delete(q.refused, i, i+1)
	}
	if q.waiting == 0 {
		q.fallback = Reason{}
	}
}

// Why returns the reason that a waiting job has now. Only in Meter.Elapse is it
// settled which of the causes that mean no room applies.
func (j *Job) Why() Reason {
	class := j.class
	switch {
	case j.held:
		return class.queue.holds[j.position].why
	case !class.refused:
		return class.queue.fallback
	}
	why := class.reason
	if class.LacksRoom() && class.scaling.Detail != "" {
		why.Detail = class.scaling.Detail
	}
	why.Cause = class.cause()
	return why
}

// cause returns the cause of a class that was refused.
func (c *Class) cause() model.Cause {
	if c.scaling.Cause != 0 && c.reason.Cause.NoRoom() {
		return c.scaling.Cause
	}
	return c.reason.Cause
}

// IdleCause says why the pool's free GPUs stay free while a job waits for GPUs:
// it is the cause of the refused job that has waited longest. It is valid in
// Meter.Elapse.
func (q *Queue) IdleCause() (cause model.Cause, wanted bool) {
	return q.idleCause, q.waiting > 0 && q.wantsGPUs
}

// diagnose brings the causes of the queue's classes that have no room up to date.
func (e *Engine) diagnose(q *Queue) {
	version := q.freed + q.taken + uint64(e.cluster.StateChanges)
	for _, class := range q.refused {
		if class.reason.Cause.NoRoom() && class.diagnosed != version {
			class.lack = e.cluster.Diagnose(class.shape)
			class.diagnosed = version
			class.reason.Cause = class.lack
		}
	}
}

// runWaitClocks charges a span to the cause of every waiting job, at a cost
// that follows the number of reasons and not of jobs. A held job is a reason of its own.
func (e *Engine) runWaitClocks(span model.Time) {
	for _, q := range e.queues {
		if q.waiting > 0 {
			e.diagnose(q)
			q.charge(span.Seconds())
		}
	}
}

func (q *Queue) charge(seconds float64) {
	oldest := uint64(math.MaxUint64)
	q.idleCause, q.wantsGPUs = q.fallback.Cause, false
	charge := func(first *Job, jobs int, cause model.Cause) {
		q.waited[cause] += float64(jobs) * seconds
		if jobs > 0 && first.generation < oldest && first.class.wantsGPUs() {
			oldest = first.generation
			q.idleCause, q.wantsGPUs = cause, true
		}
	}
	for _, h := range q.holds {
		charge(h.job, 1, h.why.Cause)
	}
	rest := q.Admitted()
	for _, class := range q.refused {
		rest -= class.Admitted()
		charge(class.first, class.Admitted(), class.cause())
	}
	q.waited[q.fallback.Cause] += float64(rest) * seconds
	if !q.wantsGPUs && rest > 0 {
		q.wantsGPUs = slices.ContainsFunc(q.classes, (*Class).wantsGPUs)
	}
}

func (c *Class) wantsGPUs() bool { return c.shape.Sum.GPU > 0 }
