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

func (m *market) newPlan(nodes []*v2Node, empty bool, charge float64) *plan {
	p := &plan{market: m, charge: charge, existing: len(nodes), count: make([]int, len(m.Types))}
	p.bins = make([]planned, len(nodes))
	width := len(m.Space)
	rooms := make(Vector, len(nodes)*width)
	for i, n := range nodes {
		b := &p.bins[i].bin
		b.typ, b.left = n.Type, rooms[i*width:][:width:width]
		total, free := m.room(n.Node)
		if empty {
			free = total
		} else {
			b.devices = slices.Clone(n.Devices)
		}
		b.measure(m.Space, free)
		p.count[n.Type]++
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
			covered := p.coverGroup(first, slices.Clone(units), g.Strategy == model.StrictSpread)
			if !covered {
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
	list = p.buy(list, ForGroup, spread)
	if len(list) == 0 {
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
	pack(list, spread, b.take, func(at, n int) {
		list[at].Count -= n
		if i >= p.existing {
			b.held = addShape(b.held, Shape{list[at].Bundle, n})
		}
	})
	return compact(list)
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

// unavailable returns why no further node of a type can be had, or "" if one can.
func (p *plan) unavailable(typ int) Verdict {
	why := p.closed(typ, p.count[typ])
	if why == "" && p.Types[typ].SoldOut {
		return SoldOut
	}
	return why
}

// quote prices a new node of a type for what it would hold of a list, and then of the
// work ahead. work is the worth of all that, or 0 if the type cannot help with the list.
func (p *plan) quote(typ int, list []Shape, spread bool) (r Rival, work float64) {
	if why := p.unavailable(typ); why != "" {
		return Rival{Verdict: why}, 0
	}
	p.trial.set(&p.empty[typ])
	work = p.tryOut(list, spread)
	if work == 0 {
		return misfit(list[0].Bundle, p.Types[typ].Resources), 0
	}
	work += p.tryOut(p.ahead, false)
	return Rival{Verdict: Priced, Cost: p.price[typ] / work}, work
}

// tryOut packs the trial bin from a list and returns the worth of what it took.
func (p *plan) tryOut(list []Shape, spread bool) (work float64) {
	pack(list, spread, p.trial.take, func(at, n int) { work += float64(p.worthOf(list[at].Bundle) * float64(n)) })
	return work
}

// choose returns an empty node of the type that is cheapest for the work it would hold.
func (p *plan) choose(list []Shape, spread bool) (best planned, found bool) {
	best.rivals = make([]Rival, len(p.Types))
	var leastCost, maxWork, work float64
	for typ := range p.Types {
		best.rivals[typ], work = p.quote(typ, list, spread)
		if work == 0 {
			continue
		}
		cost := (p.price[typ] + p.charge) / work
		switch order := roughly(cost, leastCost); {
		case !found || order < 0:
			best.tieBreak = ""
		case order > 0:
			continue
		default:
			best.tieBreak = BySize
			if roughly(work, maxWork) <= 0 {
				continue
			}
		}
		best.typ, found = typ, true
		leastCost, maxWork = cost, work
	}
	best.bin = p.empty[best.typ].clone()
	return best, found
}

// economise replaces runs of new nodes with single nodes that hold the same
// work for less. Choosing one node at a time goes wrong mostly at the end, where
// the work runs out, so runs are tried from the back.
func (p *plan) economise() {
	const longestRun = 8
	for end := len(p.bins); end > p.existing; end-- {
		var held []Shape
		var price, saving float64
		var merged planned // takes the place of the nodes from mergedFrom to end
		var apart bool
		mergedFrom, freed := end, end
		for start := end - 1; start >= max(end-longestRun, p.existing); start-- {
			b := &p.bins[start]
			if apart && b.apart {
				break
			}
			apart = apart || b.apart
			for _, s := range b.held {
				held = addShape(held, s)
			}
			slices.SortStableFunc(held, p.dearestFirst)
			price += p.price[b.typ]
			p.count[b.typ]--
			freed = start
			for typ := range p.Types {
				if p.unavailable(typ) != "" || roughly(p.price[typ]+saving, price) >= 0 {
					continue
				}
				p.trial.set(&p.empty[typ])
				fits := p.trial.takeAll(held)
				if fits {
					merged = planned{purpose: b.purpose, held: slices.Clone(held), apart: apart, rivals: b.rivals}
					merged.typ = typ
					mergedFrom, saving = start, price-p.price[typ]
				}
			}
		}
		if saving > 0 {
			for typ := range p.Types { // compared again for exactly what the node holds
				merged.rivals[typ], _ = p.quote(typ, merged.held, false)
			}
			p.bins = slices.Replace(p.bins, mergedFrom, end, merged)
			end = mergedFrom + 1
		}
		for _, b := range p.bins[freed:end] {
			p.count[b.typ]++
		}
	}
}
