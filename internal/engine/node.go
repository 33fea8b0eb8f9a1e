package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

type nodes struct {
	// residents lists the running jobs by node. It is kept only once asked for.
	residents [][]*Job
	tracking  bool
	leaving   map[cluster.NodeID]string // draining nodes that go once idle, and why
	cordons   map[cluster.NodeID]int    // how many close each node
	resizes   []model.Resize            // those still to come
	potential *cluster.Potential        // nil when it must be worked out again
}

// Demand yields the classes that an autoscaler may buy nodes for. Only their
// admitted jobs count, since no node would help a held one.
func (f Fleet) Demand(yield func(*Class) bool) {
	for _, q := range f.e.queues {
		for class := range q.Classes {
			if !yield(class) {
				return
			}
		}
	}
}

// HoldChanges rises when a job is held or admitted, which changes the Demand with no Event.
func (f Fleet) HoldChanges() uint64 { return f.e.holdChanges }

// Working reports whether any job has yet to arrive, or runs and will end. It is
// for telling when to give up.
func (f Fleet) Working() bool { return f.e.working() }

// Working is the same as Fleet.Working.
func (w World) Working() bool { return w.e.working() }

// Guard says whether bundles need their cluster.Company, and has the scheduler look at the nodes again.
func (f Fleet) Guard(on bool) {
	f.e.ledger.Guard(on)
	f.e.freedEverywhere()
	f.e.changed = true
}

// Launch buys a node, which joins after delay.
func (f Fleet) Launch(g *cluster.Group, delay model.Time) *cluster.Node {
	if len(f.e.cluster.Nodes) >= input.MaxNodes {
		err := input.Errorf("the run would pass the limit of %d nodes, counting those that have left", input.MaxNodes)
		f.e.Abort(err.Fix("lower the autoscaler's maximum or lengthen its idle timeout"))
	}
	n := f.e.ledger.Add(g)
	f.e.emit(Event{Kind: NodeLaunched, Node: n})
	f.At(f.Now()+delay, WhileJobsWait, func() {
		if n.State == cluster.Starting {
			f.e.joinNode(n)
		}
	})
	return n
}

func (e *Engine) joinNode(n *cluster.Node) {
	e.ledger.SetState(n, cluster.Up)
	e.freed(n)
	e.emit(Event{Kind: NodeJoined, Node: n})
}

// Remove takes a node away. One that holds jobs takes no more, and goes when they have ended.
func (f Fleet) Remove(n *cluster.Node, why string) { f.e.remove(n, why) }

// Remove is the same as Fleet.Remove. To lose the node's jobs, Fail each of JobsOn after it.
func (w World) Remove(n *cluster.Node, why string) { w.e.remove(n, why) }

func (e *Engine) remove(n *cluster.Node, why string) {
	switch {
	case n.State == cluster.Gone:
		e.Abort(fmt.Errorf("at %v node %s was removed twice", e.now, n.Name()))
	case n.Idle():
		delete(e.nodes.leaving, n.ID)
		delete(e.nodes.cordons, n.ID)
		e.ledger.SetState(n, cluster.Gone)
		e.emit(Event{Kind: NodeLeft, Node: n, Detail: why})
	default:
		e.nodes.leaving[n.ID] = why
		e.ledger.SetState(n, cluster.Draining)
	}
}

// leaving reports whether a node is to go once it is idle.
func (e *Engine) leaving(n *cluster.Node) bool {
	_, ok := e.nodes.leaving[n.ID]
	return ok
}

// Cordon keeps new work off a present node until a matching Uncordon. The node
// still counts as part of the cluster.
func (w World) Cordon(n *cluster.Node) {
	w.e.nodes.cordons[n.ID]++
	if n.State == cluster.Up {
		w.e.ledger.SetState(n, cluster.Draining)
	}
}

// Uncordon takes back one Cordon.
func (w World) Uncordon(n *cluster.Node) {
	w.e.nodes.cordons[n.ID]--
	if w.e.nodes.cordons[n.ID] == 0 && n.State == cluster.Draining && !w.e.leaving(n) {
		w.e.ledger.SetState(n, cluster.Up)
		w.e.freed(n)
	}
}

// JobsOn returns the jobs running on a node, oldest placement first. The slice
// changes when they start or stop.
func (v View) JobsOn(n *cluster.Node) []*Job {
	ns := &v.e.nodes
	if !ns.tracking {
		ns.tracking = true
		oldestFirst := func(a, b *Job) int { return cmp.Compare(a.generation, b.generation) }
		for _, j := range slices.SortedFunc(slices.Values(v.e.running), oldestFirst) {
			ns.moveIn(j)
		}
	}
	return *dense.At(&ns.residents, n.ID)
}

func (ns *nodes) moveIn(j *Job) {
	if !ns.tracking {
		return
	}
	for _, s := range j.slots {
		on := dense.At(&ns.residents, s.Node)
		if len(*on) == 0 || (*on)[len(*on)-1] != j {
			*on = append(*on, j)
		}
	}
}

func (ns *nodes) moveOut(j *Job) {
	if !ns.tracking {
		return
	}
	for _, s := range j.slots {
		ns.residents[s.Node] = slices.DeleteFunc(ns.residents[s.Node], func(other *Job) bool { return other == j })
	}
}
