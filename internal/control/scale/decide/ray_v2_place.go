package decide

import (
	"cmp"
	"slices"
)

// batch is one list of bundles for v2 to make room for.
type batch struct {
	bundles []Shape
	book    int
	purpose Purpose
	whole   bool // all or nothing
	spread  bool // one bundle to a node
}

// share is a number of bundles from one position of a list.
type share struct{ at, count int }

// offer is what one node would take from a list, and its score if it did. An
// offer stands while the list still has all that it takes.
type offer struct {
	node   *v2Node
	rank   int // position among the candidates; the earliest wins a tie
	shares []share
	score  Score
}

// takeOff takes the offer's bundles off the list, and returns how many.
func (o *offer) takeOff(list []Shape) (taken int) {
	for _, s := range o.shares {
		list[s.at].Count -= s.count
		taken += s.count
	}
	return taken
}

func (o *offer) held(list []Shape) []Shape {
	held := make([]Shape, len(o.shares))
	for i, s := range o.shares {
		held[i] = Shape{list[s.at].Bundle, s.count}
	}
	return held
}

// selectorsFirst is v2's order of bundles.
func selectorsFirst(a, b Shape) int {
	if a.Conditions != b.Conditions {
		return b.Conditions - a.Conditions
	}
	return bigFirst(a, b)
}

// place fills the best existing node, then the next best, then new nodes, and
// returns the bundles left over. Filled nodes move to the front of the list.
func (r *v2) place(work batch) []Shape {
	list := sorted(work.bundles, selectorsFirst)
	if len(list) == 0 {
		return nil
	}
	accepted := r.fillExisting(work, list)
	existing := len(accepted)
	accepted = r.fillNew(work, list, accepted)
	if work.whole && total(list) > 0 {
		return compact(list)
	}

	// Ranks are positions in r.nodes. The gaps that filled nodes leave open up at the front.
	end := 0
	for _, o := range accepted[:existing] {
		r.nodes[o.rank] = nil
		end = max(end, o.rank+1)
	}
	copy(r.nodes[existing:], slices.DeleteFunc(r.nodes[:end], func(n *v2Node) bool { return n == nil }))
	for i, o := range accepted {
		b := &o.node.books[work.book]
		if b.purpose == "" { // until now it shared its vector
			*b = book{left: slices.Clone(b.left), purpose: work.purpose}
			b.asked = make([]bool, len(b.left))
		}
		for _, s := range o.shares {
			b.take(list[s.at].Bundle, o.node.Type, s.count)
		}
		if i < existing {
			r.nodes[i] = o.node
		} else {
			r.add(o.node)
		}
	}
	return compact(list)
}

func (b *book) take(bundle *Bundle, typ, most int) int {
	n := bundle.takeFrom(typ, b.left, most)
	if n > 0 {
		b.add(bundle)
		if b.labels == 0 && bundle.Preference != nil {
			b.labels = bundle.Preference[typ]
		}
	}
	return n
}

// renew works out an offer by filling a copy of its node from list, unless it still stands.
func (r *v2) renew(o *offer, work batch, list []Shape) {
	if len(o.shares) > 0 && !slices.ContainsFunc(o.shares, func(s share) bool { return list[s.at].Count < s.count }) {
		return
	}
	own, trial := &o.node.books[work.book], &r.scratch
	o.shares = o.shares[:0]
	first := slices.IndexFunc(list, func(s Shape) bool { return s.Count > 0 && s.Fits(o.node.Type, own.left) })
	if first < 0 {
		return
	}
	copy(trial.left, own.left)
	clear(trial.asked)
	copy(trial.asked, own.asked)
	trial.gpu, trial.labels = own.gpu, own.labels
	take := func(b *Bundle, most int) int { return trial.take(b, o.node.Type, most) }
	pack(list[first:], work.spread, take, func(at, n int) { o.shares = append(o.shares, share{first + at, n}) })
	o.score, _ = trial.score(o.node.total, trial.left, r.gpu, 0)
	o.score.Labels = trial.labels
}

// better orders offers, best first.
func (r *v2) better(a, b *offer) int {
	if c := b.score.compare(a.score); c != 0 {
		return c
	}
	return cmp.Or(r.Types[a.node.Type].Failure-r.Types[b.node.Type].Failure, a.rank-b.rank)
}

// equals reports whether two nodes are sure to make the same offers.
func (n *v2Node) equals(other *v2Node, book int) bool {
	a, b := &n.books[book], &other.books[book]
	return n.Type == other.Type && slices.Equal(a.left, b.left) && slices.Equal(n.total, other.total) &&
		slices.Equal(a.asked, b.asked) && a.gpu == b.gpu && a.labels == b.labels
}

// fillExisting takes bundles off list for the nodes already there. Ray scores
// every node again after each choice. Here offers are ranked once, and again
// only when a shape has become scarce enough to change one.
func (r *v2) fillExisting(work batch, list []Shape) (accepted []offer) {
	offers := r.offers[:0]
	waiting, twins := total(list), 0
	for rank, n := range r.nodes {
		// Of equal nodes in a row the earlier win, so one for each bundle is enough.
		if rank == 0 || !n.equals(r.nodes[rank-1], work.book) {
			twins = 0
		}
		twins++
		if twins > waiting {
			continue
		}
		offers = slices.Grow(offers, 1)[:len(offers)+1] // keeps the old offer's buffer
		o := &offers[len(offers)-1]
		*o = offer{node: n, rank: rank, shares: o.shares[:0]}
		r.renew(o, work, list)
		if len(o.shares) == 0 {
			offers = offers[:len(offers)-1]
		}
	}
	r.offers = offers

	open := make([]*offer, len(offers))
	for i := range offers {
		open[i] = &offers[i]
	}
	largest := make([]int, len(list)) // the most that any open offer takes of each shape
	for len(open) > 0 {
		clear(largest)
		best := 0
		for i, o := range open {
			for _, s := range o.shares {
				largest[s.at] = max(largest[s.at], s.count)
			}
			if r.better(o, open[best]) < 0 {
				best = i
			}
		}
		open[0], open[best] = open[best], open[0]
		for taken, scarce := 0, false; !scarce && len(open) > 0; taken++ {
			if taken == 1 { // most lists need one node, and no sorting
				slices.SortFunc(open, r.better)
			}
			accepted = append(accepted, *open[0])
			waiting -= open[0].takeOff(list)
			scarce = slices.ContainsFunc(open[0].shares, func(s share) bool { return list[s.at].Count < largest[s.at] })
			open = open[1:]
		}
		if waiting == 0 {
			break
		}
		for _, o := range open {
			r.renew(o, work, list)
		}
		open = slices.DeleteFunc(open, func(o *offer) bool { return len(o.shares) == 0 })
	}
	return accepted
}

// fillNew takes bundles off list for new nodes. A chosen type goes to the back
// of the candidates, so that equal types take turns.
func (r *v2) fillNew(work batch, list []Shape, accepted []offer) []offer {
	waiting := total(list)
	if waiting == 0 {
		return accepted
	}
	count := slices.Clone(r.Planned)
	pool := make([]offer, len(r.Types))
	for typ := range pool {
		pool[typ] = offer{node: r.newNode(Pick{Type: typ}), rank: typ}
	}
	rivals := make([]Rival, len(r.Types))
	var picks []Pick
	for waiting > 0 && len(r.nodes)+len(picks) < r.maxNodes() {
		var best *offer
		for typ := range pool {
			o := &pool[typ]
			if why := r.closed(typ, count[typ]); why != "" {
				rivals[typ] = Rival{Verdict: why}
				continue
			}
			r.renew(o, work, list)
			if len(o.shares) == 0 {
				first := slices.IndexFunc(list, func(s Shape) bool { return s.Count > 0 })
				rivals[typ] = misfit(list[first].Bundle, o.node.total)
				continue
			}
			rivals[typ] = Rival{Verdict: Scored, Score: o.score}
			if best == nil || r.better(o, best) < 0 {
				best = o
			}
		}
		if best == nil {
			break
		}
		typ := best.node.Type
		picks = appendPick(picks, Pick{typ, work.purpose, best.held(list), rivals, r.tieBreak(typ, rivals)})
		accepted = append(accepted, offer{node: r.newNode(picks[len(picks)-1]), shares: slices.Clone(best.shares)})
		waiting -= best.takeOff(list)
		count[typ]++
		best.rank = len(pool) + len(picks)
	}
	return accepted
}

func (r *v2) tieBreak(winner int, rivals []Rival) (rule TieBreak) {
	for typ, rival := range rivals {
		if typ != winner && rival == rivals[winner] {
			if r.Types[typ].Failure == r.Types[winner].Failure {
				return ByTurn
			}
			rule = ByFailure
		}
	}
	return rule
}
