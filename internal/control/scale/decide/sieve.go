package decide

import (
	"iter"
	"math"
	"math/bits"
	"slices"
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
	types int
	width int // resources to a vector
	words int // to a set

	scales []scale
	sets   []uint64 // one for each type, and one for each grade of each scale
	live   []uint64 // a set that lacks the shapes found to have no bundles left
	least  Vector   // a vector for each type: no shape that it allows asks for less
	rows   []int    // where in sets those of the node in hand begin

	memory sieveMemory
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

// load makes list the one to search, for room that is given in a unit. A short
// list starts afresh, so that its least is exact.
func (s *sieve) load(in *Situation, list []Shape, u unit) {
	var few [8]scale
	scales := few[:0]
	if len(list) > shortList {
		scales = appendScales(scales, in, u)
	}
	alike := u == s.unit && len(in.Types) == s.types && len(in.Space) == s.width && slices.Equal(scales, s.scales)
	if !alike || len(list) <= shortList {
		s.unit, s.types, s.width = u, len(in.Types), len(in.Space)
		s.scales = append(s.scales[:0], scales...)
		s.memory.bundles = s.memory.bundles[:0]
		s.least = zeroed(s.least, s.types*s.width)
		for typ := range s.types {
			s.forget(typ)
		}
	}
	s.list, s.first = list, 0
	s.fillSets()
}

func (s *sieve) leastOf(typ int) Vector { return s.least[typ*s.width:][:s.width] }

// forget is for a type that allows no shape.
func (s *sieve) forget(typ int) {
	least := s.leastOf(typ)
	for i := range least {
		least[i] = math.Inf(1)
	}
}

// setOf returns the set of a vector's grade on a scale.
func (s *sieve) setOf(k int, v Vector) int {
	sc := &s.scales[k]
	return s.types + k*grades + sc.grade(v[sc.resource])
}

// appendScales grades each resource that a type limits, up to the most that any has.
func appendScales(scales []scale, in *Situation, u unit) []scale {
	for i, name := range in.Space {
		most := 0.0
		for typ := range in.Types {
			if have := in.Types[typ].Resources[i]; have > most && !math.IsInf(have, 1) {
				most = have
			}
		}
		if u == asCluster {
			most = exact(name, most)
		}
		if step := (grades - 2) / most; !math.IsInf(step, 1) {
			scales = append(scales, scale{i, most, step})
		}
	}
	return scales
}

// next returns the first position, from from on, of a shape that has bundles left
// and fits a node of a type with left free. It returns -1 if there is none.
func (s *sieve) next(typ int, left Vector, from int) int {
	if from >= len(s.list) || !meets(left, s.leastOf(typ)) {
		return -1
	}
	s.rows = s.rows[:0]
	for k := range s.scales {
		s.rows = append(s.rows, s.setOf(k, left)*s.words)
	}
	allowed := s.sets[typ*s.words:][:s.words]
	passed := uint64(1)<<(from%wordBits) - 1
	for w := from / wordBits; w < len(allowed); w++ {
		set := allowed[w] & s.live[w] &^ passed
		passed = 0
		if set == 0 {
			continue
		}
		for _, row := range s.rows {
			set &= s.sets[row+w]
		}
		for ; set != 0; set &= set - 1 {
			bit := bits.TrailingZeros64(set)
			at := w*wordBits + bit
			if s.list[at].Count == 0 {
				s.live[w] &^= 1 << bit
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
func (s *sieve) fitting(typ int, left Vector) iter.Seq[int] {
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
