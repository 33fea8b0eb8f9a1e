package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Bounds on the part of a page that shows single trials.
const (
	maxParameterCharts = 24
	maxParameterMarks  = 1000
	maxLearningCurves  = 60
	maxLogs            = 50
)

// spaced returns at most n of the trials, evenly spaced.
func spaced(trials []experiment.TrialDetail, n int) []experiment.TrialDetail {
	if len(trials) <= n {
		return trials
	}
	kept := make([]experiment.TrialDetail, n)
	for i := range kept {
		kept[i] = trials[i*len(trials)/n]
	}
	return kept
}

// addParameters draws the objective against each parameter.
func addParameters(p *page.Page, r *experiment.Result, trials []experiment.TrialDetail) {
	if r.Best == nil {
		return
	}
	ended := only(trials, func(t experiment.TrialDetail) bool { return isScored(t) || isScoreless(t) })
	drawn := spaced(ended, maxParameterMarks)
	intro := "Each dot is a trial."
	if len(drawn) < len(ended) {
		intro += fmt.Sprintf(" %s of the %s are drawn.", Count(len(drawn)), Count(len(ended)))
	}
	if len(r.Space) > maxParameterCharts {
		intro += fmt.Sprintf(" Only the first %d parameters have a chart; trials.csv has all.", maxParameterCharts)
	}
	var blocks []page.Block
	for _, parameter := range r.Space[:min(len(r.Space), maxParameterCharts)] {
		blocks = append(blocks, parameterChart(r, parameter, drawn))
	}
	p.Add("Parameters", intro, blocks...)
}

func parameterChart(r *experiment.Result, p tune.ParameterSpec, trials []experiment.TrialDetail) page.Block {
	worst := r.Best.Value
	for _, t := range trials {
		if t.Value != nil && r.Direction.Better(worst, *t.Value) {
			worst = *t.Value
		}
	}
	x := parameterAxis(p)
	place := func(values map[string]string) float64 {
		if x.Names != nil {
			return float64(slices.Index(x.Names, values[p.Name]))
		}
		return tune.ParseScore(values[p.Name])
	}
	scored := newSeries("a trial", page.Dots, page.Grey)
	scoreless := newSeries("no score, drawn level with the worst", page.Rings, page.Red)
	best := newSeries("the best", page.Dots, page.Blue)
	for _, t := range trials {
		if t.Value == nil {
			scoreless.Mark(place(t.Parameters), worst, t.Name)
		} else if t.Name != r.Best.Trial {
			scored.Mark(place(t.Parameters), *t.Value, t.Name)
		}
	}
	best.Mark(place(r.Best.Parameters), r.Best.Value, r.Best.Trial)
	series := []page.Series{scored, scoreless, best}
	return chartBlock(r.Metric+" against "+p.Name, "", page.Chart{X: x, Y: scoreAxis(r, series), Series: series})
}

// parameterAxis names a list's values, numbers too, which it puts in order at equal distances.
func parameterAxis(p tune.ParameterSpec) page.Axis {
	x := page.Axis{Label: p.Name, Unit: page.Number, Fit: true, Names: slices.Clone(p.List)}
	x.Log = len(p.List) == 0 && (p.Distribution == tune.LogUniform || p.Distribution == tune.LogNormal)
	switch {
	case len(p.List) == 0:
		x.Names = nil
	case p.Kind == tune.Discrete:
		slices.SortStableFunc(x.Names, func(a, b string) int {
			return cmp.Compare(tune.ParseScore(a), tune.ParseScore(b))
		})
	}
	if p.Kind == tune.Int {
		x.Unit = page.Count
	}
	return x
}

// learningCurves is empty unless some trial reported more than once.
func learningCurves(r *experiment.Result, trials []experiment.TrialDetail) page.Block {
	trials = only(trials, func(t experiment.TrialDetail) bool { return t.Curve.Reports() > 0 })
	if !slices.ContainsFunc(trials, func(t experiment.TrialDetail) bool { return t.Curve.Reports() > 1 }) {
		return page.Block{}
	}
	isBest := func(t experiment.TrialDetail) bool { return r.Best != nil && t.Name == r.Best.Trial }
	others := only(trials, func(t experiment.TrialDetail) bool { return !isBest(t) })
	lines := map[tune.State]*page.Series{
		tune.Succeeded: new(newSeries("a trial", page.Links, page.Grey)),
		tune.Stopped:   new(newSeries("stopped early", page.Links, page.Green)),
		tune.Failed:    new(newSeries("failed", page.Links, page.Red)),
	}
	ends := newSeries("its last report", page.Dots, page.Grey)
	for _, t := range spaced(others, maxLearningCurves-1) {
		curve := curveOf(r, t)
		links := cmp.Or(lines[t.State], lines[tune.Stopped])
		for i := 1; i < len(curve.X); i++ {
			links.Add(curve.X[i-1], curve.Y[i-1])
			links.Add(curve.X[i], curve.Y[i])
		}
		if last := len(curve.X) - 1; last >= 0 {
			ends.Mark(curve.X[last], curve.Y[last], curve.Labels[last])
		}
	}
	series := []page.Series{*lines[tune.Succeeded], *lines[tune.Stopped], *lines[tune.Failed], ends}
	for _, t := range only(trials, isBest) {
		series = append(series, curveOf(r, t))
	}
	note := "Point at the end of a curve to see its trial. A long curve is thinned."
	if len(others) >= maxLearningCurves {
		note += fmt.Sprintf(" %d of the %s trials are drawn.", maxLearningCurves, Count(r.Trials.Total))
	}
	x := page.Axis{Label: "Report", Unit: page.Count, Fit: true}
	return wide(chartBlock("Learning curves", note, page.Chart{X: x, Y: scoreAxis(r, series), Series: series}))
}

// curveOf draws a trial's reports as the best trial's are, less those that are not numbers.
func curveOf(r *experiment.Result, t experiment.TrialDetail) page.Series {
	curve := newSeries("the best", page.Trail, page.Blue)
	label := trialLabel(r, t.TrialRecord)
	for number, value := range t.Curve.Points() {
		if !math.IsNaN(value) {
			curve.Mark(float64(number), value, label)
		}
	}
	return curve
}

// addFailures lists the trials with no score, and shows how their logs end. Logs that end alike are shown once.
func addFailures(p *page.Page, r *experiment.Result, trials []experiment.TrialDetail) {
	type ending struct{ why, lines string }
	var endings []ending
	names := map[ending][]string{}
	table := Table{Title: "Why each has no score", Header: []string{"trial", "why", "values"}, Names: 3}
	trials = only(trials, isScoreless)
	for _, t := range trials[:min(len(trials), maxTableRows)] {
		e := ending{whyScoreless(r, t), strings.Join(t.LastLines, "\n")}
		var values []string
		for _, name := range r.Parameters {
			values = append(values, name+"="+t.Parameters[name])
		}
		table.Add(t.Name, e.why, strings.Join(values, " "))
		if e.lines != "" && names[e] == nil {
			endings = append(endings, e)
		}
		names[e] = append(names[e], t.Name)
	}
	intro := ""
	if len(trials) > maxTableRows {
		intro = fmt.Sprintf("The first %d of %s are listed. ", maxTableRows, Count(len(trials)))
	}
	if len(endings) > maxLogs {
		intro += fmt.Sprintf("The first %d different ends of their logs are shown.", maxLogs)
	}
	blocks := []page.Block{folded(wide(tableBlock(table)))}
	for _, e := range endings[:min(len(endings), maxLogs)] {
		b := page.Block{Title: names[e][0] + ": " + e.why, Code: e.lines, Note: "The end of its log.", Wide: true}
		if len(names[e]) > 1 {
			b.Note += " The same for " + strings.Join(names[e][1:], ", ") + "."
		}
		blocks = append(blocks, b)
	}
	p.Add("Failed trials, and others with no score", strings.TrimSpace(intro), blocks...)
}
