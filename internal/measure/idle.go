package measure

import (
	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// idleness is GPUs, or GPU-seconds, by result.IdleCause.
type idleness [result.NumIdleCauses]float64

func (i *idleness) fragmented() float64 {
	return i[result.IdleSlivers] + i[result.IdleStranded] + i[result.IdleScattered] + i[result.IdleWrongModel]
}

// blame maps the cause that holds up a pool's oldest job to its free GPUs.
func blame(cause model.Cause) result.IdleCause {
	switch cause {
	case model.Stranded:
		return result.IdleStranded
	case model.Fragmented:
		return result.IdleScattered
	case model.WrongModel:
		return result.IdleWrongModel
	case model.Full, model.NodesDown, model.NodeStarting, model.AutoscalerMax:
		return result.IdleTooFew
	default:
		return result.IdleHeldBack
	}
}

// fragments follows the measures that are sums over nodes. Only a node that an
// event touches is looked at again.
type fragments struct {
	waste    *demand.Waste
	smallest []model.Resources // by group: the least CPU and memory that any GPU bundle takes
	nodes    []nodeFragments
	sum      nodeFragments
	stranded []int32 // by group
	wanted   []claim // by queue; only for use within idle
}

type nodeFragments struct {
	waste    float64
	busyFree model.Amount // free GPU, if the node holds anything
	stranded int32        // whole GPUs beside too little CPU or memory for any job
}

func newFragments(c *cluster.Cluster, mix demand.Mix, waste *demand.Waste) fragments {
	f := fragments{waste: waste, stranded: make([]int32, len(c.Groups))}
	for _, g := range c.Groups {
		least := model.Resources{CPU: g.Resources.CPU, Memory: g.Resources.Memory}
		for _, class := range mix {
			if class.Need.GPU > 0 && class.Need.Allowed[g.ID] {
				least.CPU, least.Memory = min(least.CPU, class.Need.CPU), min(least.Memory, class.LeastMemory)
			}
		}
		if len(mix) == 0 {
			least = model.Resources{}
		}
		f.smallest = append(f.smallest, least)
	}
	return f
}

func (f *fragments) update(n *cluster.Node) {
	var now nodeFragments
	if n.GPU > 0 && n.Present() {
		now.waste = f.waste.Of(n)
		if !n.Idle() {
			now.busyFree = n.GPU
		}
		least := &f.smallest[n.Group.ID]
		if n.Open() && (n.CPU < least.CPU || n.Memory < least.Memory) {
			now.stranded = n.Whole
		}
	}
	was := dense.At(&f.nodes, n.ID)
	f.sum.waste += now.waste - was.waste
	f.sum.busyFree += now.busyFree - was.busyFree
	f.sum.stranded += now.stranded - was.stranded
	f.stranded[n.Group.ID] += now.stranded - was.stranded
	*was = now
}

// idle sorts the GPUs that are not allocated now.
func (f *fragments) idle(v engine.View) (gpus idleness) {
	c := v.Inventory()
	gpus[result.IdleSlivers] = c.Slivers.Float()
	gpus[result.IdleClosed] = (c.GPU - c.Allocated - c.FreeGPU()).Float()
	f.wanted = f.wanted[:0]
	for _, q := range v.Queues() {
		cause, wanted := q.IdleCause()
		f.wanted = append(f.wanted, claim{blame(cause), wanted.Float()})
	}
	if v.Waiting() == 0 || len(v.Queues()) == 1 {
		f.sortWhole(&gpus, c.Whole, f.sum.stranded, v.Queues()[:1])
		return gpus
	}
	for _, g := range c.InUse {
		f.sortWhole(&gpus, g.Whole, f.stranded[g.ID], v.QueuesOf(g))
	}
	return gpus
}

// claim is the GPUs that a queue's jobs wait for, and why they stay free.
type claim struct {
	blamed result.IdleCause
	gpus   float64
}

// sortWhole sorts the free GPUs of nodes that the given queues may use. No queue is blamed for more than it wants.
func (f *fragments) sortWhole(gpus *idleness, free int, useless int32, queues []*engine.Queue) {
	lost := min(int(useless), free) // a node closes without an event
	gpus[result.IdleStranded] += float64(lost)
	left := float64(free - lost)
	for _, q := range queues {
		wanted := &f.wanted[q.ID()]
		claimed := min(left, wanted.gpus)
		gpus[wanted.blamed] += claimed
		wanted.gpus -= claimed
		left -= claimed
	}
	gpus[result.IdleNoDemand] += left
}
