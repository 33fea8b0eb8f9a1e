// Package training stands in for training code: given a trial's values and the
// checkpoint that it starts from, a Model says what the trial would report and
// how long that would take.
package training

import (
	"math/rand/v2"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Model is only read, so runs may share one.
type Model interface {
	// Train draws any noise from rng.
	Train(t Request, rng *rand.Rand) Leg
}

// Request is what a Model is asked about.
type Request struct {
	ID         tune.ID
	Generation int
	Point      tune.Point
	From       Checkpoint
	// Length is the share of a full trial to run, which Hyperband makes less than 1.
	Length float64
}

// Checkpoint is all that a model carries from parent to child: how good the
// weights are. Untrained weights are 0.
type Checkpoint float64

// Leg is what one trial does. Its slices may be shared, so they are only read.
type Leg struct {
	Scores []float64
	// Times says how long after the start each score comes. If it is nil the
	// model has no times: the scores are evenly spaced, and Duration is unset.
	Times    []model.Time
	Duration model.Time
	Saved    Checkpoint
	Fails    bool // at the end
}

// steps returns how many of a full trial's n steps a trial of this length takes.
func steps(n int, length float64) int { return min(max(int(float64(n)*length+0.5), 1), n) }
