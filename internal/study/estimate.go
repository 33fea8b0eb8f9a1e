package study

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Estimate is a mean over seeds.
type Estimate struct {
	Mean float64 `json:"mean"`
	// Margin is half the width of the mean's 95% interval, by Student's t. It is
	// 0 for one seed.
	Margin float64 `json:"ci95"`
	Seeds  int     `json:"seeds"`
}

func estimate(values []float64) Estimate {
	e := Estimate{Seeds: len(values)}
	same := true
	for _, v := range values {
		same = same && v == values[0]
	}
	switch {
	case len(values) == 0:
	case same: // exactly, where a sum would round
		e.Mean = values[0]
	default:
		var deviation float64
		e.Mean, deviation = stat.MeanStdDev(values, nil)
		n := float64(len(values))
		e.Margin = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
	}
	return e
}
