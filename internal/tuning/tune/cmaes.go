package tune

import (
	"math"
	"math/rand/v2"
	"slices"

	goptuna "github.com/c-bata/goptuna/cmaes"
	"gonum.org/v1/gonum/mat"

	"github.com/rehearse/rehearse/internal/base/input"
)

// cmaes drives goptuna's CMA-ES optimiser in the unit cube. A generation ends
// when enough of its own trials have reported; stragglers from earlier ones
// are not fed to it.
type cmaes struct {
	*Search
	sigma   float64
	restart string

	optimizer  *goptuna.Optimizer
	generation int // counts on through restarts
	solutions  []*goptuna.Solution

	firstSize, doublings int
	large                bool // whether this is one of the doubled runs
	largeLead            int  // the trials of the doubled runs, less those of the others
}

func newCMAES(s *Search, set *settings) algorithm {
	c := &cmaes{
		Search:    s,
		sigma:     set.number("sigma", 1.0/6, 1e-9, 1e3),
		restart:   set.choice("restart_strategy", "none", "ipop", "bipop"),
		firstSize: 4 + int(3*math.Log(float64(len(s.Space)))),
	}
	if len(s.Space) < 2 {
		set.fail("parameters", input.Errorf("cmaes needs at least two parameters").Fix("use tpe"))
		return c
	}
	centre := slices.Repeat([]float64{0.5}, len(s.Space))
	if err := c.start(centre, c.firstSize); err != nil {
		set.fail("algorithmName", input.From(err))
	}
	return c
}

// start replaces the optimiser, unless it fails.
func (c *cmaes) start(mean []float64, size int) error {
	bounds := mat.NewDense(len(mean), 2, slices.Repeat([]float64{0, 1}, len(mean)))
	o, err := goptuna.NewOptimizer(mean, c.sigma,
		goptuna.OptimizerOptionBounds(bounds), goptuna.OptimizerOptionPopulationSize(size))
	if err == nil {
		c.optimizer = o
	}
	return err
}

func (c *cmaes) propose(rng *rand.Rand) Proposal {
	goptuna.OptimizerOptionSeed(rng.Int64())(c.optimizer)
	unit, err := c.optimizer.Ask()
	if err != nil || slices.ContainsFunc(unit, math.IsNaN) {
		// The covariance has collapsed. Random points still make a generation,
		// after which told starts the optimiser again.
		unit = c.Space.Unit(c.Space.sample(rng))
	}
	return Fresh(c.Space.at(unit)).in(c.generation)
}

func (c *cmaes) added(ID) {}

func (c *cmaes) told(id ID) {
	t := &c.trials[id]
	if t.Group != c.generation || t.State == Abandoned {
		return
	}
	loss := min(c.loss(id), math.MaxFloat64)
	c.solutions = append(c.solutions, &goptuna.Solution{Params: c.Space.Unit(t.Point), Value: loss})
	if len(c.solutions) < c.optimizer.PopulationSize() {
		return
	}
	err := c.optimizer.Tell(c.solutions)
	c.solutions = nil
	c.generation++
	if err != nil || c.restart != "none" && c.optimizer.ShouldStop() {
		rng := c.seed.Numbered("restart", c.generation)
		// The first start succeeded with these bounds and sigma; if a larger
		// population is refused, the present optimiser simply carries on.
		_ = c.start(c.Space.Unit(c.Space.sample(rng)), c.nextSize(rng))
	}
}

// nextSize doubles the population (IPOP). BIPOP spends as many trials again on
// runs with small random populations (Hansen 2009).
func (c *cmaes) nextSize(rng *rand.Rand) int {
	const maxDoublings = 9
	evals := c.optimizer.PopulationSize() * c.optimizer.Generation()
	if c.large {
		c.largeLead += evals
	} else {
		c.largeLead -= evals
	}
	c.large = c.restart == "ipop" || c.restart == "bipop" && c.largeLead <= 0
	if !c.large {
		u := rng.Float64()
		return int(float64(c.firstSize) * math.Pow(2, float64(c.doublings)*u*u))
	}
	c.doublings = min(c.doublings+1, maxDoublings)
	return c.firstSize << c.doublings
}
