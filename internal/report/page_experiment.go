package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// ExperimentPage is for a real run. A simulated one is part of RunPage.
func ExperimentPage(t Tuning) *page.Page {
	p := &page.Page{Finding: t.finding()}
	if t.Status != nil {
		p.Add("Unfinished trials", "", wide(tableBlock(openTable(t.Result, t.Status))))
	}
	addExperiment(p, t.Result, nil)
	return p
}

func addExperimentFigures(p *page.Page, r *experiment.Result) {
	if r.Best != nil {
		p.AddFigure("Best "+r.Metric, score(r.Best.Value), r.Best.Trial)
	}
	p.AddFigure("Trials", Count(r.Trials.Total), Count(r.Trials.Failed)+" failed, "+Count(r.Trials.Stopped)+" stopped")
	p.AddFigure("Time", Duration(r.Makespan), "")
	if hours := r.GPUHours; hours.Total > 0 {
		p.AddFigure("GPU-hours", Number(hours.Total), Percent(hours.Discarded/hours.Total)+" on discarded trials")
	}
	if r.Cost != nil {
		p.AddFigure("Cost", Money(*r.Cost), "")
	}
}

// addExperiment also titles the page. It takes the date at which the experiment began, or nil.
func addExperiment(p *page.Page, r *experiment.Result, origin *result.Origin) {
	if r.Model == "" {
		p.Subject = "Experiment " + r.Name
	} else {
		p.Subject = "Simulated experiment " + r.Name + " · " + p.Subject
	}
	addExperimentFigures(p, r)
	history := trialsOf(r)
	trials := only(history, isScored)
	every, note := stride(len(trials), "trial")
	all := newSeries("a trial", page.Dots, page.Grey)
	for i := 0; i < len(trials); i += every {
		all.Mark(trials[i].Ended, *trials[i].Value, trialLabel(r, trials[i].TrialRecord))
	}
	overTime := progressChart("Scores over time", "Each trial is drawn where it ended."+note,
		byTime, r, all, byTime.line("best so far", page.Blue, r))
	dated(origin, overTime)
	var againstSpending page.Block
	if s := spendingOf(r); s != nil {
		againstSpending = progressChart("Best value against "+s.name, "", s, r, s.line("best so far", page.Blue, r))
	}
	p.Add("The experiment", "", overTime, againstSpending, familyTree(r, trials),
		tableBlock(bestTable(r)), titled("The search", searchTable(r)), wide(tableBlock(scheduleTable(r))),
		learningCurves(r, history))
	addParameters(p, r, history)
	addFailures(p, r, history)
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
	name string
	axis page.Axis
	of   func(experiment.Improvement) float64
}

var (
	byTime = &spending{"time", page.Axis{Label: "Time since the experiment began", Unit: page.Seconds},
		func(i experiment.Improvement) float64 { return i.Seconds }}
	byCost     = &spending{"cost", costSoFar, func(i experiment.Improvement) float64 { return *i.Dollars }}
	byGPUHours = &spending{"GPU-hours", page.Axis{Label: "GPU-hours so far", Unit: page.Number},
		func(i experiment.Improvement) float64 { return i.GPUHours }}
)

// spendingOf returns dollars if every result has them, or else GPU-hours, or else nil.
func spendingOf(results ...*experiment.Result) *spending {
	unpriced := func(r *experiment.Result) bool {
		return r.Cost == nil ||
			slices.ContainsFunc(r.Progress, func(i experiment.Improvement) bool { return i.Dollars == nil })
	}
	switch {
	case !slices.ContainsFunc(results, unpriced):
		return byCost
	case !slices.ContainsFunc(results, func(r *experiment.Result) bool { return r.GPUHours.Total == 0 }):
		return byGPUHours
	}
	return nil
}

// line follows the best value to the end of the experiment.
func (s *spending) line(name string, colour page.Colour, r *experiment.Result) page.Series {
	line := newSeries(name, page.Steps, colour)
	end := experiment.Improvement{Seconds: r.Makespan, GPUHours: r.GPUHours.Total, Dollars: r.Cost}
	every, _ := stride(len(r.Progress), "")
	for i, step := range r.Progress {
		if i == len(r.Progress)-1 {
			line.Add(s.of(step), step.Value)
			line.Add(max(s.of(step), s.of(end)), step.Value)
		} else if i%every == 0 && s.of(step) < s.of(r.Progress[i+1]) {
			line.Add(s.of(step), step.Value)
		}
	}
	return line
}

// progressChart draws scores against spending, with the goal of r.
func progressChart(title, note string, s *spending, r *experiment.Result, series ...page.Series) page.Block {
	// One slow search would press the quick ones against the axis.
	x := s.axis
	start, end := extent(series, func(s page.Series) page.Values { return s.X })
	x.Log = len(series) > 2 && start > 0 && end > 10*start
	if !x.Log {
		start = 0
	}
	if r.Goal != nil && end > 0 {
		series = append(series, guide("goal", page.Grey, start, *r.Goal, end, *r.Goal))
	}
	return chartBlock(title, note, page.Chart{X: x, Y: scoreAxis(r, series), Series: series})
}

// scoreAxis is logarithmic for a loss that spans orders of magnitude.
func scoreAxis(r *experiment.Result, series []page.Series) page.Axis {
	y := page.Axis{Label: r.Metric, Unit: page.Number, Fit: true}
	low, high := extent(series, func(s page.Series) page.Values { return s.Y })
	y.Log = r.Direction == tune.Minimize && low > 0 && high > 20*low
	return y
}

// extent returns the lowest of some values of the series, and the highest or 0.
func extent(series []page.Series, values func(page.Series) page.Values) (low, high float64) {
	low = math.Inf(1)
	for _, s := range series {
		for _, v := range values(s) {
			low, high = min(low, v), max(high, v)
		}
	}
	return low, high
}

// familyTree joins each of the scored trials to its parent. It is empty if none
// has one. Trials are placed by rank, since their scores soon crowd together.
func familyTree(r *experiment.Result, trials []experiment.TrialDetail) page.Block {
	trials = slices.SortedStableFunc(slices.Values(trials), func(a, b experiment.TrialDetail) int {
		loss := r.Direction.Loss
		return cmp.Or(cmp.Compare(a.Generation, b.Generation), cmp.Compare(loss(*a.Value), loss(*b.Value)))
	})
	type place struct {
		generation, rank float64
		parameters       map[string]string
	}
	places, rank := make(map[string]place, len(trials)), 0.0
	for i, t := range trials {
		rank++
		if i > 0 && t.Generation != trials[i-1].Generation {
			rank = 1
		}
		places[t.Name] = place{float64(t.Generation), rank, t.Parameters}
	}
	mark := func(s *page.Series, t experiment.TrialRecord) {
		at := places[t.Name]
		s.Mark(at.generation, at.rank, fmt.Sprintf("%s, %s %s", trialLabel(r, t), r.Metric, score(*t.Value)))
	}
	dots := newSeries("a trial", page.Dots, page.Grey)
	same := newSeries("carried on", page.Links, page.Grey)
	copied := newSeries("copied a winner and changed its values", page.Links, page.Red)
	best := newSeries("the best trial's line", page.Trail, page.Blue)
	every, note := stride(len(trials), "trial")
	for i := 0; i < len(trials); i += every {
		t := trials[i]
		mark(&dots, t.TrialRecord)
		parent, ok := places[t.Parent]
		if !ok {
			continue
		}
		links := &copied
		if t.Move == tune.Promote || t.Move == tune.Continue || maps.Equal(t.Parameters, parent.parameters) {
			links = &same
		}
		links.Add(parent.generation, parent.rank)
		links.Add(places[t.Name].generation, places[t.Name].rank)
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
	note = "Each trial with a score is joined to its parent. Point at one to see its values." + note
	return wide(chartBlock("Family tree", note, page.Chart{
		X:      page.Axis{Label: "Generation", Unit: page.Count, Fit: true},
		Y:      page.Axis{Label: "Rank in its generation", Unit: page.Count, Fit: true, Down: true},
		Series: []page.Series{same, copied, dots, best},
	}))
}
