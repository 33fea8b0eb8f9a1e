package study

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/version"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// Run is one run of a comparison.
type Run struct {
	Settings Choice         `json:"settings"`
	Seed     random.Seed    `json:"seed"`
	Result   *result.Result `json:"result"`
	// Sketch is for charts. Only each choice's first seed has one, and only in a
	// comparison of up to MaxSketched choices.
	Sketch *result.Sketch `json:"sketch,omitempty"`

	sketched   bool
	launchable []string // the node types that its autoscaler could launch
}

// MaxSketched is as many curves as one chart can tell apart.
const MaxSketched = 8

// Comparison is every choice of a sweep with every seed.
type Comparison struct {
	Schema int           `json:"schema"`
	Axes   []Axis        `json:"varied"`
	Seeds  []random.Seed `json:"seeds"`
	// Runs is by choice, then by seed.
	Runs []Run  `json:"runs"`
	Rows []*Row `json:"-"`
	// Doubt is nil unless the scenario is calibrated and there is a choice to make.
	Doubt *Leads `json:"doubt,omitempty"`
}

// Row sums up one choice over the seeds.
type Row struct {
	Label    string
	Settings Choice
	Runs     []Run
	// Figures is by the keys of result.Figures.
	Figures map[string]Estimate
	// Change is the difference from the first row, seed by seed, which cancels
	// the luck that the two share.
	Change map[string]Estimate
}

// Mean returns the mean of one figure, or 0 if no seed has it.
func (r *Row) Mean(key string) float64 { return r.Figures[key].Mean }

// Compare makes every run of the sweep, on all cores.
func Compare(ctx context.Context, s Sweep) (*Comparison, error) {
	c, err := s.outline()
	if err != nil {
		return nil, err
	}
	if err := s.playAll(ctx, c.Runs, s.Progress); err != nil {
		return nil, err
	}
	return c, c.sumUp()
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
// saves each as it ends. Merge then gives the comparison.
func CompareInto(ctx context.Context, s Sweep, shard Shard, out string) (*Part, error) {
	c, err := s.outline()
	if err != nil {
		return nil, err
	}
	fingerprint, err := s.fingerprint(c)
	if err != nil {
		return nil, err
	}
	h := header{storeFormat, storeVersion, version.String(), fingerprint, c.Axes, c.Seeds, shard.Count}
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
		if c.Runs[i].Result == nil {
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
	for n := range int(choices) {
		choice := s.choiceAt(s.positionOf(n))
		for i, seed := range s.Seeds {
			c.Runs = append(c.Runs, Run{Settings: choice, Seed: seed, sketched: i == 0 && choices <= MaxSketched})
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

// sumUp makes the rows, and what follows from them.
func (c *Comparison) sumUp() error {
	var first []result.Figures
	for runs := range slices.Chunk(c.Runs, len(c.Seeds)) {
		figures, err := figuresOf(runs)
		if err != nil {
			return err
		}
		if first == nil {
			first = figures
		}
		changes := make([]result.Figures, len(figures))
		for seed := range figures {
			changes[seed] = result.Figures{}
			for key, value := range figures[seed] {
				if base, ok := first[seed][key]; ok {
					changes[seed][key] = value - base
				}
			}
		}
		label := cmp.Or(Label(c.Axes, runs[0].Settings), runs[0].Result.Policy)
		c.Rows = append(c.Rows, &Row{label, runs[0].Settings, runs, means(figures), means(changes)})
	}
	c.Doubt = c.leads()
	return nil
}

// Label names a choice for a table. The names of policies and the like speak for themselves.
func Label(axes []Axis, c Choice) string {
	var parts []string
	for _, a := range axes {
		value, ok := c[a.Key]
		if !slices.Contains([]string{"policy", "placement", "autoscaler", "tune.algorithm"}, a.Key) {
			value = strings.TrimPrefix(strings.TrimPrefix(a.Key, "nodes."), "tune.") + "=" + value
		}
		if ok {
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, ", ")
}
