package cluster

import (
	"math/bits"
	"slices"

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

// Group is a node type together with its nodes.
type Group struct {
	*model.NodeType
	Totals
	ID                      int
	GPUs                    int32 // on each node
	LimitsCPU, LimitsMemory bool
	// Nodes lists every node that the group has had, Gone ones too, by rising id.
	Nodes []*Node
	// Alive counts the nodes that are Starting or Up, and Starting the former.
	Alive, Starting int

	inUse   bool
	slotsAt int     // the position of model.Pods in the type's Named, or -1
	open    int     // nodes
	byWhole []int32 // open nodes by their number of free GPUs
	// freeNamed is on open nodes, in the order of the type's Named.
	freeNamed []model.Amount
	// down is what is free on Draining nodes.
	down  struct{ gpu, cpu model.Amount }
	idle  bitset // open idle nodes, by position in Nodes
	blank Node   // an idle node that belongs to no cluster

	// gauges is those that count the group, and gauged what they have of it.
	gauges   []*gauge
	gauged   reading
	ungauged bool // it may have changed since

	shelves     [shelves][]shelved
	probes      [shelves][]probe
	shelvesUsed int
	cpusAShelf  model.Amount
}

func newGroup(t *model.NodeType, id int) *Group {
	g := &Group{
		NodeType:     t,
		ID:           id,
		GPUs:         int32(t.Resources.GPU / model.One),
		LimitsCPU:    t.Resources.CPU != model.Unlimited,
		LimitsMemory: t.Resources.Memory != model.Unlimited,
	}
	g.slotsAt = g.namedIndex(model.Pods)
	g.freeNamed = make([]model.Amount, len(t.Resources.Named))
	g.byWhole = make([]int32, g.GPUs+1)
	g.blank = Node{Room: g.emptyRoom(), Group: g, State: Up}
	g.cpusAShelf = max(1, t.Resources.CPU/(shelves-2))
	g.shelvesUsed = g.shelfFor(g.GPUs, 0, t.Resources.CPU) + 1
	return g
}

// Blank returns what a new node of this group would look like.
func (g *Group) Blank() *Node { return &g.blank }

func (g *Group) emptyRoom() Room {
	r := Room{CPU: g.Resources.CPU, Memory: g.Resources.Memory, GPU: model.Amount(g.GPUs) * model.One, Whole: g.GPUs}
	for _, n := range g.Resources.Named {
		r.Named = append(r.Named, n.Amount)
	}
	return r
}

func (g *Group) namedIndex(name string) int {
	return slices.IndexFunc(g.Resources.Named, func(n model.Named) bool { return n.Name == name })
}

// maxCounted stands for unlimited CPU in a sum over nodes.
const maxCounted = model.Unlimited >> 21

// count adds the node to its group's totals and to all, or removes it if sign
// is -1. Every change to a node is bracketed by the two.
func (g *Group) count(n *Node, sign int, all *Totals) {
	if !n.Present() {
		return
	}
	s := model.Amount(sign)
	size := g.blank.GPU * s
	held := size - n.GPU*s
	g.Present, all.Present = g.Present+sign, all.Present+sign
	g.GPU, all.GPU = g.GPU+size, all.GPU+size
	g.Allocated, all.Allocated = g.Allocated+held, all.Allocated+held
	if !n.Open() {
		if n.State == Draining {
			g.down.gpu, g.down.cpu = g.down.gpu+n.GPU*s, g.down.cpu+min(n.CPU, maxCounted)*s
		}
		return
	}
	g.open += sign
	for i, free := range n.Named {
		g.freeNamed[i] += free * s
	}
	g.byWhole[n.Whole] += int32(sign)
	whole, slivers := int(n.Whole)*sign, n.Slivers()*s
	g.Whole, all.Whole = g.Whole+whole, all.Whole+whole
	g.Slivers, all.Slivers = g.Slivers+slivers, all.Slivers+slivers
	if g.LimitsCPU {
		g.FreeCPU, all.FreeCPU = g.FreeCPU+n.CPU*s, all.FreeCPU+n.CPU*s
	}
	if g.LimitsMemory {
		free := n.Memory * model.Bytes(sign)
		g.FreeMemory, all.FreeMemory = g.FreeMemory+free, all.FreeMemory+free
	}
}

// IdleNodes counts the open nodes that hold nothing.
func (g *Group) IdleNodes() int { return g.idle.members }

// FirstIdle returns the open idle node with the lowest id, or nil.
func (g *Group) FirstIdle() *Node {
	if i := g.idle.first(); i >= 0 {
		return g.Nodes[i]
	}
	return nil
}

// bitset finds its first member without reading every word.
type bitset struct {
	words   []uint64
	nonzero []uint64 // one bit for each word
	members int
}

func (b *bitset) set(i int32, on bool) {
	w := int(i >> 6)
	for w >= len(b.words) {
		b.words = append(b.words, 0)
		if len(b.words) > len(b.nonzero)<<6 {
			b.nonzero = append(b.nonzero, 0)
		}
	}
	b.members -= int(b.words[w] >> (i & 63) & 1)
	if on {
		b.members++
		b.words[w] |= 1 << (i & 63)
		b.nonzero[w>>6] |= 1 << (w & 63)
		return
	}
	b.words[w] &^= 1 << (i & 63)
	if b.words[w] == 0 {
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
