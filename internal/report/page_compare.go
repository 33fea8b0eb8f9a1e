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

// ComparisonPage is the page of `compare` and `merge`.
func ComparisonPage(c *study.Comparison) *page.Page {
	subject := "One scenario"
	if len(c.Axes) > 0 {
		subject = "Comparison by " + axisKeys(c.Axes)
	}
	if len(c.Seeds) > 1 {
		subject += fmt.Sprintf(", over %d seeds", len(c.Seeds))
	}
	p := &page.Page{Subject: subject, Finding: comparisonFinding(c), Remarks: comparisonDoubts(c)}
	p.Warning = comparisonWarning(c)
	addLeaderFigures(p, c)
	p.Add(rangeSection, "", wide(tableBlock(rangeTable(c))))
	addComparison(p, c, "Side by side", "")
	addCaveats(p, comparisonCaveats(c, comparisonNotes(c)))
	return p
}

// DemoPage shows both of the demo's comparisons.
func DemoPage(d *study.Demo) *page.Page {
	policies, plans := d.Comparison, d.Experiments
	p := &page.Page{Subject: "Demo", Finding: comparisonFinding(policies), Remarks: []string{study.DemoIntro}}
	addLeaderFigures(p, policies)
	addComparison(p, policies, "Policies side by side", "")
	addComparison(p, plans, "Tuning plans side by side", study.DemoExperimentIntro+" "+comparisonFinding(plans))
	addCaveats(p, comparisonCaveats(policies, append(comparisonNotes(policies), comparisonNotes(plans)...)))
	return p
}

func axisKeys(axes []study.Axis) string {
	var keys []string
	for _, a := range axes {
		keys = append(keys, a.Key)
	}
	return strings.Join(keys, ", ")
}

// addLeaderFigures gives the leader's figures beside those of the baseline.
func addLeaderFigures(p *page.Page, c *study.Comparison) {
	first, leader := c.Baseline, leadingRow(c)
	if len(c.Verdicts) > 0 && c.Verdicts[0].Winner == nil { // large figures would crown it
		leader = first
	}
	for _, col := range chartedColumns(c) {
		if leader == nil || leader.Figures[col.key].Seeds == 0 {
			continue
		}
		note := ""
		if leader != first && first.Figures[col.key].Seeds > 0 {
			note = first.Label + ": " + col.format(first.Mean(col.key))
		}
		p.AddFigure(col.heading()+", "+leader.Label, col.format(leader.Mean(col.key)), note)
	}
}

// chartedColumns returns the few figures that most decisions turn on.
func chartedColumns(c *study.Comparison) (chosen []column) {
	keys := []string{
		study.JCTKey, "wait_s.p95", "gpu_allocation", c.CostKey(), "deadlines_met", "wait_s.mean", "makespan_s",
		study.BestKey, study.TimeToGoalKey, study.CostToGoalKey,
		"experiment.makespan_s", "experiment.cost_usd", study.ReachedKey,
		"experiment.gpu_hours.total", "experiment.trials.total",
	}
	if allReachedGoal(c) { // every search stopped there, so only what that took differs
		keys = slices.DeleteFunc(keys, func(key string) bool { return key == study.BestKey || key == study.ReachedKey })
		keys = slices.DeleteFunc(keys, func(key string) bool { return repeatsGoalFigure(c, key) })
	} else {
		keys = slices.DeleteFunc(keys, func(key string) bool { return strings.Contains(key, "_to_goal") })
	}
	all := columnsOf(c)
	for _, key := range keys {
		if i := slices.IndexFunc(all, func(col column) bool { return col.key == key }); i >= 0 && len(chosen) < 4 {
			chosen = append(chosen, all[i])
		}
	}
	return chosen
}

// repeatsGoalFigure reports whether a total of an experiment is, in every row, just what reaching the goal took.
func repeatsGoalFigure(c *study.Comparison, key string) bool {
	toGoal, isTotal := map[string]string{
		"experiment.makespan_s": study.TimeToGoalKey, "experiment.cost_usd": study.CostToGoalKey,
	}[key]
	return isTotal && !slices.ContainsFunc(c.Rows, func(r *study.Row) bool {
		return math.Abs(r.Mean(key)-r.Mean(toGoal)) > study.TieShare*r.Mean(key)
	})
}

// Bounds on what a comparison's page shows.
const (
	maxColours = 8 // that one chart can tell apart
	maxCurves  = 64
)

// featured returns the rows that get a colour: all, or if they are too many the
// baseline, those ahead in some verdict, and others that are evenly spaced.
func featured(c *study.Comparison) []*study.Row {
	if len(c.Rows) <= maxColours {
		return c.Rows
	}
	const others = maxColours - 1 // grey is for the rest
	chosen := map[*study.Row]bool{c.Baseline: true}
	for _, v := range c.Verdicts {
		chosen[v.Best] = true
	}
	spaced := where(c.Rows, func(r *study.Row) bool { return r.Runs[0].Sketch != nil && !chosen[r] })
	left := min(len(spaced), others-len(chosen))
	for i := range left {
		chosen[spaced[(i+1)*len(spaced)/left-1]] = true
	}
	return where(c.Rows, func(r *study.Row) bool { return chosen[r] })
}

// rowColour is the same for a row in every chart.
func rowColour(c *study.Comparison, row *study.Row) page.Colour {
	position := slices.Index(featured(c), row)
	if position < 0 {
		return page.Grey
	}
	return page.Colour(position)
}

// drawingOrder puts the rows that have a colour on top of the grey ones.
func drawingOrder(c *study.Comparison) []*study.Row {
	coloured := featured(c)
	return append(where(c.Rows, func(r *study.Row) bool { return !slices.Contains(coloured, r) }), coloured...)
}

func addComparison(p *page.Page, c *study.Comparison, title, intro string) {
	var blocks []page.Block
	for _, col := range chartedColumns(c) {
		blocks = append(blocks, figureBlock(c, col))
	}
	results := wide(titled("Results", valuesTable(c, inOneUnit(c, columnsOf(c)))))
	if c.Runs[0].Result.Experiment != nil {
		p.Add(title, intro, append(append(blocks, searchBlocks(c)...), results)...)
		addDifferences(p, c, "Differences between the tuning plans")
		return
	}
	timeline, spreads := sketchBlocks(c)
	spending, buying := wide(tableBlock(comparedSpendingTable(c))), wide(tableBlock(comparedBuyingTable(c)))
	p.Add(title, intro, append(blocks, results, spending, buying)...)
	addDifferences(p, c, "Differences, and who gains")
	p.Add("The cluster over time", oneSeed(c), dated(sharedOrigin(c.Runs), timeline...)...)
	p.Add("Waiting", "", append(spreads, causeBlocks(c)...)...)
}

// addDifferences lets the reader choose the row that the others are set against.
func addDifferences(p *page.Page, c *study.Comparison, title string) {
	const mostBaselines, mostGroups = 16, 40 // they bound the size of the page
	bases, intro := c.Rows, ""
	if len(bases) > mostBaselines {
		bases, intro = featured(c), "Any other row can be the baseline with --baseline NAME."
	}
	choice := page.Choice{Label: "Baseline", Chosen: slices.Index(bases, c.Baseline)}
	for _, base := range bases {
		option := page.Option{Name: base.Label, Blocks: []page.Block{wide(tableBlock(changesTable(c, base)))}}
		for _, t := range gainsTables(c, base, mostGroups) {
			t.Note = cmp.Or(t.Note, gainsNote(c, base))
			option.Blocks = append(option.Blocks, wide(folded(tableBlock(t))))
		}
		choice.Options = append(choice.Options, option)
	}
	if len(bases) > 1 {
		p.AddChoice(title, intro, choice)
	}
}

// gainsNote says how to read a table of gainsTables, whose columns all look like waits.
func gainsNote(c *study.Comparison, base *study.Row) string {
	note := "Under " + base.Label + " is the mean wait, and to its right the change from that: a minus is a gain."
	if len(c.Seeds) > 1 {
		note += " A ~ marks a change within its 95% interval."
	}
	return note
}

func oneSeed(c *study.Comparison) string {
	if len(c.Seeds) == 1 {
		return ""
	}
	return fmt.Sprintf("The runs with seed %d alone, so they differ from the means.", c.Seeds[0])
}

// figureBlock shows one figure of every row: as bars if they are few, and
// otherwise against a varied number, or else against the rows' order.
func figureBlock(c *study.Comparison, col column) page.Block {
	if len(c.Rows) < 2 {
		return page.Block{}
	}
	along := numericAxis(c)
	if len(c.Rows) > maxBars || len(c.Rows) > maxColours && along >= 0 {
		return figureChart(c, col, along)
	}
	b := page.Block{Title: col.heading()}
	negative := lowest(c.Rows, col.key).Mean(col.key) < 0
	for _, row := range c.Rows {
		e := row.Figures[col.key]
		bar := page.Bar{Label: row.Label, Text: col.value(e, len(c.Seeds)), Colour: rowColour(c, row)}
		if !negative { // such scores have no zero for a bar to start from
			bar.Value, bar.Margin = e.Mean, e.Margin
		}
		b.Bars = append(b.Bars, bar)
	}
	return b
}

// figureChart draws a figure against the axis with the index along, or if that
// is -1 against the rows' order.
func figureChart(c *study.Comparison, col column, along int) page.Block {
	x, others := page.Axis{Label: "Row of the table", Unit: page.Count, Fit: true}, []study.Axis(nil)
	if along >= 0 {
		x.Label, others = c.Axes[along].Key, slices.Delete(slices.Clone(c.Axes), along, along+1)
	}
	intervals := newSeries("95% interval", page.Links, page.Grey)
	var lines []page.Series
	var ys []float64
	every, note := stride(len(c.Rows), "row")
	for i := 0; i < len(c.Rows); i += every {
		row, at := c.Rows[i], float64(i+1)
		if along >= 0 {
			at, _ = strconv.ParseFloat(row.Settings[x.Label], 64) // numericAxis has checked it
		}
		if at != math.Trunc(at) {
			x.Unit = page.Number
		}
		name := cmp.Or(study.Label(others, row.Settings), "mean")
		line := slices.IndexFunc(lines, func(s page.Series) bool { return s.Name == name })
		if line < 0 {
			line = len(lines)
			lines = append(lines, newSeries(name, page.Dots, page.Colour(line)))
		}
		e := row.Figures[col.key]
		if e.Seeds > 0 {
			lines[line].Mark(at, e.Mean, row.Label)
			ys = append(ys, e.Mean-e.Margin, e.Mean+e.Margin)
		}
		if e.Margin > 0 {
			intervals.Add(at, e.Mean-e.Margin)
			intervals.Add(at, e.Mean+e.Margin)
		}
	}
	for i := range lines {
		if along >= 0 && slices.IsSorted(lines[i].X) {
			lines[i].Style = page.Trail
		}
	}
	y := figureAxis(col.heading(), col.key, ys)
	return chartBlock(col.heading(), note, page.Chart{X: x, Y: y, Series: slices.Insert(lines, 0, intervals)})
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
		fewLines := len(c.Rows) <= maxColours*len(a.Values)
		if !words && fewLines && (best < 0 || len(a.Values) > len(c.Axes[best].Values)) {
			best = i
		}
	}
	return best
}

// figureAxis suits the unit of any key of a result. Times that span orders of
// magnitude, as waits do when a cluster is too small, get a logarithmic one.
func figureAxis(label, key string, values []float64) page.Axis {
	axis := page.Axis{Label: label, Unit: page.Number, Fit: key == study.BestKey}
	switch result.QuantityOf(key).Unit {
	case result.Seconds:
		axis.Unit = page.Seconds
		axis.Log = len(values) > 0 && slices.Min(values) > 0 && slices.Max(values) > 100*slices.Min(values)
	case result.Dollars:
		axis.Unit = page.Dollars
	case result.Fraction:
		axis.Unit = page.Share
	}
	return axis
}

func sketchBlocks(c *study.Comparison) (timeline, spreads []page.Block) {
	var allocation, fragmentation, waiting, waits, jcts []page.Series
	for _, row := range drawingOrder(c) {
		s, colour := row.Runs[0].Sketch, rowColour(c, row)
		if s == nil {
			continue
		}
		over := func(values result.Curve) page.Series {
			return stepped(row.Label, page.Steps, colour, s.Step, s.End, values)
		}
		waiting = append(waiting, over(s.Waiting))
		if row.Runs[0].Result.GPUHours > 0 {
			allocation = append(allocation, over(s.Allocation))
			fragmentation = append(fragmentation, over(s.Fragmentation))
		}
		waits = append(waits, spreadLine(row.Label, page.Line, colour, s.Wait))
		jcts = append(jcts, spreadLine(row.Label, page.Line, colour, s.JCT))
	}
	jobs := page.Axis{Label: "Jobs waiting", Unit: page.Count}
	timeline = []page.Block{
		timeChart("Queue, at its peak in each step", "", jobs, waiting...),
		timeChart("Allocation", "", shareOfGPUs, allocation...),
		timeChart("Idle through fragmentation", "", shareOfGPUs, fragmentation...),
	}
	spreads = append(spreads, spreadChart("Wait", "Wait", waits...),
		spreadChart("Completion time (JCT)", "Completion time", jcts...))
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
			causes[i].Amount += row.Mean(key + causes[i].Key)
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
	rows := drawingOrder(c)
	if len(rows) > maxCurves {
		rows = rows[len(rows)-maxCurves:]
	}
	for _, row := range rows {
		results = append(results, row.Runs[0].Result.Experiment)
	}
	if slices.Contains(results, nil) {
		return nil
	}
	for _, s := range []*spending{byTime, spendingOf(results...)} {
		if s == nil {
			continue
		}
		var lines []page.Series
		for i, r := range results {
			lines = append(lines, s.line(rows[i].Label, rowColour(c, rows[i]), r))
		}
		blocks = append(blocks, progressChart("Best value against "+s.name, oneSeed(c), s, results[0], lines...))
	}
	return blocks
}
