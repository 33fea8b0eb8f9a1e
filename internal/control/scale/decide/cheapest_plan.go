package decide

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// planned is a node and what a plan has put on it.
type planned struct {
	bin
	purpose Purpose // of its first bundle

	// Only new nodes have the rest.
	held     []Shape
	apart    bool // it holds a STRICT_SPREAD bundle, so it must stay its own node
	rivals   []Rival
	tieBreak TieBreak
}

// plan is one attempt of Cheapest.
type plan struct {
	*market
	charge   float64   // added to the price of every node
	bins     []planned // the existing nodes, then the new
	existing int
	count    []int // by type
	// ahead is the work that comes after the list in hand. It only sways the
	// choice of type, towards nodes whose spare room will be used.
	ahead []Shape
	trial bin

	unfulfilled []Shape
	stuck       []int
	missed      float64 // worth of the work left out
	outOfNodes  bool    // the limit on all workers stopped a purchase
}

func (m *market) newPlan(nodes []*v2Node, book int, charge float64) *plan {
	p := &plan{market: m, charge: charge, existing: len(nodes), count: make([]int, len(m.Types)), bins: make([]planned, len(nodes))}
	width := len(m.Space)
	rooms := make(Vector, len(nodes)*width)
	for i, n := range nodes {
		var devices []model.Amount
		if book == demandBook && n.source >= 0 {
			devices = m.Nodes[n.source].Devices
		}
		p.bins[i].bin = bin{n.typ, rooms[i*width:][:width:width], slices.Clone(devices)}
		p.bins[i].measure(m.Space, n.books[book].left)
		p.count[n.typ]++
	}
	return p
}

func (p *plan) cost() float64 {
	sum := 0.0
	for _, b := range p.bins[p.existing:] {
		sum += p.price[b.typ]
	}
	return sum
}

// coverWaiting makes room for the groups, hardest first, and then the rest in the
// order of the queue. That is the order in which work will take the new nodes, so
// room that is meant for a later job cannot be kept from an earlier one.
func (p *plan) coverWaiting() {
	p.stuck = make([]int, len(p.Groups))
	aheadAt := map[*Bundle]int{}
	expect := func(list []Shape, times int) {
		for _, s := range list {
			at, seen := aheadAt[s.Bundle]
			if !seen {
				at, aheadAt[s.Bundle] = len(p.ahead), len(p.ahead)
				p.ahead = append(p.ahead, Shape{s.Bundle, 0})
			}
			p.ahead[at].Count += s.Count * times
		}
	}
	for i := range p.Groups {
		expect(p.Groups[i].Units(), p.Groups[i].Count)
	}
	expect(p.Demands, 1)

	for _, i := range hardestFirst(p.Groups) {
		g := &p.Groups[i]
		units := sorted(g.Units(), p.dearestFirst)
		first := 0 // no earlier node has room for any of the row's bundles
		for n := range g.Count {
			for first < len(p.bins) && !p.bins[first].wants(units) {
				first++
			}
			expect(units, -1)
			if !p.coverGroup(first, slices.Clone(units), g.Strategy == model.StrictSpread) {
				p.stuck[i] = g.Count - n
				p.missed += float64(p.value(units) * float64(p.stuck[i]))
				expect(units, 1-p.stuck[i])
				break
			}
		}
	}
	p.ahead = nil
	p.unfulfilled = p.cover(compact(slices.Clone(p.Demands)), ForDemand)
}

// coverGroup makes room for all of a list, which it uses up, or changes nothing.
func (p *plan) coverGroup(first int, list []Shape, spread bool) bool {
	size := len(p.bins)
	before := map[int]planned{}
	list = p.reuse(first, list, ForGroup, spread, func(i int) {
		saved := p.bins[i]
		saved.bin, saved.held = saved.clone(), slices.Clone(saved.held)
		before[i] = saved
	})
	if len(p.buy(list, ForGroup, spread)) == 0 {
		return true
	}
	for _, b := range p.bins[size:] {
		p.count[b.typ]--
	}
	p.bins = p.bins[:size]
	for i, saved := range before {
		p.bins[i] = saved
	}
	return false
}

// cover makes room for what it can of a list, which it uses up, and returns the rest.
func (p *plan) cover(list []Shape, purpose Purpose) []Shape {
	return p.buy(p.reuse(0, list, purpose, false, func(int) {}), purpose, false)
}

// reuse fills the nodes already planned, from first on, calling changing before
// it changes one.
func (p *plan) reuse(first int, list []Shape, purpose Purpose, spread bool, changing func(i int)) []Shape {
	for i := first; i < len(p.bins) && len(list) > 0; i++ {
		if p.bins[i].wants(list) {
			changing(i)
			list = p.fill(i, list, purpose, spread)
		}
	}
	return list
}

func (p *plan) fill(i int, list []Shape, purpose Purpose, spread bool) []Shape {
	b := &p.bins[i]
	b.purpose, b.apart = cmp.Or(b.purpose, purpose), b.apart || spread
	b.pack(list, spread, func(at, n int) {
		list[at].Count -= n
		if i >= p.existing {
			b.held = addShape(b.held, Shape{list[at].Bundle, n})
		}
	})
	return compact(list)
}

// pack takes what fits of a list, or one bundle if spread, and reports each take.
func (b *bin) pack(list []Shape, spread bool, took func(at, n int)) {
	for at, s := range list {
		if spread {
			s.Count = min(s.Count, 1)
		}
		if n := b.take(s.Bundle, s.Count); n > 0 {
			took(at, n)
			if spread {
				return
			}
		}
	}
}

func addShape(list []Shape, s Shape) []Shape {
	if at := slices.IndexFunc(list, func(t Shape) bool { return t.Bundle == s.Bundle }); at >= 0 {
		list[at].Count += s.Count
		return list
	}
	return append(list, s)
}

// buy adds nodes until the list is empty or no type can help, and returns the rest.
func (p *plan) buy(list []Shape, purpose Purpose, spread bool) []Shape {
	for len(list) > 0 {
		b, found := p.choose(list, spread)
		if !found {
			break
		}
		if len(p.bins) >= p.maxNodes() {
			p.outOfNodes = true
			break
		}
		p.bins = append(p.bins, b)
		p.count[b.typ]++
		list = p.fill(len(p.bins)-1, list, purpose, spread)
	}
	return list
}

// unavailable returns why no further node of a type can be had, if none can.
func (p *plan) unavailable(typ int) (Rival, bool) {
	r, closed := p.closed(typ, p.count[typ])
	if !closed && p.Types[typ].SoldOut {
		return Rival{Verdict: SoldOut}, true
	}
	return r, closed
}

// tryOut packs the trial bin from a list and returns the worth of what it took.
func (p *plan) tryOut(list []Shape, spread bool) (work float64) {
	p.trial.pack(list, spread, func(at, n int) { work += float64(p.worthOf(list[at].Bundle) * float64(n)) })
	return work
}

// choose returns an empty node of the type that is cheapest for the work it would hold.
func (p *plan) choose(list []Shape, spread bool) (best planned, found bool) {
	best.rivals = make([]Rival, len(p.Types))
	var leastCost, maxWork float64
	for typ := range p.Types {
		var closed bool
		best.rivals[typ], closed = p.unavailable(typ)
		if closed {
			continue
		}
		p.trial.set(&p.empty[typ])
		work := p.tryOut(list, spread)
		if work == 0 {
			best.rivals[typ] = misfit(list[0].Bundle, p.Types[typ].Resources)
			continue
		}
		work += p.tryOut(p.ahead, false)
		cost := (p.price[typ] + p.charge) / work
		best.rivals[typ] = Rival{Verdict: Priced, Cost: p.price[typ] / work}
		switch {
		case !found || below(cost, leastCost):
			best.tieBreak = ""
		case below(leastCost, cost):
			continue
		default:
			best.tieBreak = BySize
			if !below(maxWork, work) {
				continue
			}
		}
		best.typ, leastCost, maxWork, found = typ, cost, work, true
	}
	if found {
		best.bin = p.empty[best.typ].clone()
	}
	return best, found
}

// economise replaces runs of new nodes with single nodes that hold the same
// work for less. Choosing one node at a time goes wrong mostly at the end, where
// the work runs out, so runs are tried from the back.
func (p *plan) economise() {
	const longestRun = 8
	for end := len(p.bins); end > p.existing; end-- {
		var held []Shape
		price, apart, freed := 0.0, 0, end
		var best struct {
			start, typ int
			saving     float64
			held       []Shape
		}
		for start := end - 1; start >= max(end-longestRun, p.existing); start-- {
			b := &p.bins[start]
			if b.apart {
				apart++
				if apart > 1 {
					break
				}
			}
			for _, s := range b.held {
				held = addShape(held, s)
			}
			slices.SortStableFunc(held, p.dearestFirst)
			price += p.price[b.typ]
			p.count[b.typ]--
			freed = start
			for typ := range p.Types {
				if _, closed := p.unavailable(typ); closed || !below(p.price[typ]+best.saving, price) {
					continue
				}
				p.trial.set(&p.empty[typ])
				if p.trial.takeAll(held) {
					best.start, best.typ, best.saving, best.held = start, typ, price-p.price[typ], slices.Clone(held)
				}
			}
		}
		if best.saving > 0 {
			merged := &p.bins[best.start]
			merged.apart = slices.ContainsFunc(p.bins[best.start:end], func(b planned) bool { return b.apart })
			merged.typ, merged.held, merged.tieBreak = best.typ, best.held, ""
			p.reprice(merged)
			p.bins = slices.Delete(p.bins, best.start+1, end)
			end = best.start + 1
		}
		for _, b := range p.bins[freed:end] {
			p.count[b.typ]++
		}
	}
}

// reprice compares the types again for exactly what a node holds.
func (p *plan) reprice(b *planned) {
	for typ := range p.Types {
		var closed bool
		b.rivals[typ], closed = p.unavailable(typ)
		if closed {
			continue
		}
		p.trial.set(&p.empty[typ])
		if work := p.tryOut(b.held, false); work == 0 {
			b.rivals[typ] = misfit(b.held[0].Bundle, p.Types[typ].Resources)
		} else {
			b.rivals[typ] = Rival{Verdict: Priced, Cost: p.price[typ] / work}
		}
	}
}
