package training

import (
	"math"
	"math/rand/v2"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// simplePBT is the toy problem of Katib's simple-pbt example. The best learning
// rate rises until the accuracy is 50% and then falls, so no fixed rate does well.
type simplePBT struct {
	rate  *tune.Parameter
	index int
}

// SimplePBT takes the parameter named lr, or else the first, as the learning rate.
func SimplePBT(space tune.Space, d tune.Direction) (Model, error) {
	i := max(space.Index("lr"), 0)
	m := simplePBT{&space[i], i}
	if d != tune.Maximize {
		return nil, input.Errorf("the simple-pbt model reports an accuracy, but the objective is to minimize").
			Fix("use the model synthetic")
	}
	if !(m.value(m.rate.Quantile(0)) >= 0) {
		return nil, input.Errorf("the simple-pbt model needs a learning rate, and %q is not a positive number",
			m.rate.Name)
	}
	return m, nil
}

func (m simplePBT) value(v float64) float64 {
	if m.rate.Kind == tune.Double || m.rate.Kind == tune.Int {
		return v
	}
	return tune.ParseScore(m.rate.Format(v))
}

func (m simplePBT) Train(t Request, rng *rand.Rand) Leg {
	accuracy, rate := float64(t.From), m.value(t.Point[m.index])
	for range steps(20, t.Length) {
		ideal := min(max(0.01*min(accuracy, 100-accuracy)/50, 0.001), 0.01)
		off := min(max(rate, ideal)/min(rate, ideal), math.MaxFloat64)
		luck := rng.Float64()
		if off < 3 {
			accuracy += luck / off
		} else if rate > ideal {
			accuracy -= (off - 3) * luck
		}
		accuracy = min(max(accuracy+2*rng.NormFloat64(), 0), 100)
	}
	return Leg{Scores: []float64{math.Round(accuracy*100) / 1e4}, Saved: Checkpoint(accuracy)}
}
