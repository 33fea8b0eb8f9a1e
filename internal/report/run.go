package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
)

// runSections make the tables of a run, in order. A table with no rows is left
// out. One that is added here also needs a place in runPage.
var runSections = slices.Concat([]func(*result.Result) Table{
	ofExperiment(experimentTable),
	ofExperiment(progressTable),
	timesTable,
	clusterTable,
	billTable,
	faultsTable,
	waitCausesTable,
	idleCausesTable,
}, groupSections, []func(*result.Result) Table{launchesTable})

// groupSections say who waited.
var groupSections = []func(*result.Result) Table{
	breakdownTable("size", "job size"),
	breakdownTable("queue", "queue"),
	breakdownTable("account", "account"),
	breakdownTable("user", "user"),
	breakdownTable("gpu_model", "GPU model"),
	starvedTable,
}

// Run prints one result.
func Run(w io.Writer, r *result.Result) {
	fmt.Fprintln(w, Plain(runTitle(r)))
	fmt.Fprintln(w, Plain(runFinding(r)))
	if finding := recordedFinding(r); finding != "" {
		fmt.Fprintln(w, Plain(finding))
	}
	for _, section := range runSections {
		t := section(r)
		t.Write(w)
	}
	for _, f := range scalingFindings(r) {
		List(w, f.Title, f.Items)
	}
	List(w, "Jobs that did not run", droppedJobs(r))
	List(w, "Skipped input", skippedRows(r.Skipped))
	List(w, "Assumptions", r.Notes)
}

func runTitle(r *result.Result) string {
	title := fmt.Sprintf("Policy %s, placement %s", r.Policy, r.Placement)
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
	fates := []string{Count(r.Jobs.Completed) + " completed"}
	for _, f := range []struct {
		n     int
		words string
	}{{r.Jobs.Running, "still running"}, {r.Jobs.Unschedulable, "unschedulable"}, {r.Jobs.Rejected, "rejected"}} {
		if f.n > 0 {
			fates = append(fates, Count(f.n)+" "+f.words)
		}
	}
	s := fmt.Sprintf("%s: %s.", Counted(r.Jobs.Total, "job"), strings.Join(fates, ", "))
	switch causes := r.WaitByCause.Largest(); {
	case r.Jobs.Completed+r.Jobs.Running == 0:
		return s
	case r.Wait.Max == 0 || len(causes) == 0:
		return s + " None had to wait to start."
	default:
		return fmt.Sprintf("%s The mean wait was %s; the largest cause, at %.0f%%: %s.",
			s, Duration(r.Wait.Mean), 100*causes[0].Amount/causes.Total(), causes[0].Words)
	}
}

func timesTable(r *result.Result) Table {
	t := Table{Header: []string{"", "mean", "median", "p95", "max"}}
	add := func(name string, s result.Summary) {
		t.Add(name, Duration(s.Mean), Duration(s.P50), Duration(s.P95), Duration(s.Max))
	}
	if r.Jobs.Completed+r.Jobs.Running > 0 {
		add("Wait", r.Wait)
	}
	if over := r.Timings; over != nil && over.Highest > 0 {
		t.Add("Wait over "+Counted(over.Count, "timing"), Duration(over.Lowest)+" to "+Duration(over.Highest), "", "", "")
	}
	if r.Recorded != nil {
		add("Recorded wait", r.Recorded.Recorded)
	}
	if r.Jobs.Completed > 0 {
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
	if r.Preemptions > 0 {
		t.Add("Preemptions", Count(r.Preemptions))
	}
	if r.Migrations > 0 {
		t.Add("Moves and resizes", Count(r.Migrations))
	}
	if r.Deadlines > 0 {
		t.Add("Deadlines met", Count(r.DeadlinesMet)+" of "+Count(r.Deadlines))
	}
	if r.CostUSD != nil {
		t.Add("Cost", Money(*r.CostUSD))
	}
	return t
}

func causesTable(what, unit string, causes result.Causes) Table {
	t := Table{Header: []string{what, unit, "share"}}
	for _, c := range causes.Largest() {
		t.Add(c.Words, Number(c.Amount), Percent(c.Amount/causes.Total()))
	}
	return t
}

func waitCausesTable(r *result.Result) Table {
	return causesTable("Why jobs waited", "job-hours", r.WaitByCause)
}

func idleCausesTable(r *result.Result) Table {
	return causesTable("Why GPUs were idle", "GPU-hours", r.IdleByCause)
}

func droppedJobs(r *result.Result) []string {
	const maxListed = 8
	var items []string
	for i, d := range r.Dropped {
		if i == maxListed {
			return append(items, fmt.Sprintf("%d more reasons are in the JSON output", len(r.Dropped)-i))
		}
		items = append(items, fmt.Sprintf("%s %s, such as %q: %s", Counted(d.Jobs, "job"), d.State, d.Example, d.Reason))
	}
	return items
}
