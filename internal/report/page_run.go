package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report/page"
)

// RunPage needs the result's History.
func RunPage(r *result.Result) *page.Page {
	p := &page.Page{Subject: runTitle(r), Finding: runFinding(r)}
	if a := r.Recorded; a != nil && a.Agrees {
		p.Remarks = []string{recordedFinding(r)}
	} else if a != nil {
		p.Warning = recordedFinding(r)
	}
	if r.Partial != nil {
		p.Warning = partialWarning(r)
	}
	p.Remarks = append(p.Remarks, runRange(r)...)
	p.Remarks = append(p.Remarks, windowWords(r)...)
	if r.Experiment != nil {
		addExperiment(p, r.Experiment, experimentOrigin(r.Detail))
	} else {
		addRunFigures(p, r)
	}
	addTimeline(p, r)
	waits, jcts := r.Detail.Spreads()
	spreads := spreadChart("Wait and completion time", "Time",
		spreadLine("wait", page.Line, page.Orange, waits.Shares()),
		spreadLine("completion time (JCT)", page.Line, page.Blue, jcts.Shares()))
	p.Add(timeSection, "", slices.Concat(runCauses(r), []page.Block{wide(spreads)}, tableBlocks(r, timeSection))...)
	addRecorded(p, r)
	p.Add(groupsSection, groupsIntro(r), append(groupBlocks(r), tableBlocks(r, groupsSection)...)...)
	addHabits(p, r)
	p.Add(nodesSection, "", slices.Concat(
		[]page.Block{spendingBlock(r)}, tableBlocks(r, nodesSection), listBlocks(scalingFindings(r), false))...)
	addCaveats(p, caveats(droppedJobs(r), r.Skipped, r.Notes))
	return p
}

func groupsIntro(r *result.Result) string {
	const sorting = "Click a heading to sort by it."
	if len(r.Breakdowns) == 0 {
		return sorting
	}
	return "Slowdown is the time spent waiting and running, divided by that spent running. " +
		"Fairness is 1 if all groups are slowed alike. " + sorting
}

// tableBlocks returns those of runTables that are in one section, the wide ones first.
func tableBlocks(r *result.Result, section string) []page.Block {
	var first, rest []page.Block
	for _, t := range runTables {
		if t.section == section && t.wide {
			first = append(first, wide(titled(t.title, t.of(r))))
		} else if t.section == section {
			rest = append(rest, titled(t.title, t.of(r)))
		}
	}
	return append(first, rest...)
}

func runCauses(r *result.Result) []page.Block {
	return []page.Block{
		causesBlock("Why jobs waited", "job-hours", page.Orange, r.WaitByCause),
		causesBlock("Why GPUs were idle", "GPU-hours", page.Grey, r.IdleByCause),
	}
}

func addRunFigures(p *page.Page, r *result.Result) {
	if r.HasWaits() {
		p.AddFigure("Mean wait", Duration(r.Wait.Mean), "p95 "+Duration(r.Wait.P95))
	}
	if r.HasCompletionTimes() {
		p.AddFigure("Mean completion time", Duration(r.JCT.Mean), "p95 "+Duration(r.JCT.P95))
	}
	if r.GPUHours > 0 {
		p.AddFigure("GPU allocation", Percent(r.GPUAllocation), Percent(r.Fragmentation)+" fragmented")
	}
	p.AddFigure("Makespan", Duration(r.Makespan), Counted(r.Jobs.Total, "job"))
	if r.CostUSD != nil {
		note := ""
		if r.LeastCostUSD != nil {
			note = "lower bound " + Money(*r.LeastCostUSD)
		}
		p.AddFigure("Cost", Money(*r.CostUSD), note)
	}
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
	gpus := page.Axis{Label: "GPUs", Unit: page.Number}
	present := gauge("in the cluster", page.Steps, page.Ink, result.GPUsPresent)
	if slices.Max(present.Y) > 0 {
		blocks = append(blocks, timeChart("Allocation and fragmentation", "", gpus,
			gauge("allocated", page.Area, page.Blue, result.GPUsAllocated),
			gauge("allocated, peak", page.Shade, page.Blue, result.GPUsAllocated),
			gauge("idle through fragmentation", page.Steps, page.Red, result.GPUsFragmented), present))
	}
	blocks = append(blocks, timeChart("Queue", "", page.Axis{Label: "Jobs", Unit: page.Count},
		gauge("waiting", page.Area, page.Orange, result.JobsWaiting),
		gauge("waiting, peak", page.Shade, page.Orange, result.JobsWaiting),
		gauge("running", page.Steps, page.Green, result.JobsRunning)))
	blocks = append(blocks, occupancyBlock(r.Detail))
	blocks = append(blocks, fleetBlocks(r)...)
	if r.Recorded != nil {
		blocks = append(blocks, recordedTimeline(r.Detail))
	}
	intro := fmt.Sprintf("Means and peaks over steps of %s.", Duration(s.Step.Seconds()))
	origin := r.Detail.Origin()
	if origin != nil {
		start := dateOf(origin)
		intro += fmt.Sprintf(" The run begins at %s %s.", start.Format(time.DateTime), start.Location())
	}
	p.Add("The cluster over time", intro, dated(origin, blocks...)...)
}

func recordedTimeline(d *result.Detail) page.Block {
	const steps = 64
	s := &d.History.Series
	step := s.Length()/steps + 1
	var jobs, simulated, recorded [steps]float64
	for w := range d.WaitPairs() {
		i := min(max(0, w.Job.Submit-s.Start)/step, steps-1)
		jobs[i]++
		simulated[i] += w.Simulated.Seconds()
		recorded[i] += w.Recorded.Seconds()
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
	jobs := newSeries("a job", page.Dots, page.Orange)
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
	spreads := spreadChart("Distribution of waits", "Wait",
		spreadLine("simulated", page.Line, page.Orange, simulated.Shares()),
		spreadLine("recorded", page.Dashed, page.Ink, recorded.Shares()))
	spreads.Note = "The share of jobs at or below each wait. The closer the lines, the better the simulation."
	p.Add("Simulated against recorded", "Over the "+Counted(r.Recorded.Jobs, "job")+" with a recorded start.", spreads,
		chartBlock("Job by job", "Waits under a second are drawn at one second."+note, page.Chart{
			X: logSeconds("Recorded wait"), Y: logSeconds("Simulated wait"),
			Series: []page.Series{jobs, guide("equal waits", page.Grey, 1, 1, longest, longest)},
		}))
}
