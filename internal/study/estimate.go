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

// estimate is zero if there are no values.
func estimate(values []float64) Estimate {
	switch {
	case len(values) == 0:
		return Estimate{}
	case slices.Min(values) == slices.Max(values): // exactly that, where a sum would round
		return Estimate{Mean: values[0], Seeds: len(values)}
	}
	mean, deviation := stat.MeanStdDev(values, nil)
	margin := studentsT(len(values), 0.05) * deviation / math.Sqrt(float64(len(values)))
	return Estimate{Mean: mean, Margin: margin, Seeds: len(values)}
}

// studentsT returns the standard errors by which a mean of some values misses, on either side, with a chance.
func studentsT(values int, chance float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(values - 1)}.Quantile(1 - chance/2)
}

// luck returns the Margin of the wider interval that a verdict goes by.
func (e Estimate) luck() float64 {
	if e.Margin == 0 {
		return 0
	}
	return e.Margin * studentsT(e.Seeds, falseWins) / studentsT(e.Seeds, 0.05)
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

// samples is each figure by seed. One that a seed lacks is NaN.
type samples map[string][]float64

func samplesOf(bySeed []result.Figures) samples {
	s := samples{}
	for _, figures := range bySeed {
		for key := range figures {
			s[key] = nil
		}
	}
	for key := range s {
		for _, figures := range bySeed {
			value, found := figures[key]
			if !found {
				value = absent(key)
			}
			s[key] = append(s[key], value)
		}
	}
	return s
}

// absent returns the value of a figure that a result leaves out.
func absent(key string) float64 {
	if result.QuantityOf(key).ZeroIfAbsent {
		return 0
	}
	return math.NaN()
}

func (s samples) at(key string, seed int) float64 {
	if s[key] == nil {
		return absent(key)
	}
	return s[key][seed]
}

// change estimates how far a figure is above another's, over the seeds at which both have it.
func change(to, from samples, key string, seeds int) Estimate {
	var changes []float64
	for seed := range seeds {
		difference := to.at(key, seed) - from.at(key, seed)
		if !math.IsNaN(difference) {
			changes = append(changes, difference)
		}
	}
	return estimate(changes)
}

// means estimates each figure over the seeds that have it.
func (s samples) means() map[string]Estimate {
	estimates := make(map[string]Estimate, len(s))
	for key, values := range s {
		found := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
		if len(found) > 0 {
			estimates[key] = estimate(found)
		}
	}
	return estimates
}
