package kueue

import (
	"math"

	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

type units = spec.Units

// cell numbers the pairs of a flavor and a resource.
type cell int

// claim is an amount of one cell.
type claim struct {
	cell   cell
	amount units
}

// member is a ClusterQueue or a Cohort, with its books. The slices are by cell.
type member struct {
	name     string
	parent   *member
	children []*member
	queue    *queue // nil for a cohort
	height   int    // a queue's is 0
	weight   float64

	// quota is its own and what its children lend. kept is the part that it does not lend.
	quota, kept, borrowingLimit []units
	// used is a queue's admitted requests, or what a cohort's children use beyond what they keep.
	used []units
	// capacity is what it could use if nothing else were used.
	capacity []units
}

func (m *member) root() *member {
	for m.parent != nil {
		m = m.parent
	}
	return m
}

// own returns what is free of the part that the member keeps.
func (m *member) own(c cell) units { return max(0, m.kept[c]-m.used[c]) }

// free returns how much more the member may use. It is negative if too much is.
func (m *member) free(c cell) units {
	if m.parent == nil {
		return m.quota[c] - m.used[c]
	}
	return min(m.own(c)+m.parent.free(c), m.quota[c]+m.borrowingLimit[c]-m.used[c])
}

// use adds an amount to what is used, or with a negative one takes it off.
func (m *member) use(c cell, amount units) {
	for ; m != nil && amount != 0; m = m.parent {
		before := max(0, m.used[c]-m.kept[c])
		m.used[c] += amount
		amount = max(0, m.used[c]-m.kept[c]) - before
	}
}

func (m *member) take(claims []claim) {
	for _, c := range claims {
		m.use(c.cell, c.amount)
	}
}

func (m *member) give(claims []claim) {
	for _, c := range claims {
		m.use(c.cell, -c.amount)
	}
}

// covers reports whether more would still be within the member's quota.
func (m *member) covers(c claim) bool { return m.used[c.cell]+c.amount <= m.quota[c.cell] }

// level returns the height of the lowest member that covers a claim, or else the root's, and whether that has a parent.
func (m *member) level(c claim) (height int, belowRoot bool) {
	for m.parent != nil && !m.covers(c) {
		c.amount -= m.own(c.cell)
		m = m.parent
	}
	return m.height, m.parent != nil
}

func (m *member) isOverIn(claims []claim) bool {
	for _, c := range claims {
		if m.used[c.cell] > m.quota[c.cell] {
			return true
		}
	}
	return false
}

// leadsTo reports whether the member is another, or above it.
func (m *member) leadsTo(other *member) bool {
	for other != nil && other != m {
		other = other.parent
	}
	return other == m
}

// sides returns the two children of the common ancestor of two different queues.
func sides(a, b *member) (ofA, ofB *member) {
	for !a.parent.leadsTo(b) {
		a = a.parent
	}
	for b.parent != a.parent {
		b = b.parent
	}
	return a, b
}

// share is how much a member borrows, for fair sharing.
type share struct {
	// weighted is ratio over the member's weight. It is infinite for a borrower of weight 0.
	weighted, ratio float64
	borrows         bool
}

func (s share) compare(other share) int {
	a, b := s.weighted, other.weighted
	if math.IsInf(a, 1) && math.IsInf(b, 1) {
		a, b = s.ratio, other.ratio
	}
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	}
	return 0
}

// share returns that of the resource of which the member borrows most. byResource has the cells of each.
func (m *member) share(byResource [][]cell) (s share) {
	for _, cells := range byResource {
		var borrowed, lendable units
		for _, c := range cells {
			borrowed += max(0, m.used[c]-m.quota[c])
			lendable += m.parent.capacity[c]
		}
		s.borrows = s.borrows || borrowed > 0
		if lendable > 0 {
			s.ratio = max(s.ratio, float64(borrowed)/float64(lendable))
		}
	}
	if s.ratio > 0 {
		s.weighted = s.ratio / m.weight
	}
	return s
}
