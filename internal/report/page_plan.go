package report

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/report/page"
	"github.com/rehearse/rehearse/internal/study"
)

// AnswerPage shows the winner of a plan among the other candidates.
func AnswerPage(a *study.Answer) *page.Page {
	c, name := a.Winner(), winnerName(a)
	p := &page.Page{Subject: "Plan by " + axisKeys(a.Axes), Finding: answerFinding(a)}
	p.Warning = cmp.Or(presentWarning(a), answerWarning(a))
	p.Remarks = append(answerDoubts(a), answerBasis(a)...)
	today := ""
	if a.Present != nil && len(a.Today) > 0 {
		today = "at present " + study.Label(a.Axes, a.Today)
	}
	p.AddFigure(capital(name)+" settings", study.Marked(study.Label(a.Axes, c.Settings), c.Result), today)
	addFigure := func(label string, value func(*study.Candidate) string) {
		note := ""
		if a.Present != nil {
			note = "at present " + value(a.Present)
		}
		p.AddFigure(label, value(c), note)
	}
	addFigure(figureName(a.Minimised), func(c *study.Candidate) string { return Figure(a.Minimised, c.Objective) })
	for i, r := range a.Requirements {
		addFigure(r.Text, func(c *study.Candidate) string { return checkWords(r.Key, c.Checks[i]) })
	}
	p.Add(rangeSection, "", wide(tableBlock(winnersTable(a))))
	p.Add("The trade-off", "",
		wide(frontierChart(a)), titled("Against the requirements", checksTable(a)), tableBlock(frontierTable(a)),
		wide(tableBlock(buyingTable(c.Result))))
	blocks := slices.Concat([]page.Block{{Code: a.Command, Wide: true}},
		runCauses(c.Result), tableBlocks(c.Result, timeSection),
		[]page.Block{spendingBlock(c.Result), wide(tableBlock(billTable(c.Result)))})
	p.Add("With the "+name+" settings", "These figures are from the one run that this command makes.", blocks...)
	if a.Manifests != "" {
		p.Add(manifestsTitle, "", page.Block{Code: a.Manifests, Wide: true})
	}
	addCaveats(p, caveats(droppedJobs(c.Result), c.Result.Skipped, answerNotes(a)))
	return p
}

// figureName puts a key of a result in words, if it is a common one.
func figureName(key string) string {
	for _, col := range slices.Concat(columns, []column{
		{key: "capacity_gpu_hours", title: "GPU-hours of capacity"},
		{key: "node_hours", title: "node-hours of capacity"},
		{key: study.TimeToGoalKey, title: "time to goal"}, {key: study.CostToGoalKey, title: "cost to goal"},
	}) {
		if col.key == key {
			return col.heading()
		}
	}
	return key
}

func frontierChart(a *study.Answer) page.Block {
	met := newSeries("meets the requirements", page.Dots, page.Green)
	missed := newSeries("misses the requirements", page.Rings, page.Grey)
	winner := newSeries(winnerName(a), page.Dots, page.Blue)
	present := newSeries("present settings", page.Rings, page.Red)
	frontier := newSeries("frontier", page.Steps, page.Sky)
	chosen := study.Label(a.Axes, a.Winner().Settings)
	every, note := stride(len(a.Points), "candidate")
	for i, point := range a.Points {
		label := study.Label(a.Axes, point.Settings)
		switch {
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
		bound := a.Winner().Checks[i].Bound
		xs, ys = append(xs, present.X...), append(append(ys, bound), present.Y...)
		required := guide(a.Requirements[i].Text, page.Ink, slices.Min(xs), bound, slices.Max(xs), bound)
		series = append(series, present, required)
	}
	x := figureAxis(figureName(a.Minimised), a.Minimised, xs)
	y := figureAxis(figureName(a.FrontierKey), a.FrontierKey, ys)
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
	return chartBlock("Candidates tried", "Point at one to see its settings. Drag across the chart to zoom."+note,
		page.Chart{X: x, Y: y, Series: series})
}
