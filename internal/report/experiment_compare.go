package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/study"
)

// The figures by which experiments are compared.
const (
	bestKey       = "experiment.best.value"
	reachedKey    = "experiment.goal_reached"
	timeToGoalKey = "experiment.time_to_goal_s"
	costToGoalKey = "experiment.cost_to_goal_usd"
)

var experimentColumns = []column{
	{key: bestKey, title: "best", format: func(v float64) string { return strconv.FormatFloat(v, 'g', 3, 64) }},
	{key: reachedKey, title: "reached goal", format: func(v float64) string { return fmt.Sprintf("%.0f%%", 100*v) }, optional: true, points: true},
	{key: "experiment.trials.total", title: "trials", format: Number},
	{key: "experiment.makespan_s", title: "time", format: Duration},
	{key: "experiment.gpu_hours.total", title: "GPU-hours", format: Number, optional: true},
	{key: "experiment.cost_usd", title: "cost", format: Money, optional: true},
	{key: "preemptions", title: "preemptions", format: Number, optional: true},
}

// experimentsFinding ranks by time and cost only the rows that reached the goal
// with every seed, since a mean over the lucky seeds flatters.
func experimentsFinding(c *study.Comparison) string {
	e := c.Runs[0].Result.Experiment
	doubtOf := func(row *study.Row, key string) string { return doubt(row, &c.Rows[0], row.Change[key]) }
	models := map[string]bool{}
	for _, run := range c.Runs {
		other := run.Result.Experiment
		if other == nil || other.Metric != e.Metric || other.Direction != e.Direction {
			return "The rows have different objectives, so they are not ranked."
		}
		models[other.Model] = true
	}
	s := "On " + strings.Join(slices.Sorted(maps.Keys(models)), " and ") + " scores, "
	if soonest := lowestWithEverySeed(c, timeToGoalKey); soonest != nil {
		s += fmt.Sprintf("%s reached the goal soonest, in %s%s.", soonest.Label, Duration(soonest.Figures[timeToGoalKey].Mean), doubtOf(soonest, timeToGoalKey))
		if cheapest := lowestWithEverySeed(c, costToGoalKey); cheapest != nil {
			s += fmt.Sprintf(" %s reached it most cheaply, for %s%s.", cheapest.Label, Money(cheapest.Figures[costToGoalKey].Mean), doubtOf(cheapest, costToGoalKey))
		}
		if slices.ContainsFunc(c.Rows, func(r study.Row) bool { return r.Figures[reachedKey].Mean < 1 }) {
			s += " Rows that sometimes missed it are left aside; their times and costs are cut off at the last trial."
		}
		return s
	}
	best := bestScoring(c)
	if best == nil {
		return "No row had a score with every seed."
	}
	s += fmt.Sprintf("%s found the best %s, %s%s.", best.Label, e.Metric, score(best.Figures[bestKey].Mean), doubtOf(best, bestKey))
	if e.Goal != nil {
		s += " No row reached the goal with every seed."
	}
	return s
}

func lowestWithEverySeed(c *study.Comparison, key string) *study.Row {
	row, _ := bestRow(c, key, func(r study.Row) bool { return r.Figures[key].Seeds == len(c.Seeds) })
	return row
}

// bestScoring returns nil unless some row had a score with every seed.
func bestScoring(c *study.Comparison) (best *study.Row) {
	direction := c.Runs[0].Result.Experiment.Direction
	for i, r := range c.Rows {
		if e := r.Figures[bestKey]; e.Seeds == len(c.Seeds) && (best == nil || direction.Better(e.Mean, best.Figures[bestKey].Mean)) {
			best = &c.Rows[i]
		}
	}
	return best
}
