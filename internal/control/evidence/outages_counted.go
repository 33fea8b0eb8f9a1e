package evidence

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file finds idle nodes in a log that names none, from how much was in use.

// scarce returns whichever of GPUs and CPUs came nearer to running out.
func (l *Log) scarce() admit.Measure {
	used := func(m admit.Measure) float64 { return l.all.peak.of[m] / max(1, l.capacity.of[m]) }
	if used(admit.CPUs) > used(admit.GPUs) {
		return admit.CPUs
	}
	return admit.GPUs
}

// lastNodes returns as many nodes, from the end of a list, as have no more than an amount, and what they have.
func lastNodes(nodes []*cluster.Node, m admit.Measure, amount float64) (last []*cluster.Node, sum float64) {
	for _, n := range slices.Backward(nodes) {
		own := nodeLoad(n.Group).of[m]
		if sum+own > amount {
			break
		}
		if own > 0 {
			last, sum = append(last, n), sum+own
		}
	}
	return last, sum
}

// shortOf returns a test of whether a job would have lacked room without some amount.
func (l *Log) shortOf(m admit.Measure, amount float64) func(moment) bool {
	return func(at moment) bool { return l.all.at(at.at).of[m]+at.load.of[m] > l.capacity.of[m]-amount }
}

// spareNodes returns ways to choose nodes that even the peak of use did not need: alike from
// all groups, and from each of the two largest. The tolerated starts do not count for the peak.
func (u Unexplained) spareNodes(tolerance Tolerance) (lulls []lull) {
	m := u.scarce()
	var levels []float64
	for i := range u.entries {
		if e := &u.entries[i]; !e.heldOut {
			levels = append(levels, u.all.at(e.start()).of[m])
		}
	}
	slices.Sort(levels)
	spare := u.capacity.of[m] - levels[len(levels)-1-int(float64(tolerance)*float64(len(levels)))]
	if spare < idleShare*u.capacity.of[m] {
		return nil
	}
	largest := func(g *cluster.Group) float64 { return nodeLoad(g).of[m] * float64(g.Count) }
	groups := slices.SortedStableFunc(slices.Values(u.cluster.Groups), func(a, b *cluster.Group) int {
		return cmp.Compare(largest(b), largest(a))
	})
	ways := make([][]*cluster.Node, 1)
	for i, g := range groups {
		alike, _ := lastNodes(g.Nodes, m, spare*largest(g)/u.capacity.of[m])
		ways[0] = append(ways[0], alike...)
		if i < 2 && len(groups) > 1 && len(g.Nodes) > 1 {
			alone, _ := lastNodes(g.Nodes[1:], m, spare)
			ways = append(ways, alone)
		}
	}
	for _, nodes := range ways {
		if nodes != nil {
			lulls = append(lulls, lull{nodes: nodes, witnesses: u.moments, needed: u.shortOf(m, spare)})
		}
	}
	return lulls
}

// countedLulls looks at every longest span in which some amount stayed free. A witness needed that amount,
// and would have been over in time. Of lulls that overlap, only the best attested is kept.
func (u Unexplained) countedLulls() (kept []lull) {
	m := u.scarce()
	var lulls []lull
	for span, free := range u.freeSpans(m) {
		moments := during(u.moments, span)
		if span.To-span.From < u.shortestOutage() || len(moments) == 0 || free < idleShare*u.capacity.of[m] {
			continue
		}
		nodes, amount := lastNodes(u.cluster.Nodes, m, free)
		needs := u.shortOf(m, amount)
		witnesses := where(moments, func(at moment) bool { return at.at+at.Time <= span.To && needs(at) })
		if len(witnesses) > 0 {
			lulls = append(lulls, lull{Period: waitedThrough(span, witnesses), nodes: nodes, witnesses: witnesses})
		}
	}
	slices.SortStableFunc(lulls, byWitnesses)
	for _, next := range lulls {
		if !slices.ContainsFunc(kept, func(k lull) bool { return k.From < next.To && next.From < k.To }) {
			kept = append(kept, next)
		}
	}
	return kept
}

// freeSpans yields each span, with the least that was free in it, that could not be longer and leave as much.
func (l *Log) freeSpans(m admit.Measure) func(yield func(model.Period, float64) bool) {
	type level struct {
		since model.Time
		free  float64
	}
	return func(yield func(model.Period, float64) bool) {
		var open []level // rising in free
		for i, s := range l.all.steps {
			next := level{s.at, l.capacity.of[m] - s.of[m]}
			if i == len(l.all.steps)-1 {
				next.free = 0
			}
			for len(open) > 0 && open[len(open)-1].free >= next.free {
				ended := open[len(open)-1]
				open, next.since = open[:len(open)-1], ended.since
				if ended.free > next.free && !yield(model.Period{From: ended.since, To: s.at}, ended.free) {
					return
				}
			}
			open = append(open, next)
		}
	}
}
