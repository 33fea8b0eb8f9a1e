package engine

import (
	"errors"
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file lets some pods of an Independent job run ahead of the rest. The job waits, as
// a smaller gang, until its last pods have nodes. Those are the ones that start and end it.

// HeadStart is pods that began together, ahead of the rest of their job.
type HeadStart struct {
	Shape *cluster.Shape
	Slots []cluster.Slot
	Since model.Time
	// Lost is set if they were stopped before their end, and so must run again.
	Lost bool
}

// GPUSeconds returns the GPU time that they have held up to now.
func (h *HeadStart) GPUSeconds(now model.Time) float64 {
	return (now - h.Since).Seconds() * h.Shape.Sum.GPU.Float()
}

// headStarts is what a job has run ahead.
type headStarts struct {
	running  []*HeadStart
	finished int // pods
}

// Ahead returns the job's pods that are running ahead of the rest.
func (j *Job) Ahead() []*HeadStart {
	if j.ahead == nil {
		return nil
	}
	return j.ahead.running
}

// Unfinished counts the job's pods that have not run to their end ahead of the rest.
func (j *Job) Unfinished() int {
	if j.ahead == nil {
		return j.Request().Size()
	}
	return j.Request().Size() - j.ahead.finished
}

// StartAhead runs some of the pods that an admitted, Independent job waits for. It is enqueued again for the rest.
func (p Pass) StartAhead(j *Job, slots []cluster.Slot) {
	e, count := p.e, 0
	for _, s := range slots {
		count += int(s.Count)
	}
	if j.state != Waiting || j.held || !j.Independent() || count == 0 || count >= j.shape.Size {
		e.refuseDecision("start a part of", j, errors.New("it is not waiting for more independent pods than those"))
		return
	}
	h := &HeadStart{Shape: e.cluster.WithSize(j.shape, count), Slots: slices.Clone(slots), Since: e.now}
	if err := e.ledger.Commit(h.Shape, h.Slots); err != nil {
		e.refuseDecision("place", j, err)
		return
	}
	if j.ahead == nil {
		j.ahead = &headStarts{}
	}
	j.ahead.running = append(j.ahead.running, h)
	e.planEnd(j, h)
	e.leave(j)
	e.waitAs(j, e.cluster.WithSize(j.shape, j.shape.Size-count))
	e.join(j)
	e.emit(Event{Kind: AheadStarted, Job: j, Ahead: h})
	e.enqueue(j)
}

func (e *Engine) planEnd(j *Job, h *HeadStart) {
	if j.work == model.Never {
		return
	}
	work := j.work
	if e.Stages.Speed != nil {
		part := *j
		part.shape, part.slots = h.Shape, h.Slots
		work = work.Scale(1 / e.Stages.Speed(&part))
	}
	ahead := j.ahead // the job's value may be another's by then
	e.World().At(e.now+min(work, model.MaxTime), WhileJobsWait, func() {
		if slices.Contains(ahead.running, h) {
			e.stopAhead(j, h)
		}
	})
}

func (e *Engine) stopAhead(j *Job, h *HeadStart) {
	j.ahead.running = slices.DeleteFunc(j.ahead.running, func(other *HeadStart) bool { return other == h })
	j.gpuSeconds += h.GPUSeconds(e.now)
	if !h.Lost {
		j.ahead.finished += h.Shape.Size
	}
	e.ledger.Release(h.Slots)
	e.emit(Event{Kind: AheadStopped, Job: j, Ahead: h})
	e.vacated(h.Shape, h.Slots)
}

// stopAllAhead is for a job that ends, or that is recalled or dropped.
// If they are lost, it then stands for all its unfinished pods again.
func (e *Engine) stopAllAhead(j *Job, lost bool) {
	if j.ahead == nil {
		return
	}
	for len(j.ahead.running) > 0 {
		h := j.ahead.running[0]
		h.Lost = lost
		e.stopAhead(j, h)
	}
	if lost {
		e.waitAs(j, e.cluster.WithSize(j.class.shape, j.Unfinished()))
	}
}
