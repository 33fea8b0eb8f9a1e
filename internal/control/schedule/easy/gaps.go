package easy

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file rules out, without placing them, most of the long jobs that have room only because it is reserved.

// gap is no less than what a node has free both now and beside the reservation.
type gap struct {
	cpu, sliver model.Amount
	memory      model.Bytes
	whole       int32
	group       int
}

func (g *gap) holds(need *cluster.Need) bool {
	return g.whole >= need.Whole && g.cpu >= need.CPU && g.memory >= need.Memory &&
		(g.whole > 0 || g.sliver >= need.Share) && need.Allowed[g.group]
}

func (g *gap) covers(other *gap) bool {
	return g.group == other.group &&
		g.cpu >= other.cpu && g.memory >= other.memory && g.whole >= other.whole && g.sliver >= other.sliver
}

// gaps has none that another covers.
type gaps []gap

func (all *gaps) add(g gap) {
	for i := range *all {
		if (*all)[i].covers(&g) {
			return
		}
	}
	*all = append(slices.DeleteFunc(*all, func(other gap) bool { return g.covers(&other) }), g)
}

func (all gaps) hold(need *cluster.Need) bool {
	for i := range all {
		if all[i].holds(need) {
			return true
		}
	}
	return false
}

// findGaps does nothing unless the reservation is tight.
func (r *reservation) findGaps(c *cluster.Cluster) {
	if !r.tight {
		return
	}
	least := &r.least
	r.outside, r.inside, r.gapsTaken = r.outside[:0], r.inside[:0], false
	// An idle node stands for the others. If it is reserved then so are they, or the reservation would not be tight.
	for n := range c.Fitting(least) {
		if r.bundlesOn(n.ID) == 0 {
			r.outside.add(gap{n.CPU, n.Sliver, n.Memory, n.Whole, n.Group.ID})
		}
	}
	need := r.shape.Parts[0].Need
	for _, id := range r.nodes {
		now, then, count := c.Nodes[id], r.future.Nodes[id], r.bundles[id]
		left := gap{
			cpu:    min(now.CPU, then.CPU-need.CPU*model.Amount(count)),
			memory: min(now.Memory, then.Memory-need.Memory*model.Bytes(count)),
			whole:  min(now.Whole, then.Whole-need.Whole*count),
			sliver: now.Sliver, group: now.Group.ID,
		}
		if left.holds(least) {
			r.inside.add(left)
		}
	}
}

// hasGapsFor reports false only if a shape could not be held past the reservation.
func (r *reservation) hasGapsFor(c *cluster.Cluster, s *cluster.Shape) bool {
	need := s.Parts[0].Need
	return !r.tight || r.inside.hold(need) || r.outside.hold(need) && (s.Size == 1 || r.leavesRoomFor(c, s))
}
