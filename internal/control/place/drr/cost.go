package drr

import (
	"math"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/measure/result"
)

// cost is what a run is judged by.
type cost struct {
	idle       float64 // GPU-hours in slivers, stranded or scattered
	capacity   float64 // GPU-hours
	completion float64 // the mean, in seconds
}

func costOf(res *result.Result) cost {
	c := cost{capacity: res.GPUHours, completion: res.JCT.Mean}
	for _, cause := range []result.IdleCause{result.IdleSlivers, result.IdleStranded, result.IdleScattered} {
		c.idle += res.IdleByCause[cause].Amount
	}
	return c
}

func (c cost) idleShare() float64 {
	if c.capacity == 0 {
		return 0
	}
	return c.idle / c.capacity
}

// gainOver says by how much a run is better than another of the same episode, as about a share of the
// idle time. It is bounded, so that the luck of one episode does not drown the others.
func (c cost) gainOver(other cost) float64 {
	const completionWeight, bound = 1.5, 0.5
	gain := fall(other.idle, c.idle) + completionWeight*fall(other.completion, c.completion)
	return bound * math.Tanh(gain/bound)
}

// fall returns how far to is below from, as a share of their mean.
func fall(from, to float64) float64 {
	if from == to {
		return 0
	}
	return 2 * (from - to) / (from + to)
}

// compare plays one episode under two placements.
func compare(play Player, a, b *control.Placement) (costs [2]cost, err error) {
	for i, placement := range []*control.Placement{a, b} {
		res, err := play(placement)
		if err != nil {
			return costs, err
		}
		costs[i] = costOf(res)
	}
	return costs, nil
}
