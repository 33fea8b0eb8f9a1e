package schedule

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// SRTF is the DynamicPriority of shortest remaining time first, by true run times.
type SRTF struct{}

// Waiting implements DynamicPriority.
func (SRTF) Waiting(j *engine.Job) int64 { return int64(j.Remaining(j.Since)) }

// Running implements DynamicPriority. A job on slow nodes is ranked as if it ran at
// speed 1, like a waiting one; otherwise the two would swap places for ever.
func (SRTF) Running(j *engine.Job, _ model.Time) (int64, model.Time) {
	if j.Rate >= 1 || j.End >= model.Never {
		return int64(j.End), model.Never
	}
	return int64(j.Resumes() + (j.End - j.Resumes()).Scale(j.Rate)), model.Never
}

// Drift implements DynamicPriority.
func (SRTF) Drift(now model.Time) int64 { return int64(now) }
