package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/study"
)

// The figures by which runs and experiments are ranked.
const (
	jctKey        = "jct_s.mean"
	bestKey       = "experiment.best.value"
	reachedKey    = "experiment.goal_reached"
	timeToGoalKey = "experiment.time_to_goal_s"
	costToGoalKey = "experiment.cost_to_goal_usd"
)

// comparisonFinding says which row did best.
func comparisonFinding(c *study.Comparison) string {
	switch {
	case len(c.Runs) == 1:
		return runFinding(c.Runs[0].Result)
	case c.Runs[0].Result.Experiment != nil:
		return experimentsFinding(c)
	case leadingRow(c) == nil:
		return standingFinding(c)
	case len(c.Rows) == 1:
		return fmt.Sprintf("Over %d seeds, the mean wait was %s and the mean completion time %s.",
			len(c.Seeds), Duration(c.Rows[0].Mean("wait_s.mean")), Duration(c.Rows[0].Mean(jctKey)))
	}
	rows := c.Contenders()
	s := completionFinding(c, rows)
	if left := len(c.Rows) - len(rows); left > 0 {
		s += fmt.Sprintf(" (leaving aside %s that completed fewer jobs)", Counted(left, "row"))
	}
	s += "."
	if differs(c, "deadlines_met") {
		top := slices.MaxFunc(c.Rows, byFigure("deadlines_met"))
		s += fmt.Sprintf(" %s met the most deadlines, %s.", top.Label, Number(top.Mean("deadlines_met")))
	}
	if cheapest := lowestWithEverySeed(rows, "cost_usd"); cheapest != nil && differs(c, "cost_usd") {
		s += fmt.Sprintf(" %s cost least, %s.", cheapest.Label, Money(cheapest.Mean("cost_usd")))
	}
	return s
}

// completionFinding names the contender with the lowest mean completion time,
// and says how sure and how large its lead is.
func completionFinding(c *study.Comparison, rows []*study.Row) string {
	best, first := lowest(rows, jctKey), c.Rows[0]
	jct := Duration(best.Mean(jctKey))
	if !differs(c, jctKey) {
		return "Every row has the same mean completion time, " + jct
	}
	slower := where(rows, func(r *study.Row) bool { return r.Mean(jctKey) > best.Mean(jctKey) })
	s := fmt.Sprintf("%s did best, with a mean completion time of %s", best.Label, jct)
	if ties := len(rows) - len(slower) - 1; ties > 0 {
		others := Counted(ties, "other row")
		s = fmt.Sprintf("%s and %s did best, with the same mean completion time of %s", best.Label, others, jct)
	}
	change := best.Change[jctKey]
	caveat := doubt(best, first, change)
	switch {
	case best == first && len(slower) > 0:
		next := lowest(slower, jctKey)
		return s + doubt(best, next, next.Change[jctKey])
	case change.Mean >= 0 || rows[0] != first:
		return s
	case caveat != "":
		return s + caveat
	case -change.Mean < study.TieShare*first.Mean(jctKey):
		return s + ", within 0.1% of " + first.Label
	}
	return fmt.Sprintf("%s, %s less than %s", s, Percent(-change.Mean/first.Mean(jctKey)), first.Label)
}

// doubt qualifies a row's lead over a rival if luck could explain it, and is
// otherwise empty. With one seed, luck is the range over Slurm's timings.
func doubt(best, rival *study.Row, lead study.Estimate) string {
	switch {
	case best == rival:
	case lead.Margin > 0 && math.Abs(lead.Mean) <= lead.Margin:
		return ", though the seeds do not tell it apart from " + rival.Label
	case best.TimingsOverlap(rival):
		return ", though the luck of Slurm's timing could put " + rival.Label + " ahead"
	}
	return ""
}

// standingFinding is for runs in which no job ends, as from a dump of running
// pods, where the question is how many fit.
func standingFinding(c *study.Comparison) string {
	const key = "jobs.running"
	top := slices.MaxFunc(c.Rows, byFigure(key))
	placed := Number(top.Mean(key)) + " of " + Number(top.Mean("jobs.total"))
	switch {
	case top.Mean(key) == 0:
		return "No job completed in any run."
	case lowest(c.Rows, key).Mean(key) < top.Mean(key):
		return fmt.Sprintf("No job ends. No row places more jobs than %s, with %s.", top.Label, placed)
	}
	return fmt.Sprintf("No job ends. Every row places as many jobs, %s.", placed)
}

// leadingRow returns the row that comparisonFinding names first, or nil.
func leadingRow(c *study.Comparison) *study.Row {
	if c.Runs[0].Result.Experiment != nil {
		return cmp.Or(lowestWithEverySeed(c.Rows, timeToGoalKey), bestScoring(c))
	}
	return lowest(c.Contenders(), jctKey)
}

// differs reports whether some row differs from the first in a figure.
func differs(c *study.Comparison, key string) bool {
	return slices.ContainsFunc(c.Rows, func(r *study.Row) bool { return r.Change[key].Mean != 0 })
}

func where(rows []*study.Row, holds func(*study.Row) bool) []*study.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *study.Row) bool { return !holds(r) })
}

func byFigure(key string) func(a, b *study.Row) int {
	return func(a, b *study.Row) int { return cmp.Compare(a.Mean(key), b.Mean(key)) }
}

// lowest returns the first row with the lowest figure, or nil if there are no rows.
func lowest(rows []*study.Row, key string) *study.Row {
	if len(rows) == 0 {
		return nil
	}
	return slices.MinFunc(rows, byFigure(key))
}

// lowestWithEverySeed is lowest, of the rows that have the figure with every seed.
func lowestWithEverySeed(rows []*study.Row, key string) *study.Row {
	return lowest(where(rows, func(r *study.Row) bool { return r.Figures[key].Seeds == len(r.Runs) }), key)
}

// experimentsFinding ranks by time and cost only the rows that reached the goal
// with every seed, since a mean over the lucky seeds flatters.
func experimentsFinding(c *study.Comparison) string {
	e := c.Runs[0].Result.Experiment
	figure := func(row *study.Row, key string, format func(float64) string) string {
		return format(row.Mean(key)) + doubt(row, c.Rows[0], row.Change[key]) + "."
	}
	models := map[string]bool{}
	for _, run := range c.Runs {
		other := run.Result.Experiment
		if other == nil || other.Metric != e.Metric || other.Direction != e.Direction {
			return "The rows have different objectives, so they are not ranked."
		}
		models[other.Model] = true
	}
	s := "On " + strings.Join(slices.Sorted(maps.Keys(models)), " and ") + " scores, "
	if soonest := lowestWithEverySeed(c.Rows, timeToGoalKey); soonest != nil {
		s += soonest.Label + " reached the goal soonest, in " + figure(soonest, timeToGoalKey, Duration)
		if cheapest := lowestWithEverySeed(c.Rows, costToGoalKey); cheapest != nil {
			s += " " + cheapest.Label + " reached it most cheaply, for " + figure(cheapest, costToGoalKey, Money)
		}
		if !allReachedGoal(c) {
			s += " Rows that sometimes missed it are left aside; their times and costs are cut off at the last trial."
		}
		return s
	}
	best := bestScoring(c)
	if best == nil {
		return "No row had a score with every seed."
	}
	s += best.Label + " found the best " + e.Metric + ", " + figure(best, bestKey, score)
	if e.Goal != nil {
		s += " No row reached the goal with every seed."
	}
	return s
}

func allReachedGoal(c *study.Comparison) bool {
	return lowest(c.Rows, reachedKey).Mean(reachedKey) == 1
}

// bestScoring returns nil unless some row had a score with every seed.
func bestScoring(c *study.Comparison) (best *study.Row) {
	better := c.Runs[0].Result.Experiment.Direction.Better
	for _, r := range c.Rows {
		if r.Figures[bestKey].Seeds == len(c.Seeds) && (best == nil || better(r.Mean(bestKey), best.Mean(bestKey))) {
			best = r
		}
	}
	return best
}
