package cluster

import (
	"math"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/model"
)

// The totals that a gauge follows.
const (
	freeGPU = iota
	freeCPU
	freeMemory
	gpuWithClosed // also what is free on nodes that are out of use
	cpuWithClosed
	freeSlots // of model.Pods
	numLevels
)

// levels is those totals, or how much of each a shape wants.
type levels [numLevels]int64

// reading is the totals of some groups, and how many of those have an open node with no limit on CPU or on memory.
type reading struct {
	totals                        levels
	unlimitedCPU, unlimitedMemory int64
}

func (g *Group) reading() (r reading) {
	r.totals = levels{
		freeGPU: int64(g.FreeGPU()), freeCPU: int64(g.FreeCPU), freeMemory: int64(g.FreeMemory),
		gpuWithClosed: int64(g.FreeGPU() + g.down.gpu), cpuWithClosed: int64(g.FreeCPU + g.down.cpu),
	}
	if g.slotsAt >= 0 {
		r.totals[freeSlots] = int64(g.freeNamed[g.slotsAt])
	}
	r.unlimitedCPU = int64(oneIf(g.open > 0 && !g.LimitsCPU))
	r.unlimitedMemory = int64(oneIf(g.open > 0 && !g.LimitsMemory))
	return r
}

func (r *reading) add(other reading, sign int64) {
	for i := range r.totals {
		r.totals[i] += sign * other.totals[i]
	}
	r.unlimitedCPU += sign * other.unlimitedCPU
	r.unlimitedMemory += sign * other.unlimitedMemory
}

func (r *reading) levels() levels {
	l := r.totals
	if r.unlimitedCPU > 0 {
		l[freeCPU] = math.MaxInt64
	}
	if r.unlimitedMemory > 0 {
		l[freeMemory] = math.MaxInt64
	}
	return l
}

// wantedBy is 0 for a total that says nothing about a shape.
func wantedBy(sum *model.Resources) levels {
	l := levels{freeGPU: int64(sum.GPU), freeCPU: int64(sum.CPU), freeMemory: int64(sum.Memory)}
	l[freeSlots] = int64(sum.NamedAmount(model.Pods))
	if sum.GPU > 0 {
		l[gpuWithClosed] = int64(sum.GPU)
	} else {
		l[cpuWithClosed] = max(1, int64(sum.CPU))
	}
	return l
}

// gauge follows what some groups have free between them, and tells a monitor when a total passes what it wants.
type gauge struct {
	groups []*Group
	sum    reading
	levels levels
	marks  [numLevels][]mark // by rising level
	moved  bool              // the sum is ahead of the levels
}

type mark struct {
	level    int64
	listener Listener
}

// gaugeFor returns the gauge of the groups that a shape may use.
func (c *Cluster) gaugeFor(s *Shape) *gauge {
	uses := s.Parts[0].Need.Allowed
	if len(s.Parts) > 1 {
		uses = *c.groupSet(s.Uses)
	}
	if known := c.tracker.gauges[&uses[0]]; known != nil {
		return known
	}
	g := &gauge{}
	for _, group := range c.Groups {
		if uses[group.ID] {
			g.groups, group.gauges = append(g.groups, group), append(group.gauges, g)
			g.sum.add(group.gauged, 1)
		}
	}
	g.levels = g.sum.levels()
	c.tracker.gauges[&uses[0]] = g
	return g
}

// readGauges corrects them for the groups that have changed. The tallies must be settled.
func (c *Cluster) readGauges() {
	t := &c.tracker
	for _, group := range t.ungauged {
		is := group.reading()
		change := is
		change.add(group.gauged, -1)
		group.gauged, group.ungauged = is, false
		for _, g := range group.gauges {
			g.sum.add(change, 1)
			if !g.moved {
				g.moved = true
				t.moved = append(t.moved, g)
			}
		}
		c.dropIfUnused(group)
	}
	for _, g := range t.moved {
		g.update()
	}
	t.ungauged, t.moved = t.ungauged[:0], t.moved[:0]
}

func (g *gauge) add(m *Monitor) {
	for i, level := range m.wants {
		if level > 0 {
			g.marks[i] = slices.Insert(g.marks[i], above(g.marks[i], level), mark{level, m.listener})
		}
	}
}

func (g *gauge) remove(m *Monitor) {
	for i, level := range m.wants {
		if level > 0 {
			first := above(g.marks[i], level-1)
			at := first + slices.Index(g.marks[i][first:], mark{level, m.listener})
			g.marks[i] = slices.Delete(g.marks[i], at, at+1)
		}
	}
}

// above returns the position of the first mark above a level.
func above(marks []mark, level int64) int {
	if len(marks) == 0 || marks[len(marks)-1].level <= level {
		return len(marks)
	}
	return sort.Search(len(marks), func(i int) bool { return marks[i].level > level })
}

// hasNamed reports whether some named resources are free in total, the slots for pods aside.
// No mark follows those: the tally of a shape that wants any tells of every change.
func (g *gauge) hasNamed(wanted []model.Named) bool {
	for _, want := range wanted {
		if want.Name == model.Pods {
			continue
		}
		var free model.Amount
		for _, group := range g.groups {
			if i := group.namedIndex(want.Name); i >= 0 {
				free += group.freeNamed[i]
			}
		}
		if free < want.Amount {
			return false
		}
	}
	return true
}

func (g *gauge) update() {
	was := g.levels
	g.levels, g.moved = g.sum.levels(), false
	for i, is := range g.levels {
		if is == was[i] {
			continue
		}
		marks := g.marks[i][above(g.marks[i], min(is, was[i])):]
		for _, passed := range marks[:above(marks, max(is, was[i]))] {
			passed.listener.LackChanged()
		}
	}
}
