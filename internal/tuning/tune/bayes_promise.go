package tune

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/rehearse/rehearse/internal/tuning/tune/gp"
)

// promise is an acquisition function: how much a point of the unit cube is worth trying.
type promise struct {
	name   string
	scores *gp.Model
	// leaders is the points tried, by their predicted loss, and best the least of those. Under noise the
	// least that was measured is mostly luck.
	leaders [][]float64
	best    float64
	// failures, unless nil, predicts more than failsAbove where trials fail.
	failures   *gp.Model
	failsAbove float64
}

func newPromise(name string, scores *gp.Model, points [][]float64) *promise {
	ranked := make([]candidate, len(points))
	for i, point := range points {
		mean, _ := scores.Predict(point)
		ranked[i] = candidate{point, -mean}
	}
	slices.SortStableFunc(ranked, worthiestFirst)
	p := &promise{name: name, scores: scores, best: -ranked[0].worth}
	for _, c := range ranked {
		p.leaders = append(p.leaders, c.at)
	}
	return p
}

// avoid takes trials that are running, or gave no score, to be as predicted but no better than the best.
// Nothing is then left to learn or to gain at their points, so parallel trials spread out.
func (p *promise) avoid(points [][]float64) {
	for _, point := range points {
		mean, _ := p.scores.Predict(point)
		p.scores.Suppose(point, max(mean, p.best))
	}
}

// of returns the logarithm of a point's worth, which far from the best would round to 0.
func (p *promise) of(point []float64) float64 {
	const boundDeviations, leastGain = 1.96, 0.01 // skopt's kappa and xi
	mean, deviation := p.scores.Predict(point)
	var worth float64
	switch p.name {
	case "LCB":
		worth = boundDeviations*deviation - mean
	case "PI", "PIps":
		worth = logBelow((p.best - leastGain - mean) / deviation)
	default:
		worth = math.Log(deviation) + logImprovement((p.best-mean)/deviation)
	}
	if p.failures == nil {
		return worth
	}
	mean, deviation = p.failures.Predict(point)
	return worth + logBelow((p.failsAbove-mean)/math.Hypot(deviation, p.failures.Noise()))
}

// farTail is the number of deviations beyond which a normal's tail is taken from its asymptote.
const farTail = -6

// logBelow returns the logarithm of the chance that a unit normal is below z.
func logBelow(z float64) float64 {
	if z < farTail {
		return distuv.UnitNormal.LogProb(z) - math.Log(-z)
	}
	return math.Log(distuv.UnitNormal.CDF(z))
}

// logImprovement returns the logarithm of how far a unit normal is expected to be below z.
func logImprovement(z float64) float64 {
	if z < farTail {
		return distuv.UnitNormal.LogProb(z) - math.Log(z*z+3)
	}
	return math.Log(distuv.UnitNormal.Prob(z) + z*distuv.UnitNormal.CDF(z))
}

// candidate is a point of the unit cube and its worth.
type candidate struct {
	at    []float64
	worth float64
}

func worthiestFirst(a, b candidate) int { return cmp.Compare(b.worth, a.worth) }
