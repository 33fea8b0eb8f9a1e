package engine

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

type nodes struct {
	// residents lists the running jobs by node. It is kept only once asked for.
	residents [][]*Job
	tracking  bool
	leaving   map[cluster.NodeID]string // draining nodes that go once idle, and why
	cordons   map[cluster.NodeID]int
	resized   int // how many of Config.Resizes have happened
	epoch     int // rises when the cluster's potential may have changed

	potential   cluster.Potential
	potentialAt int // epoch
}

// Launch buys a node, which joins after delay.
func (e *Engine) Launch(g *cluster.Group, delay model.Time) *cluster.Node {
	if len(e.Cluster.Nodes) >= input.MaxNodes {
		e.Abort(input.Errorf("the run would pass the limit of %d nodes, counting those that have left", input.MaxNodes).
			Fix("lower the autoscaler's maximum or lengthen its idle timeout"))
	}
	n := e.Cluster.Add(g)
	e.emit(Event{Kind: NodeLaunched, Node: n})
	e.At(e.now+delay, WhileJobsWait, func() {
		if n.State == cluster.Starting {
			e.joinNode(n)
		}
	})
	return n
}

// AddNode adds a node that is ready now, and is no autoscaler's launch.
func (e *Engine) AddNode(g *cluster.Group) *cluster.Node {
	n := e.Cluster.Add(g)
	e.nodes.epoch++
	e.joinNode(n)
	return n
}

func (e *Engine) joinNode(n *cluster.Node) {
	e.Cluster.SetState(n, cluster.Up)
	e.freed(n)
	e.emit(Event{Kind: NodeJoined, Node: n})
}

// Remove takes a node away. One that holds jobs takes no more and goes when
// they have ended; to lose them, Fail each of JobsOn after this call.
func (e *Engine) Remove(n *cluster.Node, why string) {
	switch {
	case n.State == cluster.Gone:
		e.Abort(fmt.Errorf("at %v node %s was removed twice", e.now, n.Name()))
	case n.Idle():
		delete(e.nodes.leaving, n.ID)
		e.Cluster.SetState(n, cluster.Gone)
		e.emit(Event{Kind: NodeLeft, Node: n, Detail: why})
	default:
		if e.nodes.leaving == nil {
			e.nodes.leaving = map[cluster.NodeID]string{}
		}
		e.nodes.leaving[n.ID] = why
		e.Cluster.SetState(n, cluster.Draining)
	}
}

func (e *Engine) drained(n *cluster.Node) {
	if why, ok := e.nodes.leaving[n.ID]; ok {
		e.Remove(n, why)
	}
}

// Cordon keeps new work off a present node until a matching Uncordon. The node
// still counts as part of the cluster.
func (e *Engine) Cordon(n *cluster.Node) {
	if e.nodes.cordons == nil {
		e.nodes.cordons = map[cluster.NodeID]int{}
	}
	e.nodes.cordons[n.ID]++
	if n.State == cluster.Up {
		e.Cluster.SetState(n, cluster.Draining)
	}
}

// Uncordon takes back one Cordon.
func (e *Engine) Uncordon(n *cluster.Node) {
	e.nodes.cordons[n.ID]--
	if _, leaving := e.nodes.leaving[n.ID]; e.nodes.cordons[n.ID] == 0 && n.State == cluster.Draining && !leaving {
		e.Cluster.SetState(n, cluster.Up)
		e.freed(n)
	}
}

// JobsOn returns the jobs running on a node, oldest placement first. The slice
// changes when they start or stop.
func (e *Engine) JobsOn(n *cluster.Node) []*Job {
	if !e.nodes.tracking {
		e.nodes.tracking = true
		running := slices.Clone(e.Running)
		slices.SortFunc(running, func(a, b *Job) int { return int(a.Generation - b.Generation) })
		for _, j := range running {
			e.nodes.moveIn(j)
		}
	}
	if int(n.ID) >= len(e.nodes.residents) {
		return nil
	}
	return e.nodes.residents[n.ID]
}

func (ns *nodes) moveIn(j *Job) {
	if !ns.tracking {
		return
	}
	for _, s := range j.Slots {
		for int(s.Node) >= len(ns.residents) {
			ns.residents = append(ns.residents, nil)
		}
		if on := ns.residents[s.Node]; len(on) == 0 || on[len(on)-1] != j {
			ns.residents[s.Node] = append(on, j)
		}
	}
}

func (ns *nodes) moveOut(j *Job) {
	if !ns.tracking {
		return
	}
	for _, s := range j.Slots {
		if i := slices.Index(ns.residents[s.Node], j); i >= 0 {
			ns.residents[s.Node] = slices.Delete(ns.residents[s.Node], i, i+1)
		}
	}
}
