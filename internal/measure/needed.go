package measure

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/bound"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// needed adds up the work that a run has got done, which any other run would have to do too.
type needed struct {
	basis     func(*engine.Job) float64 // see Options.SpeedBasis
	fastest   float64                   // the highest speed of any type, and at least 1
	shapes    []shapeHours              // in the order in which they were first done
	positions map[*cluster.Shape]int
	until     model.Time // no schedule could end the work sooner
}

type shapeHours struct {
	*cluster.Shape
	hours float64 // at speed 1
}

func newNeeded(o Options) needed {
	n := needed{basis: o.SpeedBasis, fastest: 1, positions: map[*cluster.Shape]int{}, until: -model.Never}
	for _, g := range o.Cluster.Groups {
		n.fastest = max(n.fastest, g.Speed)
	}
	return n
}

// speedOf returns the hours at speed 1 that an hour of a job's latest attempt stands for.
func (n *needed) speedOf(j *engine.Job) float64 {
	speed := j.Rate() / j.GrantedRate()
	if n.basis != nil {
		speed *= n.basis(j)
	}
	return speed
}

// add counts a job that has completed, or that still runs at the end.
func (n *needed) add(j *engine.Job, hours float64) {
	at, known := n.positions[j.Shape()]
	if !known {
		at = len(n.shapes)
		n.positions[j.Shape()] = at
		n.shapes = append(n.shapes, shapeHours{Shape: j.Shape()})
	}
	n.shapes[at].hours += hours
	n.until = max(n.until, j.Submit()+model.Hour.Scale(hours/n.fastest))
}

// leastCost returns the bound for the types that have a price and can have nodes.
func (n *needed) leastCost(v engine.View, lives []result.NodeLife, w window) model.Dollars {
	var groups []*cluster.Group
	var types []bound.Type
	span := max(0, w.clip(min(n.until, v.Now()))-w.clip(v.Began()))
	for _, g := range v.Inventory().Groups {
		if g.Price == nil || g.Max == 0 && len(g.Nodes) == 0 {
			continue
		}
		groups = append(groups, g)
		committed := span.Hours() * float64(standingNodes(g, lives, v.Began()))
		types = append(types, bound.Type{Resources: g.Resources, PerHour: g.Price.PerHour, Committed: committed})
	}
	return bound.Least(types, n.work(groups))
}

// standingNodes counts the nodes that no autoscaler may remove, and that were paid for all along.
func standingNodes(g *cluster.Group, lives []result.NodeLife, began model.Time) (count int) {
	for i, n := range g.Nodes {
		life := lives[n.ID]
		if (g.Max == 0 || g.Head && i == 0) && life.Launched == began && life.Left == model.Never {
			count++
		}
	}
	return count
}

// work cuts the shapes into bundles.
func (n *needed) work(groups []*cluster.Group) (work []bound.Work) {
	type kind struct {
		need          *cluster.Need
		alone, helper bool
	}
	positions := map[kind]int{}
	for _, s := range n.shapes {
		apart := s.Size == 1 || s.Request.Strategy == model.StrictSpread
		for _, part := range s.Parts {
			k := kind{part.Need, part.Need.Exclusive && apart, part.Need.GPU == 0 && s.Sum.GPU > 0}
			if _, known := positions[k]; !known {
				positions[k] = len(work)
				speed := func(typ int) float64 { return n.speedOn(groups[typ], k.need, k.helper) }
				work = append(work, bound.Work{Resources: k.need.Resources, Alone: k.alone, Speed: speed})
			}
			work[positions[k]].Hours += float64(s.hours * float64(part.Count))
		}
	}
	return work
}

// speedOn returns the most that a job's speed can be if it has a bundle on a group, or 0 if that does not fit.
// A helper is a bundle without GPUs in a job that has some, and does not set the job's pace.
func (n *needed) speedOn(g *cluster.Group, need *cluster.Need, helper bool) float64 {
	switch {
	case !g.Blank().Fits(need):
		return 0
	case helper:
		return n.fastest
	case g.Resources.GPU > 0 && need.GPU == 0:
		return 1
	}
	return cmp.Or(g.Speed, 1)
}
