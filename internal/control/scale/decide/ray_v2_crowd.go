package decide

import (
	"cmp"
	"math"
	"slices"
)

// crowd is nodes of one type that have as many GPUs free, if any. GPUs tend to run
// out first, so such nodes mostly take the same shares, and each choice would spoil
// all their offers at once. A crowd makes one offer for them. Two facts keep that exact:
//
//   - A node that has no more room than another, and enough for its shares, takes the same.
//   - Of nodes that take the same shares, one with less room never scores less.
//
// The offer's book therefore has the most room of any member, resource by resource.
// Until a leader is elected, its score is that of the least, which no member beats.
type crowd struct {
	members []*offer // fullest first
	floors  Vector   // a vector for each member: the least room of it and the later ones
	after   book     // the offer's book with its shares
	leader  int      // the member with the best score, or -1 if that is not known

	spareMembers []*offer // backs members
	spareFloors  Vector   // backs floors
}

// unelected is the rank of a crowd without a leader, which no tie may keep from electing one.
const unelected = math.MinInt

// peer is an offer that may join a crowd.
type peer struct {
	*offer
	typ  int
	gpus float64
	bulk float64 // its room in all; scores follow the largest amounts most
}

// formCrowds joins those of r.offers that can bid together. No group may be placed afterwards.
func (r *v2) formCrowds() {
	peers, offers := r.peers[:0], r.offers[:0]
	for _, o := range r.offers {
		if o.nodes[0].book != nil {
			offers = append(offers, o)
			continue
		}
		p := peer{offer: o, typ: o.typ, bulk: bulk(o.book.left)}
		if gpu := r.auction.gpu; gpu >= 0 {
			p.gpus = o.book.left[gpu]
		}
		peers = append(peers, p)
	}
	slices.SortFunc(peers, fullestFirst)
	r.peers = peers
	for len(peers) > 0 {
		n := 1
		for n < len(peers) && peers[n].resembles(peers[0]) {
			n++
		}
		offers = append(offers, r.unite(peers[:n]))
		peers = peers[n:]
	}
	r.offers = offers
}

func bulk(room Vector) (sum float64) {
	for _, amount := range room {
		if !math.IsInf(amount, 1) {
			sum += amount
		}
	}
	return sum
}

func fullestFirst(a, b peer) int {
	switch {
	case a.typ != b.typ:
		return a.typ - b.typ
	case a.gpus != b.gpus:
		return cmp.Compare(a.gpus, b.gpus)
	case a.bulk != b.bulk:
		return cmp.Compare(a.bulk, b.bulk)
	}
	return a.nodes[0].rank - b.nodes[0].rank
}

// resembles reports whether two offers can be in one crowd. A score leaves out
// the resources that are Absent, so those must be the same.
func (p peer) resembles(q peer) bool {
	equallyAbsent := func(a, b float64) bool { return (a == Absent) == (b == Absent) }
	return p.typ == q.typ && p.gpus == q.gpus &&
		slices.Equal(p.total, q.total) && slices.EqualFunc(p.book.left, q.book.left, equallyAbsent)
}

// unite returns one offer for peers that resemble each other.
func (r *v2) unite(peers []peer) *offer {
	members := append(r.members[:0], peers[0].offer)
	for _, p := range peers[1:] {
		last := members[len(members)-1]
		if slices.Equal(p.book.left, last.book.left) && last.nodes[len(last.nodes)-1].rank < p.nodes[0].rank {
			last.nodes = append(last.nodes, p.nodes...)
		} else {
			members = append(members, p.offer)
		}
	}
	r.members = members
	for _, m := range members {
		m.filled, m.rank = 0, m.nodes[0].rank
	}
	return r.band(members)
}

// band returns one offer for members, which resemble each other and are fullest first.
func (s *v2Spares) band(members []*offer) *offer {
	if len(members) == 1 {
		return members[0]
	}
	c := s.spareCrowds.get()
	c.spareMembers = append(c.spareMembers[:0], members...)
	c.members = c.spareMembers
	most := s.spareBooks.get()
	most.set(&members[0].book)
	for _, m := range members {
		for i, amount := range m.book.left {
			most.left[i] = max(most.left[i], amount)
		}
	}
	c.spareFloors = zeroed(c.spareFloors, len(members)*len(most.left))
	c.floors = c.spareFloors
	c.layFloors(len(members))
	o, first := s.spareOffers.get(), members[0]
	*o = offer{typ: first.typ, total: first.total, book: *most, crowd: c, nodes: o.nodes[:0], shares: o.shares[:0]}
	return o
}

// regroup returns the offers of a crowd's strays, in their memory. None speaks for more than half of the
// crowd, or else a few members could be shed at a time, at a cost that is the square of their number.
func (s *v2Spares) regroup(strays []*offer, staying int) []*offer {
	half := len(strays) / 2
	if len(strays) <= staying || half == 0 {
		return append(strays[:0], s.band(strays))
	}
	return append(strays[:0], s.band(strays[:half]), s.band(strays[half:]))
}

func (c *crowd) floor(member int) Vector {
	width := len(c.members[member].total)
	return c.floors[member*width:][:width]
}

// layFloors works out the floors of the first n members.
func (c *crowd) layFloors(n int) {
	for i := n - 1; i >= 0; i-- {
		floor := c.floor(i)
		copy(floor, c.members[i].book.left)
		if i+1 == len(c.members) {
			continue
		}
		for k, amount := range c.floor(i + 1) {
			if amount < floor[k] {
				floor[k] = amount
			}
		}
	}
}

// passTurn follows the filling of the leader's node, and reports whether a node is left.
func (c *crowd) passTurn() bool {
	at := c.leader
	c.leader = -1
	more := c.members[at].passTurn()
	if !more { // leaders are mostly near the front, so that end moves up
		c.floors = c.floors[len(c.floor(0)):]
		copy(c.members[1:], c.members[:at])
		c.members = c.members[1:]
		c.layFloors(at)
	}
	return len(c.members) > 0
}

// rest returns what is left of room after an offer's shares, or nil if they do not fit.
// It lasts until the next call.
func (a *auction) rest(o *offer, room Vector) Vector {
	a.room = append(a.room[:0], room...)
	for _, s := range o.shares {
		taken := a.list[s.at].takeFrom(o.typ, a.room, s.count)
		if taken < s.count {
			return nil
		}
	}
	return a.room
}

// renewCrowd is renew for a crowd. The members that have too little room for the new
// shares leave it, and the offers that they now make are returned.
func (a *auction) renewCrowd(o *offer) (strays []*offer) {
	c := o.crowd
	c.leader, o.rank = -1, unelected
	a.choose(o, &c.after)
	if len(o.shares) == 0 {
		return nil
	}
	least := a.rest(o, c.floor(0))
	if least == nil {
		staying := c.members[:0]
		for _, m := range c.members {
			if a.rest(o, m.book.left) == nil {
				strays = append(strays, m)
			} else {
				staying = append(staying, m)
			}
		}
		c.members = staying
		strays = a.spares.regroup(strays, len(staying))
		if len(staying) == 0 {
			o.shares = o.shares[:0]
			return strays
		}
		c.layFloors(len(staying))
		least = a.rest(o, c.floor(0))
	}
	o.score = a.rate(o, &c.after, least)
	return strays
}

// elect finds a crowd's best member, and gives the crowd's offer its score and rank.
func (a *auction) elect(o *offer) {
	c := o.crowd
	for i, m := range c.members {
		if i > 0 {
			bound := a.rate(o, &c.after, a.rest(o, c.floor(i)))
			if bound.compare(&o.score) < 0 {
				return
			}
		}
		m.score = a.rate(o, &c.after, a.rest(o, m.book.left))
		if i == 0 || a.beats(m, o) {
			c.leader, o.score, o.rank = i, m.score, m.rank
		}
	}
}
