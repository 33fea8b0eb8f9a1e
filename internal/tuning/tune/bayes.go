package tune

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/rehearse/rehearse/internal/tuning/tune/gp"
)

// bayes is Bayesian optimisation: it fits a Gaussian process to the scores, and tries the point that promises most.
// Where trials fail, a second process learns that, so that failures by chance leave the first unharmed.
type bayes struct {
	*Search
	initial     int
	acquisition string
	refine      bool
	categorical []bool
	turns       []turn
	parzen      algorithm

	scores, failures learned
}

// turn is one way to choose a trial. The default takes three in rotation, as a hedge against a wrong model.
type turn uint8

const (
	anywhere      turn = iota
	otherCategory      // anywhere, if there is no categorical parameter
	nearBest
	// byDensity asks TPE, which goes by ranks alone. It finds the middle of a broad
	// basin under noise or ripples, where the process sees only the ripples.
	byDensity
)

// learned is a fit, and the trials that it is of. It is a cache: the same trials always give the same fit.
type learned struct {
	from []ID
	fit  *gp.Fit
}

func newBayes(s *Search, set *settings) algorithm {
	b := &bayes{
		Search:      s,
		initial:     set.integer("n_initial_points", 10, 0, maxBad),
		acquisition: set.choice("acq_func", "gp_hedge", "EI", "EIps", "LCB", "PI", "PIps"),
		refine:      set.choice("acq_optimizer", "auto", "lbfgs", "sampling") != "sampling",
		categorical: each(s.Space, func(i int) bool { return s.Space[i].Kind == Categorical }),
	}
	b.turns, b.parzen = []turn{anywhere}, newTPE(s, &settings{})
	if b.acquisition == "gp_hedge" {
		b.turns = []turn{otherCategory, byDensity, nearBest}
	}
	if estimator := set.choice("base_estimator", "GP", "RF", "ET", "GBRT"); estimator != "GP" {
		s.Notes = append(s.Notes, fmt.Sprintf("base_estimator is %s, but the search uses a Gaussian process.", estimator))
	}
	return b
}

func (b *bayes) propose(rng *rand.Rand) Proposal {
	const leastScored = 3
	h := &hunt{space: b.Space, rng: rng, tried: b.tried}
	if b.Len() < b.initial {
		return Fresh(h.untried(b.initialPoint(rng)))
	}
	turn := b.turns[b.Len()%len(b.turns)]
	if turn == byDensity {
		return Fresh(h.untried(b.parzen.propose(rng).Point))
	}
	scored := b.trialsWhere((*Trial).Scored)
	fit := b.learn(&b.scores, scored, b.loss, false)
	if fit == nil || len(scored) < leastScored {
		return Fresh(h.untried(b.Space.sample(rng)))
	}
	known := b.thin(scored, b.mostPoints(), b.loss)
	points := b.units(known)
	h.promise = newPromise(b.acquisition, fit.Condition(points, valuesOf(known, b.loss)), points)
	running := b.trialsWhere(func(t *Trial) bool { return t.State == Running })
	failed := b.trialsWhere(func(t *Trial) bool { return t.Finished() && !t.Scored() })
	h.promise.believe(b.units(b.latest(running)), true)
	h.promise.believe(b.units(b.latest(failed)), false)
	b.expectFailures(h.promise)
	switch turn {
	case otherCategory:
		h.holdOtherCategory()
	case nearBest:
		h.stayNear()
	}
	return Fresh(h.run(b.refine))
}

// initialPoint returns one of a Latin hypercube: each of the first trials has a slice of every range to itself.
func (b *bayes) initialPoint(rng *rand.Rand) Point {
	order := b.seed.Stream("initial points")
	return b.Space.at(each(b.Space, func(int) float64 {
		return (float64(order.Perm(b.initial)[b.Len()]) + rng.Float64()) / float64(b.initial)
	}))
}

// expectFailures gives the promise a model of where trials end with no score, if some have.
func (b *bayes) expectFailures(p *promise) {
	failed := func(id ID) float64 {
		if b.trials[id].Scored() {
			return 0
		}
		return 1
	}
	finished := b.trialsWhere((*Trial).Finished)
	fit := b.learn(&b.failures, finished, failed, true)
	if fit == nil {
		return
	}
	known := b.thin(finished, b.mostPoints(), failed)
	labels := valuesOf(known, failed)
	p.expect(fit.Condition(b.units(known), labels), slices.Max(fit.Warped(labels))/2)
}

// learn returns a fit to most of some trials, or nil if all have the same value. Fitting is the
// larger part of the work, so it is done anew only each time that the trials have grown by a tenth.
func (b *bayes) learn(last *learned, trials []ID, value func(ID) float64, labels bool) *gp.Fit {
	differs := slices.IndexFunc(trials, func(id ID) bool { return value(id) != value(trials[0]) })
	if differs < 0 {
		return nil
	}
	count := differs + 1
	for next := count; next <= len(trials); next += 1 + next/10 {
		count = next
	}
	if !slices.Equal(last.from, trials[:count]) {
		known := b.thin(trials[:count], b.mostPoints()*2/3, value)
		shape := gp.Shape{Categorical: b.categorical, Labels: labels}
		*last = learned{trials[:count], gp.NewFit(shape, b.units(known), valuesOf(known, value))}
	}
	return last.fit
}

// mostPoints bounds the cost of a model, which grows with the dimensions and the square of the points or faster.
func (b *bayes) mostPoints() int {
	const most, mostPairTerms = 200, 1_000_000
	return min(most, int(math.Sqrt(mostPairTerms/float64(len(b.Space)))))
}

// thin keeps some of too many trials: the lowest and the highest, half of the
// rest from those nearest to the best, and the others evenly spaced over the history.
func (b *bayes) thin(trials []ID, most int, value func(ID) float64) []ID {
	if len(trials) <= most {
		return trials
	}
	byValue := func(x, y ID) int { return cmp.Compare(value(x), value(y)) }
	best := slices.MinFunc(trials, func(x, y ID) int { return cmp.Compare(b.loss(x), b.loss(y)) })
	centre, distance := b.Space.Unit(b.trials[best].Point), map[ID]float64{}
	for _, id := range trials {
		distance[id] = floats.Distance(centre, b.Space.Unit(b.trials[id].Point), 2)
	}
	nearest := slices.SortedStableFunc(slices.Values(trials), func(x, y ID) int {
		return cmp.Compare(distance[x], distance[y])
	})
	kept, others := slices.Clone(nearest[:most/2]), nearest[most/2:]
	slices.Sort(others)
	for i := range most / 2 {
		kept = append(kept, others[i*len(others)/(most/2)])
	}
	kept = append(kept, slices.MinFunc(trials, byValue), slices.MaxFunc(trials, byValue))
	slices.Sort(kept)
	return slices.Compact(kept)
}

func (b *bayes) latest(trials []ID) []ID { return trials[max(0, len(trials)-b.mostPoints()/2):] }

func (b *bayes) units(trials []ID) (points [][]float64) {
	for _, id := range trials {
		points = append(points, b.Space.Unit(b.trials[id].Point))
	}
	return points
}

func (b *bayes) tried(p Point) bool {
	return slices.ContainsFunc(b.trials, func(t Trial) bool { return t.State != Abandoned && slices.Equal(t.Point, p) })
}

func valuesOf(trials []ID, value func(ID) float64) (values []float64) {
	for _, id := range trials {
		values = append(values, value(id))
	}
	return values
}
