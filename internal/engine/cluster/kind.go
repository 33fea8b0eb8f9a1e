package cluster

import (
	"math/bits"

	"github.com/rehearse/rehearse/internal/model"
)

// Totals sums a set of nodes.
type Totals struct {
	Present   int          // nodes
	GPU       model.Amount // present
	Allocated model.Amount // GPUs held by jobs
	// The rest count open nodes only.
	Whole      int // GPUs wholly free
	Slivers    model.Amount
	FreeCPU    model.Amount // on nodes that limit it
	FreeMemory model.Bytes  // on nodes that limit it
}

// FreeGPU returns the GPUs on offer, whole or not.
func (t *Totals) FreeGPU() model.Amount { return model.Amount(t.Whole)*model.One + t.Slivers }

// Kind is a node type together with its nodes.
type Kind struct {
	*model.NodeType
	Totals
	ID                      int
	GPUs                    int32 // on each node
	LimitsCPU, LimitsMemory bool
	// Nodes lists every node that the kind has had, Gone ones too, by rising id.
	Nodes []*Node
	// Alive counts the nodes that are Starting or Up, and Starting the former.
	Alive, Starting int

	byWhole []int32 // open nodes by their number of free GPUs
	// down is what is free on Draining nodes.
	down  struct{ gpu, cpu model.Amount }
	idle  bitset // open idle nodes, by position in Nodes
	blank Node   // an idle node that belongs to no cluster
}

func newKind(t *model.NodeType, id int) *Kind {
	k := &Kind{
		NodeType:     t,
		ID:           id,
		GPUs:         int32(t.Resources.GPU / model.One),
		LimitsCPU:    t.Resources.CPU != model.Unlimited,
		LimitsMemory: t.Resources.Memory != model.Unlimited,
	}
	k.byWhole = make([]int32, k.GPUs+1)
	k.blank = Node{Room: k.emptyRoom(), Kind: k, State: Up}
	return k
}

// Blank returns what a new node of this kind would look like.
func (k *Kind) Blank() *Node { return &k.blank }

func (k *Kind) emptyRoom() Room {
	r := Room{CPU: k.Resources.CPU, Memory: k.Resources.Memory, GPU: model.Amount(k.GPUs) * model.One, Whole: k.GPUs}
	for _, n := range k.Resources.Named {
		r.Named = append(r.Named, n.Amount)
	}
	return r
}

func (k *Kind) namedIndex(name string) int {
	for i := range k.Resources.Named {
		if k.Resources.Named[i].Name == name {
			return i
		}
	}
	return -1
}

// mostCounted stands for unlimited CPU in a sum over nodes.
const mostCounted = model.Unlimited >> 21

// count adds the node to its kind's totals and to all, or removes it if sign
// is -1. Every change to a node is bracketed by the two.
func (k *Kind) count(n *Node, sign int, all *Totals) {
	if !n.Present() {
		return
	}
	s := model.Amount(sign)
	size := k.blank.GPU * s
	held := size - n.GPU*s
	k.Present, all.Present = k.Present+sign, all.Present+sign
	k.GPU, all.GPU = k.GPU+size, all.GPU+size
	k.Allocated, all.Allocated = k.Allocated+held, all.Allocated+held
	if !n.Open() {
		if n.State == Draining {
			k.down.gpu, k.down.cpu = k.down.gpu+n.GPU*s, k.down.cpu+min(n.CPU, mostCounted)*s
		}
		return
	}
	k.byWhole[n.Whole] += int32(sign)
	whole, slivers := int(n.Whole)*sign, n.Slivers()*s
	k.Whole, all.Whole = k.Whole+whole, all.Whole+whole
	k.Slivers, all.Slivers = k.Slivers+slivers, all.Slivers+slivers
	if k.LimitsCPU {
		k.FreeCPU, all.FreeCPU = k.FreeCPU+n.CPU*s, all.FreeCPU+n.CPU*s
	}
	if k.LimitsMemory {
		free := n.Memory * model.Bytes(sign)
		k.FreeMemory, all.FreeMemory = k.FreeMemory+free, all.FreeMemory+free
	}
}

// firstIdle returns the open idle node with the lowest id, or nil.
func (k *Kind) firstIdle() *Node {
	if i := k.idle.first(); i >= 0 {
		return k.Nodes[i]
	}
	return nil
}

// bitset finds its first member without reading every word.
type bitset struct {
	words   []uint64
	nonzero []uint64 // one bit for each word
}

func (b *bitset) set(i int32, on bool) {
	w := int(i >> 6)
	for w >= len(b.words) {
		b.words = append(b.words, 0)
		if len(b.words) > len(b.nonzero)<<6 {
			b.nonzero = append(b.nonzero, 0)
		}
	}
	if on {
		b.words[w] |= 1 << (i & 63)
		b.nonzero[w>>6] |= 1 << (w & 63)
	} else if b.words[w] &^= 1 << (i & 63); b.words[w] == 0 {
		b.nonzero[w>>6] &^= 1 << (w & 63)
	}
}

func (b *bitset) first() int {
	for i, summary := range b.nonzero {
		if summary != 0 {
			w := i<<6 + bits.TrailingZeros64(summary)
			return w<<6 + bits.TrailingZeros64(b.words[w])
		}
	}
	return -1
}
