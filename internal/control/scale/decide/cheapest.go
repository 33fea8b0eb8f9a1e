package decide

import (
	"cmp"
	"math"
	"slices"
)

// market is what the types cost, and so what each bundle is worth.
type market struct {
	*Situation
	*planMemory
	empty []bin     // by type
	price []float64 // by type, per hour of work at normal speed; never 0
	// worth is the least that a bundle can cost an hour: its part of the type
	// that holds such bundles most cheaply.
	worth    map[*Bundle]float64
	dearest  float64
	unlisted []int   // by type: the nodes that stay and that a plan only counts
	likely   []Shape // nil until it is needed
	kin      kin     // the latest that was asked for
}

func newMarket(s *Situation) *market {
	// Free nodes get a token price, so that fewer of them beat more. A type with
	// no price is the last resort.
	const token, unknownFactor = 1e-6, 1e4
	m := &market{Situation: s, price: make([]float64, len(s.Types)), worth: map[*Bundle]float64{}, dearest: token}
	m.planMemory = &s.workspace().plan
	m.spareBins.used = 0
	for typ, t := range s.Types {
		empty := newBin(s.Space, typ, t.Resources)
		empty.guarded, empty.hasGPUs = s.Guarded, empty.whole > 0
		m.empty = append(m.empty, empty)
		if t.Price != nil {
			m.price[typ] = max(float64(*t.Price)/cmp.Or(t.Speed, 1), token)
			m.dearest = max(m.dearest, m.price[typ])
		}
	}
	for typ := range m.price {
		m.price[typ] = cmp.Or(m.price[typ], m.dearest*unknownFactor)
	}
	return m
}

func (m *market) worthOf(b *Bundle) float64 {
	w, known := m.worth[b]
	if !known {
		for typ, t := range m.Types {
			if n := m.empty[typ].room(b, math.MaxInt32); n > 0 && t.Max > 0 {
				if each := m.price[typ] / float64(n); w == 0 || each < w {
					w = each
				}
			}
		}
		m.worth[b] = w
	}
	return w
}

func (m *market) value(list []Shape) float64 {
	sum := 0.0
	for _, s := range list {
		sum += float64(m.worthOf(s.Bundle) * float64(s.Count))
	}
	return sum
}

// dearestFirst is the order in which Cheapest packs.
func (m *market) dearestFirst(a, b Shape) int {
	if c := cmp.Compare(m.worthOf(b.Bundle), m.worthOf(a.Bundle)); c != 0 {
		return c
	}
	return bigFirst(a, b)
}

// Cheapest makes room for as much of the waiting work as the limits allow, at
// the least price an hour that it can find. It passes over sold-out types.
// Groups are all or nothing. Minimums, maximums and idle nodes are treated as in
// RayV2, and the launch rate likewise applies afterwards.
//
// The problem is NP-hard, so this is a heuristic: buy the node whose price is
// lowest for the work that it would hold, repeat, then merge and shrink nodes
// where that saves money.
func Cheapest(s *Situation) Decision {
	r := newV2(s)
	if len(s.Requested)+len(s.Groups)+len(s.Demands) == 0 {
		return r.finish()
	}
	m := newMarket(s)
	m.unlisted = r.unlisted
	nodes := m.fillingOrder(r.nodes)
	if len(s.Requested) > 0 {
		p := m.bestPlan(nodes, (*plan).coverRequested)
		r.RequestUnmet = len(p.unfulfilled) > 0
		added := p.commit(r)
		nodes = append(nodes, added...)
	}
	p := m.bestPlan(nodes, (*plan).coverWaiting)
	r.Unfulfilled, r.Stuck = p.unfulfilled, p.stuck
	p.commit(r)
	return r.finish()
}

// fillingOrder returns the nodes that stay. Idle ones are last, so that they can go.
func (m *market) fillingOrder(nodes []*v2Node) []*v2Node {
	m.order, m.idle = m.order[:0], m.idle[:0]
	for _, n := range nodes {
		switch {
		case n.removed:
		case n.Running && !n.Busy:
			m.idle = append(m.idle, n)
		default:
			m.order = append(m.order, n)
		}
	}
	slices.SortFunc(m.idle, func(a, b *v2Node) int { return cmp.Or(cmp.Compare(a.Idle, b.Idle), a.rank-b.rank) })
	m.order = append(m.order, m.idle...)
	return m.order
}

// bestPlan plans with true prices. If that runs into the limit on all workers,
// it plans again with a growing charge on each node, which favours large ones,
// and keeps the plan that leaves least work out and then costs least.
func (m *market) bestPlan(nodes []*v2Node, fill func(*plan)) *plan {
	var best *plan
	for _, charge := range []float64{0, 1.0 / 256, 1.0 / 64, 1.0 / 16, 1.0 / 4, 1, 1000} {
		p := m.newPlan(nodes, float64(charge*m.dearest)+m.Outlook.Charge)
		fill(p)
		p.economise()
		if best == nil || cmp.Or(roughly(p.missed(), best.missed()), roughly(p.cost(), best.cost())) < 0 {
			best = p
		}
		if !p.outOfNodes || sum(m.unlisted)+len(nodes) >= m.maxNodes() {
			break
		}
		best.unfulfilled = slices.Clone(best.unfulfilled) // the next plan reuses its memory
	}
	return best
}

// roughly compares two numbers, and takes a difference that is only rounding for none.
func roughly(a, b float64) int {
	if min(a, b) >= max(a, b)*(1-1e-9) {
		return 0
	}
	return cmp.Compare(a, b)
}

// commit records the plan in the round and returns the new nodes.
func (p *plan) commit(r *v2) (added []*v2Node) {
	for _, b := range p.bins[:p.existing] {
		b.node.purpose = cmp.Or(b.node.purpose, b.purpose)
	}
	for _, b := range p.bins[p.existing:] {
		n := newNode(Pick{b.typ, b.purpose, b.held, b.rivals, b.tieBreak})
		n.purpose = b.purpose
		r.add(n)
		added = append(added, n)
	}
	return added
}
