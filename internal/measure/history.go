package measure

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// History is a run over time.
type History struct {
	Series Series
	// Spells lists every stretch that a job spent on one set of nodes, in the
	// order in which they ended.
	Spells []Spell
	// Cluster has every node that the run ever had.
	Cluster *cluster.Cluster

	holdings   []Holding
	seriesOnly bool
}

// Spell is one uninterrupted stretch of a job's running.
type Spell struct {
	Job      engine.Index
	From, To model.Time
	// Ending is Ended, Preempted, Failed or Vacated, or Started for a job that
	// was still running when the run ended.
	Ending      engine.EventKind
	first, last int32 // in History.holdings
}

// Holding is what a spell held on one node.
type Holding struct {
	Node cluster.NodeID
	// Share is the part of the node's GPUs that it held, or of its CPU if it has
	// no GPUs.
	Share float32
}

// Holdings returns where a spell ran, each node once.
func (h *History) Holdings(s *Spell) []Holding { return h.holdings[s.first:s.last] }

func (h *History) observe(e *engine.Engine, ev engine.Event) {
	switch ev.Kind {
	case engine.Ended, engine.Preempted, engine.Failed, engine.Vacated:
		h.add(ev.Job, e.Now(), ev.Kind)
	}
}

func (h *History) add(j *engine.Job, to model.Time, ending engine.EventKind) {
	if h.seriesOnly {
		return
	}
	first := len(h.holdings)
slots:
	for _, s := range j.Slots {
		size, held := h.Cluster.Nodes[s.Node].Group.Resources, float32(0)
		if size.GPU > 0 {
			held = float32(s.Need.GPU) / float32(size.GPU) * float32(s.Count)
		} else if size.CPU > 0 {
			held = float32(s.Need.CPU) / float32(size.CPU) * float32(s.Count)
		}
		for i := len(h.holdings) - 1; i >= first; i-- {
			if h.holdings[i].Node == s.Node {
				h.holdings[i].Share += held
				continue slots
			}
		}
		h.holdings = append(h.holdings, Holding{s.Node, held})
	}
	h.Spells = append(h.Spells, Spell{j.Index, j.Since, to, ending, int32(first), int32(len(h.holdings))})
}

func (h *History) elapse(e *engine.Engine, to model.Time, now *usage) {
	h.Series.add(e.Now(), to, Sample{
		GPUsPresent:    now.present,
		GPUsAllocated:  now.allocated,
		GPUsFragmented: now.idle.fragmented(),
		JobsWaiting:    float64(e.Waiting),
		JobsRunning:    float64(len(e.Running)),
		NodesPresent:   float64(e.Cluster.Present),
	})
}

func (h *History) finish(e *engine.Engine) {
	for _, j := range e.Running {
		h.add(j, e.Now(), engine.Started)
	}
}
