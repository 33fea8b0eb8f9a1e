// Package srtf is shortest remaining time first, by true run times.
package srtf

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// Remaining is a schedule.DynamicPriority.
type Remaining struct{ Oracle engine.Oracle }

func (r Remaining) Waiting(j *engine.Job) int64 { return int64(r.Oracle.Remaining(j)) }

// Running ranks a job on slow nodes as if it ran at speed 1, like a waiting one;
// otherwise the two would swap places for ever.
func (r Remaining) Running(j *engine.Job, _ model.Time) (int64, model.Time) {
	end := r.Oracle.End(j)
	if j.Rate() >= 1 || end >= model.Never {
		return int64(end), model.Never
	}
	return int64(j.Resumes() + (end - j.Resumes()).Scale(j.Rate())), model.Never
}

func (Remaining) Drift(now model.Time) int64 { return int64(now) }
