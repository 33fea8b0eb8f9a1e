package cluster

// Scratch is a private copy of one node, for asking what it would hold after
// some changes. Unlike a WhatIf, it disturbs no index.
type Scratch struct{ Node }

// Load makes s a copy of n.
func (s *Scratch) Load(n *Node) {
	shared, named := append(s.Shared[:0], n.Shared...), append(s.Named[:0], n.Named...)
	s.Node = *n
	s.Shared, s.Named = shared, named
	s.sizeCount = nil
}

// Release frees a slot that the node holds.
func (s *Scratch) Release(slot Slot) { s.add(slot.negated()) }

// Take adds one bundle, for which there must be room.
func (s *Scratch) Take(need *Need) { s.add(SlotOn(&s.Node, need, s.Tightest(need.Share), 1)) }

// ReleaseAll frees those of a job's slots that are on the node.
func (s *Scratch) ReleaseAll(slots []Slot) {
	for _, slot := range slots {
		if slot.Node == s.ID {
			s.Release(slot)
		}
	}
}

// RestoreAll takes back one ReleaseAll.
func (s *Scratch) RestoreAll(slots []Slot) {
	for _, slot := range slots {
		if slot.Node == s.ID {
			s.add(slot)
		}
	}
}
