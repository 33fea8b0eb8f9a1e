package study

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Question is what Plan is to find.
type Question struct {
	Requirements []Requirement
	// Minimise is the key of the figure to make least. Empty means the cost, or
	// the GPU-hours of capacity if some node has no price.
	Minimise string
	// Budget is the most candidates to try.
	Budget int
}

// Answer is the cheapest settings found that meet the requirements.
type Answer struct {
	Schema       int           `json:"schema"`
	Axes         []Axis        `json:"varied"`
	Seeds        []random.Seed `json:"seeds"`
	Requirements []Requirement `json:"requirements"`
	Minimised    string        `json:"minimised"`
	// Space is how many candidates there are. If Tried is fewer, Best is the
	// best found and a better one may exist.
	Space float64 `json:"space"`
	Tried int     `json:"tried"`
	// Best is nil if no candidate qualifies; Nearest then comes closest.
	Best    *Candidate `json:"best"`
	Nearest *Candidate `json:"nearest"`
	// Present is the scenario as it is, or nil if it cannot run without the varied keys.
	Present *Candidate `json:"present"`
	// Today is the values that the varied keys have in it, where they have one.
	Today Choice `json:"present_settings"`
	// Ties lists the other candidates that qualify at the same objective.
	Ties []Choice `json:"ties,omitempty"`
	// Saving is Present's objective less Best's.
	Saving *float64 `json:"saving"`
	// Frontier lists, cheapest first, the candidates that no other beats on both
	// the objective and FrontierKey. One that misses a requirement never beats one that meets all.
	FrontierKey string  `json:"frontier_key"`
	Frontier    []Point `json:"frontier"`
	Points      []Point `json:"points"` // every candidate tried
	// Doubt is nil unless the scenario is calibrated. All else goes by the runs' own waits.
	Doubt *Winners `json:"doubt,omitempty"`
	// Command repeats the best, or else the nearest. The command line fills it in.
	Command string `json:"command"`
	// Manifests is what the settings of Best change in the user's own files, as `rehearse manifests` prints it.
	Manifests string   `json:"manifests,omitempty"`
	Notes     []string `json:"notes"`
}

// Winner returns Best, or else Nearest.
func (a *Answer) Winner() *Candidate { return cmp.Or(a.Best, a.Nearest) }

// Candidate is one choice of settings, run with every seed.
type Candidate struct {
	Settings Choice `json:"settings"`
	// Result is that of the first seed, and Objective the mean over all.
	Result    *result.Result `json:"result"`
	Objective float64        `json:"objective"`
	Checks    []Check        `json:"checks"` // by requirement
	// NotRun is how many more jobs it leaves unschedulable, rejected or cut short than the
	// present settings or the candidate that leaves fewest. Dropping jobs would
	// shorten waits, so any disqualifies it, unless a requirement on jobs.* says
	// what is allowed.
	NotRun float64 `json:"jobs_not_run"`

	position  []int // on each axis
	changes   int   // how many of those differ from today's, if the planner chose the axes
	figures   map[string]Estimate
	bySeed    samples
	shortfall float64 // 0 if it qualifies
}

type planner struct {
	Sweep
	Question
	present *Candidate // nil if the scenario cannot run without the varied keys
	space   *space     // nil unless the planner chose the axes
	tried   []*Candidate
	known   map[string]bool // the keys that some result has, even as null
}

// Plan searches the sweep's choices. It tries all of them if the budget allows.
func Plan(ctx context.Context, s Sweep, q Question) (*Answer, error) {
	switch {
	case len(q.Requirements) == 0:
		return nil, input.Errorf("there is no requirement").Fix("give --require, as in --require 'wait_s.p95<=30m'")
	case q.Budget < 1 || q.Budget > maxRuns:
		return nil, input.Errorf("a budget of %d is out of range", q.Budget).
			Fix("give from 1 to %d candidates", maxRuns)
	}
	if err := s.prepare(); err != nil {
		return nil, err
	}
	p := &planner{Sweep: s, Question: q, known: map[string]bool{}}
	present := &Candidate{Settings: Choice{}}
	err := p.run(ctx, present)
	if err == nil {
		p.present = present
	} else if !input.IsBad(err) || len(s.Axes) == 0 {
		return nil, err
	}
	if err := p.chooseAxes(); err != nil {
		return nil, err
	}
	if err := p.search(ctx); err != nil {
		return nil, err
	}
	a := &Answer{
		Schema: result.Schema, Axes: p.Axes, Seeds: s.Seeds, Requirements: q.Requirements,
		Space: p.size(), Tried: len(p.tried), Present: p.present,
	}
	a.Today = p.today()
	if err := p.conclude(a); err != nil {
		return a, err
	}
	if p.space != nil {
		a.Today = p.space.today(a.Winner().Settings)
	}
	if a.Best == nil || p.space != nil && a.Best.changes == 0 {
		return a, nil
	}
	return a, p.writeManifests(a)
}

// chooseAxes does nothing if the user gave some.
func (p *planner) chooseAxes() error {
	if len(p.Axes) > 0 {
		return nil
	}
	setup, err := p.Base.Resolve()
	if err != nil {
		return err
	}
	p.space, err = newSpace(setup, p.present.Result)
	if err != nil {
		return err
	}
	if len(p.space.axes) == 0 {
		return input.Errorf("there is nothing to choose between").
			Fix("give --vary KEY=VALUES, as in --vary nodes.a100.count=4..64")
	}
	p.Axes = p.space.axes
	return nil
}

func (p *planner) writeManifests(a *Answer) error {
	setup, err := p.Scenario(a.Best.Settings, p.Seeds[0]).Resolve()
	if err != nil {
		return err
	}
	text, err := setup.Edited()
	a.Manifests = string(text)
	return err
}

// run plays the candidates with every seed.
func (p *planner) run(ctx context.Context, batch ...*Candidate) error {
	seeds := len(p.Seeds)
	runs := make([]Run, len(batch)*seeds)
	for i := range runs {
		runs[i] = Run{Settings: batch[i/seeds].Settings, Seed: p.Seeds[i%seeds]}
	}
	var progress func(done, _ int)
	if p.Progress != nil {
		total := int(min(p.size(), float64(p.Budget))) * seeds
		progress = func(done, _ int) { p.Progress(len(p.tried)*seeds+done, total) }
	}
	if err := p.playAll(ctx, runs, progress); err != nil {
		return err
	}
	for i, c := range batch {
		figures, err := figuresOf(runs[i*seeds : (i+1)*seeds])
		if err != nil {
			return err
		}
		for _, f := range figures {
			for key := range f {
				p.known[key] = true
			}
		}
		for _, name := range runs[i*seeds].launchable { // a result omits those never launched
			p.known["nodes_launched."+name] = true
		}
		c.Result, c.bySeed = runs[i*seeds].Result, samplesOf(figures)
		c.figures = c.bySeed.means()
	}
	return nil
}

// objective returns the key to minimise, given what has been tried.
func (p *planner) objective() string {
	some := func(holds func(*Candidate) bool) bool { return slices.ContainsFunc(p.tried, holds) }
	lacks := func(c *Candidate, key string) bool { return c.figures[key].Seeds < len(p.Seeds) }
	priced := some(func(c *Candidate) bool { return c.figures[CostKey].Seeds > 0 }) &&
		!some(func(c *Candidate) bool { return lacks(c, CostKey) && c.figures["node_hours"].Mean > 0 })
	switch {
	case p.Minimise != "":
		return p.Minimise
	case !slices.ContainsFunc(p.Axes, changesMoreThanTrials) &&
		!some(func(c *Candidate) bool { return lacks(c, "experiment.cost_usd") }):
		return "experiment.cost_usd" // a workload beside it may outlast every plan, and cost the same under each
	case priced && some(func(c *Candidate) bool { return c.Result.HasOwnedNodes() }):
		return YearKey // nodes that are bought cost the same however soon the work is done
	case priced:
		return CostKey
	case p.space != nil && p.present.figures["capacity_gpu_hours"].Mean == 0:
		return "node_hours" // the work takes no GPUs, though some minimum that was tried may keep them
	case some(func(c *Candidate) bool { return c.figures["capacity_gpu_hours"].Mean > 0 }):
		return "capacity_gpu_hours"
	}
	return "node_hours"
}

func changesMoreThanTrials(a Axis) bool {
	return !strings.HasPrefix(a.Key, "tune.") && !strings.HasPrefix(a.Key, "trial.")
}

func jobsNotRun(c *Candidate) float64 {
	return c.figures["jobs.unschedulable"].Mean + c.figures["jobs.rejected"].Mean + c.figures["jobs.cut_short"].Mean
}

// judge scores the candidates against what has been tried so far.
func (p *planner) judge(candidates ...*Candidate) {
	key, fewest := p.objective(), math.Inf(1)
	if p.present != nil {
		fewest = jobsNotRun(p.present)
	}
	for _, c := range p.tried {
		fewest = min(fewest, jobsNotRun(c))
	}
	allowed := slices.ContainsFunc(p.Requirements, Requirement.CountsJobs)
	for _, c := range candidates {
		c.Objective, c.NotRun = c.figures[key].Mean, max(0, jobsNotRun(c)-fewest)
		c.Checks, c.shortfall = nil, 0
		if c.figures[key].Seeds < len(p.Seeds) && p.Minimise != "" && !result.QuantityOf(key).ZeroIfAbsent {
			c.shortfall = 1e9 // there is nothing to minimise
		}
		for _, r := range p.Requirements {
			check := r.check(c.figures, len(p.Seeds))
			c.Checks = append(c.Checks, check)
			c.shortfall += check.shortfall
		}
		// A run in which nothing ran has no waits at all, and meets no requirement.
		ran := c.figures["jobs.total"].Mean - jobsNotRun(c) + c.figures["jobs.cut_short"].Mean
		if c.NotRun > 0 && !allowed || ran == 0 {
			c.shortfall += 1e6 * (1 + c.NotRun)
		}
	}
}

// better orders candidates: those that qualify by cost, and then the rest by
// how near they come. Of equals, the one with fewer changes wins, and then the one
// further within the first requirement.
func better(a, b *Candidate) int {
	return cmp.Or(cmp.Compare(a.shortfall, b.shortfall), cmp.Compare(a.Objective, b.Objective),
		cmp.Compare(a.standingSize(), b.standingSize()), cmp.Compare(a.changes, b.changes),
		cmp.Compare(a.Checks[0].excess, b.Checks[0].excess), slices.Compare(a.position, b.position))
}

// standingSize ranks runs that are over at their first instant, as when no job
// ends, and so all cost nothing. It is the dollars an hour, or without prices
// the number of nodes. It is 0 for a run that took time.
func (c *Candidate) standingSize() float64 {
	if c.Result.NodeHours > 0 {
		return 0
	}
	var size float64
	for _, t := range c.Result.CostByType {
		if c.Result.CostUSD != nil {
			size += float64(float64(t.Peak) * *t.PriceUSD)
		} else {
			size += float64(t.Peak)
		}
	}
	return size
}

func (p *planner) conclude(a *Answer) error {
	if p.Minimise != "" && !p.known[p.Minimise] {
		return input.Unknown("figure", p.Minimise, slices.Sorted(maps.Keys(p.known))).In("--minimise")
	}
	p.judge(p.tried...)
	a.Minimised = p.objective()
	top := slices.MinFunc(p.tried, better)
	a.Notes = slices.Clone(top.Result.Notes)
	if top.Qualifies() {
		a.Best = top
	} else {
		a.Nearest = top
	}
	for _, c := range p.tried {
		if c != top && top.Qualifies() && c.Qualifies() && c.costsAs(top, a.Minimised) {
			a.Ties = append(a.Ties, c.Settings)
		}
	}
	if top.standingSize() > 0 {
		a.Notes = append(a.Notes, "No time passes in this run, so nothing is billed; "+
			"the least price an hour wins, or without prices the fewest nodes.")
	}
	if a.Present != nil {
		p.judge(a.Present)
		if a.Best != nil && a.Present.figures[a.Minimised].Seeds > 0 {
			a.Saving = new(a.Present.Objective - a.Best.Objective)
		}
	}
	p.traceFrontier(a)
	a.Doubt = p.winners(top)
	return nil
}

// costsAs reports whether two objectives are within TieShare of each other, or within the luck of the seeds.
func (c *Candidate) costsAs(other *Candidate, key string) bool {
	gap := change(c.bySeed, other.bySeed, key, c.figures[key].Seeds)
	near := max(TieShare*math.Abs(other.Objective), gap.luck())
	return math.Abs(c.Objective-other.Objective) <= near && c.standingSize() == other.standingSize()
}

// Mean returns the mean of one figure over the seeds, or 0 if none has it.
func (c *Candidate) Mean(key string) float64 { return c.figures[key].Mean }

// Qualifies reports whether the candidate meets every requirement.
func (c *Candidate) Qualifies() bool { return c.shortfall == 0 }
