package decide

import (
	"math"
	"math/bits"
)

const (
	wordBits = 64
	// grades is how many steps the amounts of one resource are sorted into.
	grades = 64
	// shortList is the length up to which grading a list costs more than it saves.
	shortList = 8
)

// sieve finds the shapes of a list that fit a node without trying each. It keeps
// sets of positions in the list, a bit for each: those that a type allows, and
// those that ask for no more of a resource than a grade. Only the shapes that
// are in all of a node's sets are tried.
//
// While a list is loaded, its counts may fall but not rise.
type sieve struct {
	list  []Shape
	width int // resources to a vector
	words int // to a set

	asks    Vector   // a vector for each shape
	least   Vector   // a vector for each type: no shape that it allows asks for less
	most    Vector   // no shape asks for more
	allowed []uint64 // a set for each type
	graded  []int    // the resources that have sets
	within  []uint64 // a set for each grade of each graded resource
	rows    []int    // where in within the sets of the node in hand begin
}

// asRay and asCluster are the two units in which a node's room may be given.
func asRay(n *Need) float64     { return n.Amount }
func asCluster(n *Need) float64 { return n.exact }

// load makes list the one to search, with its amounts in the given unit.
func (s *sieve) load(in *Situation, list []Shape, unit func(*Need) float64) {
	s.list, s.width = list, len(in.Space)
	s.words = (len(list) + wordBits - 1) / wordBits
	s.asks = zeroed(s.asks, len(list)*s.width)
	s.most = zeroed(s.most, s.width)
	s.allowed = zeroed(s.allowed, len(in.Types)*s.words)
	s.least = zeroed(s.least, len(in.Types)*s.width)
	for i := range s.least {
		s.least[i] = math.Inf(1)
	}
	for at, shape := range list {
		ask := s.ask(at)
		possible := shape.spell(ask, unit)
		if !possible {
			continue
		}
		for typ := range in.Types {
			if !shape.barredFrom(typ) {
				s.allow(typ, at, ask)
			}
		}
	}
	s.graded = s.graded[:0]
	if len(list) > shortList {
		s.grade()
	}
}

// spell writes the bundle into a vector of zeros. It reports false if the bundle
// asks for a resource that no node has.
func (b *Bundle) spell(ask Vector, unit func(*Need) float64) bool {
	for i := range b.Needs {
		n := &b.Needs[i]
		amount := unit(n)
		if amount <= 0 {
			continue
		}
		if n.index < 0 {
			return false
		}
		ask[n.index] = amount
	}
	return true
}

func (s *sieve) ask(at int) Vector { return s.asks[at*s.width:][:s.width] }

func (s *sieve) allow(typ, at int, ask Vector) {
	s.allowed[typ*s.words+at/wordBits] |= 1 << (at % wordBits)
	least := s.least[typ*s.width:][:s.width]
	for i, amount := range ask {
		if amount < least[i] {
			least[i] = amount
		}
		if amount > s.most[i] {
			s.most[i] = amount
		}
	}
}

// grade builds the sets of each resource that is asked for.
func (s *sieve) grade() {
	for i, most := range s.most {
		if most > 0 {
			s.graded = append(s.graded, i)
		}
	}
	size := grades * s.words
	s.within = zeroed(s.within, len(s.graded)*size)
	for k, i := range s.graded {
		sets := s.within[k*size:][:size]
		for at := range s.list {
			grade := gradeOf(s.asks[at*s.width+i], s.most[i])
			sets[grade*s.words+at/wordBits] |= 1 << (at % wordBits)
		}
		for w := s.words; w < size; w++ { // each grade includes the one below
			sets[w] |= sets[w-s.words]
		}
	}
}

// gradeOf never falls as amount rises, so no shape has a higher grade than room that it fits.
func gradeOf(amount, most float64) int {
	switch {
	case amount <= 0:
		return 0
	case amount >= most:
		return grades - 1
	}
	return 1 + int(amount/most*(grades-2))
}

// meets reports whether left is enough for ask.
func meets(left, ask Vector) bool {
	for i, amount := range ask {
		if amount > left[i] && amount > 0 {
			return false
		}
	}
	return true
}

// next returns the first position, from from on, of a shape that has bundles left
// and fits a node of a type with left free. It returns -1 if there is none.
func (s *sieve) next(typ int, left Vector, from int) int {
	if from >= len(s.list) || !meets(left, s.least[typ*s.width:][:s.width]) {
		return -1
	}
	s.rows = s.rows[:0]
	for k, i := range s.graded {
		s.rows = append(s.rows, (k*grades+gradeOf(left[i], s.most[i]))*s.words)
	}
	allowed := s.allowed[typ*s.words:][:s.words]
	passed := uint64(1)<<(from%wordBits) - 1
	for w := from / wordBits; w < len(allowed); w++ {
		set := allowed[w] &^ passed
		passed = 0
		for _, row := range s.rows {
			set &= s.within[row+w]
		}
		for ; set != 0; set &= set - 1 {
			bit := bits.TrailingZeros64(set)
			at := w*wordBits + bit
			if s.list[at].Count == 0 {
				allowed[w] &^= 1 << bit
			} else if meets(left, s.ask(at)) {
				return at
			}
		}
	}
	return -1
}

// serves reports whether any shape that has bundles left fits a node.
func (s *sieve) serves(typ int, left Vector) bool { return s.next(typ, left, 0) >= 0 }

// fitting yields, in order, the positions of the shapes that fit a node. The
// caller may take from left meanwhile.
func (s *sieve) fitting(typ int, left Vector) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		at := s.next(typ, left, 0)
		for at >= 0 && yield(at) {
			at = s.next(typ, left, at+1)
		}
	}
}
