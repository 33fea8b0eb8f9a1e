package engine

import (
	"github.com/rehearse/rehearse/internal/model"
)

// Reason is why a job waits. A held job has its hold's. A job whose class was refused has, while
// the class fits nowhere, whatever it lacks, which the engine works out as nodes change. Any other
// has its class's (Refuse), or else its queue's (RefuseRest), or else NextRound. A class's or a
// queue's lasts until it is replaced, until nobody is left whom it covers, or until ClearReasons.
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

// RefuseQueue is RefuseAll for one queue. Its cost follows the classes that are new.
func (p Pass) RefuseQueue(q *Queue, despiteRoom Reason) {
	p.ClearReasons(q)
	p.RefuseOthers(q, despiteRoom)
}

// RefuseOthers is RefuseQueue, but the classes keep the reasons that they have.
func (p Pass) RefuseOthers(q *Queue, despiteRoom Reason) {
	p.RefuseRest(q, despiteRoom)
	q.allRefused = q.waiting > 0
	for i := len(q.classes) - 1; q.monitored < len(q.classes); i-- {
		q.classes[i].monitorRoom()
	}
}

// NoRoom refuses the jobs of a class that was found not to fit.
func (Pass) NoRoom(class *Class) { class.refuse(Reason{}, false) }

// Refuse gives the reason for all the admitted jobs of a class, until time passes in which it has no room.
func (Pass) Refuse(class *Class, why Reason) { class.refuse(why, true) }

func (c *Class) refuse(why Reason, given bool) {
	if c.waiting == 0 {
		return
	}
	c.reason, c.hasReason = why, given
	if !c.refused {
		c.refused, c.inRefused = true, len(c.queue.refused)
		c.queue.refused = append(c.queue.refused, c)
	}
	c.monitorRoom()
	c.touch()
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
		class.refused, class.hasReason = false, false
		class.touch()
	}
	q.refused = q.refused[:0]
	q.fallback, q.allRefused = Reason{}, false
}

// Explain says why no node has come for a class. While the scheduler finds the
// class no room, a cause from NodeStarting on replaces the scheduler's, and so
// does a detail. A cause of 0 and an empty detail leave the scheduler's.
func (f Fleet) Explain(class *Class, cause model.Cause, detail string) {
	if detail != "" && !class.Stuck() && f.e.held > 0 {
		f.Reschedule() // a held job may be admitted in its place
	}
	if cause != class.scaling.Cause {
		class.touch()
	}
	class.scaling = Reason{Cause: cause, Detail: detail}
}

// Blocker returns the class of the admitted job that the rest of the queue waits behind, or nil.
func (q *Queue) Blocker() *Class {
	if q.fallback.Ahead.spec == nil {
		return nil
	}
	if class := q.e.classFor(q.fallback.Ahead.spec); class.queue == q && class.Admitted() > 0 {
		return class
	}
	return nil
}

// Stuck reports whether the autoscaler last said that something keeps it from buying nodes for the class.
func (c *Class) Stuck() bool { return c.scaling.Detail != "" }

// LacksRoom reports whether the class was refused and fits nowhere. Do not ask inside a cluster.WhatIf.
func (c *Class) LacksRoom() bool { return c.isRefused() && !c.HasRoom() }

func (c *Class) isRefused() bool { return c.waiting > 0 && (c.refused || c.queue.allRefused) }

// forgetReasons is for a class whose last job has left.
func (c *Class) forgetReasons() {
	q := c.queue
	c.scaling = Reason{}
	if c.refused {
		c.refused, c.hasReason = false, false
		removeAt(&q.refused, c.inRefused).inRefused = c.inRefused
	}
	if q.waiting == 0 {
		q.fallback, q.allRefused = Reason{}, false
	}
}

// Why returns the reason that a waiting job has now. NextRound is provisional; see Queue.Rounds.
func (j *Job) Why() Reason {
	class := j.class
	class.queue.e.cluster.Settle()
	if !j.held {
		why, _ := class.why()
		return why
	}
	why := class.queue.holds[j.position].why
	if why.Cause == model.Limit && class.whyLimited() != model.Limit {
		why = Reason{Cause: class.whyLimited(), Detail: "a limit holds it too: " + why.Detail}
	}
	return why
}

// why returns the reason of the admitted jobs, and whether it is only the queue's.
func (c *Class) why() (why Reason, isQueues bool) {
	switch {
	case c.LacksRoom():
		why = c.scaling
		if why.Cause == 0 {
			why.Cause = c.monitor.Lack()
		}
		if why.Detail == "" && c.monitor.RuledOut() {
			why.Detail = "host ports, pod affinity or topology spread rule out the nodes that have room"
		}
		return why, false
	case c.hasReason:
		return c.reason, false
	}
	return c.queue.fallback, true
}

// whyLimited returns the cause of the jobs that a limit holds. The limit is to blame
// only if they could run without it: there is room, or an autoscaler could buy some.
func (c *Class) whyLimited() model.Cause {
	if c.queue.e.Stages.Autoscaler != nil || c.HasRoom() {
		return model.Limit
	}
	return c.monitor.Lack()
}
