package report

import (
	"fmt"
	"io"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/study"
)

// The sections of a run's page that hold tables.
const (
	timeSection   = "Where the time went"
	groupsSection = "Who waited"
	nodesSection  = "Nodes and cost"
	charted       = "" // the page shows the same figures in a way of its own
)

// runTables is every table of a run, in the terminal's order, with its place on
// the page. A table with no rows is left out of both.
var runTables = []struct {
	of      func(*result.Result) Table
	section string
	title   string // on the page, if the table has none
	wide    bool
}{
	{of: timesTable, section: timeSection, title: "Per job"},
	{of: clusterTable, section: timeSection, title: "The whole run"},
	{of: spendingTable, section: charted},
	{of: billTable, section: nodesSection, wide: true},
	{of: buyingTable, section: nodesSection, wide: true},
	{of: faultsTable, section: nodesSection},
	{of: waitCausesTable, section: charted},
	{of: idleCausesTable, section: charted},
	{of: breakdownTable("size"), section: charted},
	{of: breakdownTable("cluster_queue"), section: charted},
	{of: clusterQueuesTable, section: groupsSection, wide: true},
	{of: breakdownTable("queue"), section: charted},
	{of: breakdownTable("account"), section: charted},
	{of: breakdownTable("user"), section: charted},
	{of: breakdownTable("gpu_model"), section: charted},
	{of: starvedTable, section: groupsSection},
	{of: launchesTable, section: nodesSection, wide: true},
}

// Run prints one result.
func Run(w io.Writer, r *result.Result) {
	fmt.Fprintln(w, Plain(runTitle(r)))
	if r.Partial != nil {
		fmt.Fprintln(w, partialWarning(r))
	}
	fmt.Fprintln(w, Plain(runFinding(r)))
	if r.Recorded != nil {
		fmt.Fprintln(w, Plain(recordedFinding(r)))
	}
	writeLines(w, runRange(r))
	writeLines(w, windowWords(r))
	if r.Experiment != nil {
		writeAll(w, experimentTable(r.Experiment), progressTable(r.Experiment))
	}
	for _, table := range runTables {
		table.of(r).Write(w)
	}
	habitFindings(r).Write(w)
	writeAll(w, scalingFindings(r)...)
	writeAll(w, caveats(droppedJobs(r), r.Skipped, r.Notes)...)
}

func partialWarning(r *result.Result) string {
	return fmt.Sprintf("PARTIAL: interrupted after %s of simulated time. "+
		"The figures leave out %s that had not started, so the waits are likely too short.",
		Duration(r.Partial.Played), Counted(r.Partial.NotStarted, "job"))
}

func runTitle(r *result.Result) string {
	title := fmt.Sprintf("Policy %s, placement %s", study.Marked(r.Policy, r), r.Placement)
	if r.Autoscaler != "" {
		title += ", autoscaler " + r.Autoscaler
	}
	return title
}

// runFinding says in a sentence or two how a run went, and why.
func runFinding(r *result.Result) string {
	if r.Experiment != nil {
		return experimentFinding(r.Experiment)
	}
	counted := func(jobs int, state string) string {
		if jobs == 0 {
			return ""
		}
		return ", " + Count(jobs) + " " + state
	}
	s := Counted(r.Jobs.Total, "job") + ": " + Count(r.Jobs.Completed) + " completed" +
		counted(r.Jobs.CutShort, "of them cut short") +
		counted(r.Jobs.Running, "still running") + counted(r.Jobs.Unschedulable, "unschedulable") +
		counted(r.Jobs.Rejected, "rejected") + counted(r.Jobs.Cancelled, "cancelled in the queue") + "."
	switch {
	case r.Jobs.Ran() == 0:
		return s
	case !r.HasWaits():
		return s + " No job of the window started, so there are no waits to give."
	case r.Wait.Max == 0 || len(r.WaitByCause.Largest()) == 0:
		return s + " None had to wait to start."
	}
	return fmt.Sprintf("%s The mean wait was %s; %s.", s, Duration(r.Wait.Mean), largestCause(r.WaitByCause))
}

// largestCause needs a share that is above zero.
func largestCause(causes result.Causes) string {
	sorted := causes.Largest()
	return fmt.Sprintf("the largest cause, at %.0f%%: %s", 100*sorted[0].Amount/sorted.Total(), sorted[0].Words)
}

func timesTable(r *result.Result) Table {
	t := Table{Header: []string{"", "mean", "median", "p95", "max"}}
	add := func(name string, s result.Summary) {
		t.addCells(textCell(name), spanCell(s.Mean), spanCell(s.P50), spanCell(s.P95), spanCell(s.Max))
	}
	if r.HasWaits() {
		add("Wait", r.Wait)
	}
	if over := r.Timings; over != nil && over.Highest > 0 {
		t.addCells(textCell("Wait over "+Counted(over.Count, "timing")), spansCell(over.Lowest, over.Highest))
	}
	if r.Recorded != nil {
		add("Recorded wait", r.Recorded.Recorded)
	}
	if a := r.Recorded; a != nil && a.RecordedDelay != nil {
		add("Delay", *a.SimulatedDelay)
		add("Recorded delay", *a.RecordedDelay)
	}
	if r.HasCompletionTimes() {
		add("Completion time (JCT)", r.JCT)
	}
	return t
}

func clusterTable(r *result.Result) Table {
	var t Table
	t.Add("Makespan", Duration(r.Makespan))
	if r.GPUHours > 0 || r.GPUAllocation > 0 {
		t.Add("GPU allocation", Percent(r.GPUAllocation))
		t.Add("Fragmentation", Percent(r.Fragmentation))
		t.Add("Fragmentation, FGD's measure", Percent(r.FragmentationFGD))
	}
	t.addIf(r.Preemptions > 0, "Preemptions", Count(r.Preemptions))
	t.addIf(r.Migrations > 0, "Moves and resizes", Count(r.Migrations))
	t.addIf(r.Deadlines > 0, "Deadlines met", Count(r.DeadlinesMet)+" of "+Count(r.Deadlines))
	if r.CostUSD != nil {
		t.Add("Cost", Money(*r.CostUSD))
	}
	if r.LeastCostUSD != nil {
		t.Add("Cost, lower bound", Money(*r.LeastCostUSD))
	}
	if showsYear(r) {
		t.Add("Cost a year", Money(*r.PerYearUSD))
	}
	return t
}

func causesTable(what, unit string, format func(float64) string, causes result.Causes) Table {
	t := Table{Header: []string{what, unit, "share"}}
	for _, c := range causes.Largest() {
		t.Add(c.Words, format(c.Amount), Percent(c.Amount/causes.Total()))
	}
	return t
}

func waitCausesTable(r *result.Result) Table {
	return causesTable("Why jobs waited", "job-hours", Number, r.WaitByCause)
}

func idleCausesTable(r *result.Result) Table {
	return causesTable("Why GPUs were idle", "GPU-hours", Number, r.IdleByCause)
}

func droppedJobs(r *result.Result) (items []string) {
	for _, d := range r.Dropped {
		jobs := Counted(d.Jobs, "job")
		items = append(items, fmt.Sprintf("%s %s, such as %q: %s", jobs, d.State, d.Example, d.Reason))
	}
	return firstFew(items, maxFindings, "more reasons")
}
