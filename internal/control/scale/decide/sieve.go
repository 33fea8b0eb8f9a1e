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
	first int // no earlier shape has bundles left
	unit  unit
	width int // resources to a vector
	words int // to a set

	least   Vector   // a vector for each type: no shape that it allows asks for less
	allowed []uint64 // a set for each type
	scales  []scale
	within  []uint64 // a set for each grade of each scale
	rows    []int    // where in within the sets of the node in hand begin
}

// scale grades the amounts of one resource.
type scale struct {
	resource int
	most     float64 // from here on all are of the top grade
	step     float64 // grades to a unit
}

// grade never falls as amount rises, so no shape has a higher grade than room that it fits.
func (sc *scale) grade(amount float64) int {
	switch {
	case amount <= 0:
		return 0
	case amount >= sc.most:
		return grades - 1
	}
	return 1 + int(amount*sc.step)
}

// load makes list the one to search, for room that is given in a unit.
func (s *sieve) load(in *Situation, list []Shape, u unit) {
	s.list, s.unit, s.width = list, u, len(in.Space)
	s.first = 0
	s.words = (len(list) + wordBits - 1) / wordBits
	s.allowed = zeroed(s.allowed, len(in.Types)*s.words)
	s.least = zeroed(s.least, len(in.Types)*s.width)
	for i := range s.least {
		s.least[i] = math.Inf(1)
	}
	s.scales = s.scales[:0]
	if len(list) > shortList {
		s.chooseScales(in)
	}
	size := grades * s.words
	s.within = zeroed(s.within, len(s.scales)*size)
	for at, shape := range list {
		s.enter(at, shape.Bundle, len(in.Types))
	}
	for k := range s.scales {
		sets := s.within[k*size:][:size]
		for w := s.words; w < size; w++ { // each grade includes the one below
			sets[w] |= sets[w-s.words]
		}
	}
}

// chooseScales grades each resource that a type limits, up to the most that any has.
func (s *sieve) chooseScales(in *Situation) {
	for i, name := range in.Space {
		most := 0.0
		for typ := range in.Types {
			if have := in.Types[typ].Resources[i]; have > most && !math.IsInf(have, 1) {
				most = have
			}
		}
		if s.unit == asCluster {
			most = exact(name, most)
		}
		if step := (grades - 2) / most; !math.IsInf(step, 1) {
			s.scales = append(s.scales, scale{i, most, step})
		}
	}
}

// enter puts a position in the sets of its types and of its own grades.
func (s *sieve) enter(at int, b *Bundle, types int) {
	ask := b.asks[s.unit]
	if ask == nil {
		return
	}
	word, bit := at/wordBits, uint64(1)<<(at%wordBits)
	for typ := range types {
		if b.barredFrom(typ) {
			continue
		}
		s.allowed[typ*s.words+word] |= bit
		least := s.least[typ*s.width:][:len(ask)]
		for i, amount := range ask {
			if amount < least[i] {
				least[i] = amount
			}
		}
	}
	for k := range s.scales {
		s.within[s.row(k, ask)+word] |= bit
	}
}

// row returns where in within the set of a vector's grade on a scale begins.
func (s *sieve) row(k int, v Vector) int {
	sc := &s.scales[k]
	return (k*grades + sc.grade(v[sc.resource])) * s.words
}

// next returns the first position, from from on, of a shape that has bundles left
// and fits a node of a type with left free. It returns -1 if there is none.
func (s *sieve) next(typ int, left Vector, from int) int {
	if from >= len(s.list) || !meets(left, s.least[typ*s.width:][:s.width]) {
		return -1
	}
	s.rows = s.rows[:0]
	for k := range s.scales {
		s.rows = append(s.rows, s.row(k, left))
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
			} else if meets(left, s.list[at].asks[s.unit]) {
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

// head returns the first shape that has bundles left, or nil.
func (s *sieve) head() *Bundle {
	for ; s.first < len(s.list); s.first++ {
		if s.list[s.first].Count > 0 {
			return s.list[s.first].Bundle
		}
	}
	return nil
}
