package scale

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// This file keeps cheap work from holding dear nodes, for as long as cheapest can buy it others.

const (
	// fairShare is the most that a bundle's part of a node may cost, as a multiple of
	// the least, on a type that suits it.
	fairShare = 1.25
	// worthRiding is the share of a GPU node's price that its CPUs must be worth, for work without
	// GPUs to need no more company there than one bundle that has some.
	worthRiding = 1.0 / 3
)

// companyFor returns how many bundles a node must hold before it is worth adding one that would be cheaper
// elsewhere. A bundle that joins k others is the last to end one time in k+1, and the node is then paid for only for
// its sake. That risk must cost no more than a node of its own would.
func companyFor(groups []*cluster.Group, need *cluster.Need) (company cluster.Company) {
	onOffer := func(g *cluster.Group) bool { return g.Max > 0 && g.Price != nil && g.Blank().Fits(need) }
	leastPart, leastNode := math.Inf(1), math.Inf(1)
	for _, g := range groups {
		if onOffer(g) {
			leastPart = min(leastPart, priceFor(g, need)/copiesOf(need, g))
		}
	}
	isFair := func(g *cluster.Group) bool { return priceFor(g, need)/copiesOf(need, g) <= fairShare*leastPart }
	for _, g := range groups {
		if onOffer(g) && isFair(g) {
			leastNode = min(leastNode, priceFor(g, need))
		}
	}
	for _, g := range groups {
		paidAnyway := g.Max == 0 || g.Min > 0 || g.Head
		if paidAnyway || !onOffer(g) || leastNode == 0 {
			continue
		}
		price := priceFor(g, need)
		others := math.Ceil(price/leastNode) - 1
		if g.GPUs > 0 && need.GPU == 0 && leastPart*copiesOf(need, g) >= worthRiding*price {
			others = min(others, 1)
		}
		if others > 0 && !isFair(g) {
			if company == nil {
				company = make(cluster.Company, len(groups))
			}
			company[g.ID] = uint8(min(others, math.MaxUint8))
		}
	}
	return company
}

func copiesOf(need *cluster.Need, g *cluster.Group) float64 {
	if need.Exclusive {
		return 1
	}
	return float64(g.Blank().Copies(need))
}

// keepGuard runs at every instant. The guard is up whenever no job waits, unless it had to be lifted and no node has
// gone since. While it is up, a start may give another job the company that it lacked.
func (c *Controller) keepGuard(f engine.Fleet) {
	t := c.thrift
	if t == nil {
		return
	}
	switch guarded := c.cluster.Guarded(); {
	case !guarded && !t.lifted && (f.Admitted() == 0 || f.Now() == f.Began()):
		c.guard(f, true)
	case guarded && t.started && f.Admitted() > 0 && slices.ContainsFunc(f.Queues(), hasWelcomeWork):
		f.Guard(true)
	}
	t.started = false
}

func hasWelcomeWork(q *engine.Queue) bool {
	return slices.ContainsFunc(q.WithRoom(), func(class *engine.Class) bool {
		return class.Admitted() > 0 && slices.ContainsFunc(class.Shape().Parts, needsCompany)
	})
}

func needsCompany(p cluster.Part) bool { return p.Need.Company != nil }

// guardMatters reports whether the guard may keep some waiting job off a node.
func (c *Controller) guardMatters() bool {
	return c.Guarded && slices.ContainsFunc(c.waiting, func(w *want) bool { return w.needsCompany })
}

func (c *Controller) guard(f engine.Fleet, on bool) {
	f.Guard(on)
	c.Guarded = on
	for _, n := range c.shown {
		c.touch(n)
	}
}

// liftGuard is for a round that has found no node for some work, which may then go wherever it fits.
func (c *Controller) liftGuard(f engine.Fleet) {
	c.guard(f, false)
	c.thrift.lifted, c.unsettled, c.prospects = true, true, nil
}
