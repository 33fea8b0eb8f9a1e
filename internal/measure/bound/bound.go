// Package bound finds a bill that no autoscaler and no schedule can go below.
//
// The proof is a tariff. Each node type's price is shared out among some measures of a node, such as its CPUs or its
// GPUs, of which the bundles on one node never take more than all. So they never owe more than the node costs, and
// the bill is at least what each bundle would owe on the type where it owes least. Every tariff gives a true bound:
// the search only makes it tighter. The best one solves the dual of a linear program.
package bound

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Type is a kind of node that can be had.
type Type struct {
	Resources model.Resources
	PerHour   model.Dollars
	// Committed is the node-hours that are paid for whatever runs.
	Committed float64
}

// Work is all the time for which bundles of one size must be held.
type Work struct {
	model.Resources
	Hours float64 // at speed 1
	// Alone is set if such a bundle has its node to itself.
	Alone bool
	// Speed returns how fast the work goes on a type, by position, or 0 if it cannot run there.
	Speed func(typ int) float64
}

// Least returns the bound. Work that no type can run adds nothing. The time taken follows types × work.
func Least(types []Type, work []Work) model.Dollars {
	sample := sampleOf(work)
	tariffs := make([]tariff, len(types))
	for typ := range types {
		tariffs[typ] = newTariff(typ, &types[typ], sample)
	}
	improve(tariffs, sample)

	sum := 0.0
	for typ := range tariffs {
		sum += tariffs[typ].standing()
	}
	var taken []float64
	for i := range work {
		least := math.Inf(1)
		for typ := range tariffs {
			if taken = tariffs[typ].taken(taken[:0], &work[i]); len(taken) > 0 {
				least = min(least, tariffs[typ].owed(taken))
			}
		}
		if !math.IsInf(least, 1) {
			sum += least
		}
	}
	return model.Dollars(sum)
}

// sampleSize is the most sizes of bundle that tariffs are fitted to.
const sampleSize = 96

// sampleOf returns work that stands for all of it, with the most hours first. Sizes are drawn in
// proportion to their part of the hours of CPU, of GPU and of memory, so that rare but dear ones count.
func sampleOf(work []Work) (sample []Work) {
	if len(work) <= sampleSize {
		sample = slices.Clone(work)
	} else {
		weights := weigh(work)
		step, reached := 0.0, 0.0
		for _, weight := range weights {
			step += weight / sampleSize
		}
		for i, w := range work {
			draws := math.Floor((reached+weights[i])/step+0.5) - math.Floor(reached/step+0.5)
			reached += weights[i]
			if draws > 0 {
				w.Hours *= draws * step / weights[i]
				sample = append(sample, w)
			}
		}
	}
	slices.SortStableFunc(sample, func(a, b Work) int { return cmp.Compare(b.Hours, a.Hours) })
	return sample
}

func weigh(work []Work) []float64 {
	weights := make([]float64, len(work))
	for _, r := range plainResources {
		all := 0.0
		for i := range work {
			all += float64(work[i].Hours * float64(r.in(&work[i].Resources)))
		}
		for i := 0; i < len(work) && all > 0; i++ {
			weights[i] += work[i].Hours * float64(r.in(&work[i].Resources)) / all
		}
	}
	return weights
}
