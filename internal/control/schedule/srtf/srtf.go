// Package srtf is shortest remaining time first, by true run times.
package srtf

import (
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// Policy is the component.
var Policy = &control.Policy{Name: "srtf", Settings: []config.Section{&schedule.Preemption{}}, Build: build}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	return schedule.NewPreemptive(b, remaining{b.Oracle()}, 0), nil
}

// remaining is a schedule.DynamicPriority.
type remaining struct{ oracle engine.Oracle }

func (r remaining) Waiting(j *engine.Job) int64 { return int64(r.oracle.Remaining(j)) }

// Running ranks a job on slow nodes as if it ran at speed 1, like a waiting one;
// otherwise the two would swap places for ever.
func (r remaining) Running(j *engine.Job, _ model.Time) (int64, model.Time) {
	end := r.oracle.End(j)
	if j.Rate() >= 1 || end >= model.Never {
		return int64(end), model.Never
	}
	return int64(j.Resumes() + (end - j.Resumes()).Scale(j.Rate())), model.Never
}

func (remaining) Drift(now model.Time) int64 { return int64(now) }
