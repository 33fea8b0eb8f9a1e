package kubernetes

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// ring is the nodes in the order in which they are searched: one of each zone in turn.
type ring struct {
	nodes  []*cluster.Node
	next   int // where the next search begins
	states int // the cluster's StateChanges, when it was last followed
}

// follow gives the ring the nodes that the cluster has now.
func (r *ring) follow(c *cluster.Cluster) {
	if r.states == c.StateChanges {
		return
	}
	r.states = c.StateChanges
	topology := c.Topology(model.Zone)
	var zones [][]*cluster.Node
	places := map[int32]int{}
	for _, n := range c.Nodes {
		if !n.Present() {
			continue
		}
		zone := topology.Domain(n.ID)
		if _, known := places[zone]; !known {
			places[zone] = len(zones)
			zones = append(zones, nil)
		}
		zones[places[zone]] = append(zones[places[zone]], n)
	}
	r.nodes = r.nodes[:0]
	for turn := 0; len(zones) > 0; turn++ {
		for _, zone := range zones {
			r.nodes = append(r.nodes, zone[turn])
		}
		zones = slices.DeleteFunc(zones, func(zone []*cluster.Node) bool { return len(zone) == turn+1 })
	}
	r.next %= max(1, len(r.nodes))
}

// search appends the nodes that pass, up to enough. The next search begins at the first one that it had no use for.
func (r *ring) search(
	passed []*cluster.Node, need *cluster.Need, filter *cluster.Filter, enough int,
) []*cluster.Node {
	for step := range r.nodes {
		at := r.next + step
		if at >= len(r.nodes) {
			at -= len(r.nodes)
		}
		n := r.nodes[at]
		if !n.Fits(need) || !filter.Allows(n.ID) {
			continue
		}
		if len(passed) == enough {
			r.next = at
			break
		}
		passed = append(passed, n)
	}
	return passed
}
