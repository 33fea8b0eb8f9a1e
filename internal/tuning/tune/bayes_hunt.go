package tune

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// hunt looks for the untried point of most promise. It takes random steps, which suit every kind of parameter.
type hunt struct {
	space   Space
	promise *promise
	rng     *rand.Rand
	tried   func(Point) bool
	// bounds confines some parameters, by their positions, to a part of their ranges.
	bounds map[int][2]float64
	found  []candidate
}

// The effort of a hunt.
const (
	draws      = 150 // anywhere
	variants   = 250 // of the leaders
	numLeaders = 5
	climbs     = 3
	climbSteps = 250
)

// holdOtherCategory confines the hunt to one value, not the leader's, of one categorical parameter, if there is one.
//
// The best values of the other parameters often depend on a category, as a rate does on the optimiser.
// A model that has seen a category only at the leader's rate writes it off, and would never go back.
func (h *hunt) holdOtherCategory() {
	var open []int
	for i := range h.space {
		if h.space[i].Kind == Categorical && h.space[i].size() > 1 {
			open = append(open, i)
		}
	}
	if open == nil {
		return
	}
	i := open[h.rng.IntN(len(open))]
	p := &h.space[i]
	other := (int(p.Quantile(h.promise.leaders[0][i])) + 1 + h.rng.IntN(p.size()-1)) % p.size()
	place := p.Unit(float64(other))
	h.bounds = map[int][2]float64{i: {place, place}}
}

// stayNear confines the hunt to the leader's neighbourhood, which shrinks as trials fill it.
//
// Where scores are rough on a finer scale than the trials can show, the model
// expects a surprise anywhere, and would spread all of them over the whole space.
func (h *hunt) stayNear() {
	const neighbours = 5
	leader := h.promise.leaders[0]
	var distances []float64
	for _, other := range h.promise.leaders {
		distances = append(distances, floats.Distance(leader, other, math.Inf(1)))
	}
	slices.Sort(distances)
	radius := distances[min(neighbours, len(distances)-1)]
	h.bounds = map[int][2]float64{}
	for i, u := range leader {
		h.bounds[i] = [2]float64{u - radius, u + radius}
	}
}

func (h *hunt) run(refine bool) Point {
	for range draws {
		h.weigh(each(h.space, func(i int) float64 { return h.draw(i) }))
	}
	leaders := h.promise.leaders[:min(len(h.promise.leaders), numLeaders)]
	for range variants {
		h.weigh(h.step(leaders[min(h.rng.IntN(len(leaders)), h.rng.IntN(len(leaders)))]))
	}
	slices.SortStableFunc(h.found, worthiestFirst)
	for i := 0; i < climbs && refine; i++ {
		h.climb(h.found[i])
	}
	slices.SortStableFunc(h.found, worthiestFirst)
	h.found = slices.CompactFunc(h.found, func(a, b candidate) bool { return slices.Equal(a.at, b.at) })
	for _, c := range h.found {
		if point := h.space.at(c.at); !h.tried(point) {
			return point
		}
	}
	return h.untried(h.space.sample(h.rng))
}

// untried returns a point or, if that has been tried, a random one that has not, as long as one is easily found.
func (h *hunt) untried(point Point) Point {
	for i := 0; i < draws && h.tried(point); i++ {
		point = h.space.sample(h.rng)
	}
	return point
}

func (h *hunt) draw(i int) float64 {
	low, high := 0.0, 1.0
	if bound, confined := h.bounds[i]; confined {
		low, high = max(low, bound[0]), min(high, bound[1])
	}
	return h.legal(i, low+(high-low)*h.rng.Float64())
}

func (h *hunt) weigh(point []float64) candidate {
	for i, bound := range h.bounds {
		point[i] = h.legal(i, min(max(point[i], bound[0]), bound[1]))
	}
	c := candidate{point, h.promise.of(point)}
	h.found = append(h.found, c)
	return c
}

func (h *hunt) climb(from candidate) {
	for range climbSteps {
		next := h.weigh(h.step(from.at))
		if next.worth > from.worth {
			from = next
		}
	}
}

// step changes one parameter or a few, by a distance of any size from a thousandth of the range to all of it.
func (h *hunt) step(from []float64) []float64 {
	to := slices.Clone(from)
	size := math.Pow(1000, -h.rng.Float64())
	for more := true; more; more = h.rng.IntN(2) == 0 {
		i := h.rng.IntN(len(to))
		p := &h.space[i]
		switch {
		case p.Kind == Categorical:
			to[i] = h.legal(i, h.rng.Float64())
		case p.size() > 0:
			to[i] = h.legal(i, to[i]+max(size, 1/float64(p.size()))*h.rng.NormFloat64())
		default:
			to[i] = h.legal(i, to[i]+size*h.rng.NormFloat64())
		}
	}
	return to
}

// legal returns the place of the nearest value that a parameter can have.
func (h *hunt) legal(i int, u float64) float64 {
	p := &h.space[i]
	u = min(max(u, 0), 1)
	if p.size() == 0 && p.min < p.max {
		return u
	}
	return p.Unit(p.Quantile(u))
}
