package place

import (
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// RayHybrid places tasks and actors as Ray's core does by default.
//
// Work goes to the head, where its driver runs, unless another node
// has a lower load. Otherwise it goes to a random one of the least loaded nodes,
// as many as a fifth of the cluster. Load is the larger used fraction of CPU and
// memory, and counts as 0 below a half. Work without GPUs keeps off nodes that
// have them while it can.
var RayHybrid = &control.Placement{Name: "ray-hybrid", Placer: func(b *control.Builder) (*cluster.Placer, error) {
	b.Draws("the placements")
	placer := cluster.NewPlacer(b.Cluster, newHybrid(b.Cluster, b.Seed.Stream("placement")))
	placer.Gangs = cluster.NewPlacer(b.Cluster, cluster.NewIndex(b.Cluster, emptiest{}))
	return placer, nil
}}

// standing orders the nodes that fit a need, lowest first: by whether their GPUs
// would lie idle, then load, then id. It is 0 for a node that does not fit.
type standing uint64

const (
	idBits               = 32
	loadSteps            = 1 << 20
	fitting     standing = 1 << 61
	wastingGPUs standing = 1 << 62
)

func standingOf(n *cluster.Node, need *cluster.Need) standing {
	if n == nil || !n.Fits(need) {
		return 0
	}
	s, size, load := fitting|standing(n.ID), &n.Group.Resources, 0.0
	if size.CPU > 0 {
		load = float64(size.CPU-n.CPU) / float64(size.CPU)
	}
	if size.Memory > 0 {
		load = max(load, float64(size.Memory-n.Memory)/float64(size.Memory))
	}
	if load >= 0.5 {
		s |= standing(load*loadSteps) << idBits
	}
	if need.GPU == 0 && size.GPU > 0 {
		s |= wastingGPUs
	}
	return s
}

type hybrid struct {
	c    *cluster.Cluster
	rng  *rand.Rand
	head *cluster.Node

	// Nodes that an autoscaler has removed may far outnumber the present ones, so ladders
	// go by seats, which such nodes give up.
	seats   []*cluster.Node // nil if vacant
	seatOf  []seat          // by NodeID
	vacant  []seat
	changes []seat   // since the era began
	era     int      // ladders of an earlier era are built afresh
	ladders []ladder // by Need.ID
	held    int      // entries in all ladders
}

// seat is 1 more than a position in hybrid.seats, or 0 for none.
type seat int32

// ladder is the nodes that fit one need, in order.
type ladder struct {
	rungs     []standing
	bySeat    []standing
	era, read int
}

func newHybrid(c *cluster.Cluster, rng *rand.Rand) *hybrid {
	h := &hybrid{c: c, rng: rng, era: 1}
	for _, g := range c.Groups {
		if g.Head && len(g.Nodes) > 0 {
			h.head = g.Nodes[0]
		}
	}
	for _, n := range c.Nodes {
		h.follow(n)
	}
	c.Watch(h.follow)
	return h
}

// follow notes that a node has changed.
func (h *hybrid) follow(n *cluster.Node) {
	own := dense.At(&h.seatOf, n.ID)
	if *own == 0 {
		*own = h.takeSeat()
		h.seats[*own-1] = n
	}
	if len(h.changes) > 16*len(h.seats) {
		h.changes, h.era = h.changes[:0], h.era+1
	}
	h.changes = append(h.changes, *own)
	if n.State == cluster.Gone {
		h.seats[*own-1], h.vacant = nil, append(h.vacant, *own)
		*own = 0
	}
}

func (h *hybrid) takeSeat() seat {
	if len(h.vacant) == 0 {
		h.seats = append(h.seats, nil)
		return seat(len(h.seats))
	}
	last := h.vacant[len(h.vacant)-1]
	h.vacant = h.vacant[:len(h.vacant)-1]
	return last
}

// rungs brings a need's ladder up to date, from the changes if they are few.
func (h *hybrid) rungs(need *cluster.Need) []standing {
	const maxHeld = 4 << 20
	if h.held > maxHeld {
		h.ladders, h.held = nil, 0
	}
	l := dense.At(&h.ladders, need.ID)
	added := len(h.seats) - len(l.bySeat)
	l.bySeat, h.held = append(l.bySeat, make([]standing, added)...), h.held+added
	if l.era != h.era || len(h.changes)-l.read > len(h.seats) {
		l.rungs = l.rungs[:0]
		for at, n := range h.seats {
			l.bySeat[at] = standingOf(n, need)
			if l.bySeat[at] != 0 {
				l.rungs = append(l.rungs, l.bySeat[at])
			}
		}
		slices.Sort(l.rungs)
	} else {
		for _, s := range h.changes[l.read:] {
			l.move(s, standingOf(h.seats[s-1], need))
		}
	}
	l.era, l.read = h.era, len(h.changes)
	return l.rungs
}

func (l *ladder) move(s seat, to standing) {
	from := l.bySeat[s-1]
	if from == to {
		return
	}
	l.bySeat[s-1] = to
	if from != 0 {
		at, _ := slices.BinarySearch(l.rungs, from)
		l.rungs = slices.Delete(l.rungs, at, at+1)
	}
	if to != 0 {
		at, _ := slices.BinarySearch(l.rungs, to)
		l.rungs = slices.Insert(l.rungs, at, to)
	}
}

// Choose implements cluster.Chooser.
func (h *hybrid) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	rungs := h.rungs(need)
	if len(rungs) == 0 {
		return nil, cluster.Fresh
	}
	n := h.head
	if n == nil || standingOf(n, need)>>idBits != rungs[0]>>idBits {
		if thrifty, _ := slices.BinarySearch(rungs, wastingGPUs); thrifty > 0 {
			rungs = rungs[:thrifty]
		}
		n = h.c.Nodes[uint32(rungs[h.rng.IntN(min(len(rungs), max(1, h.c.Present/5)))])]
	}
	return n, h.DeviceOn(n, need)
}

// DeviceOn implements cluster.Chooser.
func (*hybrid) DeviceOn(n *cluster.Node, need *cluster.Need) cluster.Device {
	return n.Tightest(need.Share)
}

// emptiest is how Ray places the bundles of a group: on the node that keeps most
// of what it has free, summed over the resources asked for.
type emptiest struct{}

func (emptiest) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	var score int64
	add := func(free, asked int64) {
		if asked > 0 {
			score += int64(float64(free-asked) / float64(free) * (1 << 40))
		}
	}
	add(int64(n.CPU), int64(need.CPU))
	add(int64(n.Memory), int64(need.Memory))
	add(int64(n.GPU), int64(need.GPU))
	if len(need.Named) > 0 {
		for i, named := range n.Group.Resources.Named {
			add(int64(n.Named[i]), int64(need.NamedAmount(named.Name)))
		}
	}
	return score, n.Tightest(need.Share)
}
