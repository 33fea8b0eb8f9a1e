// Package demand sums up what a workload typically asks for, and how much of a
// node's free GPU that demand could not use.
package demand

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Tally is how many jobs sent one request to one queue.
type Tally struct {
	Request *model.Request
	Queue   string
	Jobs    int
}

// Count tallies jobs, in order of first appearance.
func Count(jobs []model.Job) []Tally {
	var tallies []Tally
	positions := map[Tally]int{} // by a tally of no jobs
	for i := range jobs {
		key := Tally{Request: jobs[i].Request, Queue: jobs[i].Owner.Queue}
		at, known := positions[key]
		if !known {
			at = len(tallies)
			positions[key] = at
			tallies = append(tallies, key)
		}
		tallies[at].Jobs++
	}
	return tallies
}

// Class is the bundles of a workload that agree in all but memory.
type Class struct {
	Need        *cluster.Need // that of the first such bundle
	Pool        *cluster.Pool
	Bundles     int64
	LeastMemory model.Bytes // of any of them

	models string
}

// Mix is a workload's classes, commonest first.
type Mix []Class

// NewMix sorts the bundles of the tallied jobs into classes.
func NewMix(c *cluster.Cluster, tallies []Tally) Mix {
	type key struct {
		cpu, gpu model.Amount
		models   string
		pool     *cluster.Pool
	}
	var mix Mix
	index := map[key]int{}
	for _, t := range tallies {
		shape := c.Shape(t.Request, c.Pool(t.Queue))
		for _, p := range shape.Parts {
			k := key{p.Need.CPU, p.Need.GPU, strings.Join(t.Request.Models, "|"), shape.Pool}
			at, ok := index[k]
			if !ok {
				at, index[k] = len(mix), len(mix)
				mix = append(mix, Class{Need: p.Need, Pool: k.pool, LeastMemory: p.Need.Memory, models: k.models})
			}
			class := &mix[at]
			class.Bundles += int64(p.Count) * int64(t.Jobs)
			class.LeastMemory = min(class.LeastMemory, p.Need.Memory)
		}
	}
	slices.SortStableFunc(mix, func(a, b Class) int {
		return cmp.Or(cmp.Compare(b.Bundles, a.Bundles), cmp.Compare(b.Need.CPU, a.Need.CPU),
			cmp.Compare(b.Need.GPU, a.Need.GPU), strings.Compare(b.models, a.models))
	})
	return mix
}

// Commonest returns, for each pool, the fewest classes that cover the given
// percentage of its bundles.
func (m Mix) Commonest(percent int64) Mix {
	total, covered := map[*cluster.Pool]int64{}, map[*cluster.Pool]int64{}
	for _, c := range m {
		total[c.Pool] += c.Bundles
	}
	var kept Mix
	for _, c := range m {
		if covered[c.Pool]*100 < total[c.Pool]*percent {
			covered[c.Pool] += c.Bundles
			kept = append(kept, c)
		}
	}
	return kept
}

// For returns the classes whose pool includes a group, whether or not they
// accept its GPU model.
func (m Mix) For(g *cluster.Group) Mix {
	return slices.DeleteFunc(slices.Clone(m), func(c Class) bool { return !slices.Contains(c.Pool.Groups, g) })
}
