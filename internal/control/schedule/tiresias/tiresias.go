// Package tiresias is two-level least attained service (Gu et al., NSDI 2019) as
// Lucid's simulator has it: jobs that have had at most a threshold of GPU time
// come first, each level is in order of arrival, and none is promoted back.
package tiresias

import (
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// Policy is the component.
var Policy = &control.Policy{
	Name: "tiresias", Settings: []config.Section{&Tiresias{}, &schedule.Preemption{}}, Build: build,
}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	t := config.Get[Tiresias](b.Settings)
	if t.Interval == model.Never {
		return oneRound{schedule.NewPreemptive(b, *t, t.Interval)}, nil
	}
	return schedule.NewPreemptive(b, *t, t.Interval), nil
}

// oneRound is the policy with no round after the first. That is right only if it leaves no job waiting.
type oneRound struct{ *schedule.Preemptive }

// Schedule implements engine.Scheduler.
func (s oneRound) Schedule(p engine.Pass) {
	s.Preemptive.Schedule(p)
	switch {
	case p.Admitted() == 0:
	case p.Now() == p.Began(): // the round lasts as long as this instant
		p.Wake(p.Now() + 1)
	default:
		p.Abort(input.Errorf("with never, jobs wait for a round that does not come").In("tiresias.interval").
			Fix("write a time such as 60s, or 0 to schedule at every change"))
	}
}

// Tiresias is the settings, and a schedule.DynamicPriority.
type Tiresias struct {
	Threshold, Interval model.Time
}

// Declare implements config.Section.
func (t *Tiresias) Declare(k config.Keys) {
	k = k.Under("tiresias.")
	k.Add("threshold", &t.Threshold, "GPU time after which a job drops to the lower level").Default("5h")
	k.Add("interval", &t.Interval, "time between scheduling rounds; 0 schedules at every change").Default("60s")
}

// allowance returns how much longer a job may run before it is demoted, given
// how long it has run. It is negative once it has been.
func (t Tiresias) allowance(j *engine.Job, ran model.Time) model.Time {
	gpus := j.Class().Shape().Sum.GPU
	if gpus == 0 {
		return model.Never
	}
	return t.Threshold.Scale(1/gpus.Float()) - ran
}

func (Tiresias) rank(j *engine.Job, allowance model.Time) int64 {
	if allowance < 0 {
		return int64(j.Eligible() + model.Never)
	}
	return int64(j.Eligible())
}

// Waiting implements DynamicPriority.
func (t Tiresias) Waiting(j *engine.Job) int64 { return t.rank(j, t.allowance(j, j.Ran(j.Since()))) }

// Running implements DynamicPriority.
func (t Tiresias) Running(j *engine.Job, now model.Time) (int64, model.Time) {
	left := t.allowance(j, j.Ran(now))
	if left < 0 {
		return t.rank(j, left), model.Never
	}
	return t.rank(j, left), now + left + 1
}

// Drift implements DynamicPriority.
func (Tiresias) Drift(model.Time) int64 { return 0 }
