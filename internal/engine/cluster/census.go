package cluster

import (
	"iter"
	"maps"

	"github.com/rehearse/rehearse/internal/model"
)

// Homes counts the pods of one kind on each node that has any.
type Homes map[NodeID]int32

// census is where the pods run that others can notice, what-ifs included.
type census map[*model.Pod]Homes

func (c census) add(s Slot) {
	pod := s.Need.Pod
	homes := c[pod]
	if homes == nil {
		homes = Homes{}
		c[pod] = homes
	}
	homes[s.Node] += s.Count
	if homes[s.Node] == 0 {
		delete(homes, s.Node)
	}
	if len(homes) == 0 {
		delete(c, pod)
	}
}

// Residents yields each kind of running pod that is model.Pod.Noticed. The order is random, so only add them up.
func (c *Cluster) Residents() iter.Seq2[*model.Pod, Homes] { return maps.All(c.census) }

// Topology divides the nodes into domains by the value of one label.
type Topology struct {
	byNode  []int32
	byValue map[string]int32
}

// Topology returns that of a label, for the nodes that there are now.
func (c *Cluster) Topology(label string) *Topology {
	t := c.topologies[label]
	if t == nil {
		t = &Topology{byValue: map[string]int32{}}
		c.topologies[label] = t
	}
	for _, n := range c.Nodes[len(t.byNode):] {
		t.byNode = append(t.byNode, t.number(n.Label(label)))
	}
	return t
}

func (t *Topology) number(value string, labelled bool) int32 {
	if !labelled {
		return -1
	}
	domain, known := t.byValue[value]
	if !known {
		domain = int32(len(t.byValue))
		t.byValue[value] = domain
	}
	return domain
}

// Domain numbers a node's domain from 0. It returns -1 if the node lacks the label.
func (t *Topology) Domain(id NodeID) int32 { return t.byNode[id] }

// Label returns one of the node's labels, its own or its type's. Every node has a model.Hostname and a NodeName.
func (n *Node) Label(key string) (value string, has bool) {
	if int(n.member) < len(n.Group.Members) {
		value, has = n.Group.Members[n.member].Labels[key]
	}
	switch {
	case has:
		return value, true
	case key == model.Hostname || key == model.NodeName:
		return n.Name(), true
	}
	value, has = n.Group.Labels[key]
	return value, has
}

// Counts is a number for each domain of a topology.
type Counts struct {
	*Topology
	byDomain []int32
	total    int32
}

// NewCounts returns zeroes for the domains of a label.
func (c *Cluster) NewCounts(label string) *Counts {
	t := c.Topology(label)
	return &Counts{Topology: t, byDomain: make([]int32, len(t.byValue))}
}

// Add adds to the domain of a node, if it has one.
func (c *Counts) Add(id NodeID, amount int32) {
	if domain := c.Domain(id); domain >= 0 {
		c.byDomain[domain] += amount
		c.total += amount
	}
}

// AddEach adds an amount for each of some pods.
func (c *Counts) AddEach(homes Homes, amount int32) {
	for id, count := range homes {
		c.Add(id, count*amount)
	}
}

// At returns the number of a node's domain, or 0 if it has none.
func (c *Counts) At(id NodeID) int32 {
	if domain := c.Domain(id); domain >= 0 {
		return c.byDomain[domain]
	}
	return 0
}
