package random

import (
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// Range is the bounds of a uniform draw.
type Range struct{ Low, High float64 }

// UnmarshalText reads LOW-HIGH, or one number for both.
func (r *Range) UnmarshalText(text []byte) error {
	low, high, two := strings.Cut(string(text), "-")
	if !two {
		high = low
	}
	var lowErr, highErr error
	r.Low, lowErr = parse.Number(low)
	r.High, highErr = parse.Number(high)
	if lowErr != nil || highErr != nil || r.Low <= 0 || r.High < r.Low || r.High > 1000 {
		return input.Errorf("%s is not a range", parse.Quote(string(text))).
			Fix("write a number or LOW-HIGH, above 0 and up to 1000, as in 0.5-1.5")
	}
	return nil
}

// At returns the value that a uniform number from 0 to 1 selects.
func (r Range) At(uniform float64) float64 { return r.Low + float64((r.High-r.Low)*uniform) }
