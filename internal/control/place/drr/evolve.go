package drr

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// The search is an evolution strategy with mirrored samples. Lengths are those of a search.point.
const (
	pairsARound = 32
	nudgeSize   = 0.1  // the standard deviation of a nudge to each weight
	firstStep   = 0.02 // that of a round's step in each weight; it falls to 0 by the last round
)

// search is a walk among weights. One placement changes a run's cost too little and too late to be judged
// by itself, so it compares whole runs of one episode under two opposite nudges.
type search struct {
	// point is the weights in units of their features' spreads. Its length is 1, since no choice depends on that.
	point  vector
	spread vector
	rng    *rand.Rand
}

func newSearch(from *pupil, rng *rand.Rand) *search {
	s := &search{spread: from.spread(), rng: rng}
	floats.MulTo(s.point[:], from.weights[:], s.spread[:])
	s.normalise()
	return s
}

func (s *search) normalise() {
	if length := math.Sqrt(s.point.dot(&s.point)); length > 0 {
		floats.Scale(1/length, s.point[:])
	}
}

// weights returns those of the point, rounded as they are stored.
func (s *search) weights() vector { return s.nudged(&vector{}, 0) }

func (s *search) nudged(direction *vector, by float64) (weights vector) {
	for f := range weights {
		weights[f] = math.Round((s.point[f]+by*direction[f])/s.spread[f]*1e6) / 1e6
	}
	return weights
}

// round tries nudges on the training episodes from first on, and steps towards those that did better.
func (s *search) round(env Environment, first int, step float64) error {
	var directions [pairsARound]vector
	for i := range directions {
		for f := range directions[i] {
			directions[i][f] = s.rng.NormFloat64()
		}
	}
	var gains [pairsARound]float64
	err := each(pairsARound, func(i int) error {
		along, against := s.nudged(&directions[i], nudgeSize), s.nudged(&directions[i], -nudgeSize)
		costs, err := compare(env(Episode{Training, first + i}), placementWith(along), placementWith(against))
		gains[i] = costs[0].gainOver(costs[1])
		return err
	})
	size := floats.Norm(gains[:], 2)
	if err != nil || size == 0 {
		return err
	}
	for i := range directions {
		s.point.addScaled(step*gains[i]/size, &directions[i])
	}
	s.normalise()
	return nil
}
