package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/stat"
)

// Fit is a kernel and a warp that suit some data, and will suit a little more of it.
type Fit struct {
	Kernel
	depth float64 // see warp
}

// Shape says what kind of data a model is of.
type Shape struct {
	Categorical []bool // by dimension
	// Labels is set if the values are only two, so that no warp means anything.
	Labels bool
}

// NewFit returns the likeliest fit that a bounded search finds. There must be at least two different values.
func NewFit(shape Shape, points [][]float64, values []float64) *Fit {
	const evaluations = 40
	e := &evidence{Shape: shape, points: points, warp: newWarp(values)}
	problem := optimize.Problem{Func: e.cost, Grad: e.gradient}
	settings := &optimize.Settings{FuncEvaluations: evaluations, GradientThreshold: 0.03}
	// A line search that fails still leaves the best point so far.
	found, _ := optimize.Minimize(problem, e.start(), settings, &optimize.LBFGS{})
	if found == nil || math.IsInf(found.F, 1) {
		return e.fitOf(e.start())
	}
	return e.fitOf(found.X)
}

// The search is over the logarithms of the joint length scales, of those of the dimensions alone, and then of these.
const (
	aloneOdds = iota
	noise
	depth
	numOthers
)

// belief is a normal prior on a logarithm.
type belief struct{ centre, deviation float64 }

var otherBeliefs = [numOthers]belief{aloneOdds: {0, 2}, noise: {-7, 4}, depth: {0.5, 1.5}}

// scaleBeliefs returns the priors on the mean of each part's length scales. Points are further
// apart in more dimensions, so the joint part's must reach further to learn as much.
func scaleBeliefs(dimensions int) [2]belief {
	return [2]belief{{math.Log(0.35 * math.Sqrt(float64(dimensions))), 1}, {math.Log(0.3), 1}}
}

const (
	// scaleSpread is the deviation of one dimension's length scale from the mean of all.
	scaleSpread = 0.8
	// leastNoise keeps the covariance invertible, and leastDepth the warp from making an outlier of the best value.
	leastNoise, leastDepth = 1e-9, 0.02
)

// evidence is how unlikely some data is under each fit. The mean and the scale of the values take their best values.
type evidence struct {
	Shape
	points [][]float64
	warp   warp

	at     []float64 // the fit for which the rest holds
	fit    *Fit
	factor mat.Cholesky
	valid  bool
	// weights is the warped values less their mean, solved by the covariance, and misfit their product with those.
	weights []float64
	misfit  float64
}

func (e *evidence) start() (start []float64) {
	const someNoise = -5
	for _, b := range scaleBeliefs(len(e.Categorical)) {
		start = append(start, slices.Repeat([]float64{b.centre}, len(e.Categorical))...)
	}
	return append(start, otherBeliefs[aloneOdds].centre, someNoise, otherBeliefs[depth].centre)
}

func (e *evidence) fitOf(logs []float64) *Fit {
	const furthest = 30 // keeps a wild step of the search finite
	exp := func(x float64) float64 { return math.Exp(min(max(x, -furthest), furthest)) }
	dimensions := len(e.Categorical)
	others := logs[2*dimensions:]
	f := &Fit{depth: leastDepth + exp(others[depth])}
	if e.Labels {
		f.depth = 1
	}
	f.categorical, f.Noise = e.Categorical, leastNoise+exp(others[noise])
	f.aloneShare = 1 / (1 + exp(-others[aloneOdds]))
	for d := range dimensions {
		f.joint = append(f.joint, exp(-2*logs[d]))
		f.alone = append(f.alone, exp(-2*logs[dimensions+d]))
	}
	return f
}

// moveTo works out all that cost and gradient share.
func (e *evidence) moveTo(logs []float64) {
	if slices.Equal(logs, e.at) {
		return
	}
	e.at, e.fit = slices.Clone(logs), e.fitOf(logs)
	n := len(e.points)
	covariance := mat.NewSymDense(n, nil)
	for i, a := range e.points {
		for j, b := range e.points[:i] {
			covariance.SetSym(j, i, e.fit.between(a, b))
		}
		covariance.SetSym(i, i, 1+e.fit.Noise)
	}
	e.valid = e.factor.Factorize(covariance)
	if !e.valid {
		return
	}
	values := e.warp.at(e.fit.depth)
	ones := e.solve(slices.Repeat([]float64{1}, n))
	floats.AddConst(-floats.Dot(ones, values)/floats.Sum(ones), values)
	e.weights = e.solve(values)
	e.misfit = floats.Dot(e.weights, values)
	e.valid = e.misfit > 0
}

func (e *evidence) solve(values []float64) []float64 {
	var solved mat.VecDense
	_ = e.factor.SolveVecTo(&solved, mat.NewVecDense(len(values), values)) // it only warns of poor conditioning
	return solved.RawVector().Data
}

// cost is the negative logarithm of a fit's posterior, less a constant.
func (e *evidence) cost(logs []float64) float64 {
	const impossible = 1e9 // finite, so that a line search steps back from it
	e.moveTo(logs)
	if !e.valid {
		return impossible
	}
	cost := float64(len(e.points))/2*math.Log(e.misfit) + e.factor.LogDet()/2
	for i := 0; i < len(e.points) && !e.Labels; i++ { // the warp's Jacobian
		cost += math.Log(e.warp.heights[i] + e.fit.depth)
	}
	return cost + e.prior(logs, make([]float64, len(logs)))
}

// prior returns the prior's part of the cost, and adds its gradient.
func (e *evidence) prior(logs, gradient []float64) (cost float64) {
	dimensions := len(e.Categorical)
	for part, b := range scaleBeliefs(dimensions) {
		scales := logs[part*dimensions:][:dimensions]
		mean := stat.Mean(scales, nil)
		off := (mean - b.centre) / b.deviation
		cost += off * off / 2
		for d, scale := range scales {
			apart := (scale - mean) / scaleSpread
			cost += apart * apart / 2
			gradient[part*dimensions+d] += apart/scaleSpread + off/b.deviation/float64(dimensions)
		}
	}
	for i, b := range otherBeliefs {
		off := (logs[2*dimensions+i] - b.centre) / b.deviation
		cost += off * off / 2
		gradient[2*dimensions+i] += off / b.deviation
	}
	return cost
}

func (e *evidence) gradient(gradient, logs []float64) {
	e.moveTo(logs)
	clear(gradient)
	e.prior(logs, gradient)
	if !e.valid {
		return
	}
	var inverse mat.SymDense
	_ = e.factor.InverseTo(&inverse) // as in solve
	others, perMisfit := gradient[2*len(e.Categorical):], float64(len(e.points))/e.misfit
	// pull is twice the cost's derivative by one entry of the covariance.
	pull := func(i, j int) float64 { return inverse.At(j, i) - perMisfit*e.weights[i]*e.weights[j] }
	for i, a := range e.points {
		for j, b := range e.points[:i] {
			e.fit.addGradient(gradient, a, b, pull(i, j))
		}
		others[noise] += pull(i, i) / 2 * (e.fit.Noise - leastNoise)
		if !e.Labels {
			byDepth := 1 / (e.warp.heights[i] + e.fit.depth)
			others[depth] += (perMisfit*e.weights[i] + 1) * byDepth * (e.fit.depth - leastDepth)
		}
	}
}

// addGradient adds the gradient of the covariance of two points, times a weight.
func (k *Kernel) addGradient(gradient, a, b []float64, weight float64) {
	dimensions := len(a)
	squared, alone := 0.0, 0.0
	for d := range a {
		squared += k.gap(d, a[d], b[d]) * k.joint[d]
	}
	joint, slope := matern(squared)
	jointWeight, aloneWeight := -2*slope*weight*(1-k.aloneShare), 2*weight*k.aloneShare/float64(dimensions)
	for d := range a {
		gap := k.gap(d, a[d], b[d])
		term := 1 / (1 + gap*k.alone[d])
		alone += term
		gradient[d] += jointWeight * gap * k.joint[d]
		gradient[dimensions+d] += aloneWeight * term * (1 - term)
	}
	byOdds := k.aloneShare * (1 - k.aloneShare)
	gradient[2*dimensions+aloneOdds] += weight * byOdds * (alone/float64(dimensions) - joint)
}
