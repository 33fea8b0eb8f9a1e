package decide

import (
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
	gpu    int
	spread bool // one bundle to a node
	trial  book
	open   []*offer // a heap
	claims []claims // by position in the list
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
	o.shares = o.shares[:0]
	o.edition++
	at := a.next(o.typ, o.book.left, 0)
	if at < 0 {
		return
	}
	trial := &a.trial
	trial.set(&o.book)
	for ; at >= 0; at = a.next(o.typ, trial.left, at+1) {
		s := a.list[at]
		if a.spread {
			s.Count = 1
		}
		taken := trial.take(s.Bundle, o.typ, s.Count)
		o.shares = append(o.shares, share{at, taken})
		if a.spread {
			break
		}
	}
	o.score, _ = trial.score(o.total, trial.left, a.gpu, 0)
	o.score.Labels = trial.labels
}

// beats reports whether Ray prefers x to y.
func (a *auction) beats(x, y *offer) bool {
	if x.score != y.score {
		return x.score.compare(y.score) > 0
	}
	if f, g := a.Types[x.typ].Failure, a.Types[y.typ].Failure; f != g {
		return f < g
	}
	return x.rank < y.rank
}

// invite lets each offer that can take something bid.
func (a *auction) invite(offers []*offer) {
	for _, o := range offers {
		o.filled, o.rank = 0, o.nodes[0].rank
		o.place = -1
		a.renew(o)
		if len(o.shares) > 0 {
			a.Push(o)
			a.stake(o)
		}
	}
	heap.Init(a)
}

func (a *auction) stake(o *offer) {
	for _, s := range o.shares {
		c := &a.claims[s.at]
		c.all = append(c.all, claim{o, o.edition, s.count})
		c.largest = max(c.largest, s.count)
	}
}

// advance follows the acceptance of the best offer, whose shares are given and
// have been taken off the list.
func (a *auction) advance(taken []share) {
	best := a.open[0]
	best.filled++
	if best.filled < len(best.nodes) {
		best.rank = best.nodes[best.filled].rank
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
	// A renewed offer stakes at most one claim here, which overwrites one already read.
	staked := c.all
	c.all, c.largest = c.all[:0], left
	for _, cl := range staked {
		o := cl.offer
		switch {
		case o.place < 0 || o.edition != cl.edition:
		case cl.count <= left:
			c.all = append(c.all, cl)
		default:
			a.rebid(o)
		}
	}
}

func (a *auction) rebid(o *offer) {
	a.renew(o)
	if len(o.shares) == 0 {
		heap.Remove(a, o.place)
		return
	}
	a.stake(o)
	heap.Fix(a, o.place)
}

// Len implements heap.Interface, as do Less, Swap, Push and Pop.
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
