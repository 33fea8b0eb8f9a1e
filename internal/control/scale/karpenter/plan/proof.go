package plan

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// This file spares single-node consolidation a round for each of the many nodes that it cannot remove.

// leastWorthTrying returns the price below which no node can go, because of the pods that need a new node anyway.
// Their claim would be its replacement, and two claims rule out every node. That takes one node fewer never to
// help those pods, which holds unless it frees a limit or first fit happens to pack them better.
func (c *Cluster) leastWorthTrying(now model.Time) model.Dollars {
	_, claims := c.Provision(now)
	switch {
	case len(claims) == 0 || slices.ContainsFunc(c.Pools, c.round.isNearLimit):
		return 0
	case len(claims) == 1:
		return claims[0].Pool.offers[claims[0].offers.first()].price
	}
	return model.Dollars(math.Inf(1))
}

// isNearLimit reports whether a limit keeps some of a pool's types from being launched.
func (r *round) isNearLimit(p *Pool) bool {
	for i, left := range r.left[p.id] {
		if p.sizes[i].atLeast(left+1).first() >= 0 {
			return true
		}
	}
	return false
}

// proof shows that a node cannot go: some of its pods fit on no other, and no cheaper type holds them together.
// It stands until the node's pods change, or another node gains room for one of them.
type proof struct {
	holds bool
	stuck []*Kind
	seen  int // of the gains
}

// gains lists the nodes that have lately come to have more room for the pods of candidates.
type gains struct {
	latest [64]*Node // a ring
	count  int
}

func (g *gains) note(n *Node) {
	g.latest[g.count%len(g.latest)] = n
	g.count++
}

// isHopeless reports true only if a round without the node would fail.
func (c *Cluster) isHopeless(n *Node) bool {
	if !n.proof.holds || !c.stillStuck(n) {
		c.prove(n)
	}
	n.proof.seen = c.gains.count
	return n.proof.holds
}

func (c *Cluster) stillStuck(n *Node) bool {
	g := &c.gains
	if g.count-n.proof.seen > len(g.latest) {
		return false
	}
	for i := n.proof.seen; i < g.count; i++ {
		other := g.latest[i%len(g.latest)]
		for _, k := range n.proof.stuck {
			if other.free.holds(&k.asks) && k.Any.allowed[other.ID] && other.mayRelieve(n) {
				return false
			}
		}
	}
	return true
}

func (n *Node) mayRelieve(candidate *Node) bool {
	return n != candidate && n.isReady && !n.isLeaving && !n.isSettling()
}

func (c *Cluster) prove(n *Node) {
	p := &n.proof
	p.holds, p.stuck = false, p.stuck[:0]
	var total amounts
	for i := 0; i < len(n.pods) && !p.holds; i++ {
		if r := &n.pods[i]; !c.fitsElsewhere(r.Kind, n) {
			total.add(&r.asks, r.Count)
			p.stuck = append(p.stuck, r.Kind)
			p.holds = !c.isCheaperToHold(p.stuck, &total, n)
		}
	}
}

func (c *Cluster) fitsElsewhere(k *Kind, home *Node) bool {
	for _, b := range c.ready {
		for n := b.next(0, &k.asks, k.Any); n != nil; n = b.next(n.slot+1, &k.asks, k.Any) {
			if n.mayRelieve(home) {
				return true
			}
		}
	}
	return false
}

func (c *Cluster) isCheaperToHold(kinds []*Kind, total *amounts, than *Node) bool {
	r := &c.round
	for _, p := range c.Pools {
		r.scratch = append(r.scratch[:0], kinds[0].Any.offers[p.id]...)
		s, left := r.scratch, len(r.scratch) > 0
		for _, k := range kinds[1:] {
			left = left && k.Any.offers[p.id] != nil && s.keep(k.Any.offers[p.id])
		}
		if left && p.keepRoomy(s, total) && p.offers[s.first()].price < than.price {
			return true
		}
	}
	return false
}
