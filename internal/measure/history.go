package measure

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// history collects a run's History.
type history struct {
	result.History
	seriesOnly bool
}

// endings has the events that end an attempt.
var endings = map[engine.EventKind]result.State{
	engine.Ended: result.Completed, engine.Preempted: result.Preempted,
	engine.Failed: result.Failed, engine.Vacated: result.Moved,
}

func (h *history) observe(v engine.View, ev engine.Event) {
	if h.seriesOnly {
		return
	}
	ending, isEnd := endings[ev.Kind]
	switch {
	case isEnd:
		h.add(v, ev.Job, ev.Job.Since(), ev.Slots(), ending)
	case ev.Kind == engine.AheadStopped && ev.Ahead.Lost:
		h.add(v, ev.Job, ev.Ahead.Since, ev.Slots(), result.Preempted)
	case ev.Kind == engine.AheadStopped:
		h.add(v, ev.Job, ev.Ahead.Since, ev.Slots(), result.Completed)
	}
}

func (h *history) add(v engine.View, j *engine.Job, from model.Time, slots []cluster.Slot, ending result.State) {
	first := len(h.Held)
slots:
	for _, s := range slots {
		size, held := v.Inventory().Nodes[s.Node].Group.Resources, float32(0)
		if size.GPU > 0 {
			held = float32(s.Need.GPU) / float32(size.GPU) * float32(s.Count)
		} else if size.CPU > 0 {
			held = float32(s.Need.CPU) / float32(size.CPU) * float32(s.Count)
		}
		for i := len(h.Held) - 1; i >= first; i-- {
			if h.Held[i].Node == int32(s.Node) {
				h.Held[i].Share += held
				continue slots
			}
		}
		h.Held = append(h.Held, result.Holding{Node: int32(s.Node), Share: held})
	}
	h.Attempts = append(h.Attempts, result.Attempt{
		Job: int32(j.Index()), From: from, To: v.Now(), Ending: ending,
		First: int32(first), Last: int32(len(h.Held)),
	})
}

func (h *history) elapse(v engine.View, to model.Time, now *usage) {
	h.Series.Add(v.Now(), to, result.Sample{
		result.GPUsPresent:    now.present,
		result.GPUsAllocated:  now.allocated,
		result.GPUsFragmented: now.idle.fragmented(),
		result.JobsWaiting:    float64(v.Waiting()),
		result.JobsRunning:    float64(len(v.Running())),
		result.NodesPresent:   float64(v.Inventory().Present),
	})
}

func (h *history) finish(v engine.View) {
	if h.seriesOnly {
		return
	}
	for _, j := range v.Running() {
		for _, ahead := range j.Ahead() {
			h.add(v, j, ahead.Since, ahead.Slots, result.Running)
		}
		h.add(v, j, j.Since(), j.Slots(), result.Running)
	}
	for _, n := range v.Inventory().Nodes {
		h.Nodes = append(h.Nodes, result.Node{Name: n.Name(), Group: n.Group.ID})
	}
}
