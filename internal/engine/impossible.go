package engine

import (
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// impossible says why a class's jobs can never run, or returns "".
func (e *Engine) impossible(class *Class) string {
	if class.judged != e.nodes.epoch {
		class.judged, class.impossible = e.nodes.epoch, e.Cluster.Impossible(class.Shape, e.potential())
	}
	return class.impossible
}

func (e *Engine) potential() cluster.Potential {
	if p := &e.nodes.potential; p.Fixed != nil && e.nodes.potentialAt == e.nodes.epoch {
		return *p
	}
	groups := e.Cluster.Groups
	p := cluster.Potential{Fixed: make([]int, len(groups)), Launchable: make([]int, len(groups))}
	for _, g := range groups {
		p.Fixed[g.ID] = len(e.staying(g))
		if e.cfg.Autoscaler == nil || g.Max == 0 {
			continue
		}
		head := 0
		if g.Head {
			head = min(1, p.Fixed[g.ID])
		}
		p.Fixed[g.ID], p.Launchable[g.ID] = head, min(max(g.Max, p.Fixed[g.ID]-head), input.MaxNodes)
		p.MaxLaunchable = e.cfg.MaxWorkers
	}
	if p.MaxLaunchable < 0 {
		p.MaxLaunchable = input.MaxNodes
	}
	for _, r := range e.cfg.Resizes[e.nodes.resized:] {
		id := e.Cluster.Group(r.Type).ID
		p.Fixed[id] = max(p.Fixed[id], r.Count)
	}
	e.nodes.potential, e.nodes.potentialAt = p, e.nodes.epoch
	return p
}

// DropImpossible gives up the waiting jobs that can no longer ever run. Call it
// after removing nodes that nothing will replace.
func (e *Engine) DropImpossible() {
	e.nodes.epoch++
	for _, q := range e.Queues {
		for _, class := range slices.Clone(q.Classes) {
			for why := e.impossible(class); why != "" && class.First != nil; {
				e.drop(class.First, Unschedulable, why)
			}
		}
	}
}

// giveUp is the last resort of a run in which nothing more can happen though
// jobs remain. It drops those that were refused, so that any behind them get
// their turn, and reports whether it dropped any.
func (e *Engine) giveUp() bool {
	if e.Waiting == 0 {
		stuck := slices.Sorted(maps.Keys(e.arrival.unmet))
		for _, i := range stuck {
			e.dropPending(i, "it is to run after a job that never ends, or after itself")
		}
		return len(stuck) > 0
	}
	var refused, all []*Job
	for _, q := range e.Queues {
		e.diagnose(q)
		for _, class := range q.Classes {
			for j := class.First; j != nil; j = j.next {
				all = append(all, j)
				if j.Why().Cause != model.Behind {
					refused = append(refused, j)
				}
			}
		}
	}
	if len(refused) == 0 {
		refused = all
	}
	reasons := make([]string, len(refused))
	for i, j := range refused {
		r := j.Why()
		reasons[i] = "it was still waiting (" + r.Cause.String() + ") when nothing more could happen"
		if len(e.Running) > 0 {
			reasons[i] += ": the jobs that hold the cluster never end"
		}
		if r.Detail != "" && (len(e.Running) == 0 || r.Detail == j.Class.ScalingDetail) {
			reasons[i] += ": " + r.Detail
		}
	}
	for i, j := range refused {
		e.drop(j, Unschedulable, reasons[i])
	}
	return true
}
