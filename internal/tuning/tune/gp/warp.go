package gp

import (
	"math"
	"slices"
)

// warp takes the logarithm of each value's height above a floor, so that a few terrible values do
// not flatten the differences between good ones. With a floor far below the least, it changes nothing.
type warp struct {
	heights []float64 // above the least value, in units of a typical height
}

// newWarp needs two different values.
func newWarp(values []float64) warp {
	sorted := slices.Sorted(slices.Values(values))
	least := sorted[0]
	firstHigher, _ := slices.BinarySearch(sorted, math.Nextafter(least, math.Inf(1)))
	higher := sorted[firstHigher:]
	// Values near the largest that there are would overflow.
	height := func(v float64) float64 { return min(v-least, math.MaxFloat64) }
	const highest = 1e12
	typical := height(higher[(len(higher)-1)/2])
	heights := make([]float64, len(values))
	for i, v := range values {
		heights[i] = min(height(v)/typical, highest)
	}
	return warp{heights}
}

// at returns the warped values for a floor at some depth below the least.
func (w warp) at(depth float64) []float64 {
	warped := make([]float64, len(w.heights))
	for i, height := range w.heights {
		warped[i] = math.Log1p(height / depth)
	}
	return warped
}
