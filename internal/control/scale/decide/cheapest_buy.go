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
// work ahead and the likely work. The load is all that, or zero if the type cannot help with the list.
func (p *plan) quote(typ int, list *sieve, spread bool) (r Rival, l load) {
	if why := p.unavailable(typ); why != "" {
		return Rival{Verdict: why}, l
	}
	p.trial.set(&p.empty[typ])
	dearest := p.tryOut(&l, spread, list)
	if head := list.head(); l.worth == 0 && p.empty[typ].shuns(head) {
		return Rival{Verdict: TooDear}, l
	}
	if l.worth == 0 {
		return misfit(list.head(), p.Types[typ].Resources), l
	}
	p.tryOut(&l, false, p.ahead...)
	p.topUp(&l, dearest)
	return Rival{Verdict: Priced, Cost: p.price[typ] * p.overhead(l) / l.worth}, l
}

// tryOut packs the trial bin from lists and adds what it took to a load. It returns the dearest such bundle.
func (p *plan) tryOut(l *load, spread bool, lists ...*sieve) (dearest *Bundle) {
	most := -1.0
	for _, s := range lists {
		p.trial.pack(s, spread, func(at, n int) {
			worth := p.worthOf(s.list[at].Bundle)
			l.worth += float64(worth * float64(n))
			l.bundles += n
			if worth > most {
				dearest, most = s.list[at].Bundle, worth
			}
		})
	}
	return dearest
}

// choose returns an empty node of the type that is cheapest for the work it would hold.
func (p *plan) choose(list *sieve, spread bool) (best planned, found bool) {
	best.rivals = make([]Rival, len(p.Types))
	var leastCost, maxWork float64
	for typ := range p.Types {
		rival, l := p.quote(typ, list, spread)
		best.rivals[typ] = rival
		work := l.worth
		if work == 0 {
			continue
		}
		cost := (p.price[typ] + p.charge) * p.overhead(l) / work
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
		best.typ, best.hopeful, found = typ, l.likely > 0, true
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
			if apart && b.apart || b.hopeful {
				break
			}
			apart = apart || b.apart
			for _, s := range b.held {
				held = addShape(held, s)
			}
			slices.SortStableFunc(held, p.dearestFirst)
			price += float64(p.price[b.typ] * p.Outlook.drag(total(b.held)))
			drag := p.Outlook.drag(total(held))
			p.count[b.typ]--
			freed = start
			for typ := range p.Types {
				cost := float64(p.price[typ] * drag)
				if p.unavailable(typ) != "" || roughly(cost+saving, price) >= 0 {
					continue
				}
				p.trial.set(&p.empty[typ])
				fits := p.trial.takeAll(held)
				if fits {
					merged = planned{purpose: b.purpose, held: slices.Clone(held), apart: apart, rivals: b.rivals}
					merged.typ = typ
					mergedFrom, saving = start, price-cost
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
