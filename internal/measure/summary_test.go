package measure

import (
	"math"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

func TestPercentilesMatchSorting(t *testing.T) {
	rng := random.Seed(1).Stream("percentiles")
	for range 200 {
		spans, distinct := make([]model.Time, 1+rng.IntN(2000)), 1+rng.IntN(3000)
		for i := range spans {
			spans[i] = model.Time(rng.IntN(distinct)) * model.Second
		}
		sorted := slices.Sorted(slices.Values(spans))
		at := func(p float64) float64 {
			whole, part := math.Modf(p * float64(len(sorted)-1))
			return (1-part)*sorted[int(whole)].Seconds() + part*sorted[min(int(whole)+1, len(sorted)-1)].Seconds()
		}
		got := Summarize(spans)
		if math.Abs(got.P50-at(0.5))+math.Abs(got.P95-at(0.95))+math.Abs(got.Max-at(1)) > 1e-6 {
			t.Fatalf("of %d spans: got %+v, want %v, %v and %v", len(spans), got, at(0.5), at(0.95), at(1))
		}
	}
}
