package study

import (
	"cmp"
	"math"
	"slices"
)

// The figures by which rows are ranked.
const (
	JCTKey        = "jct_s.mean"
	DeadlinesKey  = "deadlines_met"
	CostKey       = "cost_usd"
	YearKey       = "cost_per_year_usd"
	ReachedKey    = "experiment.goal_reached"
	BestKey       = "experiment.best.value"
	TimeToGoalKey = "experiment.time_to_goal_s"
	CostToGoalKey = "experiment.cost_to_goal_usd"
)

// TieShare is the share of a figure below which a lead is a tie.
const TieShare = 0.001

// falseWins is how often luck alone may pass for a lead in one figure. A
// comparison has up to three verdicts, so it names a false winner at most 1 time in 20.
const falseWins = 0.05 / 3

// Tie is why a lead does not count. It is empty if the lead does.
type Tie string

// The kinds of tie, from the closest.
const (
	Equal      Tie = "equal"
	Negligible Tie = "negligible" // under TieShare
	BySeeds    Tie = "seeds"      // the seeds' luck could explain it
	ByTimings  Tie = "timings"    // and so could that of a scheduler's loops
	OneSeed    Tie = "one_seed"   // the runs are random, and one seed cannot show their luck
)

var tiesInOrder = []Tie{"", Equal, Negligible, BySeeds, ByTimings, OneSeed}

// Verdict says which rows are best in one figure. It does not depend on their order.
type Verdict struct {
	Figure string `json:"figure"`
	// Winner is nil unless one row beats each of the others by more than luck.
	Winner *string `json:"winner"`
	// Names is that of Best and of the rows that it does not beat, in the order of the alphabet.
	Names []string `json:"leaders"`
	Tie   Tie      `json:"tie,omitempty"` // the least close

	Best    *Row   `json:"-"`
	Leaders []*Row `json:"-"` // as Names
	Rivals  []*Row `json:"-"` // all that were ranked
}

// VerdictOn returns the verdict on a figure, or nil if rows are not ranked by it.
func (c *Comparison) VerdictOn(key string) *Verdict {
	i := slices.IndexFunc(c.Verdicts, func(v *Verdict) bool { return v.Figure == key })
	if i < 0 {
		return nil
	}
	return c.Verdicts[i]
}

// CostKey returns the figure by which costs are compared. Nodes that are bought cost the same however long a run lasts.
func (c *Comparison) CostKey() string {
	if slices.ContainsFunc(c.Runs, func(r Run) bool { return r.Result.HasOwnedNodes() }) {
		return YearKey
	}
	return CostKey
}

// The directions of a figure.
const lower, higher = 1.0, -1.0

// verdicts puts the one that matters most first.
func (c *Comparison) verdicts() (all []*Verdict) {
	add := func(rows []*Row, key string, direction float64) {
		if len(rows) > 0 {
			all = append(all, judge(rows, key, direction))
		}
	}
	experiment := c.Runs[0].Result.Experiment
	switch {
	case len(c.Rows) < 2 || !c.SameObjective() || !c.SameWindow():
	case experiment == nil && len(c.Busiest()) > 1:
		add(c.Contenders(), JCTKey, lower)
		add(where(c.Busiest(), func(r *Row) bool { return r.Mean("deadlines") > 0 }), DeadlinesKey, higher)
		add(withEverySeed(c.Contenders(), c.CostKey()), c.CostKey(), lower)
	case experiment == nil:
	case len(withEverySeed(c.Rows, TimeToGoalKey)) > 0:
		add(c.reliable(TimeToGoalKey), TimeToGoalKey, lower)
		add(c.reliable(CostToGoalKey), CostToGoalKey, lower)
	case experiment.Direction.Better(1, 0):
		add(withEverySeed(c.Rows, BestKey), BestKey, higher)
	default:
		add(withEverySeed(c.Rows, BestKey), BestKey, lower)
	}
	return all
}

// SameObjective reports whether no row has an experiment, or all have one for the same score.
func (c *Comparison) SameObjective() bool {
	first := c.Runs[0].Result.Experiment
	return !slices.ContainsFunc(c.Runs, func(r Run) bool {
		other := r.Result.Experiment
		if first == nil || other == nil {
			return first != other
		}
		return other.Metric != first.Metric || other.Direction != first.Direction
	})
}

// SameWindow reports whether the Busiest rows are all measured whole, or all in a window with as many jobs.
func (c *Comparison) SameWindow() bool {
	const key = "window.jobs"
	rows := c.Busiest()
	return !slices.ContainsFunc(rows, func(r *Row) bool { return r.Mean(key) != rows[0].Mean(key) })
}

// Busiest returns the rows that were given the most jobs. Less demand is no merit.
func (c *Comparison) Busiest() []*Row {
	const key = "jobs.total"
	most := slices.MaxFunc(c.Rows, func(a, b *Row) int { return cmp.Compare(a.Mean(key), b.Mean(key)) })
	return where(c.Rows, func(r *Row) bool { return r.Mean(key) == most.Mean(key) })
}

// Contenders returns those of the Busiest that saw the most jobs through, as far as the seeds can
// tell, if any job completed. The others are not in the contest, since dropping work flatters a mean.
func (c *Comparison) Contenders() []*Row {
	rows := withEverySeed(c.Busiest(), JCTKey)
	if len(rows) == 0 {
		rows = where(c.Busiest(), func(r *Row) bool { return r.Figures[JCTKey].Seeds > 0 })
	}
	if len(rows) == 0 {
		return nil
	}
	most := slices.MaxFunc(rows, func(a, b *Row) int {
		return cmp.Or(cmp.Compare(estimate(a.jobsDone()).Mean, estimate(b.jobsDone()).Mean), byName(b, a))
	})
	return where(rows, func(r *Row) bool {
		fewer := most.jobsDone()
		for seed, done := range r.jobsDone() {
			fewer[seed] -= done
		}
		gap := estimate(fewer)
		return gap.Mean <= gap.luck()
	})
}

// jobsDone counts, by seed, the jobs that did all their work.
func (r *Row) jobsDone() (done []float64) {
	for _, run := range r.Runs {
		done = append(done, float64(run.Result.Jobs.Completed-run.Result.Jobs.CutShort))
	}
	return done
}

// reliable returns the rows that have a figure of the goal, and miss the goal no more often than luck
// could explain. It returns none unless one has the figure with every seed.
func (c *Comparison) reliable(key string) []*Row {
	if len(withEverySeed(c.Rows, key)) == 0 {
		return nil
	}
	return where(c.Rows, func(r *Row) bool {
		reached := r.Figures[ReachedKey]
		return r.Figures[key].Seeds > 0 && 1-reached.Mean <= reached.luck()
	})
}

// judge needs a row. The best must beat every other: were all alike, the best of many would beat the next no more
// often than one of two beats the other. A mean over a row's lucky seeds can deny another the win, but not take it.
func judge(rows []*Row, key string, direction float64) *Verdict {
	v := &Verdict{Figure: key, Rivals: rows}
	byFigure := func(a, b *Row) int { return cmp.Compare(direction*a.Mean(key), direction*b.Mean(key)) }
	v.Best = slices.MinFunc(rows, func(a, b *Row) int {
		return cmp.Or(b.Figures[key].Seeds-a.Figures[key].Seeds, byFigure(a, b), byName(a, b))
	})
	if v.Best.hasUnknownLuck(key) {
		v.Tie = OneSeed
	}
	var loosest Tie
	for _, r := range slices.SortedFunc(slices.Values(rows), byName) {
		tie := v.Best.TieWith(r, key)
		if byFigure(r, v.Best) < 0 {
			tie = BySeeds
		}
		if r != v.Best && slices.Index(tiesInOrder, tie) > slices.Index(tiesInOrder, loosest) {
			loosest = tie
		}
		if tie != "" {
			v.Leaders, v.Names = append(v.Leaders, r), append(v.Names, r.Name)
		}
	}
	v.Tie = cmp.Or(loosest, v.Tie)
	if v.Tie == "" {
		v.Winner = &v.Best.Name
	}
	return v
}

// TieWith says why the difference between two rows in a figure does not count, if it does not.
func (r *Row) TieWith(other *Row, key string) Tie {
	gap := r.Change(other, key)
	size := math.Abs(gap.Mean)
	switch {
	case gap.Seeds > 0 && size == 0 && gap.Margin == 0:
		return Equal
	case len(r.Runs) > 1 && (gap.Seeds < 2 || size <= gap.luck()):
		return BySeeds
	case size < TieShare*max(math.Abs(r.Mean(key)), math.Abs(other.Mean(key))) && key != BestKey:
		return Negligible
	case r.hasUnknownLuck(key) || other.hasUnknownLuck(key):
		return OneSeed
	case r.timingsExplain(other, key):
		return ByTimings
	}
	return ""
}

func (r *Row) hasUnknownLuck(key string) bool {
	return len(r.Runs) == 1 && len(r.Runs[0].Result.Random) > 0 && !r.isFixed(key)
}

// isFixed reports whether a figure follows from the cluster alone.
func (r *Row) isFixed(key string) bool { return key == YearKey && r.Runs[0].Result.Scaling == nil }

// timingsExplain reports whether the luck of a scheduler's timing could put either row ahead
// in a figure. With several seeds it is false, as their interval holds that luck.
func (r *Row) timingsExplain(other *Row, key string) bool {
	x, y := r.Runs[0].Result.Timings, other.Runs[0].Result.Timings
	if len(r.Runs) > 1 || x == nil || y == nil {
		return false
	}
	waitsOverlap := x.Lowest < y.Highest && y.Lowest < x.Highest
	switch key {
	case JCTKey:
		// Run times may differ too. A wait also delays the jobs that depend on it, so it may count more than once.
		const knockOn = 3
		widths := x.Highest - x.Lowest + y.Highest - y.Lowest
		return waitsOverlap && math.Abs(r.Mean(key)-other.Mean(key)) <= knockOn*widths
	case CostKey, YearKey:
		return waitsOverlap && !r.pricesDecide(other, key)
	}
	return waitsOverlap
}

// pricesDecide reports whether two clusters of fixed size differ more in price than in how long they are paid for.
func (r *Row) pricesDecide(other *Row, key string) bool {
	if !r.isFixed(YearKey) || !other.isFixed(YearKey) {
		return false
	}
	ratio := func(key string) float64 { return max(r.Mean(key), other.Mean(key)) / min(r.Mean(key), other.Mean(key)) }
	return key == YearKey || ratio(YearKey) > ratio("makespan_s")*(1+TieShare)
}

func byName(a, b *Row) int { return cmp.Compare(a.Name, b.Name) }

func where(rows []*Row, holds func(*Row) bool) []*Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool { return !holds(r) })
}

func withEverySeed(rows []*Row, key string) []*Row {
	return where(rows, func(r *Row) bool { return r.Figures[key].Seeds == len(r.Runs) })
}
