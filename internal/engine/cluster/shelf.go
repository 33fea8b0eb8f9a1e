package cluster

import (
	"iter"

	"github.com/rehearse/rehearse/internal/model"
)

// A group keeps its listed nodes on shelves, by how much of its main resource is free: GPUs, or else CPUs. A need
// fits no node below its own shelf, and on a busy cluster that rules out most nodes without a look at them.
const shelves = 18

// shelved is a node with what rules it out most often, so that a scan seldom has to fetch it.
type shelved struct {
	cpu    model.Amount
	memory model.Bytes
	node   *Node
}

// shelfFor never falls as an amount rises.
func (g *Group) shelfFor(whole int32, share, cpu model.Amount) int {
	switch {
	case g.GPUs == 0:
		return int(min(cpu/g.cpusAShelf, shelves-1))
	case whole > 0:
		return int(min(whole+1, shelves-1))
	case share > 0:
		return 1
	}
	return 0
}

// shelvesFor returns the shelves that may hold a node with room for a need.
func (g *Group) shelvesFor(need *Need) [][]shelved {
	if !need.Allowed[g.ID] || need.GPU > 0 && g.GPUs == 0 {
		return nil
	}
	return g.shelves[min(g.shelfFor(need.Whole, need.Share, need.CPU), g.shelvesUsed):g.shelvesUsed]
}

func (g *Group) shelve(n *Node) {
	n.shelf = int8(g.shelfFor(n.Whole, n.Sliver, n.CPU))
	n.onShelf = int32(len(g.shelves[n.shelf]))
	g.shelves[n.shelf] = append(g.shelves[n.shelf], shelved{n.CPU, n.Memory, n})
}

func (g *Group) unshelve(n *Node) {
	shelf := g.shelves[n.shelf]
	last := shelf[len(shelf)-1]
	shelf[n.onShelf], last.node.onShelf = last, n.onShelf
	g.shelves[n.shelf] = shelf[:len(shelf)-1]
}

// Fitting yields the nodes that fit a need, in no meaningful order. Of a group's
// idle nodes, which are all alike, it yields the first and may leave out any other.
func (c *Cluster) Fitting(need *Need) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, g := range c.InUse {
			for _, shelf := range g.shelvesFor(need) {
				for i := range shelf {
					s := &shelf[i]
					if s.cpu >= need.CPU && s.memory >= need.Memory && s.node.takesRest(need) && !yield(s.node) {
						return
					}
				}
			}
		}
	}
}

// HasRoom reports whether any node fits a need, the rules between pods aside.
func (c *Cluster) HasRoom(need *Need) bool {
	for range c.Fitting(need) {
		return true
	}
	return false
}

// CopiesUpTo counts the bundles that all the nodes have room for. It may stop at enough.
func (c *Cluster) CopiesUpTo(need *Need, enough int) (count int) {
	for _, g := range c.InUse {
		if g.blank.Fits(need) {
			count += g.idleFor(need) * min(enough, g.blank.Copies(need))
		}
	}
	for n := range c.Fitting(need) {
		if count >= enough {
			break
		}
		if !n.Idle() {
			count += n.Copies(need)
		}
	}
	return count
}

// takesRest is Fits for an open node of an allowed group, whose CPU and memory are known to be enough.
func (n *Node) takesRest(need *Need) bool {
	return n.Whole >= need.Whole && (n.Whole > 0 || n.Sliver >= need.Share) && (!need.Exclusive || n.Bundles == 0) &&
		n.hasNamed(need) && n.welcomes(need)
}

// FittingAtMost bounds the number of nodes that fit a need, at a cost that follows the groups.
func (c *Cluster) FittingAtMost(need *Need) int {
	count := c.candidates(need)
	for _, g := range c.InUse {
		if g.idle.members > 0 && need.Allowed[g.ID] && g.blank.HasRoom(need) {
			count += g.idle.members
		}
	}
	return count
}

// candidates counts the nodes that Fitting looks at.
func (c *Cluster) candidates(need *Need) (count int) {
	for _, g := range c.InUse {
		for _, shelf := range g.shelvesFor(need) {
			count += len(shelf)
		}
	}
	return count
}
