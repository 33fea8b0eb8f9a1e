package plan

import (
	"math/bits"
	"slices"
)

// set is some of a pool's offers. They are numbered by rising price, so the first is the cheapest.
type set []uint64

func setOf(offers []*Offer, has func(*Offer) bool) set {
	s := make(set, (len(offers)+63)/64)
	for i, o := range offers {
		s.put(i, has(o))
	}
	return s
}

func (s set) put(i int, member bool) {
	s[i/64] &^= 1 << (i % 64)
	if member {
		s[i/64] |= 1 << (i % 64)
	}
}

func (s set) has(i int) bool { return s[i/64]>>(i%64)&1 == 1 }

// keep takes out what another set lacks, and reports whether anything is left.
func (s set) keep(other set) bool {
	var left uint64
	for i := range s {
		s[i] &= other[i]
		left |= s[i]
	}
	return left != 0
}

func (s set) drop(other set) {
	for i := range s {
		s[i] &^= other[i]
	}
}

func (s set) meets(other set) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// first returns -1 if the set is empty.
func (s set) first() int {
	for i := range s.all {
		return i
	}
	return -1
}

func (s set) all(yield func(int) bool) {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			if !yield(i*64 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

func (s set) size() (members int) {
	for _, word := range s {
		members += bits.OnesCount64(word)
	}
	return members
}

// ladder finds the offers that have at least some amount of one thing, without a look at each.
type ladder struct {
	rungs []int64 // the distinct amounts, rising
	sets  []set   // those that reach each rung, and then none
}

func newLadder(offers []*Offer, amount func(*Offer) int64) ladder {
	var l ladder
	for _, o := range offers {
		l.rungs = append(l.rungs, amount(o))
	}
	slices.Sort(l.rungs)
	l.rungs = slices.Compact(l.rungs)
	for _, rung := range l.rungs {
		l.sets = append(l.sets, setOf(offers, func(o *Offer) bool { return amount(o) >= rung }))
	}
	l.sets = append(l.sets, setOf(offers, func(*Offer) bool { return false }))
	return l
}

func (l *ladder) atLeast(amount int64) set {
	rung, _ := slices.BinarySearch(l.rungs, amount)
	return l.sets[rung]
}

// most returns the largest amount among some offers.
func (l *ladder) most(among set) int64 {
	for rung, amount := range slices.Backward(l.rungs) {
		if l.sets[rung].meets(among) {
			return amount
		}
	}
	return 0
}
