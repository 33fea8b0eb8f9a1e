package training

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Curve is one recorded trial.
type Curve struct {
	Point tune.Point
	Leg
	// ID and Generation are those of a real run's trial. ID is None in a table.
	ID         tune.ID
	Generation int
	// Length is the share of a full trial that was recorded, which is less than 1
	// in a run of Hyperband.
	Length float64
}

// recorded answers with the curve of the nearest recorded configuration. It
// ignores checkpoints, so it cannot say what PBT would gain.
type recorded struct {
	space  tune.Space
	budget int
	rungs  []rung // shortest first
}

// rung is the curves of one length.
type rung struct {
	length float64
	curves []Curve
	units  [][]float64
}

// Recorded needs at least one curve. The parameter numbered budget, if any, cuts
// a curve short and plays no part in finding it.
func Recorded(space tune.Space, budget int, curves []Curve) Model {
	m := &recorded{space: space, budget: budget}
	for _, c := range curves {
		i, found := m.search(c.Length)
		if !found {
			m.rungs = slices.Insert(m.rungs, i, rung{length: c.Length})
		}
		r := &m.rungs[i]
		r.curves, r.units = append(r.curves, c), append(r.units, space.Unit(c.Point))
	}
	return m
}

// search finds the first rung that is at least this long.
func (m *recorded) search(length float64) (i int, exact bool) {
	byLength := func(r rung, length float64) int { return cmp.Compare(r.length, length) }
	return slices.BinarySearchFunc(m.rungs, length, byLength)
}

// distance is taken in the unit cube, so a log-uniform parameter is compared by ratio.
func (m *recorded) distance(a, b []float64) float64 {
	sum := 0.0
	for i := range a {
		switch off := a[i] - b[i]; {
		case i == m.budget || off == 0:
		case m.space[i].Kind == tune.Categorical:
			sum++
		default:
			sum += off * off
		}
	}
	return sum
}

func (m *recorded) Train(t Request, rng *rand.Rand) Leg {
	// Among equally near curves, a real run's own trial is the best guess, and
	// then one of the same age. Any that are left are repeats.
	stranger := func(c *Curve) int {
		switch {
		case c.ID == t.ID:
			return 0
		case c.Generation == t.Generation:
			return 1
		}
		return 2
	}
	at, _ := m.search(t.Length)
	r, unit := &m.rungs[min(at, len(m.rungs)-1)], m.space.Unit(t.Point)
	nearest, least := &r.curves[0], m.distance(unit, r.units[0])
	ties := 1
	for i := 1; i < len(r.curves); i++ {
		c, d := &r.curves[i], m.distance(unit, r.units[i])
		if d > least {
			continue
		}
		switch cmp.Or(cmp.Compare(d, least), stranger(c)-stranger(nearest)) {
		case -1, -2:
			nearest, least = c, d
			ties = 1
		case 0:
			ties++
			if rng.IntN(ties) == 0 {
				nearest = c
			}
		}
	}
	leg := nearest.Leg
	if n := steps(len(leg.Scores), min(t.Length/r.length, 1)); n < len(leg.Scores) {
		leg.Scores, leg.Fails = slices.Clip(leg.Scores[:n]), false
		if leg.Times != nil {
			leg.Times, leg.Duration = leg.Times[:n], leg.Times[n-1]
		}
	}
	return leg
}
