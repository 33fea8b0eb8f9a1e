package engine

import (
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// impossible says why a job can never run, or returns "".
func (e *Engine) impossible(j *Job) string {
	class := j.class
	if j.Independent() {
		if s, ok := e.Stages.Scheduler.(Splitter); ok && s.Splits(j) {
			class = e.classOf(e.cluster.WithSize(class.shape, 1))
		}
	}
	return e.impossibleWhole(class)
}

// impossibleWhole says why the nodes can never hold a class's shape, or returns "".
func (e *Engine) impossibleWhole(class *Class) string {
	if e.nodes.potential == nil {
		e.nodes.potential = e.potential()
	}
	if class.judged != e.nodes.potential {
		class.judged = e.nodes.potential
		class.impossible = e.cluster.Impossible(class.shape, *class.judged)
	}
	return class.impossible
}

func (e *Engine) potential() *cluster.Potential {
	groups := e.cluster.Groups
	p := &cluster.Potential{Fixed: make([]int, len(groups)), Launchable: make([]int, len(groups))}
	for _, g := range groups {
		staying := len(e.staying(g))
		if e.Stages.Autoscaler == nil || g.Max == 0 {
			p.Fixed[g.ID] = staying
			continue
		}
		if g.Head {
			p.Fixed[g.ID] = min(1, staying)
		}
		p.Launchable[g.ID] = min(max(g.Max, staying-p.Fixed[g.ID]), input.MaxNodes)
		p.MaxLaunchable = e.Stages.MaxWorkers
	}
	for _, r := range e.nodes.resizes {
		id := e.cluster.Group(r.Type).ID
		p.Fixed[id] = max(p.Fixed[id], r.Count)
	}
	return p
}

// dropImpossible gives up the waiting jobs that can no longer ever run, now that
// nodes have left which nothing will replace.
func (e *Engine) dropImpossible() {
	for _, q := range e.queues {
		for _, class := range slices.Clone(q.classes) {
			if e.impossibleWhole(class) == "" {
				continue
			}
			for j := class.first; j != nil; {
				next := j.next
				if why := e.impossible(j); why != "" {
					e.drop(j, Unschedulable, why)
				}
				j = next
			}
		}
	}
}

// giveUp is the last resort of a run in which nothing more can happen though
// jobs remain. It drops the most hopeless, so that any others get their turn,
// and reports whether it dropped any.
func (e *Engine) giveUp() bool {
	if e.waiting == 0 {
		stuck := slices.Sorted(maps.Keys(e.dependencies.blocked))
		for _, i := range stuck {
			e.dropPending(i, "it is to run after a job that never ends, or after itself")
		}
		throttled := slices.Sorted(slices.Values(e.throttled()))
		for _, i := range throttled {
			e.drop(e.newJob(i), Unschedulable, "the tasks that fill its array's throttle never end")
		}
		return len(stuck)+len(throttled) > 0
	}
	hopeless := e.mostHopeless()
	reasons := make([]string, len(hopeless))
	for i, j := range hopeless {
		r := j.Why()
		reasons[i] = "it was still waiting (" + r.Cause.String() + ") when nothing more could happen"
		if len(e.running) > 0 {
			reasons[i] += ": the jobs that hold the cluster never end"
		}
		if r.Detail != "" && (len(e.running) == 0 || j.held || r.Detail == j.class.scaling.Detail) {
			reasons[i] += ": " + r.Detail
		}
	}
	for i, j := range hopeless {
		e.drop(j, Unschedulable, reasons[i])
	}
	return true
}

// mostHopeless returns the waiting jobs that were refused. Failing those it returns
// the held ones, and last those that only wait behind another.
func (e *Engine) mostHopeless() []*Job {
	var refused, held, behind []*Job
	for _, q := range e.queues {
		for _, class := range q.classes {
			for j := class.first; j != nil; j = j.next {
				switch {
				case j.held:
					held = append(held, j)
				case j.Why().Cause == model.Behind:
					behind = append(behind, j)
				default:
					refused = append(refused, j)
				}
			}
		}
	}
	switch {
	case refused != nil:
		return refused
	case held != nil:
		return held
	}
	return behind
}
