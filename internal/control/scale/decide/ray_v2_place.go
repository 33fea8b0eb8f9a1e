package decide

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// batch is one list of bundles for v2 to make room for.
type batch struct {
	bundles []Shape
	purpose Purpose
	whole   bool // all or nothing
	spread  bool // one bundle to a node
	ordered bool // the bundles are in V2Order
}

// book is a node's room after what one round has put on it.
type book struct {
	left Vector
	interest
	labels int // rank of the selector of the first bundle that has one
}

// set makes b a copy of from, reusing b's memory.
func (b *book) set(from *book) {
	b.left = append(b.left[:0], from.left...)
	b.asked = zeroed(b.asked, len(b.left))
	copy(b.asked, from.asked)
	b.gpu, b.labels = from.gpu, from.labels
}

func (b *book) take(bundle *Bundle, typ, most int) int {
	if most == 0 || !bundle.Fits(typ, b.left) {
		return 0
	}
	return b.takeFitting(bundle, typ, most)
}

// takeFitting is take for a bundle of which at least one fits and is wanted.
func (b *book) takeFitting(bundle *Bundle, typ, most int) int {
	ask := bundle.asks[asRay]
	b.gpu = b.gpu || bundle.namesGPU
	for i, amount := range ask {
		b.asked[i] = b.asked[i] || amount > 0
	}
	if b.labels == 0 && bundle.Preference != nil {
		b.labels = bundle.Preference[typ]
	}
	return takeUpTo(b.left, ask, most)
}

// filling is a node and the shares of a list that it won.
type filling struct {
	node   *v2Node
	offer  *offer
	shares []share
}

// V2Order is the order in which v2 packs.
func V2Order(a, b Shape) int {
	if a.Conditions != b.Conditions {
		return b.Conditions - a.Conditions
	}
	return bigFirst(a, b)
}

// putUp begins the auction of a batch.
func (r *v2) putUp(work batch) {
	r.auction = &r.forOthers
	if work.purpose == ForDemand {
		r.auction = &r.forDemands
	}
	list := compact(append(r.auction.list[:0], work.bundles...))
	if !work.ordered {
		slices.SortStableFunc(list, V2Order)
	}
	r.auction.spares = &r.v2Spares
	r.auction.begin(r.Situation, list, work.spread)
}

// gather collects in r.offers the nodes that have room for any of a sieve's shapes.
// No other node can play a part in placing them. With empty, running work is
// left out of account, as it is for request_resources.
func (r *v2) gather(wanted *sieve, empty bool) {
	r.offers = r.offers[:0]
	r.lastEmpty = zeroed(r.lastEmpty, len(r.Types))
	for _, n := range r.nodes {
		total, free := r.room(n.Node)
		switch {
		case empty:
			free = total
		case n.book != nil:
			free = n.book.left
		}
		if !wanted.serves(n.Type, free) {
			continue
		}
		if n.book != nil || !slices.Equal(free, total) {
			r.offers = append(r.offers, r.newOffer(n, free))
			continue
		}
		o := r.lastEmpty[n.Type]
		if o != nil && slices.Equal(o.total, total) && o.nodes[len(o.nodes)-1].rank < n.rank {
			o.nodes = append(o.nodes, n)
			continue
		}
		r.lastEmpty[n.Type] = r.newOffer(n, free)
		r.offers = append(r.offers, r.lastEmpty[n.Type])
	}
}

// newOffer returns the offer of one node, which has free unless it has a book.
func (r *v2) newOffer(n *v2Node, free Vector) *offer {
	o := r.spareOffers.get()
	o.typ, o.book = n.Type, book{left: free}
	o.crowd = nil
	o.total, _ = r.room(n.Node)
	o.nodes, o.shares = append(o.nodes[:0], n), o.shares[:0]
	if n.book != nil {
		o.book = *n.book
	}
	return o
}

// placeAll places a batch for which no other is to follow in the same books, and
// returns the bundles left over.
func (r *v2) placeAll(work batch) []Shape {
	r.putUp(work)
	if len(r.auction.list) == 0 {
		return nil
	}
	r.gather(&r.auction.sieve, work.purpose == ForRequest)
	if len(r.auction.list) > shortList {
		r.formCrowds()
	}
	r.place(work)
	return compact(r.auction.list)
}

// placeGroups places each group that it can as a whole, hardest first.
func (r *v2) placeGroups() {
	units := r.groupUnits.list[:0]
	for i := range r.Groups {
		units = append(units, r.Groups[i].Units()...)
	}
	r.groupUnits.load(r.Situation, units, asRay)
	r.gather(&r.groupUnits, false)
	r.takeStock()
	for _, i := range hardestFirst(r.Groups) {
		g := &r.Groups[i]
		r.Stuck[i] = g.Count - r.placeRow(g)
		if r.Stuck[i] < g.Count {
			r.takeStock()
		}
	}
}

// takeStock makes r.supply that of r.offers.
func (r *v2) takeStock() {
	r.supply.reset(r.Situation, asRay)
	for _, o := range r.offers {
		r.supply.add(o.typ, o.book.left, len(o.nodes))
	}
}

// placeRow places as many of a row of groups as it can, and returns how many.
func (r *v2) placeRow(g *Group) int {
	work := batch{bundles: g.Units(), purpose: ForGroup, whole: true, spread: g.Strategy == model.StrictSpread}
	if r.supply.lacks(work.bundles) && !r.canBuyFor(work.bundles) {
		return 0
	}
	for n := range g.Count {
		r.putUp(work)
		placed := r.place(work)
		if !placed { // nothing changed, so the rest of the row fails too
			return n
		}
		r.enterInBooks()
	}
	return g.Count
}

// place fills the best existing node from the list that is up, then the next best,
// then new nodes. Filled nodes move to the front of Ray's list. It reports false,
// and changes no node, for a whole batch that does not fit.
func (r *v2) place(work batch) bool {
	r.filled, r.shares = r.filled[:0], r.shares[:0]
	waiting := r.fillExisting()
	existing := len(r.filled)
	waiting = r.fillNew(work.purpose, waiting)
	if work.whole && waiting > 0 {
		return false
	}
	r.front -= existing
	for i, f := range r.filled {
		f.node.purpose = cmp.Or(f.node.purpose, work.purpose)
		if i < existing {
			f.node.rank = r.front + i
		} else {
			r.add(f.node)
		}
	}
	return true
}

// enterInBooks puts the group just placed in the books of its nodes, and brings r.offers up to date.
func (r *v2) enterInBooks() {
	for _, f := range r.filled {
		n := f.node
		n.book = r.spareBooks.get()
		n.book.set(&f.offer.book)
		for _, s := range f.shares {
			n.book.take(r.auction.list[s.at].Bundle, n.Type, s.count)
		}
		if r.groupUnits.serves(n.Type, n.book.left) {
			r.offers = append(r.offers, r.newOffer(n, nil))
		}
		if o := f.offer; o.filled > 0 {
			o.nodes = slices.Delete(o.nodes, 0, o.filled)
			o.filled = 0
		}
	}
	r.offers = slices.DeleteFunc(r.offers, func(o *offer) bool { return len(o.nodes) == 0 })
}

// accept gives a node what an offer takes off the list, and returns how many bundles that is.
func (r *v2) accept(n *v2Node, o *offer) int {
	from := len(r.shares)
	r.shares = append(r.shares, o.shares...)
	r.filled = append(r.filled, filling{n, o, r.shares[from:]})
	return o.takeOff(r.auction.list)
}

// fillExisting takes bundles off the list for the nodes already there, and returns how many are left.
func (r *v2) fillExisting() (waiting int) {
	a := r.auction
	a.invite(r.offers)
	waiting = total(a.list)
	for len(a.open) > 0 {
		best, n := a.winner()
		waiting -= r.accept(n, best)
		if waiting == 0 {
			best.passTurn()
			break
		}
		a.advance(r.filled[len(r.filled)-1].shares)
	}
	return waiting
}

// fillNew takes the waiting bundles off the list for new nodes, and returns how many are
// left. A chosen type goes to the back of the candidates, so that equal types take turns.
func (r *v2) fillNew(purpose Purpose, waiting int) int {
	if waiting == 0 || !r.canBuy() {
		return waiting
	}
	a, list := r.auction, r.auction.list
	count := slices.Clone(r.Planned)
	pool := make([]offer, len(r.Types))
	for typ, t := range r.Types {
		pool[typ] = offer{typ: typ, total: t.Resources, book: book{left: t.Resources}, rank: typ}
	}
	rivals := make([]Rival, len(r.Types))
	var picks []Pick
	for waiting > 0 && sum(count) < r.maxNodes() {
		var best *offer
		for typ := range pool {
			o := &pool[typ]
			if why := r.closed(typ, count[typ]); why != "" {
				rivals[typ] = Rival{Verdict: why}
				continue
			}
			if !o.stands(list) {
				a.renew(o)
			}
			if len(o.shares) == 0 {
				rivals[typ] = misfit(a.head(), o.total)
				continue
			}
			rivals[typ] = Rival{Verdict: Scored, Score: o.score}
			if best == nil || a.beats(o, best) {
				best = o
			}
		}
		if best == nil {
			break
		}
		picks = appendPick(picks, Pick{best.typ, purpose, best.held(list), rivals, r.tieBreak(best.typ, rivals)})
		waiting -= r.accept(newNode(picks[len(picks)-1]), best)
		count[best.typ]++
		best.rank = len(pool) + len(picks)
	}
	return waiting
}

// canBuy reports whether a type that is below its maximum can take anything of the list.
func (r *v2) canBuy() bool {
	for typ := range r.Types {
		if r.Planned[typ] < r.Limit(typ) && r.auction.serves(typ, r.Types[typ].Resources) {
			return true
		}
	}
	return false
}

// canBuyFor is canBuy for a short list that is not up.
func (r *v2) canBuyFor(list []Shape) bool {
	for typ := range r.Types {
		fits := func(s Shape) bool { return s.Fits(typ, r.Types[typ].Resources) }
		if r.Planned[typ] < r.Limit(typ) && slices.ContainsFunc(list, fits) {
			return true
		}
	}
	return false
}

func (r *v2) tieBreak(winner int, rivals []Rival) (rule TieBreak) {
	for typ, rival := range rivals {
		if typ != winner && rival == rivals[winner] {
			_, rule = r.Types[winner].preferredTo(&r.Types[typ])
			if rule == ByTurn {
				return rule
			}
		}
	}
	return rule
}
