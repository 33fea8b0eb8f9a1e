package tune

import (
	"math"
	"math/rand/v2"

	goptuna "github.com/c-bata/goptuna/tpe"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// jointTPE is the Parzen estimator over whole points, as in Optuna's multivariate
// TPE, so that it keeps what is good only together. It splits the trials as tpe does.
type jointTPE struct{ *tpe }

func newJointTPE(s *Search, set *settings) algorithm { return jointTPE{newTPE(s, set).(*tpe)} }

func (t jointTPE) propose(rng *rand.Rand) Proposal {
	good, bad := t.split()
	if len(good)+len(bad) < t.startup {
		return Fresh(t.Space.sample(rng))
	}
	// Running trials count as bad, so that parallel ones spread out.
	running := t.trialsWhere(func(trial *Trial) bool { return trial.State == Running })
	l, g := t.cloud(good), t.cloud(append(bad, running[max(0, len(running)-maxBad):]...))
	var best Point
	bestRatio := math.Inf(-1)
	for range t.candidates {
		point := l.draw(rng)
		unit := t.Space.Unit(point)
		ratio := l.logDensity(unit) - g.logDensity(unit)
		if best == nil || ratio > bestRatio {
			best, bestRatio = point, ratio
		}
	}
	return Fresh(best)
}

// cloud is a density in the unit cube: a kernel round each of some trials, and a flat one as the prior.
type cloud struct {
	space   Space
	centres [][]float64
	weights []float64 // of the centres and then of the prior
	// width is a kernel's deviation in a number, and redraw its chance of another draw of a category.
	width, redraw float64
	inside        []float64 // by centre: the logarithm of its kernel's share that is in the cube
}

func (t jointTPE) cloud(trials []ID) *cloud {
	n := float64(max(len(trials), 1))
	scott := 0.2 * math.Pow(n, -1/float64(len(t.Space)+4))
	c := &cloud{space: t.Space, width: scott, redraw: 1 / (n + 1)}
	c.weights = append(goptuna.DefaultWeights(len(trials)), t.prior)
	for _, id := range trials {
		centre, inside := t.Space.Unit(t.trials[id].Point), 0.0
		for i, u := range centre {
			if kernel := (distuv.Normal{Mu: u, Sigma: c.width}); t.Space[i].Kind != Categorical {
				inside += math.Log(kernel.CDF(1) - kernel.CDF(0))
			}
		}
		c.centres, c.inside = append(c.centres, centre), append(c.inside, inside)
	}
	return c
}

func (c *cloud) draw(rng *rand.Rand) Point {
	k := pick(c.weights, rng)
	if k == len(c.centres) {
		return c.space.sample(rng)
	}
	return c.space.at(each(c.space, func(i int) float64 {
		kernel := distuv.Normal{Mu: c.centres[k][i], Sigma: c.width}
		switch u := rng.Float64(); {
		case c.space[i].Kind != Categorical:
			return kernel.Quantile(kernel.CDF(0) + u*(kernel.CDF(1)-kernel.CDF(0)))
		case rng.Float64() < c.redraw:
			return u
		}
		return kernel.Mu
	}))
}

// logDensity leaves out the sum of the weights, which is the same at every point.
func (c *cloud) logDensity(unit []float64) float64 {
	terms := []float64{math.Log(c.weights[len(c.centres)])}
	peak := -math.Log(c.width * math.Sqrt(2*math.Pi))
	for k, centre := range c.centres {
		term := math.Log(c.weights[k]) - c.inside[k]
		for i, u := range unit {
			z := (u - centre[i]) / c.width
			switch {
			case c.space[i].Kind != Categorical:
				term += peak - z*z/2
			case z == 0:
				term += math.Log(c.redraw + (1-c.redraw)*float64(c.space[i].size()))
			default:
				term += math.Log(c.redraw)
			}
		}
		terms = append(terms, term)
	}
	return floats.LogSumExp(terms)
}
