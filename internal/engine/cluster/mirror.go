package cluster

// Mirror is a second set of books for a cluster's nodes, in which a policy keeps a picture of the future from one pass
// to the next. It takes the cluster's own shapes and slots. Its monitors know whether they fit, but not why not.
type Mirror struct {
	*Cluster
	of     *Cluster
	states int // the original's StateChanges, when it was last followed
}

// Mirror returns one in which all nodes are idle.
func (c *Cluster) Mirror() *Mirror {
	m := &Mirror{Cluster: newCluster(), of: c, states: -1}
	m.unfiltered = c.unfiltered
	for _, g := range c.Groups {
		m.addGroup(newGroup(g.NodeType, g.ID), len(c.Groups))
	}
	m.FollowNodes()
	return m
}

// FollowNodes gives the mirror the nodes that the cluster has now, in their present states.
func (m *Mirror) FollowNodes() {
	if m.states == m.of.StateChanges {
		return
	}
	m.states = m.of.StateChanges
	books := Ledger{m.Cluster}
	for _, n := range m.of.Nodes {
		if int(n.ID) == len(m.Nodes) {
			books.Add(m.Groups[n.Group.ID])
		}
		if own := m.Nodes[n.ID]; own.State != n.State {
			books.SetState(own, n.State)
		}
	}
}

// Take occupies slots, which must be free, until they are released.
func (m *Mirror) Take(slots []Slot) {
	for _, s := range slots {
		m.book(s)
	}
}

// Release frees slots that were taken.
func (m *Mirror) Release(slots []Slot) { Ledger{m.Cluster}.Release(slots) }
