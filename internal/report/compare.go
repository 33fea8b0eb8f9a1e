package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/study"
)

// column is one figure of a comparison's table.
type column struct {
	key, title string
	format     func(float64) string
	// optional columns are left out if they are zero or absent in every row.
	optional bool
	// points shows a change as a difference of percentages, not as a ratio.
	points bool
}

var columns = []column{
	{key: "wait_s.mean", title: "mean wait", format: Duration},
	{key: "wait_s.p95", title: "p95 wait", format: Duration},
	{key: "jct_s.mean", title: "mean JCT", format: Duration},
	{key: "makespan_s", title: "makespan", format: Duration},
	{key: "gpu_allocation", title: "allocation", format: Percent, optional: true, points: true},
	{key: "fragmentation", title: "fragmentation", format: Percent, optional: true, points: true},
	{key: "preemptions", title: "preemptions", format: Number, optional: true},
	{key: "migrations", title: "moves", format: Number, optional: true},
	{key: "deadlines_met", title: "deadlines met", format: Number, optional: true},
	{key: "jobs.unschedulable", title: "unschedulable", format: Number, optional: true},
	{key: "jobs.rejected", title: "rejected", format: Number, optional: true},
	{key: "cost_usd", title: "cost", format: Money, optional: true},
}

func columnsOf(c *study.Comparison) []column {
	list := columns
	if c.Runs[0].Result.Experiment != nil {
		list = experimentColumns
	}
	return slices.DeleteFunc(slices.Clone(list), func(col column) bool {
		return col.optional && !slices.ContainsFunc(c.Rows, func(r study.Row) bool { return r.Figures[col.key].Mean != 0 })
	})
}

// Comparison prints the rows, their differences from the first, and the finding.
func Comparison(w io.Writer, c *study.Comparison) {
	fmt.Fprintln(w, Plain(ComparisonFinding(c)))
	for _, t := range comparisonTables(c) {
		t.Write(w)
	}
	first := c.Runs[0].Result
	List(w, "Jobs that did not run", comparisonDrops(c))
	List(w, "Skipped input", skippedRows(first.Skipped))
	List(w, "Assumptions", comparisonNotes(c))
}

func comparisonTables(c *study.Comparison) []Table {
	header := []string{""}
	for _, col := range columnsOf(c) {
		header = append(header, col.title)
	}
	values := Table{Header: header}
	changes := Table{Title: "Against " + c.Rows[0].Label, Header: header}
	if len(c.Seeds) > 1 {
		values.Title = fmt.Sprintf("Means over %d seeds, with 95%% intervals", len(c.Seeds))
		changes.Title += " (~ marks a difference within its 95% interval)"
	}
	for i, row := range c.Rows {
		cells, differences := []string{row.Label}, []string{row.Label}
		for _, col := range columnsOf(c) {
			value, change := row.Figures[col.key], row.Change[col.key]
			if col.overNoJobs(row) {
				value = study.Estimate{}
			}
			if col.overNoJobs(row) || col.overNoJobs(c.Rows[0]) {
				change = study.Estimate{}
			}
			cells = append(cells, col.value(value, len(c.Seeds)))
			differences = append(differences, col.change(change, c.Rows[0].Figures[col.key].Mean))
		}
		if values.Add(cells...); i > 0 {
			changes.Add(differences...)
		}
	}
	return []Table{values, changes}
}

// overNoJobs reports whether the row has no job to take this figure from, so
// that its 0 would read as the best of times.
func (col column) overNoJobs(r study.Row) bool {
	return done(r) == 0 && (strings.HasPrefix(col.key, "jct_s.") ||
		strings.HasPrefix(col.key, "wait_s.") && r.Figures["jobs.running"].Mean == 0)
}

func (col column) value(e study.Estimate, seeds int) string {
	if e.Seeds == 0 {
		return "-"
	}
	s := col.format(e.Mean)
	if e.Margin > 0 {
		s += " ± " + col.format(e.Margin)
	}
	if e.Seeds < seeds {
		s += fmt.Sprintf(" (%d of %d)", e.Seeds, seeds)
	}
	return s
}

func (col column) change(e study.Estimate, base float64) string {
	var s string
	switch {
	case e.Seeds == 0:
		return "-"
	case e.Mean == 0:
		return "same"
	case col.points:
		s = fmt.Sprintf("%+.1f pt", 100*e.Mean)
	case base == 0 && e.Mean > 0:
		s = "+" + col.format(e.Mean)
	case base == 0:
		s = col.format(e.Mean)
	default:
		s = fmt.Sprintf("%+.1f%%", 100*e.Mean/math.Abs(base))
	}
	if math.Abs(e.Mean) <= e.Margin {
		s = "~" + s
	}
	return s
}

// ComparisonFinding says which row did best. Rows that ran fewer jobs than
// another are not in the contest, since dropping jobs flatters a mean.
func ComparisonFinding(c *study.Comparison) string {
	if len(c.Rows) == 1 {
		return RunFinding(c.Runs[0].Result)
	}
	if c.Runs[0].Result.Experiment != nil {
		return experimentsFinding(c)
	}
	const key = "jct_s.mean"
	most := mostDone(c)
	if most == 0 {
		return standingFinding(c)
	}
	best, left := bestRow(c, key, func(r study.Row) bool { return done(r) == most })
	first := &c.Rows[0]
	s := fmt.Sprintf("%s did best, with a mean completion time of %s", best.Label, Duration(best.Figures[key].Mean))
	if n := equals(c, best, key); n > 0 {
		s = fmt.Sprintf("%s and %s did best, with the same mean completion time of %s",
			best.Label, Counted(n, "other row"), Duration(best.Figures[key].Mean))
	}
	switch change := best.Change[key]; {
	case !slices.ContainsFunc(c.Rows, func(r study.Row) bool { return r.Change[key].Mean != 0 }):
		s = "Every row has the same mean completion time, " + Duration(best.Figures[key].Mean)
	case best == first || change.Mean >= 0 || done(*first) < most:
	case -change.Mean <= change.Margin:
		s += ", though the seeds do not tell it apart from " + first.Label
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

func mostDone(c *study.Comparison) float64 {
	return done(slices.MaxFunc(c.Rows, func(a, b study.Row) int { return cmp.Compare(done(a), done(b)) }))
}

// leadingRow returns the row that ComparisonFinding names first, or nil.
func leadingRow(c *study.Comparison) *study.Row {
	if c.Runs[0].Result.Experiment != nil {
		return cmp.Or(lowestWithEverySeed(c, timeToGoalKey), bestScoring(c))
	}
	most := mostDone(c)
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

func comparisonDrops(c *study.Comparison) []string {
	var items []string
	for _, row := range c.Rows {
		if drops := droppedJobs(row.Runs[0].Result); len(drops) > 0 {
			items = append(items, row.Label+": "+drops[0])
		}
	}
	return items
}

func comparisonNotes(c *study.Comparison) []string {
	var notes []string
	varies := false
	for _, row := range c.Rows {
		for _, note := range row.Runs[0].Result.Notes {
			if !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
		for _, e := range row.Figures {
			varies = varies || e.Margin > 0
		}
	}
	if len(c.Seeds) > 1 && !varies {
		notes = append(notes, "Nothing in this scenario is random, so every seed gave the same result; workload.interarrival draws new arrivals for each.")
	}
	return notes
}
