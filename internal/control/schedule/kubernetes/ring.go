package kubernetes

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// ring is the nodes in the order in which they are searched: one of each zone in turn.
type ring struct {
	seats  []seat
	seatOf []int // by NodeID; -1 for a node that is not present
	passed []*cluster.Node
	next   int // where the next search begins
	states int // the cluster's StateChanges, when it was last followed
}

// seat is a node with what rules it out most often, so that a search seldom has to fetch it.
type seat struct {
	room  cluster.Extent
	group int
	node  *cluster.Node
}

func newRing(c *cluster.Cluster) *ring {
	r := &ring{states: -1}
	c.Watch(func(n *cluster.Node) {
		if int(n.ID) < len(r.seatOf) && r.seatOf[n.ID] >= 0 {
			r.seats[r.seatOf[n.ID]].room = n.Extent()
		}
	})
	return r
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
	r.seats, r.seatOf = r.seats[:0], slices.Repeat([]int{-1}, len(c.Nodes))
	for turn := 0; len(zones) > 0; turn++ {
		for _, zone := range zones {
			n := zone[turn]
			r.seatOf[n.ID] = len(r.seats)
			r.seats = append(r.seats, seat{n.Extent(), n.Group.ID, n})
		}
		zones = slices.DeleteFunc(zones, func(zone []*cluster.Node) bool { return len(zone) == turn+1 })
	}
	r.next %= max(1, len(r.seats))
	r.passed = slices.Grow(r.passed, len(r.seats))
}

// search returns the nodes that pass, up to enough. The next search begins at the first one that it had no use for.
// It overwrites the last result.
func (r *ring) search(need *cluster.Need, filter *cluster.Filter, enough int) []*cluster.Node {
	wanted, isBrief := need.Extent(), len(need.Named) == 0 && filter == nil
	passed, count := r.passed[:len(r.seats)], 0
	for step := range r.seats {
		at := r.next + step
		if at >= len(r.seats) {
			at -= len(r.seats)
		}
		s := &r.seats[at]
		if !need.Allowed[s.group] {
			continue
		}
		// Whether a node has room is hard to predict, so it is counted and not branched on.
		passes := s.room.Count(&wanted)
		if !isBrief && passes > 0 && (!s.node.Fits(need) || !filter.Allows(s.node.ID)) {
			continue
		}
		passed[count] = s.node
		count += passes
		if count > enough {
			r.next = at
			return passed[:enough]
		}
	}
	return passed[:count]
}
