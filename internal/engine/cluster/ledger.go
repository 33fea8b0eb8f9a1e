package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Ledger makes the changes that last. Its Cluster does not lead back to it, so
// those who are given only that can plan but not commit.
type Ledger struct{ c *Cluster }

// Cluster returns the nodes whose books these are.
func (l Ledger) Cluster() *Cluster { return l.c }

// New returns the books of a cluster with Count nodes of each type, all Up,
// numbered by their Rank and then by type. It keeps pointers into types.
func New(types []model.NodeType) Ledger {
	c := newCluster()
	type planned struct {
		group *Group
		rank  int
	}
	var plan []planned
	last := 0
	for i := range types {
		t := &types[i]
		g := newGroup(t, i)
		c.addGroup(g, len(types))
		c.softTaints = c.softTaints || t.Labels[model.SoftTaints] != ""
		for m := range t.Count {
			if m < len(t.Members) {
				last = t.Members[m].Rank
			}
			plan = append(plan, planned{g, last})
		}
	}
	slices.SortStableFunc(plan, func(a, b planned) int { return cmp.Compare(a.rank, b.rank) })
	l := Ledger{c}
	for _, p := range plan {
		l.SetState(l.Add(p.group), Up)
	}
	c.makePools()
	return l
}

func newCluster() *Cluster {
	c := &Cluster{shapes: map[shapeKey]*Shape{}, needs: map[needKey]*Need{}, groupSets: map[string]*[]bool{}}
	c.resized = map[resizing]*Shape{}
	c.tracker.tallies = map[tallyKey]*tally{}
	c.census, c.topologies, c.likings = census{}, map[string]*Topology{}, map[string][]Liking{}
	c.choices, c.tracker.gauges = map[choiceKey]*[]bool{}, map[*bool]*gauge{}
	c.firstFit = NewPlacer(c, NewIndex(c, FirstFit{}))
	return c
}

// Add creates a Starting node.
func (l Ledger) Add(g *Group) *Node {
	c := l.c
	c.use(g)
	n := &Node{Room: g.emptyRoom(), Group: g, ID: NodeID(len(c.Nodes)), member: int32(len(g.Nodes)), logged: -1}
	n.Named = append(n.inline[:0], n.Named...)
	n.guarded = c.guarded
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

// SetState moves a node through its life. Only an idle node may be Gone.
func (l Ledger) SetState(n *Node, s State) {
	c := l.c
	c.willChange(n)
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
func (l Ledger) Commit(shape *Shape, slots []Slot) error {
	c := l.c
	if c.whatIfs > 0 {
		return errors.New("a what-if is still open")
	}
	if err := shape.Check(slots); err != nil {
		return err
	}
	for _, s := range slots {
		if n := c.Nodes[s.Node]; !n.Admits(s.Need) {
			return fmt.Errorf("node %s does not admit %v", n.Name(), s.Need.Resources)
		}
	}
	for i, s := range slots {
		if n := c.Nodes[s.Node]; !n.holds(s) {
			l.Release(slots[:i])
			return fmt.Errorf("node %s has no room for %d x (%v)", n.Name(), s.Count, s.Need.Resources)
		}
		c.book(s)
	}
	return nil
}

// Release frees slots that were committed.
func (l Ledger) Release(slots []Slot) {
	for _, s := range slots {
		l.c.book(s.negated())
	}
}

// book is apply for a change that lasts, of which the monitors must hear.
func (c *Cluster) book(s Slot) {
	c.willChange(c.Nodes[s.Node])
	c.apply(s)
}
