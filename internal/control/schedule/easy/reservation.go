package easy

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// reservation is the earliest start of the first waiting job, for one pass.
type reservation struct {
	shape *cluster.Shape
	// bundles is one way in which it could start then, by node, and nodes lists those that have any.
	bundles []int32
	nodes   []cluster.NodeID
	// future is the nodes at that time, with the jobs that this pass has started and that will still run.
	future *cluster.Cluster
	whatIf cluster.WhatIf
	// tight is set if no node will have room for a bundle beyond those,
	// so that the job cannot make way by starting elsewhere.
	tight bool
	// outside and inside are the largest rooms that a job could keep past a tight
	// reservation, on the nodes that are not reserved and on those that are.
	outside, inside gaps
	least           cluster.Need // a gap that does not hold it is of no use
	gapsTaken       bool         // a job has started since they were found
}

// open must be followed by close.
func (r *reservation) open(o *outlook, at model.Time) {
	r.shape, r.future, r.whatIf = o.shape, o.mirror.Cluster, o.at(at)
	r.moveTo(o.slots)
	need := r.shape.Parts[0].Need
	r.tight = len(r.shape.Parts) == 1 && !need.Exclusive && !r.hasSpare(need)
}

func (r *reservation) close() { r.whatIf.Undo() }

func (r *reservation) moveTo(slots []cluster.Slot) {
	for _, n := range r.nodes {
		r.bundles[n] = 0
	}
	r.nodes = r.nodes[:0]
	for _, s := range slots {
		if r.bundlesOn(s.Node) == 0 {
			r.nodes = append(r.nodes, s.Node)
		}
		*dense.At(&r.bundles, s.Node) += s.Count
	}
}

func (r *reservation) bundlesOn(n cluster.NodeID) int { return int(*dense.At(&r.bundles, n)) }

func (r *reservation) hasSpare(need *cluster.Need) bool {
	return r.future.CopiesUpTo(need, r.shape.Size+1) > r.shape.Size
}

func (r *reservation) touches(slots []cluster.Slot) bool {
	return slices.ContainsFunc(slots, func(s cluster.Slot) bool { return r.bundlesOn(s.Node) > 0 })
}

// leavesRoomFor reports false only if a shape's largest bundles do not fit on the other nodes.
func (r *reservation) leavesRoomFor(c *cluster.Cluster, s *cluster.Shape) bool {
	part, copies := s.Parts[0], 0
	for n := range c.Fitting(part.Need) {
		switch {
		case n.Idle() && n == n.Group.FirstIdle():
			copies += min(part.Count, n.Copies(part.Need)) * r.idleBesides(c, n.Group)
		case !n.Idle() && r.bundlesOn(n.ID) == 0:
			copies += n.Copies(part.Need)
		}
		if copies >= part.Count {
			return true
		}
	}
	return false
}

// idleBesides counts a group's open idle nodes that are not reserved.
func (r *reservation) idleBesides(c *cluster.Cluster, g *cluster.Group) int {
	count := g.IdleNodes()
	for _, id := range r.nodes {
		if n := c.Nodes[id]; n.Idle() && n.Group == g && n.Open() {
			count--
		}
	}
	return count
}

// survives reports whether the reserved job could still start on time if slots
// were held until then, and moves the reservation if it has to.
func (r *reservation) survives(slots []cluster.Slot) bool {
	t := r.future.Try()
	defer t.Undo()
	t.Take(slots...)
	if !r.tight {
		moved := r.future.FirstFit().Place(r.shape)
		if moved != nil {
			r.moveTo(moved)
		}
		return moved != nil
	}
	need := r.shape.Parts[0].Need
	return !slices.ContainsFunc(slots, func(s cluster.Slot) bool {
		n, reserved := r.future.Nodes[s.Node], r.bundlesOn(s.Node)
		return reserved > 0 && (!n.Admits(need) || n.Copies(need) < reserved)
	})
}
