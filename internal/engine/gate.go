package engine

// hold is why a job is not admitted.
type hold struct {
	Reason
	position int // in Queue.heldJobs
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
	if j.hold == nil {
		return
	}
	g.e.liftHold(j)
	if !j.enqueued {
		g.e.enqueue(j)
	}
}

// Hold gives the reason why a job has not been admitted.
func (g Gate) Hold(j *Job, why Reason) {
	if j.hold == nil {
		g.e.refuseDecision("hold", j, errAdmitted)
		return
	}
	j.hold.Reason = why
}

// Hold on a Pass may also take back a job's admission, for a scheduler that
// applies limits within its passes. It is not told again when it admits the job.
func (p Pass) Hold(j *Job, why Reason) {
	if j.state != Waiting {
		p.e.refuseState("hold", j)
		return
	}
	if j.hold == nil {
		q := j.class.queue
		j.hold = &hold{position: len(q.heldJobs)}
		q.heldJobs = append(q.heldJobs, j)
		p.e.countHeld(j, 1)
	}
	j.hold.Reason = why
}

func (e *Engine) liftHold(j *Job) {
	q := j.class.queue
	last := q.heldJobs[len(q.heldJobs)-1]
	last.hold.position = j.hold.position
	q.heldJobs[j.hold.position] = last
	q.heldJobs = q.heldJobs[:len(q.heldJobs)-1]
	j.hold = nil
	e.countHeld(j, -1)
}

func (e *Engine) countHeld(j *Job, change int) {
	j.class.held += change
	e.held += change
	e.holdChanges++
}

// Reject drops a waiting or running job for good.
func (g Gate) Reject(j *Job, why string) {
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

// drop does not recycle the job, since a policy's queue may still hold it.
func (e *Engine) drop(j *Job, final State, why string) {
	if j.state == Waiting {
		e.leave(j)
		j.class.queue.freed++ // it may have been in others' way
		e.changed = true
	}
	j.state = final
	j.generation = e.nextSequence()
	e.emit(Event{Kind: Dropped, Job: j, Detail: why})
	e.settle(j)
}
