package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	goptuna "github.com/c-bata/goptuna/tpe"
)

// tpe is the tree-structured Parzen estimator (Bergstra et al. 2011), one
// parameter at a time, in the unit cube.
//
// The kernels, their weights and the split come from goptuna. Its sampler does
// not: it draws from the process-wide random source, so a seed does not fix it.
type tpe struct {
	*Search
	startup    int
	candidates int
	gamma      float64 // the share of trials counted as good, or 0 for goptuna's rule
	prior      float64
}

// maxBad bounds the cost of the densities. The latest trials carry most of the weight anyway.
const maxBad = 1000

func newTPE(s *Search, set *settings) algorithm {
	t := &tpe{
		Search:  s,
		startup: set.integer("n_startup_trials", 10, 1, maxBad),
		gamma:   set.number("gamma", 0, 0.001, 0.999),
		prior:   set.number("prior_weight", 1, 1e-9, 1e9),
	}
	// Katib's Hyperopt and Optuna services spell this differently.
	t.candidates = set.integer("n_ei_candidates", set.integer("n_EI_candidates", 24, 1, 10_000), 1, 10_000)
	return t
}

func (t *tpe) propose(rng *rand.Rand) Proposal {
	good, bad := t.split()
	if len(good)+len(bad) < t.startup {
		return Fresh(t.Space.sample(rng))
	}
	return Fresh(each(t.Space, func(i int) float64 {
		if t.Space[i].Kind == Categorical {
			return t.category(i, good, bad, rng)
		}
		return t.number(i, good, bad, rng)
	}))
}

// split divides the finished trials, each part oldest first. Trials with no
// score count as bad. Only the latest bad ones are kept.
func (t *tpe) split() (good, bad []ID) {
	finished := t.trialsWhere((*Trial).Finished)
	n := goptuna.DefaultGamma(len(finished))
	if t.gamma > 0 {
		n = int(math.Ceil(t.gamma * float64(len(finished))))
	}
	for _, id := range finished { // few are good, so this beats sorting them all
		loss := t.loss(id)
		if t.trials[id].Scored() && (len(good) < n || loss < t.loss(good[n-1])) {
			at := sort.Search(len(good), func(i int) bool { return t.loss(good[i]) > loss })
			good = slices.Insert(good, at, id)
			good = good[:min(len(good), n)]
		}
	}
	slices.Sort(good)
	return good, slices.DeleteFunc(finished[max(len(finished)-maxBad-n, 0):], func(id ID) bool {
		_, isGood := slices.BinarySearch(good, id)
		return isGood
	})
}

func (t *tpe) number(i int, good, bad []ID, rng *rand.Rand) float64 {
	p := &t.Space[i]
	l, g := t.mixture(i, good), t.mixture(i, bad)
	best, bestRatio := 0.0, -1.0
	for range t.candidates {
		v := p.Quantile(l.draw(rng))
		if ratio := l.density(p.Unit(v)) / g.density(p.Unit(v)); ratio > bestRatio {
			best, bestRatio = v, ratio
		}
	}
	return best
}

func (t *tpe) category(i int, good, bad []ID, rng *rand.Rand) float64 {
	counts := func(ids []ID) []float64 {
		c := slices.Repeat([]float64{t.prior}, t.Space[i].size())
		for k, w := range goptuna.DefaultWeights(len(ids)) {
			c[int(t.trials[ids[k]].Point[i])] += w
		}
		return c
	}
	l, g := counts(good), counts(bad)
	best := pick(l, rng)
	for range t.candidates - 1 {
		c := pick(l, rng)
		if l[c]/g[c] > l[best]/g[best] {
			best = c
		}
	}
	return float64(best)
}

// mixture is a sum of Gaussians cut to the unit interval.
type mixture struct{ *goptuna.ParzenEstimator }

// mixture hands goptuna the centres in order, with their weights to match, since
// it pairs unsorted ones with the wrong widths.
func (t *tpe) mixture(i int, ids []ID) mixture {
	type kernel struct{ centre, weight float64 }
	kernels := make([]kernel, len(ids))
	for k, w := range goptuna.DefaultWeights(len(ids)) {
		kernels[k] = kernel{t.Space[i].Unit(t.trials[ids[k]].Point[i]), w}
	}
	slices.SortStableFunc(kernels, func(a, b kernel) int { return cmp.Compare(a.centre, b.centre) })
	centres, weights := make([]float64, len(ids)), make([]float64, len(ids))
	for k := range kernels {
		centres[k], weights[k] = kernels[k].centre, kernels[k].weight
	}
	return mixture{goptuna.NewParzenEstimator(centres, 0, 1, goptuna.ParzenEstimatorParams{
		ConsiderPrior: true, PriorWeight: t.prior, ConsiderMagicClip: true,
		Weights: func(int) []float64 { return weights },
	})}
}

// draw ends quickly: every centre is inside the interval and no kernel is wider than it.
func (m mixture) draw(rng *rand.Rand) float64 {
	for {
		k := pick(m.Weights, rng)
		u := m.Mus[k] + m.Sigmas[k]*rng.NormFloat64()
		if u >= 0 && u <= 1 {
			return u
		}
	}
}

// density leaves out the constant factor, which no comparison of candidates needs.
func (m mixture) density(u float64) float64 {
	sum := 0.0
	for k, w := range m.Weights {
		if z := (u - m.Mus[k]) / m.Sigmas[k]; z*z < 100 {
			sum += w / m.Sigmas[k] * math.Exp(-z*z/2)
		}
	}
	return sum
}

// pick returns an index with a chance proportional to its weight.
func pick(weights []float64, rng *rand.Rand) int {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	rest := rng.Float64() * total
	for i, w := range weights {
		rest -= w
		if rest < 0 {
			return i
		}
	}
	return len(weights) - 1
}
