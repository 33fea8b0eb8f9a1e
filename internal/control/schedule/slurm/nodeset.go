package slurm

import (
	"iter"
	"math/bits"

	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// nodeSet has a bit for each node. All the sets in use have the same length.
type nodeSet []uint64

func (s nodeSet) has(n cluster.NodeID) bool { return s[n>>6]>>(n&63)&1 != 0 }
func (s nodeSet) add(n cluster.NodeID)      { s[n>>6] |= 1 << (n & 63) }
func (s nodeSet) remove(n cluster.NodeID)   { s[n>>6] &^= 1 << (n & 63) }

func (s nodeSet) set(n cluster.NodeID, in bool) {
	s.remove(n)
	if in {
		s.add(n)
	}
}

// setBoth makes s the nodes that are in both a and b.
func (s nodeSet) setBoth(a, b nodeSet) {
	a, b = a[:len(s)], b[:len(s)]
	for i := range s {
		s[i] = a[i] & b[i]
	}
}

func (s nodeSet) addNodes(nodes []*cluster.Node) {
	for _, n := range nodes {
		s.add(n.ID)
	}
}

func (s nodeSet) addAll(other nodeSet) {
	for i, w := range other {
		s[i] |= w
	}
}

func (s nodeSet) removeAll(other nodeSet) {
	for i, w := range other {
		s[i] &^= w
	}
}

// lacks returns how many more members s would need to have n in common with another set.
func (s nodeSet) lacks(n int, other nodeSet) int {
	other = other[:len(s)]
	for i := 0; i < len(s) && n > 0; i++ {
		n -= bits.OnesCount64(s[i] & other[i])
	}
	return max(0, n)
}

// lacksOutside is lacks for the members that are not in another set.
func (s nodeSet) lacksOutside(n int, other nodeSet) int {
	other = other[:len(s)]
	for i := 0; i < len(s) && n > 0; i++ {
		n -= bits.OnesCount64(s[i] &^ other[i])
	}
	return max(0, n)
}

// atLeast reports whether s has n members.
func (s nodeSet) atLeast(n int) bool { return s.lacks(n, s) == 0 }

// all yields the members in order.
func (s nodeSet) all(yield func(cluster.NodeID) bool) {
	for i, w := range s {
		for ; w != 0; w &= w - 1 {
			if !yield(cluster.NodeID(i<<6 + bits.TrailingZeros64(w))) {
				return
			}
		}
	}
}

// wordsOf yields the position and the bits of each word that some nodes are in. Neighbours in the list come together.
func wordsOf(nodes []cluster.NodeID) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		var mask uint64
		for i, n := range nodes {
			mask |= 1 << (n & 63)
			if i+1 < len(nodes) && nodes[i+1]>>6 == n>>6 {
				continue
			}
			if !yield(int(n>>6), mask) {
				return
			}
			mask = 0
		}
	}
}

// run is consecutive nodes.
type run struct {
	first  cluster.NodeID
	length int
}

func (r run) appendTo(nodes []cluster.NodeID) []cluster.NodeID {
	for i := range cluster.NodeID(r.length) {
		nodes = append(nodes, r.first+i)
	}
	return nodes
}

// words yields the position of each word that a run is in, and its bits there.
func (r run) words(yield func(int, uint64) bool) {
	for at, end := int(r.first), int(r.first)+r.length; at < end; at = (at | 63) + 1 {
		mask := ^uint64(0) >> (64 - min(64, end-at)) << (at & 63)
		if !yield(at>>6, mask) {
			return
		}
	}
}

// The next three have a short way for a run of one node, which most are.

func (s nodeSet) addRun(r run) {
	if r.length == 1 {
		s[r.first>>6] |= 1 << (r.first & 63)
	} else {
		s.setLong(r, ^uint64(0))
	}
}

func (s nodeSet) removeRun(r run) {
	if r.length == 1 {
		s[r.first>>6] &^= 1 << (r.first & 63)
	} else {
		s.setLong(r, 0)
	}
}

// countIn returns how many nodes of a run are members.
func (s nodeSet) countIn(r run) int {
	if r.length == 1 {
		return int(s[r.first>>6] >> (r.first & 63) & 1)
	}
	return s.countLong(r)
}

func (s nodeSet) setLong(r run, to uint64) {
	for i, mask := range r.words {
		s[i] = s[i]&^mask | to&mask
	}
}

func (s nodeSet) countLong(r run) (count int) {
	for i, mask := range r.words {
		count += bits.OnesCount64(s[i] & mask)
	}
	return count
}

// firstAlone returns the first member whose neighbours are none.
func (s nodeSet) firstAlone() (n cluster.NodeID, found bool) {
	var before uint64 // the last bit of the word before
	for i, w := range s {
		neighbours := w<<1 | before | w>>1
		if i+1 < len(s) {
			neighbours |= s[i+1] << 63
		}
		if alone := w &^ neighbours; alone != 0 {
			return cluster.NodeID(i<<6 + bits.TrailingZeros64(alone)), true
		}
		before = w >> 63
	}
	return 0, false
}

// runs yields the longest runs of members, in order.
func (s nodeSet) runs(yield func(run) bool) {
	var inside uint64 // 1 while a run is open
	first := 0
	for i, w := range s {
		for edges := w ^ (w<<1 | inside); edges != 0; edges &= edges - 1 {
			at := i<<6 + bits.TrailingZeros64(edges)
			inside ^= 1
			if inside == 1 {
				first = at
			} else if !yield(run{cluster.NodeID(first), at - first}) {
				return
			}
		}
	}
	if inside == 1 {
		yield(run{cluster.NodeID(first), len(s)<<6 - first})
	}
}
