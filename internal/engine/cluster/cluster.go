// Package cluster keeps the books: who holds what on each node and each GPU,
// and the indexes that make "what fits?" cheap.
//
// A Request is compiled into a Shape of Needs. A Placer finds Slots for a Shape
// without changing anything; the engine then calls Commit and, later, Release.
// Policies that must look ahead do so inside a WhatIf.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Slot is Count equal bundles on one node and, if they are shares, on one GPU.
type Slot struct {
	Need   *Need
	Node   NodeID
	Count  int32
	Device Device
}

// Cluster is the nodes of one run. It is not safe for concurrent use.
type Cluster struct {
	Totals
	Groups []*Group
	Nodes  []*Node // by id; Gone nodes stay
	Pools  []*Pool
	// StateChanges rises whenever a node is added or changes its State.
	StateChanges int

	poolByQueue map[string]*Pool
	shapes      map[shapeKey]*Shape
	needs       map[string]*Need
	log         changeLog
	journal     []step // of the open what-ifs
	whatIfs     int
	countSizes  bool
	spare       []Node // allocated in blocks, so that neighbours share cache classes
	firstFit    *Placer
	watchers    []func(*Node)
}

// New returns a cluster with Count nodes of each type, all Up, numbered by
// their Rank and then by type. It keeps pointers into types.
func New(types []model.NodeType) *Cluster {
	c := &Cluster{shapes: map[shapeKey]*Shape{}, needs: map[string]*Need{}}
	type planned struct {
		kind *Group
		rank int
	}
	var plan []planned
	last := 0
	for i := range types {
		t := &types[i]
		g := newGroup(t, i)
		c.Groups = append(c.Groups, g)
		for m := range t.Count {
			if m < len(t.Members) {
				last = t.Members[m].Rank
			}
			plan = append(plan, planned{g, last})
		}
	}
	slices.SortStableFunc(plan, func(a, b planned) int { return cmp.Compare(a.rank, b.rank) })
	c.spare = make([]Node, len(plan))
	for _, p := range plan {
		c.SetState(c.Add(p.kind), Up)
	}
	c.makePools()
	c.firstFit = NewPlacer(c, NewIndex(c, FirstFit{}))
	return c
}

// Add creates a Starting node.
func (c *Cluster) Add(g *Group) *Node {
	if len(c.spare) == 0 {
		c.spare = make([]Node, 64)
	}
	n := &c.spare[0]
	c.spare = c.spare[1:]
	*n = Node{Room: g.emptyRoom(), Group: g, ID: NodeID(len(c.Nodes)), member: int32(len(g.Nodes)), logged: -1}
	if c.countSizes {
		n.sizeCount = make([]int32, g.GPUs+1)
	}
	c.Nodes = append(c.Nodes, n)
	c.log.stamps = append(c.log.stamps, 0)
	g.Nodes = append(g.Nodes, n)
	g.Alive++
	g.Starting++
	c.StateChanges++
	return n
}

// Name returns the name that the node's file gave it, or its type's name and
// its number within the type.
func (n *Node) Name() string {
	if int(n.member) < len(n.Group.Members) {
		return n.Group.Members[n.member].Name
	}
	if named := len(n.Group.Members); named > 0 { // a plain number could be a real node's
		return fmt.Sprintf("%s-new-%d", n.Group.Name, int(n.member)-named+1)
	}
	return fmt.Sprintf("%s-%d", n.Group.Name, n.member)
}

// ByName indexes the nodes that there are now.
func (c *Cluster) ByName() map[string]*Node {
	nodes := make(map[string]*Node, len(c.Nodes))
	for _, n := range c.Nodes {
		nodes[n.Name()] = n
	}
	return nodes
}

// Group returns the group with this name, or nil.
func (c *Cluster) Group(name string) *Group {
	for _, g := range c.Groups {
		if g.Name == name {
			return g
		}
	}
	return nil
}

// CountSizes turns on Node.BundlesOfSize. Call it before placing anything.
func (c *Cluster) CountSizes() {
	c.countSizes = true
	for _, n := range c.Nodes {
		n.sizeCount = make([]int32, n.Group.GPUs+1)
	}
}

// Watch has changed called after every change to a node, those of what-ifs
// included. It is for a Chooser that no Index can serve.
func (c *Cluster) Watch(changed func(*Node)) { c.watchers = append(c.watchers, changed) }

// SetState moves a node through its life. Only an idle node may be Gone.
func (c *Cluster) SetState(n *Node, s State) {
	wasIdle := c.before(n)
	if n.State <= Up {
		n.Group.Alive--
	}
	if n.State == Starting {
		n.Group.Starting--
	}
	n.State = s
	c.StateChanges++
	if s <= Up {
		n.Group.Alive++
	}
	c.after(n, wasIdle)
}

// Commit gives the slots to a job of the given shape. If they are not exactly
// the shape's bundles, or are not free, it changes nothing and says why.
func (c *Cluster) Commit(shape *Shape, slots []Slot) error {
	if c.whatIfs > 0 {
		return errors.New("a what-if is still open")
	}
	if err := shape.check(slots); err != nil {
		return err
	}
	for _, s := range slots {
		if n := c.Nodes[s.Node]; !n.Admits(s.Need) {
			return fmt.Errorf("node %s does not admit %v", n.Name(), s.Need.Resources)
		}
	}
	for i, s := range slots {
		if n := c.Nodes[s.Node]; !n.holds(s) {
			c.Release(slots[:i])
			return fmt.Errorf("node %s has no room for %d x (%v)", n.Name(), s.Count, s.Need.Resources)
		}
		c.apply(s, s.Count)
	}
	return nil
}

// Release frees slots that were committed.
func (c *Cluster) Release(slots []Slot) {
	for _, s := range slots {
		c.apply(s, -s.Count)
	}
}

func (c *Cluster) apply(s Slot, count int32) {
	n := c.Nodes[s.Node]
	wasIdle := c.before(n)
	n.add(s.Need, s.Device, count)
	c.after(n, wasIdle)
}

func (c *Cluster) before(n *Node) (wasIdle bool) {
	n.Group.count(n, -1, &c.Totals)
	return n.Bundles == 0 && n.Open()
}

// after brings the totals and the change log up to date. Idle nodes of a group
// all score the same, so only the first of them need be listed.
func (c *Cluster) after(n *Node, wasIdle bool) {
	g := n.Group
	g.count(n, 1, &c.Totals)
	c.log.retire(n)
	for _, changed := range c.watchers {
		changed(n)
	}
	idle := n.Bundles == 0 && n.Open()
	if !idle && n.Open() {
		c.log.list(n)
	}
	if idle || wasIdle {
		g.idle.set(n.member, idle)
		if first := g.firstIdle(); first != nil && !first.listed {
			c.log.list(first)
		}
	}
}
