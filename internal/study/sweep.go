// Package study makes many runs and sums them up: compare, pack, plan and forecast.
package study

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// maxRuns bounds a study, and the values of one key.
const maxRuns = 1_000_000

// Choice is one value for each varied key.
type Choice map[string]string

// Sweep is a scenario with keys to vary and seeds to repeat each choice with.
type Sweep struct {
	Base *scenario.Scenario
	Axes []Axis
	// Fixed is settings that win over the axes, as a count for one node type does
	// over varied counts for all.
	Fixed []model.Setting
	Seeds []random.Seed // empty means the scenario's own
	// Baseline names the row of a comparison that the others are set against. Empty means the first.
	Baseline string
	// Progress, if set, is called from any goroutine with counts of runs.
	Progress func(done, total int)

	files map[string]*scenario.Scenario // by their values on the axis FileKey
	// ownSeeds is the seed of each file, if no Seeds were given.
	ownSeeds map[string]random.Seed
}

// prepare checks the axes and fills in the seeds.
func (s *Sweep) prepare() error {
	for i, a := range s.Axes {
		if slices.ContainsFunc(s.Axes[:i], func(b Axis) bool { return b.Key == a.Key }) {
			return input.Errorf("%s is varied twice", a.Key).Fix("list all its values once")
		}
		if a.Key == "seed" {
			return input.Errorf("seed cannot be varied like other keys").Fix("use --seeds")
		}
		if len(a.Values) == 0 {
			return input.Errorf("%s has no values to try", a.Key)
		}
	}
	asked, err := s.Base.Asked()
	if err != nil || len(s.Seeds) > 0 {
		return err
	}
	s.Seeds, s.ownSeeds = []random.Seed{asked.Seed}, map[string]random.Seed{}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		own, err := s.files[name].Asked()
		if err != nil {
			return err
		}
		s.ownSeeds[name] = own.Seed
	}
	return nil
}

// size returns the number of choices, which may be beyond any integer.
func (s *Sweep) size() float64 {
	n := 1.0
	for _, a := range s.Axes {
		n *= float64(len(a.Values))
	}
	return n
}

// positionOf numbers the choices, with the last axis changing fastest. It returns
// the index on each axis of the values of the n-th.
func (s *Sweep) positionOf(n int) []int {
	position := make([]int, len(s.Axes))
	for i, a := range slices.Backward(s.Axes) {
		position[i] = n % len(a.Values)
		n /= len(a.Values)
	}
	return position
}

func (s *Sweep) choiceAt(position []int) Choice {
	c := Choice{}
	for i, a := range s.Axes {
		c[a.Key] = a.Values[position[i]]
	}
	return c
}

// Scenario returns the scenario of one run.
func (s *Sweep) Scenario(c Choice, seed random.Seed) *scenario.Scenario {
	var list []model.Setting
	for _, a := range s.Axes {
		if value, ok := c[a.Key]; ok && !s.variesFiles(a) {
			list = append(list, model.Setting{Key: a.Key, Value: value})
		}
	}
	list = append(list, s.Fixed...)
	list = append(list, model.Setting{Key: "seed", Value: strconv.FormatUint(uint64(seed), 10)})
	return cmp.Or(s.files[c[FileKey]], s.Base).With(list...)
}

func (s *Sweep) variesFiles(a Axis) bool { return a.Key == FileKey && s.files != nil }

// Parallel calls work for 0 to n-1 on all cores. Of several errors it returns
// that of the lowest index, so the outcome does not depend on timing.
func Parallel(ctx context.Context, n int, progress func(done, total int), work func(i int) error) error {
	group, running := errgroup.WithContext(ctx) // running ends at the first error
	group.SetLimit(runtime.GOMAXPROCS(0))
	var done atomic.Int64
	errs := make([]error, n)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error {
			errs[i] = work(i)
			if errs[i] == nil && progress != nil {
				progress(int(done.Add(1)), n)
			}
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return cmp.Or(errs...)
	}
	return ctx.Err()
}
