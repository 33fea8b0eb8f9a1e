package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// Potential is the most that a cluster could ever have.
type Potential struct {
	// Fixed and Launchable count nodes by Group.ID: those that are or will be
	// there anyway, and those that an autoscaler may keep.
	Fixed, Launchable []int
	// MaxLaunchable bounds the launchable nodes of all groups together.
	MaxLaunchable int
}

func (p Potential) of(g *Group) int { return p.Fixed[g.ID] + min(p.Launchable[g.ID], p.MaxLaunchable) }

// Impossible says why the shape would not fit even if every node that the
// cluster could have were there and idle. It returns "" if the shape would fit.
func (c *Cluster) Impossible(s *Shape, p Potential) string {
	for _, part := range s.Parts {
		if why := noNodeFor(part.Need, s, p); why != "" {
			return why
		}
	}
	if s.Size == 1 {
		return ""
	}
	holdsAll := func(g *Group) bool { return p.of(g) > 0 && g.blank.Fits(s.together) }
	if s.together != nil && !slices.ContainsFunc(s.Pool.Groups, holdsAll) {
		return fmt.Sprintf("STRICT_PACK needs %v on one node, and no node type is that big", s.Sum)
	}
	for _, part := range s.Parts {
		if why := tooFewNodes(part, s, p); why != "" {
			return why
		}
	}
	const anyRule = model.PortRules | model.SpreadRules | model.NearRules | model.ApartRules
	if (len(s.Parts) > 1 || s.together != nil) && !fitsWhenIdle(s, p, anyRule) {
		return fmt.Sprintf("each bundle of %v fits some node, but no layout holds them all", s.Request)
	}
	// Other pods may bring about what affinity and spread ask for, but never what these do.
	if c.Filters(s) && !fitsWhenIdle(s, p, model.SpreadRules|model.NearRules) {
		return fmt.Sprintf("the host ports or anti-affinity of %v keep its pods apart, and there are too few nodes",
			s.Request)
	}
	return ""
}

func noNodeFor(need *Need, s *Shape, p Potential) string {
	holds := func(g *Group) bool { return need.Allowed[g.ID] && g.blank.Fits(need) && p.of(g) > 0 }
	if slices.ContainsFunc(s.Pool.Groups, holds) {
		return ""
	}
	var inPool []*Group // those that can have nodes
	var empty []string  // those that would hold the bundle, but can have no node
	for _, g := range s.Pool.Groups {
		switch {
		case g.blank.Fits(need):
			empty = append(empty, g.Name)
		case p.of(g) > 0:
			inPool = append(inPool, g)
		}
	}
	allowed := slices.DeleteFunc(slices.Clone(inPool), func(g *Group) bool { return !need.Allowed[g.ID] })
	hasLabels := func(g *Group) bool { return s.Request.AcceptsLabels(g.Labels) }
	byLabels := len(s.Request.Models) == 0 || !slices.ContainsFunc(inPool, hasLabels)
	switch {
	case len(empty) > 0:
		return "only nodes of type " + strings.Join(empty, " or ") +
			" could hold it, and the cluster has none and may launch none"
	case len(s.Pool.Groups) == 0:
		return "no node serves its queue"
	case len(inPool) == 0:
		return "the cluster has no nodes for it and may launch none"
	case len(allowed) == 0 && byLabels:
		return "no node has the labels or features that it asks for, or it does not tolerate their taints"
	case len(allowed) == 0:
		return "no node has GPU model " + strings.Join(s.Request.Models, " or ")
	}
	nearest := slices.MaxFunc(allowed, func(a, b *Group) int {
		return cmp.Or(cmp.Compare(min(a.Resources.GPU, need.GPU), min(b.Resources.GPU, need.GPU)),
			cmp.Compare(a.Resources.CPU, b.Resources.CPU), cmp.Compare(a.Resources.Memory, b.Resources.Memory))
	})
	return fmt.Sprintf("a bundle cannot span nodes and no node type has %v (the nearest, %s, has %v)",
		need.Resources, nearest.Name, nearest.Resources)
}

func tooFewNodes(part Part, s *Shape, p Potential) string {
	strict := s.Request.Strategy == model.StrictSpread
	each := func(g *Group) int {
		switch {
		case strict && s.Uses(g) && slices.ContainsFunc(s.Parts, func(o Part) bool { return g.blank.Fits(o.Need) }):
			return 1
		case strict || !g.blank.Fits(part.Need):
			return 0
		}
		return g.blank.Copies(part.Need)
	}
	suffices := func(g *Group) bool { return !strict && each(g)*p.of(g) >= part.Count }
	if slices.ContainsFunc(s.Pool.Groups, suffices) { // which spares a sort of thousands of types
		return ""
	}
	groups := slices.Clone(s.Pool.Groups)
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(each(b), each(a)) })
	var copies, uncapped int
	budget := p.MaxLaunchable
	for _, g := range groups {
		launched := min(p.Launchable[g.ID], budget)
		budget -= launched
		copies += each(g) * (p.Fixed[g.ID] + launched)
		uncapped += each(g) * (p.Fixed[g.ID] + p.Launchable[g.ID])
	}
	want, what := part.Count, fmt.Sprintf("bundles of %v", part.Need.Resources)
	if strict {
		want, what = s.Size, "separate nodes (STRICT_SPREAD)"
	}
	if copies >= want {
		return ""
	}
	why := fmt.Sprintf("it needs %d %s and its nodes can give at most %d", want, what, copies)
	switch {
	case uncapped >= want || budget == 0 && p.MaxLaunchable > 0:
		why += fmt.Sprintf(", under the cluster-wide max_workers of %d", p.MaxLaunchable)
	case slices.ContainsFunc(groups, func(g *Group) bool { return each(g) > 0 && p.Launchable[g.ID] > 0 }):
		why += ", under the maximum of each node type"
	}
	return why
}

// fitsWhenIdle places the gang on a scratch cluster with enough idle nodes.
func fitsWhenIdle(s *Shape, p Potential, waived model.PodRules) bool {
	var types []model.NodeType
	for _, g := range s.Pool.Groups {
		t := *g.NodeType
		t.Count, t.Queues = min(p.of(g), s.Size), nil
		types = append(types, t)
	}
	idle := New(types).Cluster()
	idle.waived = waived
	return idle.Fits(idle.Shape(s.Request, idle.Pools[0]))
}
