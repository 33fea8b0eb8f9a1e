package drr

import (
	_ "embed"
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
)

// weightsVersion changes whenever the features or the layout of the file do.
const weightsVersion = 1

const weightsFormat = "rehearse-drr-weights"

// Weights is a trained agent, in the form in which it is stored.
type Weights struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Training says how it came about.
	Training Outcome  `json:"training"`
	Scorer   *network `json:"scorer"`
}

//go:embed default_weights.json
var defaultWeights []byte

// Default returns the weights that ship with Rehearse.
func Default() (*Weights, error) { return ParseWeights("the built-in weights", defaultWeights) }

// ParseWeights reads what Write wrote.
func ParseWeights(file string, data []byte) (*Weights, error) {
	var w Weights
	bad := func(cause string) *input.Error {
		return input.Errorf("%s", cause).At(file, 0).Fix("give a file that `rehearse train` wrote")
	}
	err := json.Unmarshal(data, &w)
	switch {
	case w.Format == weightsFormat && w.Version > weightsVersion:
		return nil, bad("these weights are from a newer version").Fix("upgrade Rehearse, or train again")
	case err != nil || w.Format != weightsFormat || w.Version != weightsVersion:
		return nil, bad("this is not a file of DRR weights")
	case w.Scorer == nil || !slices.Equal(w.Scorer.Sizes, scorerSizes),
		len(w.Scorer.Params) != paramCount(scorerSizes),
		slices.ContainsFunc(w.Scorer.Params, func(p float64) bool { return math.Abs(p) > 1e6 }):
		return nil, bad("the weights are damaged")
	}
	return &w, nil
}

// Write stores the weights as JSON.
func (w *Weights) Write(out io.Writer) error { return json.NewEncoder(out).Encode(w) }
