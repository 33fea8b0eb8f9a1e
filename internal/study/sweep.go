// Package study makes many runs and sums them up: compare, pack and plan.
package study

import (
	"context"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// maxRuns bounds a study, and the values of one key.
const maxRuns = 1_000_000

// Axis is the values to try for one key.
type Axis struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
}

// ParseAxis reads KEY=V1,V2. A value may be a range of numbers: 4..64, or with
// a step, 4..64:4. A range of times needs its step: 1m..9m:2m.
func ParseAxis(text string) (Axis, error) {
	s, err := config.Split(text)
	if err != nil {
		return Axis{}, err
	}
	a := Axis{Key: s.Key}
	for item := range strings.SplitSeq(s.Value, ",") {
		values, err := expand(strings.TrimSpace(item))
		if err != nil {
			return a, input.From(err).In(a.Key)
		}
		a.Values = append(a.Values, values...)
	}
	seen := map[string]bool{}
	a.Values = slices.DeleteFunc(a.Values, func(v string) bool { defer func() { seen[v] = true }(); return seen[v] })
	return a, nil
}

func expand(item string) ([]string, error) {
	if item == "" {
		return nil, input.Errorf("a value is empty").Fix("write KEY=V1,V2")
	}
	from, rest, isRange := strings.Cut(item, "..")
	to, by, stepped := strings.Cut(rest, ":")
	number, written := parse.Number, func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	if _, err := number(to); stepped && err != nil { // with no step, 1m..5m is a period
		written = func(x float64) string { return model.Seconds(x).String() }
		number = func(text string) (float64, error) {
			span, err := parse.FiniteSpan(text)
			return span.Seconds(), err
		}
	}
	first, err := number(from)
	if !isRange || err != nil { // a path such as ../a.csv is no range
		return []string{item}, nil
	}
	last, lastErr := number(to)
	step, stepErr := number(by)
	if !stepped {
		step, stepErr = 1, nil
	}
	if lastErr != nil || stepErr != nil || step == 0 || last < first {
		return nil, input.Errorf("%s is not a range", parse.Quote(item)).Fix("write LOW..HIGH or LOW..HIGH:STEP; times need the step")
	}
	steps := math.Floor((last-first)/step + 1e-9)
	if steps >= maxRuns {
		return nil, input.Errorf("the range has more values than the limit of %d", maxRuns)
	}
	values := make([]string, int(steps)+1)
	for i := range values {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(first+float64(i)*step, 'g', 12, 64), 64) // its own output
		values[i] = written(rounded)
	}
	return values, nil
}

// ParseSeeds reads a list such as 1-10 or 1,5,9.
func ParseSeeds(text string) ([]random.Seed, error) {
	var seeds []random.Seed
	for item := range strings.SplitSeq(strings.ReplaceAll(text, "..", "-"), ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := parse.Count(from)
		last, lastErr := parse.Count(to)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, input.Errorf("%s is not a list of seeds", parse.Quote(text)).Fix("write a range such as 1-10, or 1,5,9")
		}
		if last-first >= maxRuns-len(seeds) {
			return nil, input.Errorf("there are more seeds than the limit of %d", maxRuns)
		}
		for seed := first; seed <= last; seed++ {
			seeds = append(seeds, random.Seed(seed))
		}
	}
	slices.Sort(seeds)
	return slices.Compact(seeds), nil
}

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
	// Progress, if set, is called from any goroutine with counts of runs.
	Progress func(done, total int)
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
	asked, err := s.Base.Peek()
	if len(s.Seeds) == 0 {
		s.Seeds = []random.Seed{asked.Seed}
	}
	return err
}

// size returns the number of choices, which may be beyond any integer.
func (s *Sweep) size() float64 {
	n := 1.0
	for _, a := range s.Axes {
		n *= float64(len(a.Values))
	}
	return n
}

// choices lists every combination, with the last axis changing fastest.
func (s *Sweep) choices() ([]Choice, error) {
	if runs := s.size() * float64(len(s.Seeds)); runs > maxRuns {
		return nil, input.Errorf("the study has %.0f runs, more than the limit of %d", runs, maxRuns).Fix("vary fewer values, or use `rehearse plan`")
	}
	choices := make([]Choice, int(s.size()))
	for i := range choices {
		choices[i] = Choice{}
		for a, rest := len(s.Axes)-1, i; a >= 0; a-- {
			values := s.Axes[a].Values
			choices[i][s.Axes[a].Key], rest = values[rest%len(values)], rest/len(values)
		}
	}
	return choices, nil
}

// Scenario returns the scenario of one run.
func (s *Sweep) Scenario(c Choice, seed random.Seed) *scenario.Scenario {
	var list []model.Setting
	for _, a := range s.Axes {
		if value, ok := c[a.Key]; ok {
			list = append(list, model.Setting{Key: a.Key, Value: value})
		}
	}
	list = append(list, s.Fixed...)
	return s.Base.With(append(list, model.Setting{Key: "seed", Value: strconv.FormatUint(uint64(seed), 10)})...)
}

// parallel calls work for 0 to n-1 on all cores. Of several errors it returns
// that of the lowest index, so the outcome does not depend on timing.
func parallel(ctx context.Context, n int, progress func(done, total int), work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var done atomic.Int64
	var failed atomic.Bool
	errs := make([]error, n)
	for i := 0; i < n && !failed.Load() && ctx.Err() == nil; i++ {
		group.Go(func() error {
			errs[i] = work(i)
			if errs[i] != nil {
				failed.Store(true)
			} else if progress != nil {
				progress(int(done.Add(1)), n)
			}
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return errs[slices.IndexFunc(errs, func(err error) bool { return err != nil })]
	}
	return ctx.Err()
}
