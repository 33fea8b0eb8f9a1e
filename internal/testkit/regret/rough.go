package main

import (
	"math"
	"strconv"

	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// rough is functions that suit a Gaussian process badly: rippled, ridged, stepped or noisy ones, and one of needles.
var rough = []problem{
	{name: "eggholder 2", space: cube(2, -512, 512), least: -959.640663, value: eggholder},
	{name: "drop-wave 2", space: cube(2, -4, 6), least: -1, value: dropWave},
	{name: "bukin 2", space: []tune.ParameterSpec{number(0, -15, -5), number(1, -3, 3)}, value: bukin},
	{name: "shekel 4", space: cube(4, 0, 10), least: -10.1532, value: shekel},
	{name: "griewank 6", space: cube(6, -400, 600), value: griewank},
	{name: "zakharov 6", space: cube(6, -5, 10), value: zakharov},
	{name: "dixon-price 7", space: cube(7, -10, 10), value: dixonPrice},
	{name: "rastrigin 10", space: cube(10, -4, 6), value: rastrigin},
	{name: "whole rosenbrock 5", space: wholeCube(5, -6, 9), value: rosenbrock},
	{name: "noisy ackley 5", space: cube(5, -20, 35), noise: 1, value: ackley},
	{name: "noisy rosenbrock 3", space: cube(3, -2, 3), noise: 2, value: rosenbrock},
}

func wholeCube(dimensions, low, high int) (space []tune.ParameterSpec) {
	for i := range dimensions {
		space = append(space, tune.ParameterSpec{
			Name: "n" + strconv.Itoa(i), Kind: tune.Int, Min: strconv.Itoa(low), Max: strconv.Itoa(high),
		})
	}
	return space
}

func eggholder(p []float64) float64 {
	x, y := p[0], p[1]+47
	return -y*math.Sin(math.Sqrt(math.Abs(y+x/2))) - x*math.Sin(math.Sqrt(math.Abs(x-y)))
}

func dropWave(x []float64) float64 {
	radius := math.Hypot(x[0], x[1])
	return -(1 + math.Cos(12*radius)) / (square(radius)/2 + 2)
}

func bukin(x []float64) float64 {
	return 100*math.Sqrt(math.Abs(x[1]-square(x[0])/100)) + math.Abs(x[0]+10)/100
}

// shekel has five wells.
func shekel(x []float64) float64 {
	centres := [][]float64{{4, 4, 4, 4}, {1, 1, 1, 1}, {8, 8, 8, 8}, {6, 6, 6, 6}, {3, 7, 3, 7}}
	return -sum([]float64{0.1, 0.2, 0.2, 0.4, 0.4}, func(n int, width float64) float64 {
		return 1 / (width + sum(x, func(i int, x float64) float64 { return square(x - centres[n][i]) }))
	})
}

func griewank(x []float64) float64 {
	product := 1.0
	for i := range x {
		product *= math.Cos(x[i] / math.Sqrt(float64(i+1)))
	}
	return 1 + sum(x, func(_ int, x float64) float64 { return x * x / 4000 }) - product
}

func zakharov(x []float64) float64 {
	tilt := sum(x, func(i int, x float64) float64 { return float64(i+1) * x / 2 })
	return sum(x, func(_ int, x float64) float64 { return x * x }) + square(tilt) + square(square(tilt))
}

func dixonPrice(x []float64) float64 {
	return square(x[0]-1) + sum(x[1:], func(i int, next float64) float64 {
		return float64(i+2) * square(2*square(next)-x[i])
	})
}
