package drr

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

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
		if score := scoreOfOnes(w); math.IsNaN(score) || math.IsInf(score, 0) {
			t.Fatalf("the score is %v", score)
		}
	})
}

func scoreOfOnes(w *Weights) float64 {
	if w.Version == 1 {
		return w.Scorer.forward(w.Scorer.newLayers(), slices.Repeat([]float64{1}, v1Features))[0]
	}
	weights := w.vector()
	return floats.Sum(weights[:])
}
