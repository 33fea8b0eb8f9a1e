package slurm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// rooms knows where each need fits now and, going by time limits, when it will
// fit elsewhere. A need catches up with the changed nodes when it is asked for.
type rooms struct {
	cluster *cluster.Cluster
	words   int       // in a nodeSet
	up      nodeSet   // nodes that take new work, or will once they have room
	weights []nodeSet // nodes by Weight, lowest first
	pools   []nodeSet // by Pool.ID

	held [][]holding // by node, soonest end first
	ends []ending    // every holding, soonest first

	changed []cluster.NodeID
	dropped int // changes that are no longer listed
	states  int // Cluster.StateChanges when up was last right
	needs   []*room
	cached  int // nodes in all the rooms together
	scratch cluster.Scratch
}

// holding is a running job's slot, and when its time limit ends it.
type holding struct {
	end        model.Time
	generation uint64
	slot       cluster.Slot
}

// ending is an instant on a node.
type ending struct {
	at   model.Time
	node cluster.NodeID
}

// room is the state of one need.
type room struct {
	need          *cluster.Need
	allowed, fits nodeSet
	readyAt       []model.Time // by node; 0 where it fits now, Never where it never will
	order         []ending     // the nodes on which it will fit later, soonest first
	// How many changes each of the two parts has seen, or -1.
	fitsRead, readyRead int
}

func (r *rooms) newSet() nodeSet { return make(nodeSet, r.words) }

// version rises whenever any node changes.
func (r *rooms) version() int { return r.dropped + len(r.changed) }

func (r *rooms) touch(n cluster.NodeID) {
	if keep := len(r.held) + 16; len(r.changed) == 2*keep {
		r.changed, r.dropped = r.changed[:copy(r.changed, r.changed[keep:])], r.dropped+keep
	}
	r.changed = append(r.changed, n)
}

// sync notices nodes that have joined, left, closed or reopened. It reports
// whether any did, and whether sets must be made anew because there are more.
func (r *rooms) sync() (changed, grown bool) {
	c := r.cluster
	if r.states == c.StateChanges && r.up != nil {
		return false, false
	}
	r.states = c.StateChanges
	grown = len(c.Nodes) > len(r.held) || r.up == nil
	if grown {
		r.grow()
	}
	for _, n := range c.Nodes {
		if up := n.State == cluster.Up; up != r.up.has(n.ID) {
			r.up[n.ID>>6] ^= 1 << (n.ID & 63)
			r.touch(n.ID)
		}
	}
	return true, grown
}

func (r *rooms) grow() {
	c := r.cluster
	r.words = len(c.Nodes)/64 + 1
	r.held = append(r.held, make([][]holding, len(c.Nodes)-len(r.held))...)
	r.up, r.needs, r.cached, r.weights, r.pools = r.newSet(), nil, 0, nil, nil
	byWeight := map[int][]*cluster.Group{}
	for _, g := range c.Groups {
		byWeight[g.Weight] = append(byWeight[g.Weight], g)
	}
	for _, weight := range slices.Sorted(maps.Keys(byWeight)) {
		r.weights = append(r.weights, r.setOf(byWeight[weight]))
	}
	for _, p := range c.Pools {
		r.pools = append(r.pools, r.setOf(p.Groups))
	}
}

func (r *rooms) setOf(groups []*cluster.Group) nodeSet {
	set := r.newSet()
	for _, g := range groups {
		for _, n := range g.Nodes {
			set.add(n.ID)
		}
	}
	return set
}

// search returns the position of the first ending that is not before x.
func search(list []ending, x ending) int {
	low, high := 0, len(list)
	for low < high {
		if mid := (low + high) / 2; list[mid].at < x.at || list[mid].at == x.at && list[mid].node < x.node {
			low = mid + 1
		} else {
			high = mid
		}
	}
	return low
}

func insert(list []ending, x ending) []ending { return slices.Insert(list, search(list, x), x) }

func remove(list []ending, x ending) []ending {
	i := search(list, x)
	return append(list[:i], list[i+1:]...)
}

func (r *rooms) occupy(slots []cluster.Slot, generation uint64, end model.Time) {
	for _, slot := range slots {
		held := r.held[slot.Node]
		i := len(held)
		for i > 0 && held[i-1].end > end {
			i--
		}
		r.held[slot.Node] = slices.Insert(held, i, holding{end, generation, slot})
		r.ends = insert(r.ends, ending{end, slot.Node})
		r.touch(slot.Node)
	}
}

func (r *rooms) vacate(slots []cluster.Slot, generation uint64) {
	for _, slot := range slots {
		held := r.held[slot.Node]
		i := slices.IndexFunc(held, func(h holding) bool { return h.generation == generation })
		r.ends = remove(r.ends, ending{held[i].end, slot.Node})
		r.held[slot.Node] = slices.Delete(held, i, i+1)
		r.touch(slot.Node)
	}
}

// now returns the need's room with fits up to date.
func (r *rooms) now(need *cluster.Need) *room {
	m := r.roomOf(need)
	nodes := r.cluster.Nodes
	if m.fitsRead < r.dropped {
		clear(m.fits)
		for n := range m.allowed.all {
			if nodes[n].Fits(need) {
				m.fits.add(n)
			}
		}
	} else {
		for _, n := range r.changed[m.fitsRead-r.dropped:] {
			m.fits.remove(n)
			if nodes[n].Fits(need) {
				m.fits.add(n)
			}
		}
	}
	m.fitsRead = r.version()
	return m
}

func (r *rooms) roomOf(need *cluster.Need) *room {
	const maxCached = 4 << 20 // about 100 MiB
	if need.ID < len(r.needs) && r.needs[need.ID] != nil {
		return r.needs[need.ID]
	}
	r.cached += len(r.held)
	if r.cached > maxCached {
		r.needs, r.cached = nil, len(r.held)
	}
	r.needs = append(r.needs, make([]*room, max(0, need.ID+1-len(r.needs)))...)
	groups := slices.DeleteFunc(slices.Clone(r.cluster.Groups), func(g *cluster.Group) bool { return !g.Blank().Fits(need) })
	r.needs[need.ID] = &room{need: need, allowed: r.setOf(groups), fits: r.newSet(), fitsRead: -1, readyRead: -1}
	return r.needs[need.ID]
}

// ahead returns the need's room with all of it up to date.
func (r *rooms) ahead(need *cluster.Need) *room {
	m := r.now(need)
	if m.readyRead < r.dropped {
		m.readyAt, m.order = slices.Grow(m.readyAt[:0], len(r.held)), m.order[:0]
		for n := range cluster.NodeID(len(r.held)) {
			at := r.readyAt(m, n)
			m.readyAt = append(m.readyAt, at)
			if isLater(at) {
				m.order = append(m.order, ending{at, n})
			}
		}
		slices.SortFunc(m.order, func(a, b ending) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.node, b.node)) })
	} else {
		for _, n := range r.changed[m.readyRead-r.dropped:] {
			if was, at := m.readyAt[n], r.readyAt(m, n); at != was {
				if isLater(was) {
					m.order = remove(m.order, ending{was, n})
				}
				m.readyAt[n] = at
				if isLater(at) {
					m.order = insert(m.order, ending{at, n})
				}
			}
		}
	}
	m.readyRead = r.version()
	return m
}

// readying is the nodes on which a need fits, as time goes on.
type readying struct {
	nodes nodeSet
	rest  []ending
}

// readying starts from the present, in the given set.
func (m *room) readying(set nodeSet) readying {
	copy(set, m.fits)
	return readying{set, m.order}
}

// by returns the nodes at an instant that is not before the last one asked for.
func (r *readying) by(at model.Time) nodeSet {
	nodes, rest := r.nodes, r.rest
	for ; len(rest) > 0 && rest[0].at <= at; rest = rest[1:] {
		nodes.add(rest[0].node)
	}
	r.rest = rest
	return nodes
}

func isLater(at model.Time) bool { return at > 0 && at < model.Never }

func (r *rooms) readyAt(m *room, n cluster.NodeID) model.Time {
	if m.fits.has(n) {
		return 0
	}
	if m.allowed.has(n) && r.up.has(n) {
		r.scratch.Load(r.cluster.Nodes[n])
		for _, h := range r.held[n] {
			r.scratch.Release(h.slot)
			if r.scratch.Fits(m.need) {
				return h.end
			}
		}
	}
	return model.Never
}

// at returns a node as it will be once the jobs due by then have ended.
func (r *rooms) at(n cluster.NodeID, when model.Time) *cluster.Scratch {
	r.scratch.Load(r.cluster.Nodes[n])
	for _, h := range r.held[n] {
		if h.end > when {
			break
		}
		r.scratch.Release(h.slot)
	}
	return &r.scratch
}
