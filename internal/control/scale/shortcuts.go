package scale

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file tells a round's outcome without showing the rules every node. It
// applies only while no idle node could go and no node has been lost.

// covered reports whether all that waits is tasks of one shape, for which the
// nodes on their way have room. Ray's v2 then decides nothing new.
func (c *Controller) covered() bool {
	if len(c.Groups)+len(c.Requested) > 0 || len(c.Demands) > 1 {
		return false
	}
	if len(c.Demands) == 0 {
		return true
	}
	left := c.Demands[0].Count
	for _, g := range c.cluster.Groups {
		if n := c.queue.byType[g.ID] + g.Starting; n > 0 && left > 0 {
			left -= n * c.Demands[0].Copies(g.ID, c.Types[g.ID].Resources, left)
		}
	}
	return left <= 0
}

// saturated reports whether no node is on its way and the maximums forbid every
// one that could help. The round's outcome is then known without playing it.
func (c *Controller) saturated() bool {
	workers := 0
	for _, g := range c.cluster.Groups {
		if g.Starting > 0 || g.Alive != g.Present {
			return false
		}
		workers += g.Alive
	}
	if c.head != nil {
		workers--
	}
	if workers >= c.MaxWorkers+c.Fixed {
		return true
	}
	for _, g := range c.cluster.Groups {
		helped := func(s *size) bool { return s.waiting > 0 && s.fits[g.ID] }
		if g.Max > 0 && g.Alive < c.Limit(g.ID) && slices.ContainsFunc(c.allSizes, helped) {
			return false
		}
	}
	return true
}

// allIdleWanted reports whether cheapest is sure to find waiting work for every idle node.
func (c *Controller) allIdleWanted() bool {
	if c.thrift == nil || c.guardMatters() {
		return false
	}
	return !slices.ContainsFunc(c.cluster.Groups, func(g *cluster.Group) bool {
		return g.Max > 0 && g.IdleNodes() > 0 && !c.oversubscribed(g)
	})
}

// oversubscribed reports whether some waiting tasks that fit a group ask for more of its main resource than is free
// wherever they fit. Unless nodes are added, one is then left over, and would have had any idle node of the group.
func (c *Controller) oversubscribed(g *cluster.Group) bool {
	var asked, free model.Amount
	counted := make([]bool, len(c.Types))
	var last *size
	for _, s := range c.tasks {
		w := c.owner(s.Bundle)
		if !w.size.fits[g.ID] {
			continue
		}
		for typ := 0; typ < len(counted) && w.size != last; typ++ {
			other := c.cluster.Groups[typ]
			switch {
			case counted[typ] || !w.size.fits[typ]:
				continue
			case g.GPUs > 0:
				free += other.FreeGPU()
			case !other.LimitsCPU:
				return false
			default:
				free += other.FreeCPU
			}
			counted[typ] = true
		}
		last = w.size
		each := w.class.Shape().Sum.CPU
		if g.GPUs > 0 {
			each = w.class.Shape().Sum.GPU
		}
		asked += each * model.Amount(s.Count)
		if asked > free {
			return true
		}
	}
	return false
}

// refusal is the outcome of a round in a saturated cluster.
func (c *Controller) refusal() (out outcome) {
	out.Unfulfilled, out.RequestUnmet = c.Demands, c.requestUnmet
	for _, g := range c.Groups {
		out.Stuck = append(out.Stuck, g.Count)
	}
	for _, g := range c.cluster.Groups {
		out.Planned = append(out.Planned, g.Alive)
	}
	return out
}
