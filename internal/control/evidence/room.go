package evidence

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// area is some groups of nodes, and the use that counts against them.
type area struct {
	groups   []*cluster.Group
	capacity load
	usage
}

func newArea(groups []*cluster.Group) *area { return &area{groups: groups, capacity: capacity(groups)} }

func (a *area) hasRoom(more load, at model.Time) bool {
	return a.at(at).plus(more, 1).within(a.capacity)
}

func (a *area) has(g *cluster.Group) bool { return slices.Contains(a.groups, g) }

// sumUp gives each job its areas, and each area its use.
func (l *Log) sumUp() {
	for _, pool := range l.cluster.Pools {
		l.pools = append(l.pools, newArea(pool.Groups))
	}
	sharing := map[*area][]*area{}
	for _, a := range l.pools {
		for _, b := range l.pools {
			if slices.ContainsFunc(a.groups, b.has) {
				sharing[a] = append(sharing[a], b)
			}
		}
	}
	byShape, byGroups := map[*cluster.Shape]*area{}, map[string]*area{}
	for i := range l.entries {
		e := &l.entries[i]
		pool := l.cluster.Pool(e.Owner.Queue)
		shape := l.cluster.Shape(e.job.Request, pool)
		if byShape[shape] == nil {
			byShape[shape] = suitedArea(shape, pool, byGroups)
		}
		e.pool, e.suited = l.pools[pool.ID], byShape[shape]
		l.all.addRuns(e)
		if len(e.suited.groups) < len(e.pool.groups) {
			e.suited.addRuns(e)
		}
		for _, a := range sharing[e.pool] {
			a.addRuns(e)
		}
	}
	l.all.finish()
	for _, a := range l.pools {
		a.finish()
	}
	for _, a := range byGroups {
		a.finish()
	}
}

// suitedArea returns the area of the groups that could hold a bundle of a shape. It adds a new one to those known.
func suitedArea(shape *cluster.Shape, pool *cluster.Pool, known map[string]*area) *area {
	var groups []*cluster.Group
	key := ""
	for _, g := range pool.Groups {
		if slices.ContainsFunc(shape.Parts, func(p cluster.Part) bool { return g.Blank().Fits(p.Need) }) {
			groups = append(groups, g)
			key += fmt.Sprint(g.ID, " ")
		}
	}
	if known[key] == nil {
		known[key] = newArea(groups)
	}
	return known[key]
}

func (m moment) hadRoom() bool { return m.pool.hasRoom(m.load, m.at) && m.suited.hasRoom(m.load, m.at) }
