package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/karpenter"
)

// Offer is a type of node: an instance type in one pool and one market.
type Offer struct {
	*model.NodeType
	// ID is the type's position in the cluster.
	ID int
	// Pool is nil if Karpenter leaves such nodes alone.
	Pool *Pool

	instance string
	price    model.Dollars
	room     amounts
	bit      int // in its pool's sets, or -1 if it cannot be launched
}

// unpriced stands for the price of a type that has none, which is then bought last.
const unpriced = 1e6

// Pool is a NodePool with its offers and its nodes.
type Pool struct {
	*karpenter.NodePool

	id     int
	offers []*Offer // those that can be launched
	rooms  [len(amounts{})]ladder
	sizes  []ladder // by limit
	// available is the offers that are in stock, and plain those that AWS prefers: no GPU, no accelerator, no metal.
	available, spot, plain set
	choices                []choice

	// The rest sums up its nodes.
	used           []int64 // by limit, of those that are not leaving
	ready, leaving int     // the latter among the former
	price          model.Dollars
	weight         int64
	// empty and busy are the ready nodes that are not leaving, by falling savings.
	empty, busy []*Node
}

// choice is one of a pool's MinValues: the offers that have each value of the label.
type choice struct {
	least   int
	byValue []set
}

func (p *Pool) index() {
	slices.SortStableFunc(p.offers, func(a, b *Offer) int {
		return cmp.Or(cmp.Compare(a.price, b.price), strings.Compare(a.instance, b.instance))
	})
	for i, o := range p.offers {
		o.bit = i
	}
	for i := range p.rooms {
		p.rooms[i] = newLadder(p.offers, func(o *Offer) int64 { return o.room[i] })
	}
	for _, limit := range p.Limits {
		p.sizes = append(p.sizes, newLadder(p.offers, func(o *Offer) int64 { return limit.Of(o.NodeType) }))
	}
	p.used = make([]int64, len(p.Limits))
	p.available = setOf(p.offers, func(*Offer) bool { return true })
	p.spot = setOf(p.offers, func(o *Offer) bool { return o.Spot })
	p.plain = setOf(p.offers, isPlain)
	for key, least := range p.MinValues {
		p.choices = append(p.choices, choice{least, p.byValue(key)})
	}
}

func isPlain(o *Offer) bool {
	const labels = "karpenter.k8s.aws/instance-"
	return o.Resources.GPU == 0 && o.Labels[labels+"gpu-name"]+o.Labels[labels+"accelerator-name"] == "" &&
		!strings.Contains(o.instance, "metal")
}

func (p *Pool) byValue(key string) []set {
	sets := map[string]set{}
	for _, o := range p.offers {
		value, has := o.Labels[key]
		if !has {
			continue
		}
		if sets[value] == nil {
			sets[value] = make(set, len(p.spot))
		}
		sets[value].put(o.bit, true)
	}
	return slices.Collect(maps.Values(sets))
}

// hasChoice reports whether some offers meet the pool's MinValues.
func (p *Pool) hasChoice(s set) bool {
	for _, c := range p.choices {
		missing := c.least
		for _, same := range c.byValue {
			if missing > 0 && same.meets(s) {
				missing--
			}
		}
		if missing > 0 {
			return false
		}
	}
	return true
}

// keepRoomy takes out the offers that are too small for a total, and reports whether any is left.
func (p *Pool) keepRoomy(s set, total *amounts) bool {
	for i, amount := range total {
		if amount > 0 && !s.keep(p.rooms[i].atLeast(amount)) {
			return false
		}
	}
	return s.first() >= 0
}

// Launchable reports whether Karpenter may buy such a node.
func (o *Offer) Launchable() bool { return o.bit >= 0 }

// SetAvailable says whether a Launchable offer is in stock.
func (o *Offer) SetAvailable(available bool) { o.Pool.available.put(o.bit, available) }
