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
	// gaps is, by group, the largest rooms that a job could keep past a tight reservation.
	gaps [][]gap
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
	return r.future.CopiesUpTo(need, r.shape.Size+1, r.shape.Size+1) > r.shape.Size
}

func (r *reservation) touches(slots []cluster.Slot) bool {
	return slices.ContainsFunc(slots, func(s cluster.Slot) bool { return r.bundlesOn(s.Node) > 0 })
}

// leavesRoomFor reports false only if a shape's largest bundles do not fit on the other nodes.
func (r *reservation) leavesRoomFor(c *cluster.Cluster, s *cluster.Shape) bool {
	part := s.Parts[0]
	wanted := part.Count
	for _, id := range r.nodes {
		if n := c.Nodes[id]; n.Fits(part.Need) {
			wanted += min(part.Count, n.Copies(part.Need))
		}
	}
	return c.CopiesUpTo(part.Need, part.Count, wanted) >= wanted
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

// gap is no less than what a node has free both now and beside the reservation.
type gap struct {
	cpu, sliver model.Amount
	memory      model.Bytes
	whole       int32
}

func (g gap) holds(need *cluster.Need) bool {
	return g.cpu >= need.CPU && g.memory >= need.Memory && g.whole >= need.Whole && (g.whole > 0 || g.sliver >= need.Share)
}

func (g gap) covers(other gap) bool {
	return g.cpu >= other.cpu && g.memory >= other.memory && g.whole >= other.whole && g.sliver >= other.sliver
}

// findGaps is for a tight reservation. It leaves out those that could not hold the least need.
func (r *reservation) findGaps(c *cluster.Cluster, least *cluster.Need) {
	r.gaps = slices.Grow(r.gaps[:0], len(c.Groups))[:len(c.Groups)]
	for i := range r.gaps {
		r.gaps[i] = r.gaps[i][:0]
	}
	add := func(n *cluster.Node, g gap) {
		known := &r.gaps[n.Group.ID]
		if g.holds(least) && !slices.ContainsFunc(*known, func(other gap) bool { return other.covers(g) }) {
			*known = append(slices.DeleteFunc(*known, g.covers), g)
		}
	}
	// The idle nodes that this leaves out are like the first, unless the reservation has them.
	for n := range c.Fitting(least) {
		if r.bundlesOn(n.ID) == 0 {
			add(n, gap{n.CPU, n.Sliver, n.Memory, n.Whole})
		}
	}
	need := r.shape.Parts[0].Need
	for _, id := range r.nodes {
		now, then, count := c.Nodes[id], r.future.Nodes[id], r.bundles[id]
		add(now, gap{
			cpu:    min(now.CPU, then.CPU-need.CPU*model.Amount(count)),
			memory: min(now.Memory, then.Memory-need.Memory*model.Bytes(count)),
			whole:  min(now.Whole, then.Whole-need.Whole*count),
			sliver: now.Sliver,
		})
	}
}

// hasGapFor reports false only if a bundle could not be held past the reservation.
func (r *reservation) hasGapFor(need *cluster.Need) bool {
	for group, gaps := range r.gaps {
		for _, g := range gaps {
			if g.holds(need) && need.Allowed[group] {
				return true
			}
		}
	}
	return false
}
