package training

import (
	"math"
	"math/rand/v2"

	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// CurveOptions holds the knobs of the synthetic model.
type CurveOptions struct {
	Reports int     // in a full trial
	Noise   float64 // relative deviation of each reported gap
	Drift   float64 // how far the best values move over training, as a share of each range
}

// synthetic is a made-up learning curve over any space. The weights' quality
// runs from 0 to 1 and closes on a ceiling. Values near a hidden optimum raise
// the ceiling and the speed, and the optimum moves as the quality grows.
type synthetic struct {
	CurveOptions
	space     tune.Space
	direction tune.Direction
	axes      []axis
}

// axis places the optimum on one parameter, in its unit interval.
type axis struct {
	parameter    int
	start, drift float64
}

// Synthetic draws the hidden optimum from the seed. The parameter numbered
// budget, if any, sets a trial's length and has no optimum.
func Synthetic(space tune.Space, d tune.Direction, budget int, options CurveOptions, seed random.Seed) Model {
	m := &synthetic{CurveOptions: options, space: space, direction: d}
	for i := range space {
		rng := seed.Numbered("optimum", i)
		margin := 0.1 * (1 - options.Drift)
		a := axis{i, margin + rng.Float64()*(1-options.Drift-2*margin), options.Drift}
		if rng.IntN(2) == 0 {
			a.start, a.drift = 1-a.start, -a.drift
		}
		if space[i].Kind == tune.Categorical {
			a.start, a.drift = rng.Float64(), 0
		}
		if i != budget {
			m.axes = append(m.axes, a)
		}
	}
	return m
}

// fit is 1 at the optimum and falls towards 0 away from it.
func (m *synthetic) fit(point tune.Point, unit []float64, quality float64) float64 {
	const width, wrongCategory = 0.2, 0.3
	sum := 0.0
	for _, a := range m.axes {
		p := &m.space[a.parameter]
		off := unit[a.parameter] - a.start - a.drift*quality
		if p.Kind == tune.Categorical {
			off = wrongCategory
			if p.Quantile(a.start) == point[a.parameter] {
				off = 0
			}
		}
		sum += off * off
	}
	return math.Exp(-sum / float64(max(len(m.axes), 1)) / (2 * width * width))
}

// Train reports the quality when maximising, and 1 less the quality when minimising.
func (m *synthetic) Train(t Request, rng *rand.Rand) Leg {
	const pace = 4 // at the optimum, a full trial leaves e^-pace of the gap
	quality, unit := float64(t.From), m.space.Unit(t.Point)
	scores := make([]float64, steps(m.Reports, t.Length))
	for i := range scores {
		fit := m.fit(t.Point, unit, quality)
		ceiling, speed := 0.5+0.5*fit, 0.3+0.7*fit
		quality += (ceiling - quality) * -math.Expm1(-pace*speed/float64(m.Reports))
		scores[i] = min((1-quality)*math.Exp(m.Noise*rng.NormFloat64()), 1)
		if m.direction == tune.Maximize {
			scores[i] = 1 - scores[i]
		}
	}
	return Leg{Scores: scores, Saved: Checkpoint(quality)}
}
