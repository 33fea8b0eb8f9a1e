package gp

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

// sample draws points of three dimensions, of which the last is a category.
func sample(n int, value func(x []float64) float64) (shape Shape, points [][]float64, values []float64) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range n {
		point := []float64{rng.Float64(), rng.Float64(), float64(rng.IntN(3)) / 3}
		points, values = append(points, point), append(values, value(point))
	}
	return Shape{Categorical: []bool{false, false, true}}, points, values
}

func TestTheGradientIsThatOfTheCost(t *testing.T) {
	shape, points, values := sample(25, func(x []float64) float64 { return math.Exp(3*x[0]*x[1]) + x[2] })
	rng := rand.New(rand.NewPCG(3, 4))
	for _, shape.Labels = range []bool{false, true} {
		e := &evidence{Shape: shape, points: points, warp: newWarp(values)}
		at := e.start()
		for i := range at {
			at[i] += rng.NormFloat64() / 2
		}
		got := make([]float64, len(at))
		e.gradient(got, at)
		want := fd.Gradient(nil, e.cost, at, &fd.Settings{Formula: fd.Central})
		if !floats.EqualApprox(got, want, 1e-5) {
			t.Errorf("with labels %v: got %v, want %v", shape.Labels, got, want)
		}
	}
}

func TestAFitFindsWhatMattersAndHowNoisyItIs(t *testing.T) {
	noise := rand.New(rand.NewPCG(5, 6))
	for _, deviation := range []float64{0, 0.1} {
		shape, points, values := sample(80, func(x []float64) float64 {
			return math.Sin(9*x[0]) + deviation*noise.NormFloat64()
		})
		fit := NewFit(shape, points, values)
		m := fit.Condition(points, values)
		at := func(x, y float64) float64 {
			mean, _ := m.Predict([]float64{x, y, 0})
			return mean
		}
		// The sine's trough and crest are 2 apart.
		unit := (at(math.Pi/18, 0.5) - at(math.Pi/6, 0.5)) / 2
		if got := m.Noise() / unit; math.Abs(got-deviation) > 0.03 {
			t.Errorf("the noise is %v, want %v", got, deviation)
		}
		if got := math.Abs(at(0.3, 0.1)-at(0.3, 0.9)) / unit; got > 0.01+deviation {
			t.Errorf("a parameter with no effect seems to have one of %v", got)
		}
	}
}

func TestSupposingAValueLeavesLittleDoubtThere(t *testing.T) {
	shape, points, values := sample(8, func(x []float64) float64 { return x[0] * x[1] })
	m, point := NewFit(shape, points, values).Condition(points, values), []float64{1, 0, 0}
	before, doubt := m.Predict(point)
	m.Suppose(point, before+doubt)
	after, left := m.Predict(point)
	if left > doubt/3 || after < before+0.9*doubt {
		t.Errorf("%v ± %v became %v ± %v", before, doubt, after, left)
	}
}
