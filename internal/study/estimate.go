package study

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rehearse/rehearse/internal/measure/result"
)

// Estimate is a mean over seeds.
type Estimate struct {
	Mean float64 `json:"mean"`
	// Margin is half the width of the mean's 95% interval, by Student's t. It is
	// 0 for one seed.
	Margin float64 `json:"ci95"`
	Seeds  int     `json:"seeds"`
}

// estimate needs at least one value.
func estimate(values []float64) Estimate {
	if slices.Min(values) == slices.Max(values) { // exactly that, where a sum would round
		return Estimate{Mean: values[0], Seeds: len(values)}
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	n := float64(len(values))
	margin := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
	return Estimate{Mean: mean, Margin: margin, Seeds: len(values)}
}

func figuresOf(runs []Run) (figures []result.Figures, err error) {
	figures = make([]result.Figures, len(runs))
	for i, r := range runs {
		figures[i], err = r.Result.Figures()
		if err != nil {
			return nil, err
		}
	}
	return figures, nil
}

// means estimates each figure over the seeds that have it.
func means(bySeed []result.Figures) map[string]Estimate {
	values := map[string][]float64{}
	for _, figures := range bySeed {
		for key, value := range figures {
			if !math.IsNaN(value) {
				values[key] = append(values[key], value)
			}
		}
	}
	estimates := make(map[string]Estimate, len(values))
	for key, found := range values {
		if absent := len(bySeed) - len(found); absent > 0 && result.QuantityOf(key).ZeroIfAbsent {
			found = append(found, make([]float64, absent)...)
		}
		estimates[key] = estimate(found)
	}
	return estimates
}
