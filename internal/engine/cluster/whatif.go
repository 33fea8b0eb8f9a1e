package cluster

import "slices"

// WhatIf is a set of changes that will be taken back. While one is open every
// query sees them and Commit refuses. What-ifs nest; undo the innermost first.
type WhatIf struct {
	c    *Cluster
	mark int // where its changes begin in the journal
}

// Try opens a what-if.
func (c *Cluster) Try() WhatIf {
	c.whatIfs++
	return WhatIf{c, len(c.journal)}
}

// Take occupies slots, which must be free.
func (t WhatIf) Take(slots ...Slot) {
	for _, s := range slots {
		t.apply(s)
	}
}

// Release frees slots, which must be held.
func (t WhatIf) Release(slots ...Slot) {
	for _, s := range slots {
		t.apply(s.negated())
	}
}

// Hide closes a node to new work.
func (t WhatIf) Hide(id NodeID) { t.apply(Slot{Node: id, Count: 1}) }

// Show takes back one Hide.
func (t WhatIf) Show(id NodeID) { t.apply(Slot{Node: id, Count: -1}) }

func (t WhatIf) apply(s Slot) {
	t.c.apply(s)
	t.c.journal = append(t.c.journal, s)
}

// Undo takes back the what-if's changes and closes it.
func (t WhatIf) Undo() {
	for _, s := range slices.Backward(t.c.journal[t.mark:]) {
		t.c.apply(s.negated())
	}
	t.c.journal = t.c.journal[:t.mark]
	t.c.whatIfs--
}

// CanTake reports whether every one of the slots is free and admitted, and passes its Filter.
func (c *Cluster) CanTake(slots []Slot) bool {
	for _, s := range slots {
		if !c.Nodes[s.Node].Admits(s.Need) {
			return false
		}
	}
	t := c.Try()
	defer t.Undo()
	for i, s := range slots {
		if !c.Nodes[s.Node].holds(s) || !c.Filter(s.Need).Allows(s.Node) {
			return false
		}
		if i < len(slots)-1 {
			t.Take(s)
		}
	}
	return true
}

// SlotOn returns the slot for count bundles on a node, naming a Fresh GPU by
// the entry of Shared that it will take.
func SlotOn(n *Node, need *Need, device Device, count int) Slot {
	if need.Share > 0 && device == Fresh {
		device = n.vacancy()
	}
	return Slot{Need: need, Node: n.ID, Count: int32(count), Device: device}
}
