package main

import (
	"math"
	"strconv"

	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// problem is a function to minimise. Its arguments are the parameters' values, and a category's position in its list.
type problem struct {
	name  string
	space []tune.ParameterSpec
	least float64
	// noise is the deviation of what is added to each score. Regret is of the value without it.
	noise float64
	value func(x []float64) float64 // NaN where a trial fails
}

// The ranges are off centre, so that no search gains by trying the middle.
var problems = []problem{
	{name: "branin 2", space: []tune.ParameterSpec{number(0, -5, 10), number(1, 0, 15)}, least: 0.397887, value: branin},
	{name: "goldstein-price 2", space: cube(2, -2, 2), least: 3, value: goldsteinPrice},
	{name: "hartmann 3", space: cube(3, 0, 1), least: -3.862783, value: hartmann(hartmann3)},
	{name: "rosenbrock 4", space: cube(4, -2, 3), value: rosenbrock},
	{name: "rastrigin 5", space: cube(5, -4, 6), value: rastrigin},
	{name: "michalewicz 5", space: cube(5, 0, math.Pi), least: -4.687659, value: michalewicz},
	{name: "schwefel 4", space: cube(4, -500, 500), value: schwefel},
	{name: "hartmann 6", space: cube(6, 0, 1), least: -3.322369, value: hartmann(hartmann6)},
	{name: "styblinski-tang 8", space: cube(8, -5, 5), least: -39.166166 * 8, value: styblinskiTang},
	{name: "ackley 8", space: cube(8, -20, 35), value: ackley},
	{name: "levy 10", space: cube(10, -10, 10), value: levy},
	{name: "noisy branin 2", space: []tune.ParameterSpec{number(0, -5, 10), number(1, 0, 15)}, least: 0.397887,
		noise: 1, value: branin},
	{name: "noisy hartmann 6", space: cube(6, 0, 1), least: -3.322369, noise: 0.1, value: hartmann(hartmann6)},
	{name: "mixed 6", space: trainingSpace, value: training},
	{name: "mixed 6, noisy", space: trainingSpace, noise: 0.03, value: training},
	{name: "mixed 6, failing", space: trainingSpace, value: trainingThatDiverges},
}

func number(i int, low, high float64) tune.ParameterSpec {
	text := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
	return tune.ParameterSpec{Name: "x" + strconv.Itoa(i), Kind: tune.Double, Min: text(low), Max: text(high)}
}

func cube(dimensions int, low, high float64) (space []tune.ParameterSpec) {
	for i := range dimensions {
		space = append(space, number(i, low, high))
	}
	return space
}

func square(x float64) float64 { return x * x }

func sum(x []float64, term func(i int, x float64) float64) (total float64) {
	for i := range x {
		total += term(i, x[i])
	}
	return total
}

func branin(x []float64) float64 {
	valley := x[1] - 5.1/square(2*math.Pi)*square(x[0]) + 5/math.Pi*x[0] - 6
	return square(valley) + 10*(1-1/(8*math.Pi))*math.Cos(x[0]) + 10
}

func goldsteinPrice(p []float64) float64 {
	x, y := p[0], p[1]
	first := 1 + square(x+y+1)*(19-14*x+3*x*x-14*y+6*x*y+3*y*y)
	return first * (30 + square(2*x-3*y)*(18-32*x+12*x*x+48*y-36*x*y+27*y*y))
}

// wells is the steepness and the centre of each of Hartmann's four.
type wells [4][2][]float64

var (
	hartmann3 = wells{
		{{3, 10, 30}, {.3689, .1170, .2673}}, {{.1, 10, 35}, {.4699, .4387, .7470}},
		{{3, 10, 30}, {.1091, .8732, .5547}}, {{.1, 10, 35}, {.0381, .5743, .8828}},
	}
	hartmann6 = wells{
		{{10, 3, 17, 3.5, 1.7, 8}, {.1312, .1696, .5569, .0124, .8283, .5886}},
		{{.05, 10, 17, .1, 8, 14}, {.2329, .4135, .8307, .3736, .1004, .9991}},
		{{3, 3.5, 1.7, 10, 17, 8}, {.2348, .1451, .3522, .2883, .3047, .6650}},
		{{17, 8, .05, 10, .1, 14}, {.4047, .8828, .8732, .5743, .1091, .0381}},
	}
)

func hartmann(w wells) func([]float64) float64 {
	return func(x []float64) float64 {
		return -sum([]float64{1, 1.2, 3, 3.2}, func(n int, depth float64) float64 {
			return depth * math.Exp(-sum(x, func(i int, x float64) float64 { return w[n][0][i] * square(x-w[n][1][i]) }))
		})
	}
}

func rosenbrock(x []float64) float64 {
	return sum(x[1:], func(i int, next float64) float64 { return 100*square(next-square(x[i])) + square(1-x[i]) })
}

func rastrigin(x []float64) float64 {
	return sum(x, func(_ int, x float64) float64 { return 10 + x*x - 10*math.Cos(2*math.Pi*x) })
}

func michalewicz(x []float64) float64 {
	return -sum(x, func(i int, x float64) float64 {
		return math.Sin(x) * math.Pow(math.Sin(float64(i+1)*x*x/math.Pi), 20)
	})
}

func schwefel(x []float64) float64 {
	return sum(x, func(_ int, x float64) float64 { return 418.9829 - x*math.Sin(math.Sqrt(math.Abs(x))) })
}

func styblinskiTang(x []float64) float64 {
	return sum(x, func(_ int, x float64) float64 { return (x*x*x*x - 16*x*x + 5*x) / 2 })
}

func ackley(x []float64) float64 {
	n := float64(len(x))
	radius := math.Sqrt(sum(x, func(_ int, x float64) float64 { return x * x }) / n)
	ripple := sum(x, func(_ int, x float64) float64 { return math.Cos(2 * math.Pi * x) }) / n
	return 20 + math.E - 20*math.Exp(-radius/5) - math.Exp(ripple)
}

func levy(x []float64) float64 {
	w := func(x float64) float64 { return 1 + (x-1)/4 }
	last := w(x[len(x)-1])
	middle := sum(x[:len(x)-1], func(_ int, x float64) float64 {
		return square(w(x)-1) * (1 + 10*square(math.Sin(math.Pi*w(x)+1)))
	})
	return square(math.Sin(math.Pi*w(x[0]))) + middle + square(last-1)*(1+square(math.Sin(2*math.Pi*last)))
}

var trainingSpace = []tune.ParameterSpec{
	{Name: "lr", Kind: tune.Double, Min: "1e-5", Max: "1", Distribution: tune.LogUniform},
	{Name: "optimiser", Kind: tune.Categorical, List: []string{"sgd", "adam", "rmsprop", "lion"}},
	{Name: "depth", Kind: tune.Int, Min: "1", Max: "12"},
	{Name: "width", Kind: tune.Int, Min: "16", Max: "1024", Distribution: tune.LogUniform},
	{Name: "dropout", Kind: tune.Double, Min: "0", Max: "0.8"},
	{Name: "activation", Kind: tune.Categorical, List: []string{"tanh", "relu", "gelu"}},
}

// training is a made-up loss, in which the best rate depends on the optimiser and the best dropout on the width.
func training(x []float64) float64 {
	optimiser, doublings := int(x[1]), math.Log2(x[3]/256)
	rate := math.Log10(x[0]) - []float64{-1, -3, -2.5, -4}[optimiser]
	return []float64{0.15, 0, 0.1, 0.05}[optimiser] + 1 - math.Exp(-square(rate)/2) + square(x[2]-7)/100 +
		square(doublings)/40 + 2*square(x[4]-0.25-doublings/20) + []float64{0.2, 0.04, 0}[int(x[5])]
}

// trainingThatDiverges fails not far beyond the best rate, and for the largest networks.
func trainingThatDiverges(x []float64) float64 {
	if x[0] > 3*[]float64{1e-1, 1e-3, 3e-3, 1e-4}[int(x[1])] || x[2]*x[3] > 3000 {
		return math.NaN()
	}
	return training(x)
}
