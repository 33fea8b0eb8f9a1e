package kubernetes

import (
	"cmp"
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
	// moved is the nodes that may have come or gone since it was last followed.
	moved []*cluster.Node
	zoned bool // it has had nodes of several zones
}

// seat is a node with what rules it out most often, so that a search seldom has to fetch it.
type seat struct {
	room  cluster.Extent
	group int32
	id    cluster.NodeID
	node  *cluster.Node
}

func newRing(c *cluster.Cluster) *ring {
	r := &ring{moved: slices.Clone(c.Nodes)}
	c.Watch(func(n *cluster.Node) {
		seated := r.isSeated(n)
		if seated {
			r.seats[r.seatOf[n.ID]].room = n.Extent()
		}
		if seated != n.Present() && (len(r.moved) == 0 || r.moved[len(r.moved)-1] != n) {
			r.moved = append(r.moved, n)
		}
	})
	return r
}

func (r *ring) isSeated(n *cluster.Node) bool {
	return int(n.ID) < len(r.seatOf) && r.seatOf[n.ID] >= 0
}

// follow gives the ring the nodes that the cluster has now.
func (r *ring) follow(c *cluster.Cluster) {
	if len(r.moved) == 0 {
		return
	}
	for len(r.seatOf) < len(c.Nodes) {
		r.seatOf = append(r.seatOf, -1)
	}
	topology, first := c.Topology(model.Zone), len(r.seats)
	for _, n := range r.moved {
		if r.isSeated(n) {
			first = min(first, r.seatOf[n.ID])
		}
	}
	kept := slices.DeleteFunc(r.seats[first:], func(s seat) bool { return s.room.IsClosed() && !s.node.Present() })
	r.seats = r.seats[:first+len(kept)]
	for _, n := range r.moved {
		if !n.Present() {
			r.seatOf[n.ID] = -1
		} else if !r.isSeated(n) {
			first = min(first, r.seat(n, topology))
		}
	}
	r.moved = r.moved[:0]
	if r.zoned {
		r.deal(topology)
		first = 0
	}
	for at := first; at < len(r.seats); at++ {
		r.seatOf[r.seats[at].id] = at
	}
	r.next %= max(1, len(r.seats))
	r.passed = slices.Grow(r.passed, len(r.seats))
}

// seat adds a node after those of lower ids, as one zone has them, and returns its position.
func (r *ring) seat(n *cluster.Node, zones *cluster.Topology) int {
	at := len(r.seats)
	r.zoned = r.zoned || at > 0 && zones.Domain(r.seats[0].id) != zones.Domain(n.ID)
	for !r.zoned && at > 0 && r.seats[at-1].id > n.ID {
		at--
	}
	r.seats = slices.Insert(r.seats, at, seat{n.Extent(), int32(n.Group.ID), n.ID, n})
	r.seatOf[n.ID] = at
	return at
}

// deal puts the seats in order: the first node of each zone, then each one's second, and so on.
func (r *ring) deal(topology *cluster.Topology) {
	slices.SortFunc(r.seats, func(a, b seat) int { return cmp.Compare(a.id, b.id) })
	var zones [][]seat
	places := map[int32]int{}
	for _, s := range r.seats {
		zone := topology.Domain(s.id)
		if _, known := places[zone]; !known {
			places[zone] = len(zones)
			zones = append(zones, nil)
		}
		zones[places[zone]] = append(zones[places[zone]], s)
	}
	r.seats = r.seats[:0]
	for turn := 0; len(zones) > 0; turn++ {
		for _, zone := range zones {
			r.seats = append(r.seats, zone[turn])
		}
		zones = slices.DeleteFunc(zones, func(zone []seat) bool { return len(zone) == turn+1 })
	}
}

// search returns the nodes that pass, up to enough. The next search begins at the first one that it had no use for.
// It overwrites the last result.
func (r *ring) search(need *cluster.Need, filter *cluster.Filter, enough int) []*cluster.Node {
	wanted, isBrief := need.Extent(), need.IsBrief() && filter == nil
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
