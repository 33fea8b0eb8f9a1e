// Package cluster keeps the books: who holds what on each node and each GPU,
// and the indexes that make "what fits?" cheap.
//
// A Request is compiled into a Shape of Needs. A Placer finds Slots for a Shape
// without changing anything; the engine then commits them to its Ledger.
// Policies that must look ahead do so inside a WhatIf.
package cluster

import (
	"fmt"

	"github.com/rehearse/rehearse/internal/model"
)

// Slot is Count equal bundles on one node and, if they are shares, on one GPU.
type Slot struct {
	Need   *Need
	Node   NodeID
	Count  int32
	Device Device
}

func (s Slot) negated() Slot { return Slot{s.Need, s.Node, -s.Count, s.Device} }

// Inventory is the nodes of one run and what is free on them. It is only for reading.
type Inventory struct {
	Totals
	Groups []*Group
	// InUse is the groups, by rising ID, less perhaps some that have no node now.
	InUse []*Group
	Nodes []*Node // by id; Gone nodes stay
	Pools []*Pool
	// StateChanges rises whenever a node is added or changes its State.
	StateChanges int

	guarded bool
}

// Cluster is an Inventory with the means to plan on it. It is not safe for concurrent use.
type Cluster struct {
	Inventory

	poolByQueue map[string]*Pool
	shapes      map[shapeKey]*Shape
	resized     map[resizing]*Shape
	requests    model.Requests // those of resized
	needs       map[needKey]*Need
	choices     map[choiceKey]*[]bool
	groupSets   map[string]*[]bool
	log         changeLog
	journal     []Slot // what the open what-ifs have applied
	whatIfs     int    // how many are open
	countSizes  bool
	firstFit    *Placer
	steering    *Index              // or nil
	companyOf   func(*Need) Company // or nil
	watchers    []func(*Node)
	tracker     tracker

	census     census
	filters    keptFilters
	topologies map[string]*Topology
	likings    map[string][]Liking
	softTaints bool           // some group has one
	anyRuled   bool           // some shape is
	unfiltered bool           // see IgnorePodRules
	waived     model.PodRules // for every pod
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
func (c *Inventory) ByName() map[string]*Node {
	nodes := make(map[string]*Node, len(c.Nodes))
	for _, n := range c.Nodes {
		nodes[n.Name()] = n
	}
	return nodes
}

// Group returns the group with this name, or nil.
func (c *Inventory) Group(name string) *Group {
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

// apply puts a slot on its node, or takes it off if its Count is negative. A slot
// with no Need closes the node instead, or opens it again.
func (c *Cluster) apply(s Slot) {
	n := c.Nodes[s.Node]
	wasIdle := c.before(n)
	if s.Need == nil {
		n.barred += s.Count
	} else {
		n.add(s)
		if s.Need.Pod.Noticed() {
			c.census.add(s)
			c.filters.note(s)
		}
	}
	c.after(n, wasIdle)
}

// before takes a node that is about to change out of the totals.
func (c *Cluster) before(n *Node) (wasIdle bool) {
	n.Group.count(n, -1, &c.Totals)
	return n.Idle() && n.Open()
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
	idle := n.Idle() && n.Open()
	if !idle && n.Open() {
		c.log.list(n)
	}
	if idle || wasIdle {
		g.idle.set(n.member, idle)
		if first := g.FirstIdle(); first != nil && !first.listed {
			c.log.list(first)
		}
	}
}
