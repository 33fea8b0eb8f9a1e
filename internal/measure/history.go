package measure

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// history collects a run's History.
type history struct {
	result.History
	seriesOnly bool
}

func (h *history) observe(e *engine.Engine, ev engine.Event) {
	switch ev.Kind {
	case engine.Ended:
		h.add(e, ev.Job, result.Completed)
	case engine.Preempted:
		h.add(e, ev.Job, result.Preempted)
	case engine.Failed:
		h.add(e, ev.Job, result.Failed)
	case engine.Vacated:
		h.add(e, ev.Job, result.Moved)
	}
}

func (h *history) add(e *engine.Engine, j *engine.Job, ending result.State) {
	if h.seriesOnly {
		return
	}
	first := len(h.Held)
slots:
	for _, s := range j.Slots {
		size, held := e.Cluster.Nodes[s.Node].Group.Resources, float32(0)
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
		Job: int32(j.Index), From: j.Since, To: e.Now(), Ending: ending, First: int32(first), Last: int32(len(h.Held)),
	})
}

func (h *history) elapse(e *engine.Engine, to model.Time, now *usage) {
	h.Series.Add(e.Now(), to, result.Sample{
		result.GPUsPresent:    now.present,
		result.GPUsAllocated:  now.allocated,
		result.GPUsFragmented: now.idle.fragmented(),
		result.JobsWaiting:    float64(e.Waiting),
		result.JobsRunning:    float64(len(e.Running)),
		result.NodesPresent:   float64(e.Cluster.Present),
	})
}

func (h *history) finish(e *engine.Engine) {
	for _, j := range e.Running {
		h.add(e, j, result.Running)
	}
	if !h.seriesOnly {
		for _, n := range e.Cluster.Nodes {
			h.Nodes = append(h.Nodes, result.Node{Name: n.Name(), Group: n.Group.ID})
		}
	}
}
