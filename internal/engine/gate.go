package engine

import (
	"errors"

	"github.com/rehearse/rehearse/internal/model"
)

// hold is a job that is not admitted, and why.
type hold struct {
	job *Job
	why Reason
}

// seekAdmission hands a job that has arrived to the first stage that there is.
func (e *Engine) seekAdmission(j *Job) {
	if e.Stages.Admitter == nil {
		e.enqueue(j)
		return
	}
	e.World().Hold(j, Reason{})
	e.Stages.Admitter.Arrive(View{e}, j)
}

func (e *Engine) enqueue(j *Job) {
	j.enqueued = true
	e.Stages.Scheduler.Enqueue(View{e}, j)
}

// Admit lets a held job compete for nodes. It does nothing to any other job.
func (g Gate) Admit(j *Job) {
	if !j.held {
		return
	}
	g.e.liftHold(j)
	if !j.enqueued {
		g.e.enqueue(j)
	}
}

// AdmitAs is Admit for a job that is to ask for something else from now on. It is dropped if that could never fit.
func (g Gate) AdmitAs(j *Job, r *model.Request) {
	if !j.held {
		return
	}
	e := g.e
	e.leave(j)
	e.waitAs(j, e.cluster.Shape(r, j.class.shape.Pool))
	e.join(j)
	if why := e.impossible(j); why != "" {
		e.drop(j, Unschedulable, why)
		return
	}
	e.enqueue(j)
}

// Hold gives the reason why a job has not been admitted.
func (g Gate) Hold(j *Job, why Reason) {
	if !j.held {
		g.e.refuseDecision("hold", j, errors.New("it has been admitted"))
		return
	}
	Pass{g}.Hold(j, why)
}

// Hold on a Pass may also take back a job's admission, for a scheduler that
// applies limits within its passes. It is not told again when it admits the job.
func (p Pass) Hold(j *Job, why Reason) {
	switch q := j.class.queue; {
	case j.state != Waiting:
		p.e.refuseState("hold", j)
	case j.held:
		j.class.countCause(q.holds[j.position].why, -1)
		j.class.countCause(why, 1)
		j.retimeHold(q.holds[j.position].why.Cause, why.Cause)
		q.holds[j.position].why = why
	default:
		j.held, j.position = true, len(q.holds)
		q.holds = append(q.holds, hold{j, why})
		p.e.countHeld(j, 1)
	}
}

// Recall holds a waiting job that was admitted, for a Scheduler that knows nothing
// of holds. The job begins a new generation, and is enqueued again once it is admitted.
func (g Gate) Recall(j *Job, why Reason) {
	g.e.endBackOff(j)
	if j.state != Waiting {
		g.e.refuseState("recall", j)
		return
	}
	g.e.leave(j)
	g.e.stopAllAhead(j, true)
	g.e.join(j)
	j.enqueued = false
	j.class.queue.freed++ // it may have been in others' way
	Pass{g}.Hold(j, why)
}

// Evict is Recall for a job that may also be running. It loses its work, and counts as preempted either way.
func (p Pass) Evict(j *Job, why Reason) {
	p.e.endBackOff(j)
	if j.state == Running {
		p.Requeue(j)
	} else {
		j.preemptions++
	}
	if j.state == Waiting { // unless its nodes have left for good
		p.Recall(j, why)
	}
}

func (e *Engine) liftHold(j *Job) {
	e.countHeld(j, -1)
	removeAt(&j.class.queue.holds, j.position).job.position = j.position
	j.held = false
}

// countHeld adds a job that is among its queue's holds to all the books, or with a change of -1 takes it off.
func (e *Engine) countHeld(j *Job, change int) {
	j.class.countCause(j.class.queue.holds[j.position].why, change)
	j.countAwaited(model.Time(change))
	j.timeAdmitted(model.Time(change))
	j.timeHold(j.class.queue.holds[j.position].why.Cause, model.Time(-change))
	j.class.held += change
	e.held += change
	e.holdChanges++
}

// Reject drops a waiting or running job for good.
func (g Gate) Reject(j *Job, why string) {
	g.e.endBackOff(j)
	if j.state != Running && j.state != Waiting {
		g.e.refuseState("reject", j)
		return
	}
	if j.state == Running {
		j.preemptions++
		g.e.stop(j, Event{Kind: Preempted, Detail: why})
	}
	g.e.drop(j, Rejected, why)
}

// drop puts a job that is not running in a final state. Its value is not
// recycled, since a policy's queue may still point to it.
func (e *Engine) drop(j *Job, final State, why string) {
	if j.state == Waiting {
		e.leave(j)
		j.class.queue.freed++ // it may have been in others' way
		e.changed = true
	}
	e.stopAllAhead(j, true)
	j.state = final
	j.generation = e.nextSequence()
	e.emit(Event{Kind: Dropped, Job: j, Detail: why})
	e.settle(j)
}
