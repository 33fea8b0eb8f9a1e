package decide

import (
	"math"
	"slices"
)

// Outlook is what Cheapest expects of the time after the round. The zero value expects nothing:
// no more work comes, and all that waits ends together.
type Outlook struct {
	// Likely, if not nil, returns a sample of the work that the cluster can expect to go on holding, with
	// how many bundles each stands for. It is called only if a node may be bought.
	Likely func() []Shape
	// Unevenness says how much longer a node is paid for than its jobs run on average, because
	// it stays until the last has ended: 1 + Unevenness × ln(bundles) times as long.
	Unevenness float64
	// Charge, in dollars an hour, is added to every price when nodes are becoming scarce.
	Charge float64
}

// drag returns the factor by which Unevenness raises the cost of a node that holds some bundles.
func (o *Outlook) drag(bundles int) float64 {
	if o.Unevenness == 0 || bundles <= 1 {
		return 1
	}
	return 1 + float64(o.Unevenness*math.Log(float64(bundles)))
}

// load is what a trial has put on a node.
type load struct {
	worth   float64
	bundles int
	// likely is the part of worth that has yet to arrive, as a share of all such work.
	likely float64
}

// overhead returns what a node costs for each dollar of its price. One that is bought for a
// part of a stream is often not full, which weighs more the larger that part is.
func (m *market) overhead(l load) float64 {
	const unfilled = 0.3
	return m.Outlook.drag(l.bundles) * (1 + float64(unfilled*l.likely))
}

// kin is the likely work that competes for the same nodes as some bundle.
type kin struct {
	of    *Bundle
	list  []Shape
	worth float64
	left  []int // scratch, by position in list
}

func areKin(a, b *Bundle) bool { return a.namesGPU == b.namesGPU && slices.Equal(a.Allowed, b.Allowed) }

func (m *market) kinOf(b *Bundle) *kin {
	k := &m.kin
	if k.of == b || m.Outlook.Likely == nil {
		return k
	}
	if m.likely == nil {
		m.likely = m.Outlook.Likely()
	}
	k.of, k.list = b, k.list[:0]
	for _, s := range m.likely {
		if areKin(s.Bundle, b) {
			k.list = append(k.list, s)
		}
	}
	k.worth = m.value(k.list)
	return k
}

// topUp fills the trial bin with the likely kin of a bundle, taking them in turn as a stream would bring them.
func (m *market) topUp(l *load, b *Bundle) {
	k := m.kinOf(b)
	k.left = k.left[:0]
	for _, s := range k.list {
		k.left = append(k.left, s.Count)
	}
	added := 0.0
	for lap, took := 1, true; took; lap *= 2 {
		took = false
		for i, s := range k.list {
			n := m.trial.take(s.Bundle, min(lap, k.left[i]))
			if n == 0 {
				k.left[i] = 0
				continue
			}
			took = true
			k.left[i] -= n
			l.bundles += n
			added += float64(m.worthOf(s.Bundle) * float64(n))
		}
	}
	if added > 0 {
		l.worth += added
		l.likely = added / k.worth
	}
}
