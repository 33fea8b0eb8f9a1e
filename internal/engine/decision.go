package engine

import (
	"errors"
	"fmt"
	"math"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Grant is the terms on which a job runs.
type Grant struct {
	Slots []cluster.Slot // copied by the engine
	// Shape and Rate resize an elastic job. Zero values mean the job's own shape
	// and a rate of 1. Config.Speed multiplies the rate either way.
	Shape *cluster.Shape
	Rate  float64
	// Pause is how long the job holds the slots before it makes progress.
	Pause model.Time
}

// Start runs a waiting job on the given slots.
func (e *Engine) Start(j *Job, slots []cluster.Slot) { e.StartWith(j, Grant{Slots: slots}) }

// StartWith runs a waiting job on the given terms.
func (e *Engine) StartWith(j *Job, g Grant) {
	if j.State != Waiting {
		e.refuseDecision("start", j, fmt.Errorf("it is %v", j.State))
		return
	}
	if e.commit(j, &g) {
		e.leave(j)
		e.run(j, g)
	}
}

// Change is a new Grant for a running job.
type Change struct {
	Job *Job
	Grant
}

// Move moves or resizes running jobs all at once, so that they may swap places.
func (e *Engine) Move(changes ...Change) {
	for _, c := range changes {
		if c.Job.State != Running {
			e.refuseDecision("move", c.Job, fmt.Errorf("it is %v", c.Job.State))
			return
		}
		c.Job.Moves++
		e.stop(c.Job, Event{Kind: Vacated})
	}
	for _, c := range changes {
		if e.commit(c.Job, &c.Grant) {
			e.run(c.Job, c.Grant)
		}
	}
}

// Stall pauses a running job where it is, on top of any pause that it is in.
func (e *Engine) Stall(j *Job, pause model.Time) {
	if j.State != Running {
		e.refuseDecision("pause", j, fmt.Errorf("it is %v", j.State))
		return
	}
	j.work, j.resume = j.Remaining(e.now), max(j.resume, e.now)+pause
	if j.End < model.Never && pause > 0 {
		j.End += pause
		e.ends.Push(int64(j.End), j.Generation, j)
	}
}

// Preempt stops a running job and makes it wait. The job keeps its progress,
// less cost, which is the work that saving and restoring it adds.
func (e *Engine) Preempt(j *Job, cost model.Time) {
	e.interrupt(j, cost, Event{Kind: Preempted})
}

// Fail stops a running job that lost a node and makes it wait. lost is the work
// that it must do again.
func (e *Engine) Fail(j *Job, lost model.Time, why string) {
	e.interrupt(j, lost, Event{Kind: Failed, Detail: why})
}

func (e *Engine) interrupt(j *Job, added model.Time, ev Event) {
	if j.State != Running {
		e.refuseDecision("stop", j, fmt.Errorf("it is %v", j.State))
		return
	}
	j.Preemptions++
	e.stop(j, ev)
	if j.work < model.Never {
		j.work += added
	}
	j.Shape = j.Class.Shape
	if why := e.impossible(j.Class); why != "" { // its nodes have left for good
		e.drop(j, Unschedulable, why)
		return
	}
	e.join(j)
	e.cfg.Scheduler.Enqueue(e, j)
}

// Finish completes a running job now, whatever work it has left.
func (e *Engine) Finish(j *Job) {
	if j.State != Running {
		e.refuseDecision("finish", j, fmt.Errorf("it is %v", j.State))
		return
	}
	e.stop(j, Event{Kind: Ended})
	e.settle(j)
	e.retired = append(e.retired, j)
}

// Reject drops a waiting or running job for good.
func (e *Engine) Reject(j *Job, why string) {
	if j.State == Running {
		j.Preemptions++
		e.stop(j, Event{Kind: Preempted, Detail: why})
	} else if j.State != Waiting {
		e.refuseDecision("reject", j, fmt.Errorf("it is %v", j.State))
		return
	}
	e.drop(j, Rejected, why)
}

// drop does not recycle the job, since a policy's queue may still hold it.
func (e *Engine) drop(j *Job, final State, why string) {
	if j.State == Waiting {
		e.leave(j)
		j.Class.Queue.Freed++ // it may have been in others' way
		e.changed = true
	}
	j.State, j.Generation = final, e.nextSequence()
	e.emit(Event{Kind: Dropped, Job: j, Detail: why})
	e.settle(j)
}

func (e *Engine) commit(j *Job, g *Grant) bool {
	if g.Shape == nil {
		g.Shape = j.Class.Shape
	}
	if g.Rate == 0 {
		g.Rate = 1
	}
	var err error
	if !(g.Rate > 0) || g.Pause < 0 {
		err = errors.New("its rate or pause is negative")
	} else {
		err = e.Cluster.Commit(g.Shape, g.Slots)
	}
	if err != nil {
		e.refuseDecision("place", j, err)
	}
	return err == nil
}

// run starts the clock of a job whose slots are committed.
func (e *Engine) run(j *Job, g Grant) {
	j.Shape, j.Slots = g.Shape, append(j.Slots[:0], g.Slots...)
	j.State, j.Since, j.Generation = Running, e.now, e.nextSequence()
	j.FirstStart = min(j.FirstStart, e.now)
	j.Rate, j.granted, j.resume = g.Rate, g.Rate, e.now+g.Pause
	if e.cfg.Speed != nil {
		j.Rate *= e.cfg.Speed(e.Cluster, j)
	}
	j.End = model.Never
	if j.work < model.Never {
		j.End = j.resume + j.work
		if j.Rate != 1 {
			j.End = j.resume + model.Time(math.Ceil(min(float64(j.work)/j.Rate, float64(2*model.MaxTime))))
		}
		e.ends.Push(int64(j.End), j.Generation, j)
		e.finite++
	}
	j.position = len(e.Running)
	e.Running = append(e.Running, j)
	e.nodes.moveIn(j)
	if e.Waiting > 0 {
		e.took(j)
	}
	e.emit(Event{Kind: Started, Job: j})
}

// stop frees what a running job holds and cancels its end.
func (e *Engine) stop(j *Job, ev Event) {
	j.Ran, j.gpuSeconds = j.Use(e.now)
	if ev.Kind == Ended {
		j.work, j.State = 0, Completed
	} else {
		j.work, j.State = j.Remaining(e.now), Pending
	}
	j.Generation = e.nextSequence()
	if j.End < model.Never {
		e.finite--
	}
	moved := e.Running[len(e.Running)-1]
	e.Running[j.position], moved.position = moved, j.position
	e.Running = e.Running[:len(e.Running)-1]
	e.Cluster.Release(j.Slots)
	e.nodes.moveOut(j)
	ev.Job = j
	e.emit(ev)
	for _, s := range j.Slots {
		n := e.Cluster.Nodes[s.Node]
		e.freed(n)
		if n.State == cluster.Draining && n.Idle() {
			e.drained(n)
		}
	}
}

// nextEnd returns the first end that has not been cancelled or postponed.
func (e *Engine) nextEnd() model.Time {
	for len(e.ends) > 0 {
		if top := &e.ends[0]; top.Value.Generation == top.Tie && top.Value.End == model.Time(top.Key) {
			return top.Value.End
		}
		e.ends.Pop()
	}
	return model.Never
}

func (e *Engine) endJobs() {
	for len(e.ends) > 0 && model.Time(e.ends[0].Key) <= e.now && e.nextEnd() <= e.now {
		e.Finish(e.ends.Pop().Value)
	}
}
