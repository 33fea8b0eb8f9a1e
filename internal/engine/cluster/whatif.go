package cluster

// WhatIf is a set of changes that will be taken back. While one is open every
// query sees them and Commit refuses. What-ifs nest; undo the innermost first.
type WhatIf struct {
	c    *Cluster
	mark int
}

// step is one change in a what-if: count bundles added, or a node barred.
type step struct {
	slot  Slot
	count int32
}

// Try opens a what-if.
func (c *Cluster) Try() WhatIf {
	c.whatIfs++
	return WhatIf{c, len(c.journal)}
}

// Take occupies slots, which must be free.
func (t WhatIf) Take(slots ...Slot) {
	for _, s := range slots {
		t.c.apply(s, s.Count)
		t.c.journal = append(t.c.journal, step{s, s.Count})
	}
}

// Release frees slots, which must be held.
func (t WhatIf) Release(slots ...Slot) {
	for _, s := range slots {
		t.c.apply(s, -s.Count)
		t.c.journal = append(t.c.journal, step{s, -s.Count})
	}
}

// Hide closes a node to new work.
func (t WhatIf) Hide(id NodeID) { t.bar(id, 1) }

// Show takes back one Hide.
func (t WhatIf) Show(id NodeID) { t.bar(id, -1) }

func (t WhatIf) bar(id NodeID, by int32) {
	t.c.bar(id, by)
	t.c.journal = append(t.c.journal, step{Slot{Node: id}, by})
}

func (c *Cluster) bar(id NodeID, by int32) {
	n := c.Nodes[id]
	wasIdle := c.before(n)
	n.barred += by
	c.after(n, wasIdle)
}

// Undo takes back the what-if's changes and closes it.
func (t WhatIf) Undo() {
	c := t.c
	for i := len(c.journal) - 1; i >= t.mark; i-- {
		if s := c.journal[i]; s.slot.Need == nil {
			c.bar(s.slot.Node, -s.count)
		} else {
			c.apply(s.slot, -s.count)
		}
	}
	c.journal = c.journal[:t.mark]
	c.whatIfs--
}

// CanTake reports whether every one of the slots is free and admitted.
func (c *Cluster) CanTake(slots []Slot) bool {
	for _, s := range slots {
		if !c.Nodes[s.Node].Admits(s.Need) {
			return false
		}
	}
	t := c.Try()
	defer t.Undo()
	for i, s := range slots {
		if !c.Nodes[s.Node].holds(s) {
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
