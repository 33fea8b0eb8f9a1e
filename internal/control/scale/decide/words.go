package decide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Need says what a node was launched for, as in "waiting work: 64 x (1 CPU)".
func (p *Pick) Need() string {
	if len(p.Demand) == 0 {
		return string(p.Purpose)
	}
	return string(p.Purpose) + ": " + Describe(p.Demand)
}

// Work names what was to go on the node.
func (p *Pick) Work() string { return cmp.Or(Describe(p.Demand), "a "+string(p.Purpose)) }

// Choice says how the winner fared, what broke a tie, and how each rival did.
// It is empty for a node that tops up a minimum.
func (p *Pick) Choice(types []Type) []string {
	if p.Rivals == nil {
		return []string{}
	}
	parts := []string{types[p.Type].Name + " " + p.Rivals[p.Type].String()}
	if p.TieBreak != "" {
		parts = append(parts, "a tie: "+string(p.TieBreak))
	}
	var others []int
	for typ, r := range p.Rivals {
		if typ != p.Type && r.Verdict != NotOffered {
			others = append(others, typ)
		}
	}
	slices.SortStableFunc(others, func(a, b int) int { return nearestFirst(p.Rivals[a], p.Rivals[b]) })
	for _, typ := range others {
		parts = append(parts, types[typ].Name+" "+p.Rivals[typ].String())
	}
	return parts
}

func (r Rival) String() string {
	switch r.Verdict {
	case Scored:
		return "scores " + r.Score.String()
	case Priced:
		return fmt.Sprintf("costs %.3g x the least for its work", r.Cost)
	case TooSmall:
		name, needs := r.Lacks.Name, r.Lacks.Amount
		if r.Has <= 0 {
			return "has no " + name
		}
		return fmt.Sprintf("lacks %s (has %s, needs %s)",
			quantity(name, needs-r.Has), quantity(name, r.Has), quantity(name, needs))
	}
	return string(r.Verdict)
}

// nearestFirst puts first the rivals that a user would ask about: those that a
// limit or a small lack ruled out, then the best of those that were compared.
func nearestFirst(a, b Rival) int {
	remoteness := func(r Rival) int {
		switch {
		case r.Verdict == AtMaximum, r.Verdict == SoldOut, r.Verdict == TooSmall && r.Has > 0.9*r.Lacks.Amount:
			return 0
		case r.Verdict == Scored, r.Verdict == Priced:
			return 1
		}
		return 2
	}
	return cmp.Or(remoteness(a)-remoteness(b), b.Score.compare(&a.Score), cmp.Compare(a.Cost, b.Cost))
}

// Why says what made a node go.
func (r Removal) Why(s *Situation) string {
	n := &s.Nodes[r.Node]
	t := &s.Types[n.Type]
	switch r.Cause {
	case OverTypeMax:
		return fmt.Sprintf("%s is over its maximum of %d", t.Name, t.Max)
	case OverClusterMax:
		return fmt.Sprintf("the cluster is over max_workers of %d", s.MaxWorkers)
	}
	return fmt.Sprintf("idle for %s, with a timeout of %s", n.Idle, t.IdleTimeout)
}

// Why names the limit that binds.
func (o Obstacle) Why(s *Situation) string {
	if o.ClusterMax {
		return fmt.Sprintf("the cluster's max_workers is %d", s.MaxWorkers)
	}
	var parts []string
	for _, typ := range o.Full {
		parts = append(parts, fmt.Sprintf("the maximum of %s is %d", s.Types[typ].Name, s.Types[typ].Max))
	}
	for _, typ := range o.SoldOut {
		parts = append(parts, s.Types[typ].Name+" is sold out")
	}
	if len(parts) == 0 {
		return "a bundle cannot span nodes, and no type that can be launched declares enough for it"
	}
	return strings.Join(parts, ", ")
}

// String reads as in "STRICT_SPREAD of 3 x (2 CPU)".
func (g *Group) String() string { return g.Strategy.String() + " of " + Describe(g.Bundles) }
