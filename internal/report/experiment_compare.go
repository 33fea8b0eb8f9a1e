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
	{key: reachedKey, title: "reached goal", format: wholePercent, optional: true, points: true},
	{key: "experiment.trials.total", title: "trials", format: Number},
	{key: "experiment.makespan_s", title: "time", format: Duration},
	{key: "experiment.gpu_hours.total", title: "GPU-hours", format: Number, optional: true},
	{key: "experiment.cost_usd", title: "cost", format: Money, optional: true},
	{key: "preemptions", title: "preemptions", format: Number, optional: true},
}

func wholePercent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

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
