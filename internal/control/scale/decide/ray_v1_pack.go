package decide

import (
	"cmp"
	"slices"
)

// packer is the memory of v1's first fit.
type packer struct {
	sieve
	keys []packingKey
}

// packingKey is what mostly decides bigFirst, so that sorting seldom has to fetch a bundle.
type packingKey struct {
	needs, at int32 // at is the shape's position in its list
	sum       float64
}

// firstFit puts bundles, biggest first, each on the first slot with room, and returns what is
// left over, which lasts until the next call. Filling one slot after another comes to the same.
func (p *packer) firstFit(s *Situation, slots []slot, list []Shape) []Shape {
	list = p.inOrder(list)
	p.load(s, list, asRay)
	for i := 0; i < len(slots) && p.head() != nil; i++ {
		n := &slots[i]
		if n.spent {
			continue
		}
		for at := range p.fitting(n.typ, n.left) {
			list[at].Count -= n.take(list[at].Bundle, list[at].Count)
		}
	}
	return compact(list)
}

// inOrder returns sorted(list, bigFirst).
func (p *packer) inOrder(list []Shape) []Shape {
	p.keys = p.keys[:0]
	for at, s := range list {
		if s.Count > 0 {
			p.keys = append(p.keys, packingKey{int32(len(s.Needs)), int32(at), s.sum})
		}
	}
	slices.SortFunc(p.keys, func(a, b packingKey) int {
		switch {
		case a.needs != b.needs:
			return int(b.needs - a.needs)
		case a.sum > b.sum:
			return -1
		case a.sum < b.sum:
			return 1
		}
		return cmp.Or(bigFirst(list[a.at], list[b.at]), int(a.at-b.at))
	})
	ordered := p.list[:0]
	for _, key := range p.keys {
		ordered = append(ordered, list[key.at])
	}
	return ordered
}
