package study

import (
	"context"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/version"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// Run is one run of a comparison.
type Run struct {
	// Name is that of its row. Saved runs and shards have none.
	Name     string         `json:"name,omitempty"`
	Settings Choice         `json:"settings"`
	Seed     random.Seed    `json:"seed"`
	Result   *result.Result `json:"result"`
	// Sketch is for charts. Only each choice's first seed has one, and only
	// up to maxSketched choices, evenly spaced.
	Sketch *result.Sketch `json:"sketch,omitempty"`

	sketched   bool
	launchable []string // the node types that its autoscaler could launch
}

// maxSketched bounds the size of a comparison's JSON, and of its page.
const maxSketched = 64

// Comparison is every choice of a sweep with every seed.
type Comparison struct {
	Schema int           `json:"schema"`
	Axes   []Axis        `json:"varied"`
	Seeds  []random.Seed `json:"seeds"`
	// Runs is by choice, then by seed.
	Runs []Run  `json:"runs"`
	Rows []*Row `json:"-"`
	// Baseline is the row against which differences are given.
	Baseline     *Row   `json:"-"`
	BaselineName string `json:"baseline"`
	// Verdicts is empty if there is nothing to rank.
	Verdicts []*Verdict `json:"verdicts,omitempty"`
	// Doubt is nil unless the scenario is calibrated and there is a choice to make.
	Doubt *Leads `json:"doubt,omitempty"`
	// MadeBy names the version of Rehearse that made the runs, if it is not this one.
	MadeBy string `json:"-"`
}

// Compare makes every run of the sweep, on all cores.
func Compare(ctx context.Context, s Sweep) (*Comparison, error) {
	c, err := s.outline()
	if err != nil {
		return nil, err
	}
	if err := s.playAll(ctx, c.Runs, s.Progress); err != nil {
		return nil, err
	}
	return c, c.sumUp(s.Baseline)
}

// Part is the runs of one shard.
type Part struct {
	Schema int   `json:"schema"`
	Shard  Shard `json:"shard"`
	// Total is the runs of all shards, and Resumed those of this one that had
	// been saved before.
	Total   int   `json:"total_runs"`
	Resumed int   `json:"resumed"`
	Runs    []Run `json:"runs"`
}

// CompareInto makes the runs of a shard that are not yet in an --out folder, and
// saves each as it ends. Merge then gives the comparison. Runs of another version of Rehearse
// are made again: before any run, they are moved to a folder, and onSetAside is told which.
func CompareInto(ctx context.Context, s Sweep, shard Shard, out string, onSetAside func(dir string)) (*Part, error) {
	c, err := s.outline()
	if err != nil {
		return nil, err
	}
	fingerprint, err := s.fingerprint(c)
	if err != nil {
		return nil, err
	}
	aside, err := setAside(out)
	if err != nil {
		return nil, err
	}
	if aside != "" {
		onSetAside(aside)
	}
	h := header{storeFormat, storeVersion, version.String(), fingerprint, c.Axes, c.Seeds, shard.Count, s.ownSeeds}
	saved, err := openStore(ctx, out, h)
	if err != nil {
		return nil, err
	}
	part := &Part{Schema: result.Schema, Shard: shard, Total: len(c.Runs), Runs: []Run{}}
	var pending []int // in part.Runs
	for i := shard.Index; i < len(c.Runs); i += shard.Count {
		if err := saved.load(i, &c.Runs[i]); err != nil {
			return nil, err
		}
		// An outside program may have been edited since.
		if c.Runs[i].Result == nil || len(s.Base.Custom().More) > 0 {
			pending = append(pending, len(part.Runs))
		}
		part.Runs = append(part.Runs, c.Runs[i])
	}
	part.Resumed = len(part.Runs) - len(pending)
	return part, Parallel(ctx, len(pending), s.Progress, func(n int) error {
		run := &part.Runs[pending[n]]
		if err := s.play(ctx, run); err != nil {
			return err
		}
		return saved.save(ctx, shard.Index+pending[n]*shard.Count, *run)
	})
}

// outline checks the sweep and returns its comparison with no results yet.
func (s *Sweep) outline() (*Comparison, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	c, err := s.blank()
	if err == nil {
		_, err = c.baselineAmong(s.Baseline)
	}
	for i := 0; err == nil && i < len(c.Runs); i += len(s.Seeds) {
		err = s.Scenario(c.Runs[i].Settings, s.Seeds[0]).Check() // before any long run
	}
	return c, err
}

// blank returns the sweep's comparison with no results.
func (s *Sweep) blank() (*Comparison, error) {
	choices := s.size()
	runs := choices * float64(len(s.Seeds))
	switch {
	case runs > maxRuns:
		return nil, input.Errorf("the study has %.0f runs, more than the limit of %d", runs, maxRuns).
			Fix("vary fewer values, or use `rehearse plan`")
	case choices == 0:
		return nil, input.Errorf("a varied key has no values")
	}
	c := &Comparison{Schema: result.Schema, Axes: append([]Axis{}, s.Axes...), Seeds: s.Seeds}
	every := (int(choices) + maxSketched - 1) / maxSketched
	for n := range int(choices) {
		choice := s.choiceAt(s.positionOf(n))
		for i, seed := range s.Seeds {
			if own, has := s.ownSeeds[choice[FileKey]]; has {
				seed = own
			}
			c.Runs = append(c.Runs, Run{Settings: choice, Seed: seed, sketched: i == 0 && n%every == 0})
		}
	}
	return c, nil
}

func (s *Sweep) playAll(ctx context.Context, runs []Run, progress func(done, total int)) error {
	return Parallel(ctx, len(runs), progress, func(i int) error { return s.play(ctx, &runs[i]) })
}

// play makes one run, and keeps only what does not grow with its jobs.
func (s *Sweep) play(ctx context.Context, r *Run) error {
	res, err := s.Scenario(r.Settings, r.Seed).Simulate(ctx, scenario.Options{Series: r.sketched})
	if err != nil {
		return err
	}
	if res.Experiment != nil {
		res.Experiment.History = nil
	} else if r.sketched {
		r.Sketch = res.Detail.Sketch()
	}
	if res.Scaling != nil {
		for _, t := range res.Detail.Types {
			r.launchable = append(r.launchable, t.Name)
		}
	}
	res.Detail = nil // it keeps the whole engine alive
	r.Result = res
	return nil
}

// sumUp makes the rows, and what follows from them. baseline names a row, or is empty for the first.
func (c *Comparison) sumUp(baseline string) error {
	for runs := range slices.Chunk(c.Runs, len(c.Seeds)) {
		row, err := newRow(c.Axes, runs)
		if err != nil {
			return err
		}
		c.Rows = append(c.Rows, row)
		for i := range runs {
			runs[i].Name = row.Name
		}
	}
	position, err := c.baselineAmong(baseline)
	if err != nil {
		return err
	}
	c.Baseline = c.Rows[position]
	c.BaselineName, c.Verdicts, c.Doubt = c.Baseline.Name, c.verdicts(), c.leads()
	return nil
}
