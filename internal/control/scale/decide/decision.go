package decide

import (
	"slices"
)

// Decision is the outcome of one round. Nodes and types are given by their
// position in the Situation.
type Decision struct {
	Launch []Pick // one for each node, in the order chosen
	// Deferred lists the nodes that were wanted but held back by the launch rate.
	Deferred []Pick
	Remove   []Removal
	// Kept lists the nodes that are past their idle timeout and stay.
	Kept []Hold

	// Unfulfilled is the demand left without room. RayV1 includes the bundles of
	// all groups but STRICT_SPREAD.
	Unfulfilled []Shape
	// Stuck counts, for each of the Situation's Groups, those left without room.
	// They are the last of their row. RayV1 counts only STRICT_SPREAD groups.
	Stuck []int
	// RequestUnmet is set if the Situation's Requested cannot be met in full.
	RequestUnmet bool
	// Planned counts the nodes of each type that the round reckoned with, those
	// it wanted included.
	Planned []int
}

// Purpose says what a node is launched or kept for.
type Purpose string

// The purposes of a node.
const (
	ForMinimum Purpose = "minimum"
	ForRequest Purpose = "request_resources"
	ForGroup   Purpose = "placement group"
	ForDemand  Purpose = "waiting work"
)

// Pick is one node to launch. Picks may share their slices.
type Pick struct {
	Type    int
	Purpose Purpose
	// Demand is what the round meant to put on the node.
	Demand []Shape
	// Rivals says how each type fared, the winner included. It is nil for a node
	// that tops up a minimum.
	Rivals []Rival
	// TieBreak is the rule that chose among types of equal score, if one did.
	TieBreak TieBreak
}

// TieBreak is a rule that chooses between equal scores.
type TieBreak string

// The tie-breaks of the three autoscalers.
const (
	ByName     TieBreak = "the name that sorts last wins"
	ByTurn     TieBreak = "equal types take turns"
	ByFailure  TieBreak = "the type without a recent failed launch wins"
	ByPriority TieBreak = "the higher priority wins"
	BySize     TieBreak = "the node that holds more, then the earlier type, wins"
)

// Verdict says how a type was compared or, in words that follow its name, why it was not.
type Verdict string

// The verdicts on a type in one choice.
const (
	Scored      Verdict = "scores"
	Priced      Verdict = "costs"
	TooSmall    Verdict = "lacks" // no waiting bundle fits
	NotOffered  Verdict = "may have no workers"
	AtMaximum   Verdict = "is at its maximum"
	Barred      Verdict = "is ruled out by labels, GPU model or queue"
	TooDear     Verdict = "costs too much to hold only this work"
	SoldOut     Verdict = "is sold out"
	NoResources Verdict = "has no whole unit of any resource" // so RayV1 does not score it
)

// Rival is how one type fared in the choice of one node.
type Rival struct {
	Verdict Verdict
	Score   Score // if Scored
	// Cost, if Priced, is the type's price as a multiple of the least that the
	// work it would hold can cost.
	Cost float64
	// Lacks and Has, if TooSmall, give a need of the first waiting bundle that
	// the type cannot meet, and what it has.
	Lacks *Need
	Has   float64
}

// misfit explains why a bundle does not fit an empty node of a type.
func misfit(b *Bundle, resources Vector) Rival {
	i := b.lacks(resources)
	if i < 0 {
		return Rival{Verdict: Barred}
	}
	r := Rival{Verdict: TooSmall, Lacks: &b.Needs[i]}
	if r.Lacks.index >= 0 {
		r.Has = max(resources[r.Lacks.index], 0)
	}
	return r
}

// closed returns why a type that has count nodes can have no more, or "" if it can.
func (s *Situation) closed(typ, count int) Verdict {
	switch {
	case count < s.Limit(typ):
		return ""
	case s.Types[typ].Max == 0:
		return NotOffered
	}
	return AtMaximum
}

// appendPick adds a pick, copying its slices unless an earlier one has equal
// ones. Long runs of launches repeat a few picks.
func appendPick(picks []Pick, p Pick) []Pick {
	const lookBack = 4
	for i := len(picks) - 1; i >= max(len(picks)-lookBack, 0); i-- {
		if q := &picks[i]; slices.Equal(q.Demand, p.Demand) && slices.Equal(q.Rivals, p.Rivals) {
			p.Demand, p.Rivals = q.Demand, q.Rivals
			return append(picks, p)
		}
	}
	p.Demand, p.Rivals = slices.Clone(p.Demand), slices.Clone(p.Rivals)
	return append(picks, p)
}

// Cause says why a node is removed.
type Cause string

// The causes of a removal, spelt as in the output of `rehearse autoscale`.
const (
	Idle           Cause = "idle"
	OverTypeMax    Cause = "type_max_workers"
	OverClusterMax Cause = "max_workers"
)

// Removal is one node to terminate.
type Removal struct {
	Node  int
	Cause Cause
}

// Hold is an idle node and what keeps it.
type Hold struct {
	Node    int
	Purpose Purpose
}

// Obstacle is what keeps the autoscaler from making room for some work.
type Obstacle struct {
	// ClusterMax is set if the limit on all workers binds. Otherwise Full lists
	// the types that could hold the work and are at their maximum, and SoldOut
	// those that the cloud lacks. With none of them, no type is large enough.
	ClusterMax    bool
	Full, SoldOut []int
}

// Obstacle explains why bundles, which the decision left without room, got none.
func (d *Decision) Obstacle(s *Situation, bundles []Shape) Obstacle {
	var o Obstacle
	if slices.ContainsFunc(bundles, func(b Shape) bool { return !s.Feasible(b.Bundle) }) {
		return o
	}
	for typ := range s.Types {
		t := &s.Types[typ]
		if t.Max == 0 || !slices.ContainsFunc(bundles, func(b Shape) bool { return b.Fits(typ, t.Resources) }) {
			continue
		}
		if t.SoldOut && d.Planned[typ] < s.Limit(typ) {
			o.SoldOut = append(o.SoldOut, typ)
		} else {
			o.Full = append(o.Full, typ)
		}
	}
	// A group may need several nodes at once, so it can be stopped by a limit
	// that has not been reached. The tighter one is to blame.
	inTypes, inCluster := 0, s.maxNodes()
	for _, typ := range o.Full {
		inTypes += max(s.Limit(typ)-d.Planned[typ], 0)
	}
	for _, n := range d.Planned {
		inCluster -= n
	}
	if inTypes > 0 && inCluster <= inTypes {
		return Obstacle{ClusterMax: true}
	}
	return o
}
