package report

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report/page"
)

// runPage needs the result's History.
func runPage(r *result.Result) *page.Page {
	p := &page.Page{Subject: runTitle(r), Finding: runFinding(r), Figures: runFigures(r)}
	if a := r.Recorded; a != nil && a.Agrees {
		p.Remarks = []string{recordedFinding(r)}
	} else {
		p.Warning = recordedFinding(r)
	}
	if r.Experiment != nil {
		p.Figures = experimentFigures(r.Experiment)
		addExperiment(p, r.Experiment)
	}
	addTimeline(p, r)
	waits, jcts := r.Detail.Spreads()
	spreads := spreadChart("Wait and completion time", "Time",
		spreadLine("wait", page.Line, page.Orange, waits.Shares()), spreadLine("completion time (JCT)", page.Line, page.Blue, jcts.Shares()))
	p.Add("Where the time went", "", slices.Concat(runCauses(r), []page.Block{wide(spreads)}, runTotals(r))...)
	addRecorded(p, r)
	var groups []page.Block
	for _, section := range groupSections {
		groups = append(groups, tableBlock(section(r)))
	}
	p.Add("Who waited", "", groups...)
	nodes := []page.Block{wide(tableBlock(billTable(r))), wide(tableBlock(launchesTable(r))), tableBlock(faultsTable(r))}
	for _, f := range scalingFindings(r) {
		nodes = append(nodes, page.Block{Title: f.Title, Items: f.Items})
	}
	p.Add("Nodes and cost", "", nodes...)
	addCaveats(p, droppedJobs(r), r.Skipped, r.Notes)
	return p
}

func runTotals(r *result.Result) []page.Block {
	return []page.Block{titled("Per job", timesTable(r)), titled("The whole run", clusterTable(r))}
}

func runCauses(r *result.Result) []page.Block {
	return []page.Block{
		causesBlock("Why jobs waited", "job-hours", page.Orange, r.WaitByCause),
		causesBlock("Why GPUs were idle", "GPU-hours", page.Grey, r.IdleByCause),
	}
}

func runFigures(r *result.Result) (figures []page.Figure) {
	add := func(label, value, note string) {
		figures = append(figures, page.Figure{Label: label, Value: value, Note: note})
	}
	if r.Jobs.Completed+r.Jobs.Running > 0 {
		add("Mean wait", Duration(r.Wait.Mean), "p95 "+Duration(r.Wait.P95))
	}
	if r.Jobs.Completed > 0 {
		add("Mean completion time", Duration(r.JCT.Mean), "p95 "+Duration(r.JCT.P95))
	}
	if r.GPUHours > 0 {
		add("GPU allocation", Percent(r.GPUAllocation), Percent(r.Fragmentation)+" fragmented")
	}
	add("Makespan", Duration(r.Makespan), Counted(r.Jobs.Total, "job"))
	if r.CostUSD != nil {
		add("Cost", Money(*r.CostUSD), "")
	}
	return figures
}

// addTimeline adds the charts that share the run's clock.
func addTimeline(p *page.Page, r *result.Result) {
	s := &r.Detail.History.Series
	if s.Len() == 0 {
		return
	}
	gauge := func(name string, style page.Style, colour page.Colour, g result.Gauge) page.Series {
		values := make([]float64, s.Len())
		for i := range values {
			_, mean, peak := s.At(i)
			values[i] = mean[g]
			if style == page.Shade {
				values[i] = peak[g]
			}
		}
		return stepped(name, style, colour, s.Step.Seconds(), s.Length().Seconds(), values)
	}
	var blocks []page.Block
	if present := gauge("in the cluster", page.Steps, page.Ink, result.GPUsPresent); slices.Max(present.Y) > 0 {
		blocks = append(blocks, timeChart("Allocation and fragmentation", "", page.Axis{Label: "GPUs", Unit: page.Number},
			gauge("allocated", page.Area, page.Blue, result.GPUsAllocated), gauge("allocated, peak", page.Shade, page.Blue, result.GPUsAllocated),
			gauge("idle through fragmentation", page.Steps, page.Red, result.GPUsFragmented), present))
	}
	blocks = append(blocks, timeChart("Queue", "", page.Axis{Label: "Jobs", Unit: page.Count},
		gauge("waiting", page.Area, page.Orange, result.JobsWaiting), gauge("waiting, peak", page.Shade, page.Orange, result.JobsWaiting),
		gauge("running", page.Steps, page.Green, result.JobsRunning)))
	blocks = append(blocks, occupancyBlock(r.Detail))
	blocks = append(blocks, fleetBlocks(r)...)
	if r.Recorded != nil {
		blocks = append(blocks, recordedTimeline(r.Detail))
	}
	intro := fmt.Sprintf("Means and peaks over steps of %s.", Duration(s.Step.Seconds()))
	if r.Detail.Dated {
		intro += " Time 0 is " + instant(s.Start.Seconds(), true) + "."
	}
	p.Add("The cluster over time", intro, blocks...)
}

func recordedTimeline(d *result.Detail) page.Block {
	const steps = 64
	s := &d.History.Series
	step := s.Length()/steps + 1
	var jobs, simulated, recorded [steps]float64
	for w := range d.WaitPairs() {
		i := min(max(0, w.Job.Submit-s.Start)/step, steps-1)
		jobs[i], simulated[i], recorded[i] = jobs[i]+1, simulated[i]+w.Simulated.Seconds(), recorded[i]+w.Recorded.Seconds()
	}
	for i, n := range jobs { // a step with no jobs becomes a gap
		simulated[i], recorded[i] = simulated[i]/n, recorded[i]/n
	}
	return timeChart("Mean wait by time of submission", "", page.Axis{Label: "Wait", Unit: page.Seconds},
		stepped("simulated", page.Area, page.Orange, step.Seconds(), s.Length().Seconds(), simulated[:]),
		stepped("recorded", page.Steps, page.Ink, step.Seconds(), s.Length().Seconds(), recorded[:]))
}

func addRecorded(p *page.Page, r *result.Result) {
	if r.Recorded == nil {
		return
	}
	var simulated, recorded result.Spread
	jobs := page.Series{Name: "a job", Style: page.Dots, Colour: page.Orange}
	every, note := stride(r.Recorded.Jobs, "job")
	n, longest := 0, 2.0
	for w := range r.Detail.WaitPairs() {
		simulated.Add(w.Simulated)
		recorded.Add(w.Recorded)
		if n%every == 0 {
			x, y := max(w.Recorded, model.Second).Seconds(), max(w.Simulated, model.Second).Seconds()
			jobs.Mark(x, y, w.Job.ID)
			longest = max(longest, x, y)
		}
		n++
	}
	equal := page.Series{Name: "equal waits", Style: page.Dashed, Colour: page.Grey, X: page.Values{1, longest}, Y: page.Values{1, longest}}
	spreads := spreadChart("Distribution of waits", "Wait",
		spreadLine("simulated", page.Line, page.Orange, simulated.Shares()), spreadLine("recorded", page.Dashed, page.Ink, recorded.Shares()))
	spreads.Note = "The share of jobs at or below each wait. The closer the lines, the better the simulation."
	p.Add("Simulated against recorded", "Over the "+Counted(r.Recorded.Jobs, "job")+" with a recorded start.", spreads,
		chartBlock("Job by job", "Waits under a second are drawn at one second."+note, page.Chart{
			X:      page.Axis{Label: "Recorded wait", Unit: page.Seconds, Log: true},
			Y:      page.Axis{Label: "Simulated wait", Unit: page.Seconds, Log: true},
			Series: []page.Series{jobs, equal},
		}))
}
