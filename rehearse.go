// Package rehearse predicts what a change of scheduler, autoscaler or size would
// do to a GPU cluster. It is the library behind the rehearse command, and takes
// the same files and settings.
package rehearse

import (
	"context"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/schedule/outside"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/policy"
)

// Scenario is a cluster, a workload and settings. Its methods return changed
// copies, which share the files once read, so it is safe for concurrent use.
// The zero value has no settings.
type Scenario struct {
	s *scenario.Scenario
}

// New returns a scenario with no settings.
func New() *Scenario { return &Scenario{} }

func (s *Scenario) inner() *scenario.Scenario {
	if s.s == nil {
		return scenario.New(nil)
	}
	return s.s
}

// Load reads a scenario file.
func Load(path string) (*Scenario, error) {
	s, err := scenario.New(nil).WithFile(path)
	if err != nil {
		return nil, err
	}
	return &Scenario{s}, nil
}

// Set returns the scenario with one setting changed, as --set KEY=VALUE would.
// The keys "cluster" and "workload" name the input files. A wrong key or value
// is reported when the scenario is run. Setting "policy" undoes WithOrder and
// WithScheduler, and "placement" WithPlacement.
func (s *Scenario) Set(key, value string) *Scenario {
	custom := s.inner().Custom()
	switch key {
	case "policy":
		custom.Policy = nil
	case "placement":
		custom.Placement = nil
	}
	return &Scenario{s.inner().WithCustom(custom).With(model.Setting{Key: key, Value: value})}
}

// WithOrder returns the scenario with a queue order in place of its policy. A
// job that does not fit holds up those ranked after it.
func (s *Scenario) WithOrder(o policy.Order) *Scenario { return s.withOrder(o, schedule.Strict) }

// WithSkippingOrder is WithOrder, but passes over a job that does not fit.
func (s *Scenario) WithSkippingOrder(o policy.Order) *Scenario {
	return s.withOrder(o, schedule.Skipping)
}

func (s *Scenario) withOrder(o policy.Order, blocking schedule.Blocking) *Scenario {
	custom := s.inner().Custom()
	custom.Policy = customPolicy(o, blocking)
	return &Scenario{s.inner().WithCustom(custom)}
}

// WithScheduler returns the scenario with a scheduler in place of its policy. Each run calls newScheduler
// for its own, as does each timing that an autoscaler tries.
func (s *Scenario) WithScheduler(newScheduler func() policy.Scheduler) *Scenario {
	custom := s.inner().Custom()
	custom.Policy = outside.Policy(customName, newScheduler)
	return &Scenario{s.inner().WithCustom(custom)}
}

// WithPlacement returns the scenario with a placement in place of the named one.
// It is asked of every node for every bundle, so it is slower on a large cluster
// than the built-in ones.
func (s *Scenario) WithPlacement(p policy.Placement) *Scenario {
	custom := s.inner().Custom()
	custom.Placement = customPlacement(p)
	return &Scenario{s.inner().WithCustom(custom)}
}

// Run simulates the scenario.
func (s *Scenario) Run(ctx context.Context) (*Result, error) {
	r, err := s.inner().Simulate(ctx, scenario.Options{})
	if err != nil {
		return nil, err
	}
	return newResult(r), nil
}

// Vary is the values to try for one key.
type Vary struct {
	Key    string
	Values []string
}

// Outcome is one run of a comparison. Its Result has no job-by-job records.
type Outcome struct {
	Settings map[string]string // the value of each varied key
	Seed     uint64
	Result   *Result
}

// Compare runs every combination of the varied values with every seed, on all
// cores. With no seeds it uses the scenario's own. The outcomes are in order of
// combination, the last key changing fastest, and then of seed.
func (s *Scenario) Compare(ctx context.Context, vary []Vary, seeds ...uint64) ([]Outcome, error) {
	sweep := study.Sweep{Base: s.inner()}
	custom := sweep.Base.Custom()
	for _, v := range vary {
		if v.Key == "policy" && custom.Policy != nil || v.Key == "placement" && custom.Placement != nil {
			return nil, input.Errorf("%s cannot be varied while a rule of your own replaces it", v.Key).
				Fix("run that scenario apart")
		}
		sweep.Axes = append(sweep.Axes, study.Axis(v))
	}
	for _, seed := range seeds {
		sweep.Seeds = append(sweep.Seeds, random.Seed(seed))
	}
	c, err := study.Compare(ctx, sweep)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(c.Runs))
	for i, r := range c.Runs {
		outcomes[i] = Outcome{r.Settings, uint64(r.Seed), newResult(r.Result)}
	}
	return outcomes, nil
}

// IsBadInput reports whether an error is a fault in a file or a setting.
func IsBadInput(err error) bool { return input.IsBad(err) }
