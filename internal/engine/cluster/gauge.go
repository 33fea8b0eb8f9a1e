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
	numLevels
)

// levels is those totals, or how much of each a shape wants.
type levels [numLevels]int64

func levelsOf(groups []*Group) (l levels) {
	var unlimitedCPU, unlimitedMemory bool
	for _, g := range groups {
		l[freeGPU] += int64(g.FreeGPU())
		l[freeCPU] += int64(g.FreeCPU)
		l[freeMemory] += int64(g.FreeMemory)
		l[gpuWithClosed] += int64(g.FreeGPU() + g.down.gpu)
		l[cpuWithClosed] += int64(g.FreeCPU + g.down.cpu)
		unlimitedCPU = unlimitedCPU || g.open > 0 && !g.LimitsCPU
		unlimitedMemory = unlimitedMemory || g.open > 0 && !g.LimitsMemory
	}
	if unlimitedCPU {
		l[freeCPU] = math.MaxInt64
	}
	if unlimitedMemory {
		l[freeMemory] = math.MaxInt64
	}
	return l
}

// wantedBy is 0 for a total that says nothing about a shape.
func wantedBy(sum *model.Resources) levels {
	l := levels{freeGPU: int64(sum.GPU), freeCPU: int64(sum.CPU), freeMemory: int64(sum.Memory)}
	if sum.GPU > 0 {
		l[gpuWithClosed] = int64(sum.GPU)
	} else {
		l[cpuWithClosed] = max(1, int64(sum.CPU))
	}
	return l
}

// gauge follows what some groups have free between them, and tells a monitor when a total passes what it wants.
type gauge struct {
	groups   []*Group
	levels   levels
	marks    [numLevels][]mark // by rising level
	monitors int
}

type mark struct {
	level    int64
	listener Listener
}

// gaugeFor returns the gauge of the groups that a shape may use.
func (c *Cluster) gaugeFor(s *Shape) *gauge {
	groups := slices.DeleteFunc(slices.Clone(s.Pool.Groups), func(g *Group) bool { return !s.Uses(g) })
	for _, known := range c.tracker.gauges {
		if slices.Equal(known.groups, groups) {
			return known
		}
	}
	g := &gauge{groups: groups}
	c.tracker.gauges = append(c.tracker.gauges, g)
	return g
}

func (g *gauge) add(m *Monitor) {
	if g.monitors == 0 {
		g.levels = levelsOf(g.groups)
	}
	g.monitors++
	for i, level := range m.wants {
		if level > 0 {
			g.marks[i] = slices.Insert(g.marks[i], above(g.marks[i], level), mark{level, m.listener})
		}
	}
}

func (g *gauge) remove(m *Monitor) {
	g.monitors--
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

// hasNamed reports whether some named resources are free in total. No mark
// follows those: the tally of a shape that wants any tells of every change.
func (g *gauge) hasNamed(wanted []model.Named) bool {
	for _, want := range wanted {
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
	if g.monitors == 0 {
		return
	}
	was := g.levels
	g.levels = levelsOf(g.groups)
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
