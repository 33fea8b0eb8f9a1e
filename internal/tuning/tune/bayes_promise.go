package tune

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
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
	failures                *gp.Model
	failsAbove, leastSafety float64
	running                 [][]float64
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

// believe takes trials that have no score to be as predicted. Nothing is then left to learn at their points.
// If they are still running, nothing is left to gain there either, so parallel trials spread out.
func (p *promise) believe(points [][]float64, running bool) {
	for _, point := range points {
		mean, _ := p.scores.Predict(point)
		p.scores.Suppose(point, mean)
		if running {
			p.best, p.running = min(p.best, mean), append(p.running, point)
		}
	}
}

// of returns the logarithm of a point's worth, which far from the best would round to 0.
func (p *promise) of(point []float64) float64 {
	const boundDeviations, leastGain = 1.96, 0.01 // skopt's kappa and xi
	if p.isTaken(point) {
		return math.Inf(-1)
	}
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
	// Gains are largest where the scores' trend runs on into failures, so no gain makes up for a likely failure.
	const prohibitive = 1e9
	safety := p.safety(point)
	return worth + logBelow(safety) - prohibitive*max(0, p.leastSafety-safety)
}

// isTaken reports whether a trial is running next to a point. A model that is sure of itself would put them all there.
func (p *promise) isTaken(point []float64) bool {
	const near = 0.02
	return slices.ContainsFunc(p.running, func(other []float64) bool { return floats.Distance(point, other, 2) < near })
}

// safety returns by how many deviations a point is on the side of success.
func (p *promise) safety(point []float64) float64 {
	mean, deviation := p.failures.Predict(point)
	return (p.failsAbove - mean) / math.Hypot(deviation, p.failures.Noise())
}

// expect takes a model of failures. If they come by chance anywhere, no point is held to be much safer than all.
func (p *promise) expect(failures *gp.Model, failsAbove float64) {
	p.failures, p.failsAbove = failures, failsAbove
	safest := math.Inf(-1)
	for _, point := range p.leaders {
		safest = max(safest, p.safety(point))
	}
	p.leastSafety = min(0, safest-1)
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
