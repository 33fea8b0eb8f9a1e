package scale

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
)

// The rules take all waiting work for work that would start if it had room, as it does under Ray's own scheduler.
// Under one that keeps to an order, they may spend a limit on jobs that only wait behind another, and leave that one
// without. Then none of them ever starts.

// headsFirst applies a rule. If that starves a job which holds up its queue, it applies the rule again without the
// jobs behind it, and keeps that decision if it serves the job or makes way for it under max_workers.
func (c *Controller) headsFirst(f engine.Fleet, rule func(*decide.Situation) decide.Decision) decide.Decision {
	d := rule(&c.Situation)
	var starved []*want
	for _, q := range f.Queues() {
		if head := q.Blocker(); head != nil && c.starves(&c.Situation, &d, c.wantOf(head)) && c.mayServe(&d, head) {
			starved = append(starved, c.wantOf(head))
		}
	}
	if starved == nil {
		return d
	}
	narrow := c.without(starved)
	other := rule(narrow)
	crowdedOut := slices.ContainsFunc(starved, func(w *want) bool {
		return c.starves(narrow, &other, w) && other.Obstacle(narrow, w.size.units).ClusterMax
	})
	switch served := slices.ContainsFunc(starved, func(w *want) bool { return !c.starves(narrow, &other, w) }); {
	case crowdedOut && len(other.Remove) > len(d.Remove): // the idle nodes that the others keep must make way
	case served:
		keepAsIn(&d, &other)
	default:
		return d
	}
	c.widen(narrow, &other)
	return other
}

// keepAsIn takes back the removals that another decision would not make, as those nodes will be wanted next.
func keepAsIn(whole, d *decide.Decision) {
	goes := map[int]bool{}
	for _, r := range whole.Remove {
		goes[r.Node] = true
	}
	d.Remove = slices.DeleteFunc(d.Remove, func(r decide.Removal) bool {
		stays := r.Cause == decide.Idle && !goes[r.Node]
		if stays {
			d.Kept = append(d.Kept, decide.Hold{Node: r.Node, Purpose: decide.ForDemand})
		}
		return stays
	})
}

// starves reports whether a decision leaves all the jobs of a class without room.
func (c *Controller) starves(s *decide.Situation, d *decide.Decision, w *want) bool {
	if w.isGroup {
		row := c.rowIn(s.Groups, w)
		return row >= 0 && d.Stuck[row] == s.Groups[row].Count
	}
	unmet := countIn(d.Unfulfilled, w.bundle)
	return unmet > 0 && unmet == countIn(s.Demands, w.bundle)
}

// mayServe rules out the common case: a full cluster, in which no node for a class is idle or can be launched.
func (c *Controller) mayServe(d *decide.Decision, class *engine.Class) bool {
	for _, g := range c.cluster.Groups {
		if c.wantOf(class).size.fits[g.ID] && (g.Alive < c.Limit(g.ID) || len(d.Kept) > 0) {
			return true
		}
	}
	return false
}

func (c *Controller) rowIn(groups []decide.Group, w *want) int {
	return slices.IndexFunc(groups, func(g decide.Group) bool { return g.Bundles[0].Bundle == w.bundle })
}

func countIn(list []decide.Shape, b *decide.Bundle) (count int) {
	for _, s := range list {
		if s.Bundle == b {
			count += s.Count
		}
	}
	return count
}

// without returns the Situation less all the jobs that wait behind the first of some classes.
func (c *Controller) without(heads []*want) *decide.Situation {
	shown := func(b *decide.Bundle, count int) int {
		w := c.owner(b)
		switch {
		case slices.Contains(heads, w):
			return 1
		case slices.ContainsFunc(heads, func(h *want) bool { return h.class.Queue() == w.class.Queue() }):
			return 0
		}
		return count
	}
	narrow := c.Situation
	narrow.Workspace, narrow.Demands, narrow.Groups = &c.spareWorkspace, nil, nil
	for _, s := range c.Demands {
		if s.Count = shown(s.Bundle, s.Count); s.Count > 0 {
			narrow.Demands = append(narrow.Demands, s)
		}
	}
	for _, g := range c.Groups {
		if g.Count = shown(g.Bundles[0].Bundle, g.Count); g.Count > 0 {
			narrow.Groups = append(narrow.Groups, g)
		}
	}
	return &narrow
}

// widen makes a decision on a narrow situation into one on the whole, in which the hidden jobs get no room.
func (c *Controller) widen(narrow *decide.Situation, d *decide.Decision) {
	served := map[*decide.Bundle]int{} // jobs, by their first bundle
	for _, s := range narrow.Demands {
		served[s.Bundle] = s.Count
	}
	for _, s := range d.Unfulfilled {
		served[s.Bundle] -= s.Count
	}
	for row, g := range narrow.Groups {
		served[g.Bundles[0].Bundle] = g.Count - d.Stuck[row]
	}
	d.Unfulfilled, d.Stuck = nil, nil
	for _, s := range c.Demands {
		if s.Count -= served[s.Bundle]; s.Count > 0 {
			d.Unfulfilled = append(d.Unfulfilled, s)
		}
	}
	for _, g := range c.Groups {
		d.Stuck = append(d.Stuck, g.Count-served[g.Bundles[0].Bundle])
	}
}
