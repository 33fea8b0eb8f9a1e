package tune

import (
	"math"
	"math/rand/v2"

	"github.com/c-bata/goptuna/sobol"

	"github.com/rehearse/rehearse/internal/base/input"
)

// The algorithms in this file take no notice of results.

type randomSweep struct{ *Search }

func newRandom(s *Search, _ *settings) algorithm { return randomSweep{s} }

func (r randomSweep) propose(rng *rand.Rand) Proposal { return Fresh(r.Space.sample(rng)) }

// grid visits every combination, with the last parameter changing fastest.
type grid struct {
	*Search
	size int // saturates at math.MaxInt
}

func newGrid(s *Search, set *settings) algorithm {
	g := &grid{s, 1}
	for i := range s.Space {
		switch n := s.Space[i].size(); {
		case n == 0:
			set.fail("parameters."+s.Space[i].Name, input.Errorf("grid search needs a step on every double"))
		case g.size > math.MaxInt/n:
			g.size = math.MaxInt
		default:
			g.size *= n
		}
	}
	return g
}

func (g *grid) propose(*rand.Rand) Proposal {
	point := make(Point, len(g.Space))
	for i, rest := len(point)-1, g.Len(); i >= 0; i-- {
		p := &g.Space[i]
		point[i] = p.nth(float64(rest % p.size()))
		rest /= p.size()
	}
	return Fresh(point)
}

// sobolSweep gives trial n the nth point of the Sobol sequence.
type sobolSweep struct {
	*Search
	engine *sobol.Engine
	drawn  int
	last   []float64
}

func newSobol(s *Search, _ *settings) algorithm {
	return &sobolSweep{Search: s, engine: sobol.NewEngine(uint32(len(s.Space)))}
}

func (s *sobolSweep) propose(*rand.Rand) Proposal {
	for ; s.drawn <= s.Len(); s.drawn++ {
		s.last = s.engine.Draw()
	}
	return Fresh(s.Space.at(s.last))
}
