package report

import (
	"slices"

	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

func answerPage(a *study.Answer) *page.Page {
	c, name := a.Winner(), "best"
	if a.Best == nil {
		name = "nearest"
	}
	p := &page.Page{Subject: "Plan by " + axisKeys(a.Axes), Finding: answerFinding(a), Remarks: []string{searchWords(a)}}
	objective := page.Figure{Label: figureName(a.Minimised), Value: Figure(a.Minimised, c.Objective)}
	if a.Present != nil {
		objective.Note = "at present " + Figure(a.Minimised, a.Present.Objective)
	}
	p.Figures = []page.Figure{{Label: capital(name) + " settings", Value: study.Label(a.Axes, c.Settings)}, objective}
	for i, r := range a.Requirements {
		f := page.Figure{Label: r.Text, Value: checkWords(r.Key, c.Checks[i])}
		if a.Present != nil {
			f.Note = "at present " + checkWords(r.Key, a.Present.Checks[i])
		}
		p.Figures = append(p.Figures, f)
	}
	blocks := []page.Block{wide(frontierChart(a, name))}
	for _, t := range answerTables(a) {
		blocks = append(blocks, titled("Against the requirements", t))
	}
	p.Add("The trade-off", "", blocks...)
	p.Add("With the "+name+" settings", "These figures are from the one run that this command makes.", slices.Concat(
		[]page.Block{{Code: a.Command, Wide: true}}, runCauses(c.Result), runTotals(c.Result), []page.Block{wide(tableBlock(billTable(c.Result)))})...)
	addCaveats(p, droppedJobs(c.Result), c.Result.Skipped, answerNotes(a))
	return p
}

// figureName puts a key of a result in words, if it is a common one.
func figureName(key string) string {
	for _, col := range slices.Concat(columns, []column{
		{key: "capacity_gpu_hours", title: "GPU-hours of capacity"}, {key: "node_hours", title: "node-hours of capacity"},
		{key: timeToGoalKey, title: "time to goal"}, {key: costToGoalKey, title: "cost to goal"},
	}) {
		if col.key == key {
			return capital(col.title)
		}
	}
	return key
}

func frontierChart(a *study.Answer, winnerName string) page.Block {
	met := page.Series{Name: "meets the requirements", Style: page.Dots, Colour: page.Green}
	missed := page.Series{Name: "misses them", Style: page.Rings, Colour: page.Grey}
	winner := page.Series{Name: winnerName, Style: page.Dots, Colour: page.Blue}
	present := page.Series{Name: "present settings", Style: page.Rings, Colour: page.Red}
	frontier := page.Series{Name: "frontier", Style: page.Steps, Colour: page.Sky}
	chosen := study.Label(a.Axes, a.Winner().Settings)
	every, note := stride(len(a.Points), "candidate")
	for i, point := range a.Points {
		switch label := study.Label(a.Axes, point.Settings); {
		case label == chosen:
			winner.Mark(point.Objective, point.Figure, label)
		case i%every != 0:
		case point.Qualifies:
			met.Mark(point.Objective, point.Figure, label)
		default:
			missed.Mark(point.Objective, point.Figure, label)
		}
	}
	for _, point := range a.Frontier {
		frontier.Add(point.Objective, point.Figure)
	}
	series := []page.Series{frontier, missed, met, winner}
	xs, ys := slices.Concat(missed.X, met.X, winner.X), slices.Concat(missed.Y, met.Y, winner.Y)
	i := slices.IndexFunc(a.Requirements, func(r study.Requirement) bool { return r.Key == a.FrontierKey })
	if i >= 0 && len(xs) > 0 {
		if a.Present != nil && a.Present.Checks[i].Value != nil {
			present.Add(a.Present.Objective, a.Present.Checks[i].Value.Mean)
		}
		r := a.Requirements[i]
		r.Bound = a.Winner().Checks[i].Bound
		xs, ys = append(xs, present.X...), append(append(ys, r.Bound), present.Y...)
		series = append(series, present, page.Series{
			Name: r.Text, Style: page.Dashed, Colour: page.Ink, X: page.Values{slices.Min(xs), slices.Max(xs)}, Y: page.Values{r.Bound, r.Bound},
		})
	}
	x, y := figureAxis(figureName(a.Minimised), a.Minimised, xs), figureAxis(figureName(a.FrontierKey), a.FrontierKey, ys)
	x.Fit = true
	if y.Unit == page.Seconds && len(ys) > 0 && i >= 0 && slices.Max(ys) > 20*max(1, a.Requirements[i].Bound) {
		// Long waits would press the requirement flat against zero.
		y.Log, note = true, note+" Times under a second are drawn at one second."
		for _, s := range series {
			for at := range s.Y {
				s.Y[at] = max(1, s.Y[at])
			}
		}
	}
	return chartBlock("Candidates tried", "Point at one to see its settings. Drag across the chart to zoom."+note, page.Chart{X: x, Y: y, Series: series})
}
