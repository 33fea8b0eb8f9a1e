package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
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
	// symbol is set if the title starts with a symbol, which keeps its case.
	symbol bool
}

// heading returns the title as it stands on a page.
func (col column) heading() string {
	if col.symbol {
		return col.title
	}
	return capital(col.title)
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }

var columns = []column{
	{key: "wait_s.mean", title: "mean wait", format: Duration},
	{key: "wait_s.p95", title: "p95 wait", format: Duration, symbol: true},
	{key: "jct_s.mean", title: "mean JCT", format: Duration},
	{key: "makespan_s", title: "makespan", format: Duration},
	{key: "gpu_allocation", title: "allocation", format: Percent, optional: true, points: true},
	{key: "fragmentation", title: "fragmentation", format: Percent, optional: true, points: true},
	{key: "preemptions", title: "preemptions", format: Number, optional: true},
	{key: "migrations", title: "moves", format: Number, optional: true},
	{key: "deadlines_met", title: "deadlines met", format: Number, optional: true},
	{key: "jobs.unschedulable", title: "unschedulable", format: Number, optional: true},
	{key: "jobs.rejected", title: "rejected", format: Number, optional: true},
	{key: "jobs.cut_short", title: "cut short", format: Number, optional: true},
	{key: study.CostKey, title: "cost", format: Money, optional: true},
	{key: study.YearKey, title: "cost a year", format: Money, optional: true},
	{key: "purchase_usd", title: "purchase", format: Money, optional: true},
}

var experimentColumns = []column{
	{key: study.BestKey, title: "best", format: func(v float64) string { return strconv.FormatFloat(v, 'g', 3, 64) }},
	{key: study.ReachedKey, title: "reached goal", format: wholePercent, optional: true, points: true},
	{key: "experiment.trials.total", title: "trials", format: Number},
	{key: study.TimeToGoalKey, title: "time to goal", format: Duration, optional: true},
	{key: study.CostToGoalKey, title: "cost to goal", format: Money, optional: true},
	{key: "experiment.makespan_s", title: "time in all", format: Duration},
	{key: "experiment.gpu_hours.total", title: "GPU-hours", format: Number, optional: true},
	{key: "experiment.cost_usd", title: "cost in all", format: Money, optional: true},
	{key: "preemptions", title: "preemptions", format: Number, optional: true},
}

func wholePercent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func columnsOf(c *study.Comparison) []column {
	all := columns
	if c.Runs[0].Result.Experiment != nil {
		all = experimentColumns
	}
	// Beside a cost for a year, that of the run is only a second figure for nodes that are bought.
	hidden := map[string]bool{
		study.CostKey: c.CostKey() != study.CostKey,
		study.YearKey: !slices.ContainsFunc(c.Runs, func(r study.Run) bool { return showsYear(r.Result) }),
	}
	return slices.DeleteFunc(slices.Clone(all), func(col column) bool {
		hasIt := func(r *study.Row) bool { return r.Mean(col.key) != 0 }
		return hidden[col.key] || col.optional && !slices.ContainsFunc(c.Rows, hasIt)
	})
}

// Comparison prints the finding, the rows, and their differences from the baseline.
func Comparison(w io.Writer, c *study.Comparison) {
	const mostGroups = 10
	if warning := comparisonWarning(c); warning != "" {
		fmt.Fprintln(w, Plain(warning))
	}
	fmt.Fprintln(w, Plain(comparisonFinding(c)))
	writeLines(w, comparisonDoubts(c))
	writeAll(w, valuesTable(c, columnsOf(c)), changesTable(c, c.Baseline), rangeTable(c))
	writeAll(w, comparedSpendingTable(c), comparedBuyingTable(c))
	writeAll(w, gainsTables(c, c.Baseline, mostGroups)...)
	writeAll(w, comparisonCaveats(c, comparisonNotes(c))...)
}

func headerOf(shown []column) []string {
	header := []string{""}
	for _, col := range shown {
		header = append(header, col.title)
	}
	return header
}

// inOneUnit returns the columns with one unit for all the times of each.
func inOneUnit(c *study.Comparison, shown []column) []column {
	shown = slices.Clone(shown)
	for i, col := range shown {
		if result.QuantityOf(col.key).Unit != result.Seconds {
			continue
		}
		var means []float64
		for _, row := range c.Rows {
			means = append(means, row.Mean(col.key))
		}
		shown[i].format = unitSuiting(means).write
	}
	return shown
}

func valuesTable(c *study.Comparison, shown []column) Table {
	t := Table{Header: headerOf(shown)}
	if len(c.Seeds) > 1 {
		t.Title = fmt.Sprintf("Means over %d seeds, with 95%% intervals", len(c.Seeds))
	}
	for _, row := range c.Rows {
		cells := []tableCell{textCell(row.Label)}
		for _, col := range shown {
			cells = append(cells, col.cell(row.Figures[col.key], len(c.Seeds)))
		}
		t.addCells(cells...)
	}
	return t
}

func changesTable(c *study.Comparison, base *study.Row) Table {
	shown := columnsOf(c)
	t := Table{Title: "Against " + base.Label, Header: headerOf(shown)}
	if len(c.Seeds) > 1 {
		t.Title += " (~ marks a difference within its 95% interval)"
	}
	for _, row := range c.Rows {
		cells := []string{row.Label}
		for _, col := range shown {
			cells = append(cells, col.change(row.Change(base, col.key), base.Mean(col.key)))
		}
		t.addIf(row != base, cells...)
	}
	return t
}

func (col column) cell(e study.Estimate, seeds int) tableCell {
	c := textCell(col.value(e, seeds))
	if e.Seeds > 0 {
		c.exact = e.Mean
	}
	return c
}

func (col column) value(e study.Estimate, seeds int) string {
	if e.Seeds == 0 && result.QuantityOf(col.key).ZeroIfAbsent {
		return col.format(0)
	}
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

// comparisonCaveats lists what any row dropped or skipped, since rows may read different files.
func comparisonCaveats(c *study.Comparison, notes []string) []list {
	var drops []string
	var skips []model.Skip
	for _, row := range c.Rows {
		res := row.Runs[0].Result
		if dropped := droppedJobs(res); len(dropped) > 0 {
			drops = append(drops, row.Label+": "+dropped[0])
		}
		for _, s := range res.Skipped {
			if !slices.Contains(skips, s) {
				skips = append(skips, s)
			}
		}
	}
	return caveats(drops, skips, notes)
}

// comparisonNotes lists each row's notes once, and names the rows of a note that
// does not hold for all.
func comparisonNotes(c *study.Comparison) []string {
	var notes []string
	rowsOf, varies := map[string][]string{}, false
	namesItsRow := map[string]bool{}
	for _, row := range c.Rows {
		res := row.Runs[0].Result
		for _, note := range res.Notes {
			if rowsOf[note] == nil {
				notes = append(notes, note)
				namesItsRow[note] = row.Name == res.Policy && slices.Contains(res.PolicyNotes, note)
			}
			rowsOf[note] = append(rowsOf[note], row.Name)
		}
		for _, e := range row.Figures {
			varies = varies || e.Margin > 0
		}
	}
	for i, note := range notes {
		if rows := rowsOf[note]; len(rows) < len(c.Rows) && !namesItsRow[note] {
			notes[i] = "[" + someOf(rows, "; ") + "] " + note
		}
	}
	if len(c.Seeds) > 1 && !varies {
		notes = append(notes, "Nothing in this scenario is random, so every seed gave the same result; "+
			"workload.interarrival draws new arrivals for each.")
	}
	return notes
}

// Demo writes the demo's two comparisons.
func Demo(w io.Writer, d *study.Demo) {
	fmt.Fprintf(w, "%s\n\n", study.DemoIntro)
	Comparison(w, d.Comparison)
	fmt.Fprintf(w, "\n\n%s\n\n", study.DemoExperimentIntro)
	Comparison(w, d.Experiments)
	fmt.Fprintln(w, "\nNext, with your own files: rehearse compare --cluster FILE --workload FILE --policy fifo,easy")
}
