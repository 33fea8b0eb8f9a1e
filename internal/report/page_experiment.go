package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// experimentPage is for a real run. A simulated one is part of runPage.
func experimentPage(r *experiment.Result) *page.Page {
	p := &page.Page{Subject: "Tuning run " + r.Name, Finding: experimentFinding(r), Figures: experimentFigures(r)}
	addExperiment(p, r)
	return p
}

func experimentFigures(r *experiment.Result) (figures []page.Figure) {
	if r.Best != nil {
		figures = append(figures, page.Figure{Label: "Best " + r.Metric, Value: score(r.Best.Value), Note: r.Best.Trial})
	}
	figures = append(figures,
		page.Figure{Label: "Trials", Value: Count(r.Trials.Total), Note: Count(r.Trials.Failed) + " failed, " + Count(r.Trials.Stopped) + " stopped"},
		page.Figure{Label: "Time", Value: Duration(r.Makespan)})
	if hours := r.GPUHours; hours.Total > 0 {
		figures = append(figures, page.Figure{Label: "GPU-hours", Value: Number(hours.Total), Note: Percent(hours.Discarded/hours.Total) + " on discarded trials"})
	}
	if r.Cost != nil {
		figures = append(figures, page.Figure{Label: "Cost", Value: Money(*r.Cost)})
	}
	return figures
}

func addExperiment(p *page.Page, r *experiment.Result) {
	var trials []experiment.TrialRecord
	if r.History != nil {
		trials = slices.DeleteFunc(slices.Collect(r.History), func(t experiment.TrialRecord) bool { return t.Value == nil })
	}
	every, note := stride(len(trials), "trial")
	all := page.Series{Name: "a trial", Style: page.Dots, Colour: page.Grey}
	for i := 0; i < len(trials); i += every {
		all.Mark(trials[i].Ended, *trials[i].Value, trialLabel(r, trials[i]))
	}
	blocks := []page.Block{progressChart("Scores over time", "Each trial is drawn where it ended."+note, byTime, r, all, byTime.line("best so far", page.Blue, r))}
	if s := spendingOf(r); s != nil {
		blocks = append(blocks, progressChart("Best value against "+s.name, "", *s, r, s.line("best so far", page.Blue, r)))
	}
	p.Add("The experiment", "", append(blocks, familyTree(r, trials), tableBlock(bestTable(r)), titled("The search", searchTable(r)), wide(tableBlock(scheduleTable(r))))...)
}

// searchTable adds to experimentTable what a reader of the page cannot look up in the file.
func searchTable(r *experiment.Result) Table {
	t := experimentTable(r)
	t.Add("Algorithm", r.Method())
	t.Add("Objective", string(r.Direction)+" "+r.Metric)
	if r.Goal != nil {
		t.Add("Goal", score(*r.Goal))
	}
	return t
}

func trialLabel(r *experiment.Result, t experiment.TrialRecord) string {
	const maxListed = 6
	words := []string{t.Name}
	for _, name := range r.Parameters[:min(len(r.Parameters), maxListed)] {
		words = append(words, fmt.Sprintf("%s=%.24s", name, t.Parameters[name]))
	}
	return strings.Join(words, " ")
}

// spending is something that an experiment uses up as it goes.
type spending struct {
	name  string
	axis  page.Axis
	sofar func(experiment.Improvement) float64
	total func(*experiment.Result) float64
}

var byTime = spending{"time", page.Axis{Label: "Time since the experiment began", Unit: page.Seconds},
	func(i experiment.Improvement) float64 { return i.Seconds }, func(r *experiment.Result) float64 { return r.Makespan }}

// spendingOf returns dollars if every result has them, or else GPU-hours, or else nil.
func spendingOf(results ...*experiment.Result) *spending {
	priced, usedGPUs := true, true
	for _, r := range results {
		priced = priced && r.Cost != nil && !slices.ContainsFunc(r.Progress, func(i experiment.Improvement) bool { return i.Dollars == nil })
		usedGPUs = usedGPUs && r.GPUHours.Total > 0
	}
	switch {
	case priced:
		return &spending{"cost", page.Axis{Label: "Cost so far", Unit: page.Dollars},
			func(i experiment.Improvement) float64 { return *i.Dollars }, func(r *experiment.Result) float64 { return *r.Cost }}
	case usedGPUs:
		return &spending{"GPU-hours", page.Axis{Label: "GPU-hours so far", Unit: page.Number},
			func(i experiment.Improvement) float64 { return i.GPUHours }, func(r *experiment.Result) float64 { return r.GPUHours.Total }}
	}
	return nil
}

// line follows the best value to the end of the experiment.
func (s spending) line(name string, colour page.Colour, r *experiment.Result) page.Series {
	line := page.Series{Name: name, Style: page.Steps, Colour: colour}
	every, _ := stride(len(r.Progress), "")
	for i, step := range r.Progress {
		if i == len(r.Progress)-1 {
			line.Add(s.sofar(step), step.Value)
			line.Add(max(s.sofar(step), s.total(r)), step.Value)
		} else if i%every == 0 && s.sofar(step) < s.sofar(r.Progress[i+1]) {
			line.Add(s.sofar(step), step.Value)
		}
	}
	return line
}

// progressChart draws scores against spending, with the goal of r.
func progressChart(title, note string, s spending, r *experiment.Result, series ...page.Series) page.Block {
	start, end := math.Inf(1), 0.0
	for _, line := range series {
		for _, x := range line.X {
			start, end = min(start, x), max(end, x)
		}
	}
	// One slow search would press the quick ones against the axis.
	s.axis.Log = len(series) > 2 && start > 0 && end > 10*start
	if !s.axis.Log {
		start = 0
	}
	if r.Goal != nil && end > 0 {
		series = append(series, page.Series{Name: "goal", Style: page.Dashed, Colour: page.Grey, X: page.Values{start, end}, Y: page.Values{*r.Goal, *r.Goal}})
	}
	return chartBlock(title, note, page.Chart{X: s.axis, Y: scoreAxis(r, series), Series: series})
}

// scoreAxis is logarithmic if the scores span orders of magnitude, as losses do.
func scoreAxis(r *experiment.Result, series []page.Series) page.Axis {
	low, high := math.Inf(1), 0.0
	for _, s := range series {
		for _, y := range s.Y {
			low, high = min(low, y), max(high, y)
		}
	}
	return page.Axis{Label: r.Metric, Unit: page.Number, Fit: true, Log: r.Direction == tune.Minimize && low > 0 && high > 20*low}
}

// familyTree joins each of the scored trials to its parent. It is empty if none
// has one. Trials are placed by rank, since their scores soon crowd together.
func familyTree(r *experiment.Result, trials []experiment.TrialRecord) page.Block {
	trials = slices.Clone(trials)
	slices.SortStableFunc(trials, func(a, b experiment.TrialRecord) int {
		return cmp.Or(cmp.Compare(a.Generation, b.Generation), cmp.Compare(r.Direction.Loss(*a.Value), r.Direction.Loss(*b.Value)))
	})
	type place struct{ generation, rank float64 }
	places, rank := make(map[string]place, len(trials)), 0.0
	for i, t := range trials {
		rank++
		if i > 0 && t.Generation != trials[i-1].Generation {
			rank = 1
		}
		places[t.Name] = place{float64(t.Generation), rank}
	}
	mark := func(s *page.Series, t experiment.TrialRecord) {
		s.Mark(places[t.Name].generation, places[t.Name].rank, fmt.Sprintf("%s, %s %s", trialLabel(r, t), r.Metric, score(*t.Value)))
	}
	dots := page.Series{Name: "a trial", Style: page.Dots, Colour: page.Grey}
	same := page.Series{Name: "carried on", Style: page.Links, Colour: page.Grey}
	copied := page.Series{Name: "copied a winner and changed its values", Style: page.Links, Colour: page.Red}
	best := page.Series{Name: "the best trial's line", Style: page.Trail, Colour: page.Blue}
	every, note := stride(len(trials), "trial")
	byName := make(map[string]*experiment.TrialRecord, len(trials))
	for i := range trials {
		byName[trials[i].Name] = &trials[i]
	}
	for i := 0; i < len(trials); i += every {
		t := trials[i]
		mark(&dots, t)
		if byName[t.Parent] == nil {
			continue
		}
		links := &copied
		if t.Move == tune.Promote || t.Move == tune.Continue || maps.Equal(t.Parameters, byName[t.Parent].Parameters) {
			links = &same
		}
		for _, end := range []place{places[t.Parent], places[t.Name]} {
			links.Add(end.generation, end.rank)
		}
	}
	if r.Best == nil || len(same.X)+len(copied.X) == 0 {
		return page.Block{}
	}
	line := r.Best.Schedule
	every, _ = stride(len(line), "")
	for i, t := range line {
		if t.Value != nil && (len(line)-1-i)%every == 0 {
			mark(&best, t)
		}
	}
	return wide(chartBlock("Family tree", "Each trial with a score is joined to its parent. Point at one to see its values."+note, page.Chart{
		X:      page.Axis{Label: "Generation", Unit: page.Count, Fit: true},
		Y:      page.Axis{Label: "Rank in its generation", Unit: page.Count, Fit: true, Down: true},
		Series: []page.Series{same, copied, dots, best},
	}))
}
