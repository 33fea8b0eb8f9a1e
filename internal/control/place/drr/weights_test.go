package drr

import (
	"math"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
)

// FuzzWeights checks that whatever is accepted gives a finite score.
func FuzzWeights(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(defaultWeights)
	f.Add([]byte(`{"format": "rehearse-drr-weights", "version": 1, "scorer": {"sizes": [1], "params": [1]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := ParseWeights("weights.json", data)
		if err != nil {
			if !input.IsBad(err) {
				t.Fatal(err)
			}
			return
		}
		score := w.Scorer.forward(w.Scorer.newTape(), slices.Repeat([]float64{1}, scorerSizes[0]))[0]
		if math.IsNaN(score) || math.IsInf(score, 0) {
			t.Fatalf("the score is %v", score)
		}
	})
}
