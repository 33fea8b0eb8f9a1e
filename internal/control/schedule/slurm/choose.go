package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// class is what the scheduler knows about the jobs of one shape.
type class struct {
	*engine.Class
	// nodes is how many nodes the shape takes if it is one of Slurm's own, which
	// has an equal bundle on each. It is 0 for any other gang.
	nodes int
	// The shape needs at least leastNodes nodes that have room for its largest bundle.
	leastNodes int
	largest    *cluster.Need
	// width is the fewest nodes that it takes for all its bundles.
	width int
}

func (s *Scheduler) classOf(c *engine.Class) *class {
	known := dense.At(&s.classes, c.ID())
	if *known == nil {
		shape := c.Shape()
		nodes := nodesOf(shape)
		*known = &class{
			Class: c, nodes: nodes, leastNodes: max(1, nodes), largest: shape.Parts[0].Need, width: max(1, nodes),
		}
		if shape.Request.Strategy == model.StrictSpread {
			(*known).width = shape.Size
		}
	}
	return *known
}

func nodesOf(shape *cluster.Shape) int {
	need := shape.Parts[0].Need
	holdsSeveral := func(g *cluster.Group) bool { return need.Allowed[g.ID] && g.Blank().Copies(need) > 1 }
	mayShare := shape.Request.Strategy != model.StrictSpread && slices.ContainsFunc(shape.Pool.Groups, holdsSeveral)
	if len(shape.Parts) > 1 || shape.Size > 1 && mayShare {
		return 0
	}
	return shape.Size
}

// place returns slots among the given nodes, or nil. The next call overwrites them.
func (s *Scheduler) place(w *waiter, among nodeSet) []cluster.Slot {
	cl, c := w.class, s.rooms.cluster
	if !cl.HasRoom() {
		return nil
	}
	need := cl.largest
	s.usable.setBoth(among, s.rooms.now(need).fits)
	if !s.usable.atLeast(cl.leastNodes) {
		return nil
	}
	if cl.nodes > 0 && s.placer == nil {
		s.slots = s.slots[:0]
		for _, id := range s.choose(w, s.usable) {
			n := c.Nodes[id]
			s.slots = append(s.slots, cluster.SlotOn(n, need, n.Tightest(need.Share), 1))
		}
		return s.slots
	}
	clear(s.usable)
	for _, part := range cl.Shape().Parts {
		s.usable.addAll(s.rooms.now(part.Need).fits)
	}
	s.usable.removeAll(among)
	t := c.Try()
	defer t.Undo()
	for n := range s.usable.all {
		t.Hide(n)
	}
	return s.gangPlacer().Place(cl.Shape())
}

func (s *Scheduler) gangPlacer() *cluster.Placer { return cmp.Or(s.placer, s.rooms.cluster.FirstFit()) }

// choose picks the nodes of one of Slurm's own shapes from enough usable ones,
// as cons_tres does: lowest Weight first, and within a weight the shortest run
// of consecutive nodes that is long enough, or else the longest.
func (s *Scheduler) choose(w *waiter, usable nodeSet) []cluster.NodeID {
	s.chosen = s.chosen[:0]
	for _, tier := range s.rooms.weights {
		if len(s.chosen) == w.class.nodes {
			break
		}
		s.tier.setBoth(usable, tier)
		if s.cfg.LLN || w.partition.LLN {
			s.chooseLeastLoaded(w.class.nodes)
		} else {
			s.chooseRuns(w.class.nodes)
		}
	}
	return s.chosen
}

// chooseRuns takes the longest runs, the first on a tie, until one is long enough for the rest.
func (s *Scheduler) chooseRuns(total int) {
	if len(s.chosen) == total-1 {
		if n, found := s.tier.firstAlone(); found {
			s.chosen = append(s.chosen, n)
			return
		}
	}
	s.runs = slices.AppendSeq(s.runs[:0], s.tier.runs)
	runs := s.runs
	if shortestRun(runs, total-len(s.chosen)).length == 0 {
		slices.SortFunc(runs, func(a, b run) int { return cmp.Or(b.length-a.length, int(a.first-b.first)) })
		for ; len(runs) > 0 && len(s.chosen)+runs[0].length < total; runs = runs[1:] {
			s.chosen = runs[0].appendTo(s.chosen)
		}
	}
	last := shortestRun(runs, total-len(s.chosen))
	last.length = min(last.length, total-len(s.chosen))
	s.chosen = last.appendTo(s.chosen)
}

// shortestRun returns the first of the shortest runs that have some length, or an empty one.
func shortestRun(runs []run, length int) (best run) {
	for _, r := range runs {
		if r.length >= length && (best.length == 0 || r.length < best.length) {
			best = r
		}
	}
	return best
}

func (s *Scheduler) chooseLeastLoaded(total int) {
	free := func(id cluster.NodeID) float64 {
		n := s.rooms.cluster.Nodes[id]
		if !n.Group.LimitsCPU {
			return 1 / float64(n.Bundles+1)
		}
		return float64(n.CPU) / float64(max(1, n.Group.Resources.CPU))
	}
	start := len(s.chosen)
	s.chosen = slices.AppendSeq(s.chosen, s.tier.all)
	slices.SortStableFunc(s.chosen[start:], func(a, b cluster.NodeID) int { return cmp.Compare(free(b), free(a)) })
	s.chosen = s.chosen[:min(total, len(s.chosen))]
}
