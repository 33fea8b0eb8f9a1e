package decide

import "slices"

// buy adds nodes until the list is used up or no type can help.
func (p *plan) buy(work *sieve, purpose Purpose, spread bool) {
	for work.head() != nil && p.canBuy(work) {
		b, found := p.choose(work, spread)
		if !found {
			break
		}
		if sum(p.count) >= p.maxNodes() {
			p.outOfNodes = true
			break
		}
		p.bins = append(p.bins, &b)
		p.count[b.typ]++
		b.fill(work, purpose, spread)
	}
}

// canBuy reports whether a type that can be had has room for anything of a list.
func (p *plan) canBuy(work *sieve) bool {
	for typ := range p.Types {
		if p.unavailable(typ) == "" && work.serves(typ, p.empty[typ].left) {
			return true
		}
	}
	return false
}

// canBuyFor is canBuy for a short list that is in no sieve.
func (p *plan) canBuyFor(list []Shape) bool {
	for typ := range p.Types {
		if p.unavailable(typ) == "" && p.empty[typ].wants(list) {
			return true
		}
	}
	return false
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
func (p *plan) quote(typ int, list *sieve, spread bool) (r Rival, work float64) {
	if why := p.unavailable(typ); why != "" {
		return Rival{Verdict: why}, 0
	}
	p.trial.set(&p.empty[typ])
	work = p.tryOut(spread, list)
	if work == 0 {
		return misfit(list.head(), p.Types[typ].Resources), 0
	}
	work += p.tryOut(false, p.ahead...)
	return Rival{Verdict: Priced, Cost: p.price[typ] / work}, work
}

// tryOut packs the trial bin from lists and returns the worth of what it took.
func (p *plan) tryOut(spread bool, lists ...*sieve) (work float64) {
	for _, s := range lists {
		p.trial.pack(s, spread, func(at, n int) { work += float64(p.worthOf(s.list[at].Bundle) * float64(n)) })
	}
	return work
}

// choose returns an empty node of the type that is cheapest for the work it would hold.
func (p *plan) choose(list *sieve, spread bool) (best planned, found bool) {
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
			b := p.bins[start]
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
			p.inHand.load(p.Situation, append(p.inHand.list[:0], merged.held...), asCluster)
			for typ := range p.Types { // compared again for exactly what the node holds
				merged.rivals[typ], _ = p.quote(typ, &p.inHand, false)
			}
			p.bins = slices.Replace(p.bins, mergedFrom, end, &merged)
			end = mergedFrom + 1
		}
		for _, b := range p.bins[freed:end] {
			p.count[b.typ]++
		}
	}
}
