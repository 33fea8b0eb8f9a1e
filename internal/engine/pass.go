package engine

import (
	"cmp"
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
	// and a rate of 1. Stages.Speed multiplies the rate either way.
	Shape *cluster.Shape
	Rate  float64
	// Pause is how long the job holds the slots before it makes progress.
	Pause model.Time
}

// Start runs an admitted job on the given slots.
func (p Pass) Start(j *Job, slots []cluster.Slot) { p.StartWith(j, Grant{Slots: slots}) }

// StartWith runs an admitted job on the given terms.
func (p Pass) StartWith(j *Job, g Grant) {
	switch {
	case j.state != Waiting:
		p.e.refuseState("start", j)
	case j.held:
		p.e.refuseDecision("start", j, errors.New("it is not admitted"))
	default:
		p.e.run(j, g)
	}
}

// Change is a new Grant for a running job.
type Change struct {
	Job *Job
	Grant
}

// Move moves or resizes running jobs all at once, so that they may swap places.
func (p Pass) Move(changes ...Change) {
	for _, c := range changes {
		if c.Job.state != Running {
			p.e.refuseState("move", c.Job)
			return
		}
		c.Job.moves++
		p.e.stop(c.Job, Event{Kind: Vacated})
	}
	for _, c := range changes {
		p.e.run(c.Job, c.Grant)
	}
}

// Stall pauses a running job where it is, on top of any pause that it is in.
func (p Pass) Stall(j *Job, pause model.Time) {
	if j.state != Running {
		p.e.refuseState("pause", j)
		return
	}
	j.work = j.remaining(p.Now())
	j.resume = max(j.resume, p.Now()) + pause
	if j.end < model.Never && pause > 0 {
		j.end += pause
		p.e.ends.Push(int64(j.end), j.generation, j)
	}
}

// Preempt stops a running job and makes it wait. The job keeps its progress,
// less cost, which is the work that saving and restoring it adds.
func (p Pass) Preempt(j *Job, cost model.Time) { p.e.interrupt(j, cost, Event{Kind: Preempted}) }

// Requeue preempts a job so that it loses all its progress, even any from before the run.
func (p Pass) Requeue(j *Job) {
	whole := j.spec.Duration
	if j.Carried() {
		whole += j.spec.Recorded().Done
	}
	p.Preempt(j, max(0, whole-j.remaining(p.Now())))
}

// Fail stops a running job that lost a node and makes it wait. lost is the work
// that it must do again.
func (w World) Fail(j *Job, lost model.Time, why string) {
	w.e.interrupt(j, lost, Event{Kind: Failed, Detail: why})
}

// Displace is Fail for a job that is Pending for a time before it waits again, as a Kubernetes Job is
// until it makes new pods. It stays admitted.
func (w World) Displace(j *Job, lost, backOff model.Time, why string) {
	if !w.e.halt(j, lost, Event{Kind: Failed, Detail: why}) {
		return
	}
	j.backingOff = true
	w.e.backingOff++
	ref := j.Ref()
	w.At(w.Now()+backOff, Incidental, func() {
		if ref.Current() {
			w.e.endBackOff(j)
			w.e.enqueue(j)
		}
	})
}

// endBackOff makes an evicted job wait. It does nothing to any other.
func (e *Engine) endBackOff(j *Job) {
	if j.backingOff {
		j.backingOff = false
		e.backingOff--
		e.join(j)
	}
}

// Finish completes a running job now, whatever work it has left.
func (w World) Finish(j *Job) {
	if j.state != Running {
		w.e.refuseState("finish", j)
		return
	}
	w.e.stopAllAhead(j, false)
	w.e.stop(j, Event{Kind: Ended})
	w.e.settle(j)
	w.e.retired = append(w.e.retired, j)
}

// Abort ends the run with an error, for a scheduler that cannot go on.
func (p Pass) Abort(err error) { p.e.Abort(err) }

func (e *Engine) refuseDecision(what string, j *Job, why error) {
	e.Abort(fmt.Errorf("at %v the policy tried to %s job %q, which is impossible: %w", e.now, what, j.ID(), why))
}

func (e *Engine) refuseState(what string, j *Job) {
	e.refuseDecision(what, j, fmt.Errorf("it is %v", j.state))
}

func (e *Engine) interrupt(j *Job, added model.Time, ev Event) {
	if e.halt(j, added, ev) {
		e.join(j)
		e.enqueue(j)
	}
}

// halt stops a running job, and reports whether it may run again.
func (e *Engine) halt(j *Job, added model.Time, ev Event) bool {
	if j.state != Running {
		e.refuseState("stop", j)
		return false
	}
	j.preemptions++
	e.stop(j, ev)
	if j.work < model.Never {
		j.work += added
	}
	j.shape = j.class.shape
	if why := e.impossible(j); why != "" { // its nodes have left for good
		e.drop(j, Unschedulable, why)
		return false
	}
	return true
}

// run books a grant's slots and starts the job's clock.
func (e *Engine) run(j *Job, g Grant) {
	g.Shape, g.Rate = cmp.Or(g.Shape, j.class.shape), cmp.Or(g.Rate, 1)
	if !(g.Rate > 0) || g.Pause < 0 {
		e.refuseDecision("place", j, errors.New("its rate or pause is negative"))
		return
	}
	if err := e.ledger.Commit(g.Shape, g.Slots); err != nil {
		e.refuseDecision("place", j, err)
		return
	}
	if j.state == Waiting {
		e.leave(j)
		j.keepAwaited()
	}
	e.enter(j, Running)
	j.shape = g.Shape
	j.slots = append(j.slots[:0], g.Slots...)
	first := j.firstStart == model.Never
	if first {
		j.firstStart = e.now
		e.noteStart(j)
	}
	j.resume = e.now + g.Pause
	j.rate, j.granted = g.Rate, g.Rate
	if e.Stages.Speed != nil {
		j.rate *= e.Stages.Speed(j)
	}
	j.end = model.Never
	if j.work < model.Never {
		j.end = j.resume + j.work
		if j.rate != 1 {
			j.end = j.resume + model.Time(math.Ceil(min(float64(j.work)/j.rate, float64(2*model.MaxTime))))
		}
		e.ends.Push(int64(j.end), j.generation, j)
		e.finite++
	}
	j.position = len(e.running)
	e.running = append(e.running, j)
	e.nodes.moveIn(j)
	if j.spec.Extra != nil {
		e.takeTurn(j)
	}
	e.emit(Event{Kind: Started, Job: j, First: first})
	if e.cluster.BearsOnOthers(j.shape) && e.waiting > 0 {
		e.freedEverywhere()
		e.World().Wake(e.now)
	}
}

// stop frees what a running job holds and cancels its end.
func (e *Engine) stop(j *Job, ev Event) {
	j.ran, j.gpuSeconds = j.Ran(e.now), j.gpuSeconds+j.runGPUSeconds(e.now)
	if ev.Kind == Ended {
		j.work, j.state = 0, Completed
	} else {
		j.work, j.state = j.remaining(e.now), Pending
	}
	j.generation = e.nextSequence()
	if j.end < model.Never {
		e.finite--
	}
	removeAt(&e.running, j.position).position = j.position
	e.ledger.Release(j.slots)
	e.nodes.moveOut(j)
	ev.Job = j
	e.emit(ev)
	e.vacated(j.shape, j.slots)
}

// vacated offers released slots to the waiting jobs, and lets go of the nodes that only they kept.
func (e *Engine) vacated(shape *cluster.Shape, slots []cluster.Slot) {
	if e.cluster.BearsOnOthers(shape) {
		e.freedEverywhere()
	}
	for _, s := range slots {
		n := e.cluster.Nodes[s.Node]
		e.freed(n)
		if n.State == cluster.Draining && n.Idle() && e.leaving(n) {
			e.remove(n, e.nodes.leaving[n.ID])
		}
	}
}

// nextEnd returns the first end that has not been cancelled or postponed.
func (e *Engine) nextEnd() model.Time {
	for len(e.ends) > 0 {
		top := &e.ends[0]
		if top.Value.generation == top.Tie && top.Value.end == model.Time(top.Key) {
			return top.Value.end
		}
		e.ends.Pop()
	}
	return model.Never
}

func (e *Engine) endJobs() {
	for len(e.ends) > 0 && model.Time(e.ends[0].Key) <= e.now && e.nextEnd() <= e.now {
		e.World().Finish(e.ends.Pop().Value)
	}
}
