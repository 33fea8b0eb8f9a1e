package decide

import (
	"math"
	"slices"
)

// sieveMemory is what a sieve keeps of its last list. Most of a list was in the one before it, and those
// shapes' bits are moved a word at a time. That also spares reading the bundles, which lie all over memory.
type sieveMemory struct {
	bundles []*Bundle // of the list that the sets are for

	spareBundles []*Bundle
	spareSets    []uint64
	moves        []move
	entrants     []int // the positions of the shapes that no move covers
}

// move takes bits that are next to each other in an old set to one word of the new.
type move struct {
	mask     uint64 // the bits, in their new word
	from, to int    // words; the bits may run on into the one after from
	down, up uint8  // the positions of the first bit in those words
}

// fillSets makes the sets of the list, from those of the last.
func (s *sieve) fillSets() {
	m := &s.memory
	m.match(s.list)
	old, oldWords := s.sets, s.words
	count := s.types + len(s.scales)*grades
	s.words = (len(s.list) + wordBits - 1) / wordBits
	s.sets, m.spareSets = zeroed(m.spareSets, count*s.words+1), old // a move may read one word too far
	for _, mv := range m.moves {
		mv.apply(s.sets[:count*s.words], s.words, old, oldWords)
	}
	for i, at := range m.entrants {
		s.enter(at)
		if word := at / wordBits; i+1 == len(m.entrants) || m.entrants[i+1]/wordBits != word {
			s.accumulate(word)
		}
	}
	for typ := range s.types {
		if !slices.ContainsFunc(s.sets[typ*s.words:][:s.words], func(w uint64) bool { return w != 0 }) {
			s.forget(typ)
		}
	}
	s.live = s.live[:0]
	for range s.words {
		s.live = append(s.live, math.MaxUint64)
	}
}

// apply makes the move in every set. The sets are of so many words.
func (m move) apply(sets []uint64, words int, old []uint64, oldWords int) {
	down, up := m.down%wordBits, m.up%wordBits // spares each shift a check
	for to, from := m.to, m.from; to < len(sets); to, from = to+words, from+oldWords {
		bits := old[from]>>down | old[from+1]<<1<<(wordBits-1-down)
		sets[to] |= bits << up & m.mask
	}
}

// match works out the moves and the entrants that turn the last list into a new one.
func (m *sieveMemory) match(list []Shape) {
	const lookAhead = 64 // past a longer gap it is quicker to enter shapes anew
	old, bundles := m.bundles, m.spareBundles[:0]
	for _, shape := range list {
		bundles = append(bundles, shape.Bundle)
	}
	m.bundles, m.spareBundles = bundles, old
	m.moves, m.entrants = m.moves[:0], m.entrants[:0]
	for from, to := 0, 0; to < len(bundles); {
		gap := slices.Index(old[from:min(len(old), from+lookAhead)], bundles[to])
		if gap < 0 {
			m.entrants = append(m.entrants, to)
			to++
			continue
		}
		from += gap
		run, longest := 1, min(len(bundles)-to, len(old)-from, wordBits-to%wordBits)
		for run < longest && bundles[to+run] == old[from+run] {
			run++
		}
		m.moves = append(m.moves, move{
			mask: math.MaxUint64 >> (wordBits - run) << (to % wordBits),
			from: from / wordBits, to: to / wordBits,
			down: uint8(from % wordBits), up: uint8(to % wordBits),
		})
		from, to = from+run, to+run
	}
}

// enter puts a shape in the sets of its types and of its own grades, and lowers least to it.
func (s *sieve) enter(at int) {
	b := s.list[at].Bundle
	ask := b.asks[s.unit]
	if ask == nil {
		return
	}
	word, bit := at/wordBits, uint64(1)<<(at%wordBits)
	for typ := range s.types {
		if b.barredFrom(typ) {
			continue
		}
		s.sets[typ*s.words+word] |= bit
		least := s.leastOf(typ)
		for i, amount := range ask {
			least[i] = min(least[i], amount)
		}
	}
	for k := range s.scales {
		s.sets[s.setOf(k, ask)*s.words+word] |= bit
	}
}

// accumulate makes one word of each grade include that of the grade below.
func (s *sieve) accumulate(word int) {
	for k := range s.scales {
		var below uint64
		for grade := range grades {
			set := &s.sets[(s.types+k*grades+grade)*s.words+word]
			below |= *set
			*set = below
		}
	}
}
