package scale

import "slices"

// This file tells a round's outcome without showing the rules every node. It
// applies only while no idle node is due or held and no node has been lost.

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
		helped := func(w *want) bool { return w.size.fits[g.ID] }
		if g.Max > 0 && g.Alive < c.Limit(g.ID) && slices.ContainsFunc(c.waiting, helped) {
			return false
		}
	}
	return true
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
