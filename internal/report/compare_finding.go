package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/study"
)

// comparisonFinding says which row did best. Rows that ran fewer jobs than
// another are not in the contest, since dropping jobs flatters a mean.
func comparisonFinding(c *study.Comparison) string {
	if len(c.Runs) == 1 {
		return runFinding(c.Runs[0].Result)
	}
	if c.Runs[0].Result.Experiment != nil {
		return experimentsFinding(c)
	}
	const key = "jct_s.mean"
	most := maxDone(c)
	if most == 0 {
		return standingFinding(c)
	}
	if only := c.Rows[0].Figures; len(c.Rows) == 1 {
		return fmt.Sprintf("Over %d seeds, the mean wait was %s and the mean completion time %s.",
			len(c.Seeds), Duration(only["wait_s.mean"].Mean), Duration(only[key].Mean))
	}
	best, left := bestRow(c, key, func(r study.Row) bool { return done(r) == most })
	first := &c.Rows[0]
	s := fmt.Sprintf("%s did best, with a mean completion time of %s", best.Label, Duration(best.Figures[key].Mean))
	if n := equals(c, best, key); n > 0 {
		s = fmt.Sprintf("%s and %s did best, with the same mean completion time of %s",
			best.Label, Counted(n, "other row"), Duration(best.Figures[key].Mean))
	}
	change := best.Change[key]
	switch caveat := doubt(best, first, change); {
	case !slices.ContainsFunc(c.Rows, func(r study.Row) bool { return r.Change[key].Mean != 0 }):
		s = "Every row has the same mean completion time, " + Duration(best.Figures[key].Mean)
	case best == first:
		next, _ := bestRow(c, key, func(r study.Row) bool { return done(r) == most && r.Figures[key].Mean > best.Figures[key].Mean })
		if next != nil {
			s += doubt(best, next, next.Change[key])
		}
	case change.Mean >= 0 || done(*first) < most:
	case caveat != "":
		s += caveat
	case -change.Mean < 0.001*first.Figures[key].Mean:
		s += ", within 0.1% of " + first.Label
	default:
		s += fmt.Sprintf(", %s less than %s", Percent(-change.Mean/first.Figures[key].Mean), first.Label)
	}
	if left > 0 {
		s += fmt.Sprintf(" (leaving aside %s that completed fewer jobs)", Counted(left, "row"))
	}
	s += "."
	if slices.ContainsFunc(c.Rows, func(r study.Row) bool { return r.Change["deadlines_met"].Mean != 0 }) {
		top := slices.MaxFunc(c.Rows, func(a, b study.Row) int {
			return cmp.Compare(a.Figures["deadlines_met"].Mean, b.Figures["deadlines_met"].Mean)
		})
		s += fmt.Sprintf(" %s met the most deadlines, %s.", top.Label, Number(top.Figures["deadlines_met"].Mean))
	}
	priced := func(r study.Row) bool { return done(r) == most && r.Figures["cost_usd"].Seeds == len(c.Seeds) }
	if cheapest, _ := bestRow(c, "cost_usd", priced); cheapest != nil &&
		slices.ContainsFunc(c.Rows, func(r study.Row) bool { return r.Change["cost_usd"].Mean != 0 }) {
		s += fmt.Sprintf(" %s cost least, %s.", cheapest.Label, Money(cheapest.Figures["cost_usd"].Mean))
	}
	return s
}

// doubt qualifies a row's lead over a rival if luck could explain it, and is
// otherwise empty. With one seed, luck is the range over Slurm's timings.
func doubt(best, rival *study.Row, lead study.Estimate) string {
	x, y := best.Runs[0].Result.Timings, rival.Runs[0].Result.Timings
	switch {
	case best == rival:
	case lead.Margin > 0 && math.Abs(lead.Mean) <= lead.Margin:
		return ", though the seeds do not tell it apart from " + rival.Label
	case len(best.Runs) == 1 && x != nil && y != nil && x.Lowest < y.Highest && y.Lowest < x.Highest:
		return ", though the luck of Slurm's timing could put " + rival.Label + " ahead"
	}
	return ""
}

// standingFinding is for runs in which no job ends, as from a dump of running
// pods, where the question is how many fit.
func standingFinding(c *study.Comparison) string {
	running := func(r study.Row) float64 { return r.Figures["jobs.running"].Mean }
	top := slices.MaxFunc(c.Rows, func(a, b study.Row) int { return cmp.Compare(running(a), running(b)) })
	placed := Number(running(top)) + " of " + Number(top.Figures["jobs.total"].Mean)
	switch {
	case running(top) == 0:
		return "No job completed in any run."
	case slices.ContainsFunc(c.Rows, func(r study.Row) bool { return running(r) < running(top) }):
		return fmt.Sprintf("No job ends. No row places more jobs than %s, with %s.", top.Label, placed)
	}
	return fmt.Sprintf("No job ends. Every row places as many jobs, %s.", placed)
}

// equals counts the other rows that tie with best on key and on jobs completed.
func equals(c *study.Comparison, best *study.Row, key string) (n int) {
	for i := range c.Rows {
		if r := &c.Rows[i]; r != best && done(*r) == done(*best) && r.Figures[key].Mean == best.Figures[key].Mean {
			n++
		}
	}
	return n
}

func done(r study.Row) float64 { return r.Figures["jobs.completed"].Mean }

func maxDone(c *study.Comparison) float64 {
	return done(slices.MaxFunc(c.Rows, func(a, b study.Row) int { return cmp.Compare(done(a), done(b)) }))
}

// leadingRow returns the row that comparisonFinding names first, or nil.
func leadingRow(c *study.Comparison) *study.Row {
	if c.Runs[0].Result.Experiment != nil {
		return cmp.Or(lowestWithEverySeed(c, timeToGoalKey), bestScoring(c))
	}
	most := maxDone(c)
	best, _ := bestRow(c, "jct_s.mean", func(r study.Row) bool { return most > 0 && done(r) == most })
	return best
}

// bestRow returns the eligible row with the lowest figure, and how many were not eligible.
func bestRow(c *study.Comparison, key string, eligible func(study.Row) bool) (best *study.Row, left int) {
	for i, r := range c.Rows {
		if !eligible(r) {
			left++
		} else if best == nil || r.Figures[key].Mean < best.Figures[key].Mean {
			best = &c.Rows[i]
		}
	}
	return best, left
}
