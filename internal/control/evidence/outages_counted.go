package evidence

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file finds idle nodes in a log that names none, from how much of each pool was in use.

// stock is a pool by whichever of its GPUs and CPUs came nearer to running out, with the waiting for it.
type stock struct {
	*area
	measure admit.Measure
	moments []moment
}

// stocks returns those of the pools with some unexplained waiting, the most first.
func (u Unexplained) stocks() (all []stock) {
	for _, pool := range u.pools {
		s := stock{pool, admit.GPUs, where(u.moments, func(m moment) bool { return m.pool == pool })}
		used := func(m admit.Measure) float64 { return pool.peak.of[m] / max(1, pool.capacity.of[m]) }
		if used(admit.CPUs) > used(admit.GPUs) {
			s.measure = admit.CPUs
		}
		if len(s.moments) > 0 {
			all = append(all, s)
		}
	}
	slices.SortStableFunc(all, func(a, b stock) int { return cmp.Compare(len(b.moments), len(a.moments)) })
	return all
}

func (s stock) total() float64 { return s.capacity.of[s.measure] }

func (s stock) inGroup(g *cluster.Group) float64 { return nodeLoad(g).of[s.measure] * float64(g.Count) }

// lastNodes returns as many nodes, from the end of a list, as have no more than an amount.
func (s stock) lastNodes(nodes []*cluster.Node, amount float64) (last []*cluster.Node) {
	for _, n := range slices.Backward(nodes) {
		own := nodeLoad(n.Group).of[s.measure]
		if own > 0 && own <= amount {
			last, amount = append(last, n), amount-own
		}
	}
	return last
}

// shortOf returns a test of whether a job would have lacked room without some amount.
func (s stock) shortOf(amount float64) func(moment) bool {
	return func(m moment) bool {
		return m.pool == s.area && s.at(m.at).of[s.measure]+m.load.of[s.measure] > s.total()-amount
	}
}

// suspects orders the groups by how many witnesses could have used no other, and then by size.
func (s stock) suspects(witnesses []moment) []*cluster.Group {
	confined := map[*cluster.Group]int{}
	for _, m := range witnesses {
		if len(m.suited.groups) == 1 {
			confined[m.suited.groups[0]]++
		}
	}
	return slices.SortedStableFunc(slices.Values(s.groups), func(a, b *cluster.Group) int {
		return cmp.Or(cmp.Compare(confined[b], confined[a]), cmp.Compare(s.inGroup(b), s.inGroup(a)))
	})
}

// spareNodes returns ways to choose nodes that even the peak of use did not need, in the pool with the most waiting:
// alike from all its groups, and from each of the two main suspects. The tolerated starts do not count for the peak.
func (u Unexplained) spareNodes(tolerance Tolerance, replay *Log) (lulls []lull) {
	stocks := u.stocks()
	if stocks == nil {
		return nil
	}
	s := stocks[0]
	pool := slices.Index(u.pools, s.area)
	levels := u.levelsAtStarts(pool, s.measure)
	peak, over := tolerance.ceiling(levels)
	wanted, _ := tolerance.ceiling(replay.levelsAtStarts(pool, s.measure))
	if peak == 0 || wanted-peak < idleShare*s.total() {
		return nil
	}
	spare := s.total() - peak
	proviso := fmt.Sprintf(", and %d of %d starts in the fitted part needed more nodes than are left",
		over, len(levels))
	ways := make([][]*cluster.Node, 1)
	for i, g := range s.suspects(s.moments) {
		ways[0] = append(ways[0], s.lastNodes(g.Nodes, spare*s.inGroup(g)/s.total())...)
		if i < 2 && len(s.groups) > 1 && len(g.Nodes) > 1 {
			ways = append(ways, s.lastNodes(g.Nodes[1:], spare))
		}
	}
	for _, nodes := range ways {
		if nodes != nil {
			lulls = append(lulls, lull{nodes: nodes, witnesses: s.moments, needed: s.shortOf(spare), proviso: proviso})
		}
	}
	return lulls
}

// levelsAtStarts returns what each start in the fitted part took a pool's use to.
func (l *Log) levelsAtStarts(pool int, m admit.Measure) (levels []float64) {
	for i := range l.entries {
		if e := &l.entries[i]; e.pool == l.pools[pool] && !e.heldOut {
			levels = append(levels, e.pool.at(e.start()).of[m])
		}
	}
	return levels
}

// typicalRun returns the run time of the job that holds a node of a pool at a random instant, at the median.
func (l *Log) typicalRun(pool *area) model.Time {
	var runs, work []float64
	for i := range l.entries {
		if e := &l.entries[i]; e.pool == pool {
			seconds := (e.runs[0].End - e.start()).Seconds()
			runs = append(runs, seconds)
			work = append(work, seconds*e.load.shareOf(pool.capacity))
		}
	}
	stat.SortWeighted(runs, work)
	return model.Seconds(stat.Quantile(0.5, stat.Empirical, runs, work))
}

// countedLulls keeps, of lulls that overlap, only the best attested.
func (u Unexplained) countedLulls() (kept []lull) {
	var lulls []lull
	for _, s := range u.stocks() {
		lulls = append(lulls, s.lulls(u.shortestOutage())...)
	}
	slices.SortStableFunc(lulls, byWitnesses)
	for _, next := range lulls {
		if !slices.ContainsFunc(kept, func(k lull) bool { return k.From < next.To && next.From < k.To }) {
			kept = append(kept, next)
		}
	}
	return kept
}

// lulls looks at every longest span in which some amount stayed free.
// A witness needed that amount, and would have been over in time.
func (s stock) lulls(shortest model.Time) (all []lull) {
	for span, free := range s.freeSpans() {
		if span.To-span.From < shortest || free < idleShare*s.total() {
			continue
		}
		needs := s.shortOf(free)
		witnesses := where(during(s.moments, span), func(m moment) bool { return m.at+m.Time <= span.To && needs(m) })
		if len(witnesses) == 0 {
			continue
		}
		found := lull{Period: waitedThrough(span, witnesses), witnesses: witnesses}
		var likeliestLast []*cluster.Node
		for _, g := range slices.Backward(s.suspects(witnesses)) {
			likeliestLast = append(likeliestLast, g.Nodes...)
		}
		found.nodes = s.lastNodes(likeliestLast, free)
		if found.nodes != nil {
			all = append(all, found)
		}
	}
	return all
}

// freeSpans yields each span, with the least that was free in it, that could not be longer and leave as much.
func (s stock) freeSpans() iter.Seq2[model.Period, float64] {
	type level struct {
		since model.Time
		free  float64
	}
	return func(yield func(model.Period, float64) bool) {
		var open []level // rising in free
		for i, step := range s.steps {
			next := level{step.at, s.total() - step.of[s.measure]}
			if i == len(s.steps)-1 {
				next.free = 0
			}
			for len(open) > 0 && open[len(open)-1].free >= next.free {
				ended := open[len(open)-1]
				open, next.since = open[:len(open)-1], ended.since
				if ended.free > next.free && !yield(model.Period{From: ended.since, To: step.at}, ended.free) {
					return
				}
			}
			open = append(open, next)
		}
	}
}
