package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

func comparisonPage(c *study.Comparison) *page.Page {
	subject := "One scenario"
	if len(c.Axes) > 0 {
		subject = "Comparison by " + axisKeys(c.Axes)
	}
	if len(c.Seeds) > 1 {
		subject += fmt.Sprintf(", over %d seeds", len(c.Seeds))
	}
	p := &page.Page{Subject: subject, Finding: comparisonFinding(c), Figures: comparisonFigures(c)}
	addComparison(p, c, "Side by side", "")
	addCaveats(p, comparisonDrops(c), comparisonSkips(c), comparisonNotes(c))
	return p
}

func demoPage(policies, plans *study.Comparison) *page.Page {
	p := &page.Page{Subject: "Demo", Finding: comparisonFinding(policies), Remarks: []string{study.DemoIntro}, Figures: comparisonFigures(policies)}
	addComparison(p, policies, "Policies side by side", "")
	addComparison(p, plans, "Tuning plans side by side", study.DemoExperimentIntro+" "+comparisonFinding(plans))
	addCaveats(p, comparisonDrops(policies), nil, append(comparisonNotes(policies), comparisonNotes(plans)...))
	return p
}

func axisKeys(axes []study.Axis) string {
	var keys []string
	for _, a := range axes {
		keys = append(keys, a.Key)
	}
	return strings.Join(keys, ", ")
}

// comparisonFigures gives the leader's figures beside those of the first row.
func comparisonFigures(c *study.Comparison) (figures []page.Figure) {
	first, leader := &c.Rows[0], leadingRow(c)
	if leader == nil {
		return nil
	}
	for _, col := range chartedColumns(c) {
		e := leader.Figures[col.key]
		if e.Seeds == 0 {
			continue
		}
		f := page.Figure{Label: capital(col.title) + ", " + leader.Label, Value: col.format(e.Mean)}
		if base := first.Figures[col.key]; leader != first && base.Seeds > 0 {
			f.Note = fmt.Sprintf("%s: %s", first.Label, col.format(base.Mean))
		}
		figures = append(figures, f)
	}
	return figures
}

// chartedColumns returns the few figures that most decisions turn on.
func chartedColumns(c *study.Comparison) []column {
	keys := []string{"jct_s.mean", "wait_s.p95", "gpu_allocation", "cost_usd", "deadlines_met", "wait_s.mean", "makespan_s",
		bestKey, "experiment.makespan_s", "experiment.cost_usd", reachedKey, "experiment.gpu_hours.total", "experiment.trials.total"}
	if !slices.ContainsFunc(c.Rows, func(r study.Row) bool { return r.Figures[reachedKey].Mean < 1 }) {
		// Every search stopped at the goal, so only what that took differs.
		keys = []string{"experiment.makespan_s", "experiment.cost_usd", "experiment.gpu_hours.total", "experiment.trials.total"}
	}
	var chosen []column
	all := columnsOf(c)
	for _, key := range keys {
		if i := slices.IndexFunc(all, func(col column) bool { return col.key == key }); i >= 0 && len(chosen) < 4 {
			chosen = append(chosen, all[i])
		}
	}
	return chosen
}

func capital(s string) string {
	if strings.HasPrefix(s, "p95") {
		return s
	}
	return strings.ToUpper(s[:1]) + s[1:]
}

// rowColour is the same for a row in every chart. Too many rows to tell apart by
// colour share one, and get no curves.
func rowColour(c *study.Comparison, row int) page.Colour {
	if len(c.Rows) > study.MostSketched {
		return page.Blue
	}
	return page.Colour(row)
}

func addComparison(p *page.Page, c *study.Comparison, title, intro string) {
	var blocks []page.Block
	for _, col := range chartedColumns(c) {
		blocks = append(blocks, figureBlock(c, col))
	}
	var tables []page.Block
	for _, t := range comparisonTables(c) {
		tables = append(tables, wide(titled("Results", t)))
	}
	if c.Runs[0].Result.Experiment != nil {
		p.Add(title, intro, slices.Concat(blocks, searchBlocks(c), tables)...)
		return
	}
	timeline, spreads := sketchBlocks(c)
	p.Add(title, intro, blocks...)
	p.Add("The cluster over time", oneSeed(c), timeline...)
	p.Add("Waiting", "", append(spreads, causeBlocks(c)...)...)
	p.Add("All figures", "", tables...)
}

func oneSeed(c *study.Comparison) string {
	if len(c.Seeds) == 1 {
		return ""
	}
	return fmt.Sprintf("The runs with seed %d.", c.Seeds[0])
}

// figureBlock shows one figure of every row: as bars if they are few, and
// otherwise against a varied number, or else against the rows' order.
func figureBlock(c *study.Comparison, col column) page.Block {
	if len(c.Rows) < 2 {
		return page.Block{}
	}
	b := page.Block{Title: capital(col.title)}
	negative := slices.ContainsFunc(c.Rows, func(r study.Row) bool { return r.Figures[col.key].Mean < 0 })
	along := numericAxis(c)
	if len(c.Rows) <= study.MostSketched || len(c.Rows) <= maxBars && along < 0 {
		for i, row := range c.Rows {
			e := row.Figures[col.key]
			bar := page.Bar{Label: row.Label, Text: col.value(e, len(c.Seeds)), Colour: rowColour(c, i)}
			if !negative { // such scores have no zero for a bar to start from
				bar.Value, bar.Margin = e.Mean, e.Margin
			}
			b.Bars = append(b.Bars, bar)
		}
		return b
	}
	x, others := page.Axis{Label: "Row of the table", Unit: page.Count, Fit: true}, []study.Axis(nil)
	if along >= 0 {
		x.Label, others = c.Axes[along].Key, slices.Delete(slices.Clone(c.Axes), along, along+1)
	}
	series := []page.Series{{Name: "95% interval", Style: page.Links, Colour: page.Grey}}
	var ys []float64
	every, note := stride(len(c.Rows), "row")
	for i := 0; i < len(c.Rows); i += every {
		row := &c.Rows[i]
		e, at, name := row.Figures[col.key], float64(i+1), cmp.Or(study.Label(others, row.Settings), "mean")
		if along >= 0 {
			at, _ = strconv.ParseFloat(row.Settings[x.Label], 64) // numericAxis has checked it
		}
		if at != math.Trunc(at) {
			x.Unit = page.Number
		}
		line := slices.IndexFunc(series, func(s page.Series) bool { return s.Name == name })
		if line < 0 {
			line, series = len(series), append(series, page.Series{Name: name, Style: page.Dots, Colour: page.Colour(len(series) - 1)})
		}
		if e.Seeds > 0 {
			series[line].Mark(at, e.Mean, row.Label)
			ys = append(ys, e.Mean-e.Margin, e.Mean+e.Margin)
		}
		if e.Margin > 0 {
			series[0].Add(at, e.Mean-e.Margin)
			series[0].Add(at, e.Mean+e.Margin)
		}
	}
	for i := 1; along >= 0 && i < len(series); i++ {
		if slices.IsSorted(series[i].X) {
			series[i].Style = page.Trail
		}
	}
	return chartBlock(b.Title, note, page.Chart{X: x, Y: figureAxis(b.Title, col.key, ys), Series: series})
}

// numericAxis returns the varied key that has the most values, all numbers, if
// the other keys then make few enough lines. Otherwise it returns -1.
func numericAxis(c *study.Comparison) int {
	best := -1
	for i, a := range c.Axes {
		words := slices.ContainsFunc(a.Values, func(v string) bool {
			x, err := strconv.ParseFloat(v, 64)
			return err != nil || math.IsInf(x, 0) || math.IsNaN(x)
		})
		if !words && len(c.Rows) <= study.MostSketched*len(a.Values) && (best < 0 || len(a.Values) > len(c.Axes[best].Values)) {
			best = i
		}
	}
	return best
}

// figureAxis suits the unit of any key of a result. Times that span orders of
// magnitude, as waits do when a cluster is too small, get a logarithmic one.
func figureAxis(label, key string, values []float64) page.Axis {
	axis := page.Axis{Label: label, Unit: page.Number, Fit: key == bestKey}
	switch result.QuantityOf(key).Unit {
	case result.Seconds:
		axis.Unit, axis.Log = page.Seconds, len(values) > 0 && slices.Min(values) > 0 && slices.Max(values) > 100*slices.Min(values)
	case result.Dollars:
		axis.Unit = page.Dollars
	case result.Fraction:
		axis.Unit = page.Share
	}
	return axis
}

func sketchBlocks(c *study.Comparison) (timeline, spreads []page.Block) {
	var allocation, fragmentation, waiting, waits, jcts []page.Series
	for i, row := range c.Rows {
		s, colour := row.Runs[0].Sketch, rowColour(c, i)
		if s == nil {
			return nil, nil
		}
		over := func(values result.Curve) page.Series {
			return stepped(row.Label, page.Steps, colour, s.Step, s.End, values)
		}
		waiting = append(waiting, over(s.Waiting))
		if row.Runs[0].Result.GPUHours > 0 {
			allocation, fragmentation = append(allocation, over(s.Allocation)), append(fragmentation, over(s.Fragmentation))
		}
		waits, jcts = append(waits, spreadLine(row.Label, page.Line, colour, s.Wait)), append(jcts, spreadLine(row.Label, page.Line, colour, s.JCT))
	}
	timeline = []page.Block{
		timeChart("Queue, at its peak in each step", "", page.Axis{Label: "Jobs waiting", Unit: page.Count}, waiting...),
		timeChart("Allocation", "", page.Axis{Label: "Share of GPUs", Unit: page.Share}, allocation...),
		timeChart("Idle through fragmentation", "", page.Axis{Label: "Share of GPUs", Unit: page.Share}, fragmentation...),
	}
	spreads = []page.Block{spreadChart("Wait", "Wait", waits...), spreadChart("Completion time (JCT)", "Completion time", jcts...)}
	for i := range spreads {
		spreads[i].Note += " " + oneSeed(c)
	}
	return timeline, spreads
}

// causeBlocks compare the rows on each of the largest causes of waiting.
func causeBlocks(c *study.Comparison) (blocks []page.Block) {
	const key, most = "wait_hours_by_cause.", 4
	if len(c.Rows) == 1 {
		return runCauses(c.Runs[0].Result)
	}
	causes := slices.Clone(c.Runs[0].Result.WaitByCause)
	for i := range causes {
		causes[i].Amount = 0
		for _, row := range c.Rows {
			causes[i].Amount += row.Figures[key+causes[i].Key].Mean
		}
	}
	causes = causes.Largest()
	for _, cause := range causes[:min(len(causes), most)] {
		b := figureBlock(c, column{key: key + cause.Key, title: "job-hours", format: Number})
		b.Title = "Job-hours of waiting: " + cause.Words
		blocks = append(blocks, b)
	}
	return blocks
}

// searchBlocks follow each row's best value as time and money are spent.
func searchBlocks(c *study.Comparison) (blocks []page.Block) {
	var results []*experiment.Result
	for _, row := range c.Rows {
		results = append(results, row.Runs[0].Result.Experiment)
	}
	if len(results) > study.MostSketched || slices.Contains(results, nil) {
		return nil
	}
	for _, s := range []*spending{&byTime, spendingOf(results...)} {
		if s == nil {
			continue
		}
		var lines []page.Series
		for i, r := range results {
			lines = append(lines, s.line(c.Rows[i].Label, rowColour(c, i), r))
		}
		blocks = append(blocks, progressChart("Best value against "+s.name, oneSeed(c), *s, results[0], lines...))
	}
	return blocks
}
