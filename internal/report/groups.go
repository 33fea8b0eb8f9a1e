package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/report/page"
)

// recordedFinding says whether the simulated waits match the real ones.
// The workload must have a record.
func recordedFinding(r *result.Result) string {
	a, over := r.Recorded, ""
	if a.Jobs < r.Jobs.Ran() {
		over = fmt.Sprintf(", over the %s with a recorded wait", Counted(a.Jobs, "job"))
	}
	name, ours, theirs := a.Judged()
	simulated, recorded := Duration(ours), Duration(theirs)
	reasons := " Likely reasons: " + strings.Join(a.Reasons, "; ") + "."
	switch {
	case a.Agrees && a.RecordedDelay != nil:
		return fmt.Sprintf("With dependencies, throttles and requeues the mean delay was %s, "+
			"which agrees with the recorded %s%s.", simulated, recorded, over)
	case a.Agrees:
		return fmt.Sprintf("That agrees with the recorded mean wait of %s%s.", recorded, over)
	case a.NotRun > 0:
		return fmt.Sprintf("Warning: %s that really ran did not run here. ", Counted(a.NotRun, "job")) +
			fmt.Sprintf("The others' simulated mean %s is %s, and the recorded %s.", name, simulated,
				recorded) + reasons
	}
	return fmt.Sprintf("Warning: the simulated mean %s, %s, does not match the recorded %s%s.%s",
		name, simulated, recorded, over, reasons)
}

const (
	maxListedGroups = 12
	unnamed         = "(none)"
)

// traitWords is by Breakdown.By.
var traitWords = map[string]string{
	"size": "job size", "queue": "queue", "account": "account", "user": "user", "gpu_model": "GPU model",
	"cluster_queue": "ClusterQueue",
}

// breakdownOf returns nil if there is nothing to show for the trait. Of many
// groups, it puts first those that waited longest.
func breakdownOf(r *result.Result, by string) *result.Breakdown {
	i := slices.IndexFunc(r.Breakdowns, func(b result.Breakdown) bool { return b.By == by })
	if i < 0 || r.Wait.Max == 0 && r.Recorded == nil {
		return nil
	}
	b := r.Breakdowns[i]
	if len(b.Groups) > maxListedGroups && by != "size" {
		byWait := func(a, b result.Group) int { return cmp.Compare(b.Wait.Mean, a.Wait.Mean) }
		b.Groups = slices.SortedStableFunc(slices.Values(b.Groups), byWait)
	}
	return &b
}

// breakdownTable returns the terminal's table for one trait.
func breakdownTable(by string) func(*result.Result) Table {
	return func(r *result.Result) Table {
		b := breakdownOf(r, by)
		if b == nil {
			return Table{}
		}
		t := groupsTable(b, r.Recorded)
		if len(t.Rows) > maxListedGroups && by != "size" {
			t.Title += fmt.Sprintf(": the %d of %s that waited longest", maxListedGroups, Count(len(t.Rows)))
			t.Rows = t.Rows[:maxListedGroups]
		}
		return t
	}
}

// groupBlocks has two tables for each trait, with all of its groups. All have one unit of time.
func groupBlocks(r *result.Result) (blocks []page.Block) {
	unit := timeUnitFor(r.Wait.Mean)
	if r.Recorded != nil {
		unit = timeUnitFor(max(r.Wait.Mean, r.Recorded.Recorded.Mean))
	}
	for _, by := range []string{"size", "cluster_queue", "queue", "account", "user", "gpu_model"} {
		if b := breakdownOf(r, by); b != nil {
			waits, causes := groupsTable(b, r.Recorded), groupCausesTable(b, r.WaitByCause)
			waits.unit, causes.unit = unit, unit
			blocks = append(blocks, wide(folded(tableBlock(waits))), wide(folded(tableBlock(causes))))
		}
	}
	return blocks
}

// groupsTable has recorded waits too, unless recorded is nil.
func groupsTable(b *result.Breakdown, recorded *result.Agreement) Table {
	words, byModel := traitWords[b.By], b.By == "gpu_model"
	t := Table{
		Title: fmt.Sprintf("By %s (fairness %.2f)", words, b.Fairness),
		Header: []string{words, "jobs", "GPU-hours", "slowdown", "mean wait", "p95 wait",
			"recorded jobs", "recorded mean", "recorded p95"},
	}
	twoPlaces := func(x float64) string { return fmt.Sprintf("%.2f", x) }
	blank := textCell("")
	for _, g := range b.Groups {
		row := []tableCell{textCell(cmp.Or(g.Name, unnamed)), countCell(g.Jobs), numberCell(Number, g.GPUHours)}
		if g.Jobs > 0 {
			row = append(row, numberCell(twoPlaces, g.Slowdown), spanCell(g.Wait.Mean), spanCell(g.Wait.P95))
		} else {
			row = append(row, blank, blank, blank)
		}
		jobs := blank // by any other trait, the recorded jobs are among the simulated ones
		if byModel {
			jobs = countCell(g.RecordedJobs)
		}
		if w := g.RecordedWait; w != nil && recorded != nil {
			row = append(row, jobs, spanCell(w.Mean), spanCell(w.P95))
		}
		t.addCells(row...)
	}
	t.dropEmptyColumns()
	if byModel && recorded != nil {
		t.Note = recordedModelsNote(b, recorded)
	}
	return t
}

func recordedModelsNote(b *result.Breakdown, recorded *result.Agreement) string {
	unknown := recorded.Jobs + recorded.NotRun
	for _, g := range b.Groups {
		unknown -= g.RecordedJobs
	}
	const note = "Recorded figures go by the model that a job really ran on"
	if unknown <= 0 {
		return note + "."
	}
	return note + ", which is unknown for " + Counted(unknown, "job") + "."
}

// groupCausesTable splits each group's mean wait. Its columns are in the order of the whole run's causes.
func groupCausesTable(b *result.Breakdown, all result.Causes) Table {
	words, causes := traitWords[b.By], all.Largest()
	if len(causes) == 0 {
		return Table{}
	}
	t := Table{Title: "Mean wait by " + words + " and cause", Header: []string{words, "mean wait"}}
	for _, cause := range causes {
		t.Header = append(t.Header, cause.Words)
	}
	for _, g := range b.Groups {
		if g.Jobs == 0 {
			continue
		}
		row := []tableCell{textCell(cmp.Or(g.Name, unnamed)), spanCell(g.Wait.Mean)}
		for _, cause := range causes {
			row = append(row, spanCell(g.WaitByCause.Of(cause.Key)*model.Hour.Seconds()/float64(g.Jobs)))
		}
		t.addCells(row...)
	}
	return t
}

func starvedTable(r *result.Result) Table {
	const maxListed = 5
	t := Table{Title: "Longest waits", Header: []string{"job", "user", "queue", "request", "wait"}, Names: 4}
	for _, s := range r.Starved[:min(len(r.Starved), maxListed)] {
		t.addCells(textCell(s.ID), textCell(cmp.Or(s.User, "-")), textCell(cmp.Or(s.Queue, "-")),
			textCell(s.Request), spanCell(s.Wait))
	}
	return t
}
