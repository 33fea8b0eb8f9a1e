package slurm

import (
	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file finds when nodes will have room, going by time limits. Most jobs are
// planned on the first few nodes to come free, so it looks no further ahead than it is asked to.

// stretch is consecutive nodes that gain room at one instant, as those of a wide job do.
type stretch struct {
	at model.Time
	run
}

// opening is a stretch of nodes, and what each will have free from then on.
type opening struct {
	extent cluster.Extent
	stretch
}

// openings is those of one pool, soonest first, for one version of the rooms.
type openings struct {
	version int
	list    []opening
	read    int // endings
}

// readiness is when the nodes that lack room for one need will have it, soonest first, for one version of the rooms.
type readiness struct {
	rooms   *rooms
	need    *cluster.Need
	pool    *cluster.Pool
	version int
	list    []stretch
	lacking nodeSet // the nodes that could hold the need, and neither do now nor are listed
	read    int     // openings
}

// readinessOf is valid until it is called for another need. The list is then begun anew, but
// comes out the same, so a position in it stays good for as long as the rooms do not change.
func (r *rooms) readinessOf(need *cluster.Need, pool *cluster.Pool) *readiness {
	m := &r.readiness
	if m.need != need || m.pool != pool || m.version != r.version() {
		room := r.now(need)
		lacking := append(m.lacking[:0], room.allowed...)
		lacking.removeAll(room.fits)
		*m = readiness{rooms: r, need: need, pool: pool, version: r.version(), list: m.list[:0], lacking: lacking}
	}
	return m
}

// has reports whether the list has a position, or can be made to.
func (m *readiness) has(position int) bool { return position < len(m.list) || m.extendTo(position) }

// addReady adds to a set the nodes that are ready by an instant.
func (m *readiness) addReady(set nodeSet, by model.Time) {
	for next := 0; m.has(next) && m.list[next].at <= by; next++ {
		set.addRun(m.list[next].run)
	}
}

// gather is addReady from a position on, but stops once it has added some nodes
// among the given ones. It returns the next position, and how many it still lacks.
func (m *readiness) gather(set nodeSet, from int, by model.Time, wanted int, among nodeSet) (next, lacking int) {
	for next = from; wanted > 0 && m.has(next) && m.list[next].at <= by; next++ {
		set.addRun(m.list[next].run)
		wanted -= among.countIn(m.list[next].run)
	}
	return next, wanted
}

// batch is how many openings are looked at in one go.
const batch = 64

// extendTo reports whether it could make the list reach a position.
func (m *readiness) extendTo(position int) bool {
	r := m.rooms
	all := dense.At(&r.openings, m.pool.ID)
	if all.version != r.version() {
		*all = openings{version: r.version(), list: all.list[:0]}
	}
	for len(m.list) <= position && (m.read < len(all.list) || r.findOpenings(all, r.pools[m.pool.ID])) {
		next := all.list[m.read:min(m.read+batch, len(all.list))]
		m.read += len(next)
		m.take(next)
	}
	return len(m.list) > position
}

// take lists the nodes of a batch of openings that now have room. This is backfill's innermost loop. Which
// openings are of use is hard to foresee, so it picks them with no branch, and only then looks closer.
func (m *readiness) take(next []opening) {
	var picked [batch + 1]uint8
	count, wanted := 0, m.need.Extent()
	for i := range next {
		picked[count] = uint8(i)
		count += next[i].extent.Count(&wanted)
	}
	named := len(m.need.Named) > 0
	for _, i := range picked[:count] {
		s := next[i].stretch
		switch lacking := m.lacking.countIn(s.run); {
		case lacking == 0:
		case lacking == s.length && !named:
			m.add(s)
		default:
			m.takeEach(s)
		}
	}
}

func (m *readiness) takeEach(s stretch) {
	for n := s.first; n < s.first+cluster.NodeID(s.length); n++ {
		if m.lacking.has(n) && m.rooms.at(n, s.at).Fits(m.need) {
			m.add(stretch{s.at, run{n, 1}})
		}
	}
}

func (m *readiness) add(s stretch) {
	m.list = append(m.list, s)
	m.lacking.removeRun(s.run)
}

// findOpenings adds a batch of a pool's openings, and reports whether there were any more.
func (r *rooms) findOpenings(all *openings, pool nodeSet) bool {
	ends, known := r.ends.sorted(), len(all.list)
	for ; all.read < len(ends) && len(all.list) < known+batch; all.read++ {
		end := ends[all.read]
		if !pool.has(end.node) || !r.up.has(end.node) {
			continue
		}
		next := opening{r.extentAt(end.node, end.at), stretch{end.at, run{end.node, 1}}}
		if last := len(all.list) - 1; last >= known && all.list[last].goesOnWith(&next) {
			all.list[last].length++
		} else {
			all.list = append(all.list, next)
		}
	}
	return len(all.list) > known
}

func (o *opening) goesOnWith(next *opening) bool {
	return o.first+cluster.NodeID(o.length) == next.first && o.at == next.at && o.extent == next.extent
}

// extentAt is for an instant at which one of the node's holdings ends.
func (r *rooms) extentAt(n cluster.NodeID, when model.Time) cluster.Extent {
	held := r.held[n]
	if !r.foreseen.has(n) {
		r.foreseen.add(n)
		r.scratch.Load(r.cluster.Nodes[n])
		for i := range held {
			r.scratch.Release(held[i].slot)
			held[i].leaves = r.scratch.Extent()
		}
	}
	last := len(held) - 1
	for held[last].end > when {
		last--
	}
	return held[last].leaves
}
