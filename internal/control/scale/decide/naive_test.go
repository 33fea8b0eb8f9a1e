package decide

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// This file has the rules in their plainest form, trying every shape on every node.

// naiveNode is an entry of v2's list of nodes.
type naiveNode struct {
	*v2Node
	own book
}

type naiveV2 struct {
	*v2  // for its first and last steps
	list []*naiveNode
}

func naiveRayV2(s *Situation) Decision {
	r := naiveV2{v2: newV2(s)}
	for _, n := range r.nodes {
		r.list = append(r.list, &naiveNode{v2Node: n})
	}
	r.openBooks(true)
	r.RequestUnmet = len(r.place(batch{bundles: s.Requested, purpose: ForRequest, whole: true})) > 0
	r.openBooks(false)
	for _, i := range hardestFirst(s.Groups) {
		g := &s.Groups[i]
		work := batch{bundles: g.Units(), purpose: ForGroup, whole: true, spread: g.Strategy == model.StrictSpread}
		for range g.Count {
			rest := r.place(work)
			if len(rest) > 0 {
				r.Stuck[i]++
			}
		}
	}
	r.Unfulfilled = r.place(batch{bundles: s.Demands, purpose: ForDemand})
	for rank, n := range r.list {
		n.rank = rank
	}
	return r.finish()
}

func (r *naiveV2) openBooks(empty bool) {
	for _, n := range r.list {
		total, free := r.room(n.Node)
		n.own = book{left: free}
		if empty {
			n.own.left = total
		}
	}
}

// naiveOffer is a node filled from a list.
type naiveOffer struct {
	at    int // among the candidates
	after book
	rest  []Shape
	score Score
}

// best returns the offer that wins, or nil if no candidate takes anything.
func (r *naiveV2) best(candidates []*naiveNode, list []Shape, spread bool) (best *naiveOffer) {
	for at, n := range candidates {
		o := &naiveOffer{at: at, rest: slices.Clone(list)}
		o.after.set(&n.own)
		taken := 0
		for i, s := range list {
			if spread {
				s.Count = min(s.Count, 1-taken)
			}
			count := o.after.take(s.Bundle, n.Type, s.Count)
			o.rest[i].Count -= count
			taken += count
		}
		if taken == 0 {
			continue
		}
		total, _ := r.room(n.Node)
		o.score, _ = o.after.score(total, o.after.left, r.Space.Index(GPU), 0)
		o.score.Labels = o.after.labels
		if best == nil {
			best = o
			continue
		}
		steadier := r.Types[candidates[best.at].Type].Failure - r.Types[n.Type].Failure
		higher := r.Types[n.Type].Priority - r.Types[candidates[best.at].Type].Priority
		if cmp.Or(o.score.compare(&best.score), steadier, higher) > 0 {
			best = o
		}
	}
	return best
}

func (r *naiveV2) place(work batch) []Shape {
	list, open := sorted(work.bundles, V2Order), slices.Clone(r.list)
	var filled, bought []*naiveNode
	for o := r.best(open, list, work.spread); o != nil; o = r.best(open, list, work.spread) {
		filled = append(filled, &naiveNode{open[o.at].v2Node, o.after})
		open, list = slices.Delete(open, o.at, o.at+1), compact(o.rest)
	}
	var pool []*naiveNode
	for typ, t := range r.Types {
		pool = append(pool, &naiveNode{newNode(Pick{Type: typ}), book{left: t.Resources}})
	}
	count := slices.Clone(r.Planned)
	for len(r.list)+len(bought) < r.maxNodes() {
		pool = slices.DeleteFunc(pool, func(n *naiveNode) bool { return count[n.Type] >= r.Limit(n.Type) })
		o := r.best(pool, list, work.spread)
		if o == nil {
			break
		}
		chosen := pool[o.at]
		count[chosen.Type]++
		bought = append(bought, &naiveNode{newNode(Pick{Type: chosen.Type, Purpose: work.purpose}), o.after})
		pool, list = append(slices.Delete(pool, o.at, o.at+1), chosen), compact(o.rest)
	}
	if work.whole && len(list) > 0 {
		return list
	}
	for _, n := range slices.Concat(filled, bought) {
		n.purpose = cmp.Or(n.purpose, work.purpose)
	}
	for _, n := range bought {
		r.add(n.v2Node)
	}
	r.list = slices.Concat(filled, open, bought)
	return list
}

func naiveFirstFit(slots []slot, list []Shape) []Shape {
	list = sorted(list, bigFirst)
	for i := range list {
		for j := range slots {
			list[i].Count -= slots[j].take(list[i].Bundle, list[i].Count)
		}
	}
	return compact(list)
}

// naiveCheapest is Cheapest where nothing is requested and no node can be bought.
func naiveCheapest(s *Situation) Decision {
	r, m := newV2(s), newMarket(s)
	nodes := slices.Clone(m.fillingOrder(r.nodes))
	var bins []planned
	for _, n := range nodes {
		_, free := s.room(n.Node)
		bins = append(bins, planned{bin: newBin(s.Space, n.Type, free)})
	}
	fill := func(list []Shape, purpose Purpose, spread bool) (after []planned, rest []Shape) {
		for _, b := range bins {
			b.bin = b.clone()
			for i, taken := 0, 0; i < len(list) && (taken == 0 || !spread); i++ {
				most := list[i].Count
				if spread {
					most = min(most, 1)
				}
				taken = b.take(list[i].Bundle, most)
				list[i].Count -= taken
				if taken > 0 {
					b.purpose = cmp.Or(b.purpose, purpose)
				}
			}
			after = append(after, b)
		}
		return after, compact(list)
	}
	for _, i := range hardestFirst(s.Groups) {
		g := &s.Groups[i]
		for range g.Count {
			after, rest := fill(sorted(g.Units(), m.dearestFirst), ForGroup, g.Strategy == model.StrictSpread)
			if len(rest) == 0 {
				bins = after
			} else {
				r.Stuck[i]++
			}
		}
	}
	bins, r.Unfulfilled = fill(slices.Clone(s.Demands), ForDemand, false)
	for i, n := range nodes {
		n.purpose = bins[i].purpose
	}
	return r.finish()
}
