package cluster

import "math"

// This file lets an autoscaler keep cheap work from being alone on a dear node, as a taint would. A need then fits
// only the nodes that already hold enough other bundles. That guides the search for room, and is no rule that
// a Ledger enforces. It does not bear on a Blank node, so it makes no job impossible.

// Company is, by Group.ID, how many bundles a guarded node must hold before it takes some need. Nil asks for none.
type Company []uint8

// SetCompany gives each need, present or to come, its Company. It matters only while nodes are guarded.
func (c *Cluster) SetCompany(of func(*Need) Company) {
	c.companyOf = of
	for _, need := range c.needs {
		need.Company = of(need)
	}
}

// Guarded reports whether needs must have their Company.
func (c *Inventory) Guarded() bool { return c.guarded }

// Guard says whether needs must have their Company.
func (l Ledger) Guard(on bool) {
	c := l.c
	c.StateChanges++ // even with no change, so that a policy looks at every node again
	if c.guarded == on {
		return
	}
	c.guarded = on
	for _, n := range c.Nodes {
		if n.State != Gone {
			c.willChange(n)
			wasIdle := c.before(n)
			n.guarded = on
			c.after(n, wasIdle)
		}
	}
}

// Company counts the bundles that the node holds, or is 0 if it has GPUs and none is in use.
// It is enough for any need if the node is not guarded.
func (n *Node) Company() uint8 {
	switch {
	case !n.guarded:
		return math.MaxUint8
	case n.Group.GPUs > 0 && n.Whole == n.Group.GPUs:
		return 0
	}
	return uint8(min(n.Bundles, math.MaxUint8))
}

func (n *Node) welcomes(need *Need) bool { return !n.guarded || need.contentWith(n.Company(), n.Group) }

func (n *Need) contentWith(company uint8, g *Group) bool {
	return n.Company == nil || company >= n.Company[g.ID]
}

// idleFor counts the open idle nodes that welcome a need.
func (g *Group) idleFor(need *Need) int {
	if need.Company != nil && g.idle.members > 0 && !g.FirstIdle().welcomes(need) {
		return 0
	}
	return g.idle.members
}

// recountGuarded is recount for one node that is guarded, or was.
func (g *Group) recountGuarded(was pastRoom) {
	is, company := was.node.Extent(), was.node.Company()
	for _, shelf := range g.probes[:max(was.room.shelfIn(g), is.shelfIn(g))+1] {
		for i := range shelf {
			p := &shelf[i]
			t := p.tally
			if t.need.contentWith(was.company, g) {
				t.count -= p.copiesOn(&was.room)
			}
			if t.need.contentWith(company, g) {
				t.count += p.copiesOn(&is)
			}
			t.set(t.count >= t.wanted)
		}
	}
}
