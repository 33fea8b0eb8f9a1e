package decide

import (
	"cmp"
	"container/heap"
	"slices"
)

// share is a number of bundles from one position of a list.
type share struct{ at, count int }

// offer is what a node would take from a list, and its score if it did. It stands
// while the list still has all that it takes.
type offer struct {
	typ   int
	total Vector
	book  book
	// nodes are those that make the offer, by rank. They are alike, so the earlier
	// go first. It is empty for a node that is yet to be bought.
	nodes  []*v2Node
	filled int // how many of nodes the list in hand has filled
	rank   int // of the node whose turn it is; the lowest wins a tie

	// crowd is set, in place of nodes, if the offer speaks for several others.
	crowd *crowd

	shares  []share
	score   Score
	edition int // rises when shares change
	place   int // in the auction's heap, or -1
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

func (o *offer) stands(list []Shape) bool {
	return len(o.shares) > 0 && !slices.ContainsFunc(o.shares, func(s share) bool { return list[s.at].Count < s.count })
}

// claim says that one edition of an offer takes count bundles of a shape.
type claim struct {
	offer          *offer
	edition, count int
}

// claims is what the offers take of one shape.
type claims struct {
	all     []claim
	largest int // no count is larger
}

// auction hands a list to nodes, best offer first. Ray scores every node again
// after each choice. Here an offer is worked out again only when a shape that it
// takes has become too scarce for it.
type auction struct {
	*Situation
	sieve
	spares *v2Spares
	gpu    int
	spread bool // one bundle to a node
	trial  book
	open   []*offer // a heap
	claims []claims // by position in the list
	spoilt []*offer // by the latest choice
	room   Vector   // backs what rest returns
}

// begin puts a list up, which the auction then uses up.
func (a *auction) begin(s *Situation, list []Shape, spread bool) {
	a.Situation, a.spread = s, spread
	a.gpu = s.Space.Index(GPU)
	a.load(s, list, asRay)
	a.open = a.open[:0]
	a.claims = slices.Grow(a.claims[:0], len(list))[:len(list)]
	for i := range a.claims {
		a.claims[i].all, a.claims[i].largest = a.claims[i].all[:0], 0
	}
}

// renew works out an offer by filling a copy of its book from the list.
func (a *auction) renew(o *offer) {
	a.choose(o, &a.trial)
	if len(o.shares) > 0 {
		o.score = a.rate(o, &a.trial, a.trial.left)
	}
}

// choose works out an offer's shares. If there are any, after becomes its book with them.
func (a *auction) choose(o *offer, after *book) {
	from := 0
	if len(o.shares) > 0 { // the list has only shrunk, so what the offer passed over before is still of no use
		from = o.shares[0].at
	}
	o.shares = o.shares[:0]
	o.edition++
	at := a.next(o.typ, o.book.left, from)
	if at < 0 {
		return
	}
	after.set(&o.book)
	for ; at >= 0; at = a.next(o.typ, after.left, at+1) {
		s := a.list[at]
		if a.spread {
			s.Count = 1
		}
		taken := after.takeFitting(s.Bundle, o.typ, s.Count)
		o.shares = append(o.shares, share{at, taken})
		if a.spread {
			return
		}
	}
}

// rate scores a node of an offer that holds what is in a book, and has left free.
func (a *auction) rate(o *offer, b *book, left Vector) Score {
	score, _ := b.score(o.total, left, a.gpu, 0)
	score.Labels = b.labels
	return score
}

// beats reports whether Ray prefers x to y.
func (a *auction) beats(x, y *offer) bool {
	if c := x.score.compare(&y.score); c != 0 {
		return c > 0
	}
	if c, _ := a.Types[x.typ].preferredTo(&a.Types[y.typ]); c != 0 {
		return c > 0
	}
	return x.rank < y.rank
}

// preferredTo compares types of equal score, and says by which rule. Ray forgives a failed launch after ten
// minutes, and priority then counts again; here the failure stands.
func (t *Type) preferredTo(other *Type) (int, TieBreak) {
	switch {
	case t.Failure != other.Failure:
		return cmp.Compare(other.Failure, t.Failure), ByFailure
	case t.Priority != other.Priority:
		return cmp.Compare(t.Priority, other.Priority), ByPriority
	}
	return 0, ByTurn
}

// invite lets each offer that can take something bid.
func (a *auction) invite(offers []*offer) {
	for _, o := range offers {
		o.filled, o.place = 0, -1
		o.shares = o.shares[:0]
		a.bid(o)
	}
}

// bid works out an offer, and gives it its place among the open ones if it takes anything.
func (a *auction) bid(o *offer) {
	var strays []*offer
	if o.crowd == nil {
		o.rank = o.nodes[o.filled].rank
		a.renew(o)
	} else {
		strays = a.renewCrowd(o)
	}
	a.stake(o)
	switch bids, isOpen := len(o.shares) > 0, o.place >= 0; {
	case bids && isOpen:
		heap.Fix(a, o.place)
	case bids:
		heap.Push(a, o)
	case isOpen:
		heap.Remove(a, o.place)
	}
	for _, stray := range strays {
		stray.place = -1
		a.bid(stray)
	}
}

// stake enters the claims of an offer's present edition.
func (a *auction) stake(o *offer) {
	for _, s := range o.shares {
		c := &a.claims[s.at]
		c.all = append(c.all, claim{o, o.edition, s.count})
		c.largest = max(c.largest, s.count)
	}
}

// winner returns the best offer and its node. Some offer must be open.
func (a *auction) winner() (*offer, *v2Node) {
	for a.open[0].crowd != nil && a.open[0].crowd.leader < 0 {
		a.elect(a.open[0])
		heap.Fix(a, 0)
	}
	best := a.open[0]
	own := best
	if best.crowd != nil {
		own = best.crowd.members[best.crowd.leader]
	}
	return best, own.nodes[own.filled]
}

// passTurn moves on to the offer's next node, and reports whether there is one.
func (o *offer) passTurn() bool {
	if o.crowd != nil {
		o.rank = unelected
		return o.crowd.passTurn()
	}
	o.filled++
	if o.filled == len(o.nodes) {
		return false
	}
	o.rank = o.nodes[o.filled].rank
	return true
}

// advance follows the acceptance of the best offer, whose shares are given and
// have been taken off the list.
func (a *auction) advance(taken []share) {
	more := a.open[0].passTurn()
	if more {
		heap.Fix(a, 0)
	} else {
		heap.Pop(a)
	}
	for _, s := range taken {
		if a.list[s.at].Count < a.claims[s.at].largest {
			a.ration(s.at)
		}
	}
}

// ration renews the offers that take more of a shape than is left.
func (a *auction) ration(at int) {
	c, left := &a.claims[at], a.list[at].Count
	standing := c.all[:0]
	a.spoilt = a.spoilt[:0]
	for _, cl := range c.all {
		switch o := cl.offer; {
		case o.place < 0 || o.edition != cl.edition:
		case cl.count <= left:
			standing = append(standing, cl)
		default:
			a.spoilt = append(a.spoilt, o)
		}
	}
	c.all, c.largest = standing, left
	for _, o := range a.spoilt {
		a.bid(o)
	}
}

// Len implements heap.Interface for the open offers, as do Less, Swap, Push and Pop.
func (a *auction) Len() int { return len(a.open) }

func (a *auction) Less(i, j int) bool { return a.beats(a.open[i], a.open[j]) }

func (a *auction) Swap(i, j int) {
	a.open[i], a.open[j] = a.open[j], a.open[i]
	a.open[i].place, a.open[j].place = i, j
}

func (a *auction) Push(x any) {
	o := x.(*offer)
	o.place = len(a.open)
	a.open = append(a.open, o)
}

func (a *auction) Pop() any {
	o := a.open[len(a.open)-1]
	o.place = -1
	a.open = a.open[:len(a.open)-1]
	return o
}
