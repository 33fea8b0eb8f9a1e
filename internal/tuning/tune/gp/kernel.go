// Package gp is Gaussian-process regression in the unit cube, with everything fitted to the data.
package gp

import "math"

// Kernel says how alike the values at two points are. It is the sum of two parts:
//
//   - a Matérn 5/2 over all dimensions, for parameters that interact
//   - a term for each dimension alone, which learns a parameter's own effect from
//     trials that differ in all the others, and so needs far fewer of them
//
// Its variance is 1. The scale of the values is fitted apart.
type Kernel struct {
	// categorical is by dimension. Any two values of such a one are as far apart as the ends of another.
	categorical []bool
	// joint and alone are one over the square of each part's length scales.
	joint, alone []float64
	aloneShare   float64
	// Noise is the variance of a measurement.
	Noise float64
}

// gap returns the square of the distance between two values of a dimension.
func (k *Kernel) gap(dimension int, a, b float64) float64 {
	if k.categorical[dimension] && a != b {
		return 1
	}
	return (a - b) * (a - b)
}

// between returns the covariance of the true values at two points.
func (k *Kernel) between(a, b []float64) float64 {
	var squared, alone float64
	for d := range a {
		gap := k.gap(d, a[d], b[d])
		squared += gap * k.joint[d]
		alone += 1 / (1 + gap*k.alone[d])
	}
	joint, _ := matern(squared)
	return (1-k.aloneShare)*joint + k.aloneShare*alone/float64(len(a))
}

// matern returns the correlation at a squared distance, and its derivative by that square.
func matern(squared float64) (value, slope float64) {
	r := math.Sqrt(5 * squared)
	decay := math.Exp(-r)
	return (1 + r + r*r/3) * decay, -5.0 / 6 * (1 + r) * decay
}
