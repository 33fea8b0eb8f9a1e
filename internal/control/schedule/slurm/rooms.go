package slurm

import (
	"maps"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// rooms knows where each need fits now and, going by time limits, when it will
// fit elsewhere. A need catches up with the changed nodes when it is asked for.
type rooms struct {
	cluster *cluster.Cluster
	up      nodeSet   // nodes that take new work, or will once they have room
	idle    nodeSet   // those among them that hold nothing
	groups  []nodeSet // by Group.ID
	weights []nodeSet // nodes by Weight, lowest first
	pools   []nodeSet // by Pool.ID

	held [][]holding // by node, soonest end first
	ends endings     // every holding

	changed []cluster.NodeID
	dropped int // changes that are no longer listed
	states  int // Cluster.StateChanges when up was last right
	needs   []*room
	cached  int // nodes in all the rooms together
	scratch cluster.Scratch

	openings  []openings // by Pool.ID
	readiness readiness
	foreseen  nodeSet // the nodes whose holdings know what they leave
}

// holding is a running job's slot, and when its time limit ends it.
type holding struct {
	end  model.Time
	job  *engine.Job
	slot cluster.Slot
	// leaves is what the node will have free then, if that is foreseen.
	leaves cluster.Extent
}

// room is the nodes that have room for one need.
type room struct {
	need    *cluster.Need
	allowed nodeSet // the nodes on which it would fit if they were idle
	fits    nodeSet
	read    int // the version of the rooms for which fits is right; at first -1
}

func (r *rooms) newSet() nodeSet { return make(nodeSet, len(r.held)/64+1) }

// version rises whenever any node changes.
func (r *rooms) version() int { return r.dropped + len(r.changed) }

func (r *rooms) touch(n cluster.NodeID) {
	if keep := len(r.held) + 16; len(r.changed) == 2*keep {
		r.changed = slices.Delete(r.changed, 0, keep)
		r.dropped += keep
	}
	r.changed = append(r.changed, n)
	r.foreseen.remove(n)
	r.idle.set(n, r.cluster.Nodes[n].Idle() && r.cluster.Nodes[n].Open())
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
			r.up.set(n.ID, up)
			r.touch(n.ID)
		}
	}
	return true, grown
}

func (r *rooms) grow() {
	c := r.cluster
	held := append(r.held, make([][]holding, len(c.Nodes)-len(r.held))...)
	*r = rooms{cluster: c, held: held, ends: r.ends, dropped: r.version(), states: r.states}
	r.up, r.idle, r.foreseen = r.newSet(), r.newSet(), r.newSet()
	byWeight := map[int][]*cluster.Group{}
	for _, g := range c.Groups {
		r.groups = append(r.groups, r.setOf([]*cluster.Group{g}))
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
		set.addNodes(g.Nodes)
	}
	return set
}

// occupy notes a job that has started, and when its time limit will end it.
func (r *rooms) occupy(j *engine.Job, end model.Time) {
	for _, slot := range j.Slots() {
		r.hold(holding{end: end, job: j, slot: slot})
	}
}

func (r *rooms) hold(h holding) {
	held := r.held[h.slot.Node]
	i := sort.Search(len(held), func(i int) bool { return held[i].end > h.end })
	r.held[h.slot.Node] = slices.Insert(held, i, h)
	r.ends.add(ending{h.end, h.slot.Node})
	r.touch(h.slot.Node)
}

func (r *rooms) vacate(j *engine.Job) {
	for _, slot := range j.Slots() {
		held := r.held[slot.Node]
		i := slices.IndexFunc(held, func(h holding) bool { return h.job == j })
		r.ends.drop(ending{held[i].end, slot.Node})
		r.held[slot.Node] = slices.Delete(held, i, i+1)
		r.touch(slot.Node)
	}
}

// now returns the need's room with fits up to date.
func (r *rooms) now(need *cluster.Need) *room {
	const mostCaughtUp = 32 // changes, past which it is quicker to begin again
	m := r.roomOf(need)
	if m.read < max(r.dropped, r.version()-mostCaughtUp) {
		m.fits.setBoth(m.allowed, r.idle)
		for n := range r.cluster.Fitting(need) {
			m.fits.add(n.ID)
		}
	} else {
		for _, n := range r.changed[m.read-r.dropped:] {
			m.fits.set(n, r.cluster.Nodes[n].Fits(need))
		}
	}
	m.read = r.version()
	return m
}

func (r *rooms) roomOf(need *cluster.Need) *room {
	const maxCached = 128 << 20 // 32 MiB, at two bits a node
	if need.ID < len(r.needs) && r.needs[need.ID] != nil {
		return r.needs[need.ID]
	}
	r.cached += len(r.held)
	if r.cached > maxCached {
		r.needs, r.cached = nil, len(r.held)
	}
	m := &room{need: need, allowed: r.newSet(), fits: r.newSet(), read: -1}
	for _, g := range r.cluster.Groups {
		if g.Blank().Fits(need) {
			m.allowed.addAll(r.groups[g.ID])
		}
	}
	*dense.At(&r.needs, need.ID) = m
	return m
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
