package scale

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
)

// The rules take all waiting work for work that would start if it had room, as it does under Ray's own scheduler.
// Under one that keeps to an order, they may spend a limit on jobs that only wait behind another, and leave that one
// without. Then none of them ever starts.

type rule func(*decide.Situation) decide.Decision

// headsFirst applies a rule. If that starves a job which holds up its queue, it applies the rule again without the
// jobs behind it, and keeps that decision if it serves the job or makes way for it under max_workers.
// narrow is the situation without them, or nil if the first decision stands.
func (c *Controller) headsFirst(f engine.Fleet, decideOn rule) (_ decide.Decision, narrow *decide.Situation) {
	d := decideOn(&c.Situation)
	var starved []*want
	for _, q := range f.Queues() {
		if head := q.Blocker(); head != nil && c.starves(&c.Situation, &d, c.wantOf(head)) && c.mayServe(&d, head) {
			starved = append(starved, c.wantOf(head))
		}
	}
	if starved == nil {
		return d, nil
	}
	narrow = c.narrowTo(starved)
	other := decideOn(narrow)
	crowdedOut := slices.ContainsFunc(starved, func(w *want) bool {
		return c.starves(narrow, &other, w) && other.Obstacle(narrow, w.size.units).ClusterMax
	})
	switch served := slices.ContainsFunc(starved, func(w *want) bool { return !c.starves(narrow, &other, w) }); {
	case crowdedOut && (len(other.Remove) > len(d.Remove) || len(d.Launch) > 0):
		// The others must give up their idle nodes, and take no more.
	case served && (len(other.Launch) > 0 || len(d.Remove) > 0):
		keepAsIn(&d, &other)
		c.unsettled = c.unsettled || len(other.Launch) > 0 // the others have their turn next
	default:
		return d, nil
	}
	c.widen(narrow, &other)
	return other, narrow
}

// narrowV1 returns the narrow situation of headsFirst for Ray's v1, which removes and launches
// in two steps. It launches for part of a gang too, so only max_workers can starve one.
func (c *Controller) narrowV1(f engine.Fleet) *decide.Situation {
	most := 0
	for _, g := range c.cluster.Groups {
		most += g.Max
	}
	blocked := func(q *engine.Queue) bool { return q.Blocker() != nil }
	if most <= c.MaxWorkers || !slices.ContainsFunc(f.Queues(), blocked) {
		return nil
	}
	_, narrow := c.headsFirst(f, func(s *decide.Situation) decide.Decision {
		remove, kept := decide.RayV1Removals(s)
		d := decide.RayV1(s)
		d.Remove, d.Kept = remove, kept
		return d
	})
	return narrow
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
		return row >= 0 && stuckIn(d, s.Groups, row) == s.Groups[row].Count
	}
	unmet := countIn(d.Unfulfilled, w.bundle)
	return unmet > 0 && unmet == countIn(s.Demands, w.bundle)
}

// stuckIn counts the groups of a row that lack room. Ray's v1 tells of most only by their bundles.
func stuckIn(d *decide.Decision, groups []decide.Group, row int) int {
	stuck, g := d.Stuck[row], &groups[row]
	for _, s := range g.Units() {
		stuck = max(stuck, (countIn(d.Unfulfilled, s.Bundle)+s.Count-1)/s.Count)
	}
	return min(stuck, g.Count)
}

// mayServe rules out the common cases: a decision takes every type for a class to its
// maximum, or the free room and all that could be launched are too little for one job.
func (c *Controller) mayServe(d *decide.Decision, class *engine.Class) bool {
	var gpus, cpus float64
	headroom, w := false, c.wantOf(class)
	for _, g := range c.cluster.Groups {
		if !w.size.fits[g.ID] {
			continue
		}
		headroom = headroom || g.Max > 0 && d.Planned[g.ID] < c.Limit(g.ID)
		more := float64(max(0, c.Limit(g.ID)-g.Alive) + g.Starting)
		gpus += g.FreeGPU().Float() + float64(more*g.Resources.GPU.Float())
		cpus += g.FreeCPU.Float() + float64(more*g.Resources.CPU.Float())
		if !g.LimitsCPU {
			cpus = math.Inf(1)
		}
	}
	sum := &class.Shape().Sum
	return headroom && gpus >= sum.GPU.Float() && cpus >= sum.CPU.Float()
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

// narrowTo returns the Situation less all the jobs that wait behind the first of some classes.
func (c *Controller) narrowTo(heads []*want) *decide.Situation {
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
		served[g.Bundles[0].Bundle] = g.Count - stuckIn(d, narrow.Groups, row)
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
