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
	for _, k := range c.cluster.Kinds {
		if n := c.queue.byType[k.ID] + k.Starting; n > 0 && left > 0 {
			left -= n * c.Demands[0].Copies(k.ID, c.Types[k.ID].Resources, left)
		}
	}
	return left <= 0
}

// saturated reports whether no node is on its way and the maximums forbid every
// one that could help. The round's outcome is then known without playing it.
func (c *Controller) saturated() bool {
	workers := 0
	for _, k := range c.cluster.Kinds {
		if k.Starting > 0 || k.Alive != k.Present {
			return false
		}
		workers += k.Alive
	}
	if c.head != nil {
		workers--
	}
	if workers >= c.MaxWorkers+c.Fixed {
		return true
	}
	for _, k := range c.cluster.Kinds {
		if k.Max > 0 && k.Alive < c.Limit(k.ID) && slices.ContainsFunc(c.waiting, func(w *want) bool { return w.fits[k.ID] }) {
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
	for _, k := range c.cluster.Kinds {
		out.Planned = append(out.Planned, k.Alive)
	}
	return out
}
