package plan

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/karpenter"
)

// Claim is a node that is to be bought, as any of some types.
type Claim struct {
	Pool *Pool
	Pods int

	offers  set
	total   amounts
	apart   []int
	refused uint64 // the last attempt in which it took no pod
}

// Offers yields the types that the claim may become, by rising price.
func (c *Claim) Offers(yield func(*Offer) bool) {
	for i := range c.offers.all {
		if !yield(c.Pool.offers[i]) {
			return
		}
	}
}

// Asked returns the CPU, memory and GPUs of its pods together.
func (c *Claim) Asked() model.Resources {
	return model.Resources{
		CPU: model.Amount(c.total[cpu]), Memory: model.Bytes(c.total[memory]), GPU: model.Amount(c.total[gpu]),
	}
}

// Launch is the type that a claim becomes, and what it was chosen from.
type Launch struct {
	// Offer is nil if none is in stock any more, and RunnerUp if there is no second.
	Offer, RunnerUp *Offer
	Among           int
}

// Launch picks the cheapest. On AWS, it first keeps only the plain types if there are any, and then those on spot.
func (c *Claim) Launch() (l Launch) {
	p, s := c.Pool, slices.Clone(c.offers)
	s.keep(p.available)
	if p.OnAWS && len(p.MinValues) == 0 && s.meets(p.plain) {
		s.keep(p.plain)
	}
	if p.OnAWS && s.meets(p.spot) && !c.undercutsSpot(s) {
		s.keep(p.spot)
	}
	for i := range s.all {
		if l.Offer != nil {
			l.RunnerUp = p.offers[i]
			break
		}
		l.Offer = p.offers[i]
	}
	l.Among = s.size()
	return l
}

// undercutsSpot reports whether an offer on demand is cheaper than all on spot, which AWS then leaves out.
func (c *Claim) undercutsSpot(s set) bool {
	return len(c.Pool.MinValues) == 0 && !c.Pool.spot.has(s.first())
}

// keepCheaper takes out the types that do not cost less than a price. It reports whether enough are left.
func (c *Claim) keepCheaper(price model.Dollars) bool {
	for i := range c.offers.all {
		c.offers.put(i, c.Pool.offers[i].price < price)
	}
	return c.offers.first() >= 0 && c.Pool.hasChoice(c.offers)
}

// keepCheapest leaves so many types, or more if the pool's MinValues need them.
func (c *Claim) keepCheapest(count int) {
	kept := make(set, len(c.offers))
	for i := range c.offers.all {
		if count <= 0 && c.Pool.hasChoice(kept) {
			break
		}
		kept.put(i, true)
		count--
	}
	c.offers = kept
}

func (c *Claim) has(instance string) bool {
	for o := range c.Offers {
		if o.instance == instance {
			return true
		}
	}
	return false
}

// isWithin reports whether another claim has all of this one's types.
func (c *Claim) isWithin(other *Claim) bool {
	if c.Pool != other.Pool {
		return false
	}
	rest := slices.Clone(c.offers)
	rest.drop(other.offers)
	return rest.first() < 0
}

// Obstacle is what keeps a round from opening a claim for a pod. It is zero if no pool has a type for it.
type Obstacle struct {
	Pool *Pool
	// Limit is set if every type is too large for what is left of it, and Absent if every other is out of stock.
	// If neither is, too few types are left for the pool's MinValues.
	Limit  *karpenter.Limit
	Absent *Offer
}

// Obstacle is for pods that the last round left out. It blames the first pool that has a type for them.
func (c *Cluster) Obstacle(k *Kind) Obstacle {
	r := &c.round
	for _, p := range c.Pools {
		r.scratch = append(r.scratch[:0], k.Any.offers[p.id]...)
		s := r.scratch
		if len(s) == 0 || !p.keepRoomy(s, &k.asks) {
			continue
		}
		for i, left := range r.left[p.id] {
			s.drop(p.sizes[i].atLeast(left + 1))
			if s.first() < 0 {
				return Obstacle{Pool: p, Limit: &p.Limits[i]}
			}
		}
		if !s.meets(p.available) {
			return Obstacle{Pool: p, Absent: p.offers[s.first()]}
		}
		return Obstacle{Pool: p}
	}
	return Obstacle{}
}
