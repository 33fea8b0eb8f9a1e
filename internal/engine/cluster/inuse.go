package cluster

import (
	"cmp"
	"slices"
)

// This file keeps Inventory.InUse. A cloud offers thousands of types, of which few have nodes at any time,
// and neither a search for room nor a monitor should pay for the others.

// fewGroups is how many are simply all kept in use.
const fewGroups = 32

func (c *Cluster) addGroup(g *Group, of int) {
	c.Groups = append(c.Groups, g)
	if of <= fewGroups {
		c.use(g)
	}
}

func (c *Cluster) placeInUse(g *Group) int {
	at, _ := slices.BinarySearchFunc(c.InUse, g.ID, func(other *Group, id int) int { return cmp.Compare(other.ID, id) })
	return at
}

// use is for a group that is about to get a node.
func (c *Cluster) use(g *Group) {
	if g.inUse {
		return
	}
	g.inUse = true
	c.InUse = slices.Insert(c.InUse, c.placeInUse(g), g)
	blank := g.blank.Extent()
	for _, t := range c.tracker.counted {
		g.follow(t.probe(), &blank)
	}
}

// dropIfUnused is for a group whose changes the tallies have all counted.
func (c *Cluster) dropIfUnused(g *Group) {
	if g.Present+g.Starting > 0 || !g.inUse || len(c.Groups) <= fewGroups {
		return
	}
	g.inUse = false
	at := c.placeInUse(g)
	c.InUse = slices.Delete(c.InUse, at, at+1)
	for i := range g.probes {
		g.probes[i] = g.probes[i][:0]
	}
}
