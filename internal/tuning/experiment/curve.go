package experiment

import "iter"

const (
	// maxCurvePoints is even, so that halving a full curve keeps its points evenly spaced.
	maxCurvePoints = 64
	// maxCurves is how many first trials keep their curves. A later one does if it was ever the best.
	maxCurves = 10_000
)

// Curve is a trial's reports, thinned evenly to a bounded number.
type Curve struct {
	kept     []float64 // the first report, and then one in 2^halvings
	halvings int
	reports  int
	last     float64
}

func (c *Curve) add(value float64) {
	if c.reports%c.stride() == 0 {
		if len(c.kept) == maxCurvePoints {
			c.halve()
		}
		c.kept = append(c.kept, value)
	}
	c.reports++
	c.last = value
}

func (c *Curve) stride() int { return 1 << c.halvings }

func (c *Curve) halve() {
	half := make([]float64, 0, maxCurvePoints)
	for i := 0; i < len(c.kept); i += 2 {
		half = append(half, c.kept[i])
	}
	c.kept = half
	c.halvings++
}

// Reports returns how many there were before thinning.
func (c *Curve) Reports() int { return c.reports }

// Points yields reports by their number, from 1. The first and the last are among them. A value may be NaN.
func (c *Curve) Points() iter.Seq2[int, float64] {
	return func(yield func(int, float64) bool) {
		number := 0
		for i, value := range c.kept {
			number = 1 + i*c.stride()
			if !yield(number, value) {
				return
			}
		}
		if number < c.reports {
			yield(c.reports, c.last)
		}
	}
}
