package engine

import (
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// impossible says why a line's jobs can never run, or returns "".
func (e *Engine) impossible(l *Line) string {
	if l.judged != e.nodes.epoch {
		l.judged, l.impossible = e.nodes.epoch, e.Cluster.Impossible(l.Shape, e.potential())
	}
	return l.impossible
}

func (e *Engine) potential() cluster.Potential {
	if p := &e.nodes.potential; p.Fixed != nil && e.nodes.potentialAt == e.nodes.epoch {
		return *p
	}
	kinds := e.Cluster.Kinds
	p := cluster.Potential{Fixed: make([]int, len(kinds)), Launchable: make([]int, len(kinds))}
	for _, k := range kinds {
		p.Fixed[k.ID] = len(e.staying(k))
		if e.cfg.Autoscaler == nil || k.Max == 0 {
			continue
		}
		head := 0
		if k.Head {
			head = min(1, p.Fixed[k.ID])
		}
		p.Fixed[k.ID], p.Launchable[k.ID] = head, min(max(k.Max, p.Fixed[k.ID]-head), input.MaxNodes)
		p.MaxLaunchable = e.cfg.MaxWorkers
	}
	if p.MaxLaunchable < 0 {
		p.MaxLaunchable = input.MaxNodes
	}
	for _, r := range e.cfg.Resizes[e.nodes.resized:] {
		id := e.Cluster.Kind(r.Type).ID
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
		for _, l := range slices.Clone(q.Lines) {
			for why := e.impossible(l); why != "" && l.First != nil; {
				e.drop(l.First, Unschedulable, why)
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
			e.dropUnborn(i, "it is to run after a job that never ends, or after itself")
		}
		return len(stuck) > 0
	}
	var refused, all []*Job
	for _, q := range e.Queues {
		e.diagnose(q)
		for _, l := range q.Lines {
			for j := l.First; j != nil; j = j.next {
				if all = append(all, j); j.Why().Cause != model.Behind {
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
		if r.Detail != "" && (len(e.Running) == 0 || r.Detail == j.Line.ScalingDetail) {
			reasons[i] += ": " + r.Detail
		}
	}
	for i, j := range refused {
		e.drop(j, Unschedulable, reasons[i])
	}
	return true
}
