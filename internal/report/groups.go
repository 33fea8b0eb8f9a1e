package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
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

// breakdownTable returns the table for one trait. Of many groups it shows
// those that waited longest.
func breakdownTable(by, words string) func(*result.Result) Table {
	const maxListed = 12
	return func(r *result.Result) Table {
		i := slices.IndexFunc(r.Breakdowns, func(b result.Breakdown) bool { return b.By == by })
		if i < 0 || r.Wait.Max == 0 && r.Recorded == nil {
			return Table{}
		}
		groups := r.Breakdowns[i].Groups
		t := Table{
			Title:  fmt.Sprintf("By %s (fairness %.2f)", words, r.Breakdowns[i].Fairness),
			Header: []string{words, "jobs", "GPU-hours", "slowdown", "mean wait", "p95 wait"},
		}
		if r.Recorded != nil {
			t.Header = append(t.Header, "recorded mean", "recorded p95")
		}
		if len(groups) > maxListed && by != "size" {
			t.Title += fmt.Sprintf(": the %d of %s that waited longest", maxListed, Count(len(groups)))
			byWait := func(a, b result.Group) int { return cmp.Compare(b.Wait.Mean, a.Wait.Mean) }
			groups = slices.SortedStableFunc(slices.Values(groups), byWait)[:maxListed]
		}
		for _, g := range groups {
			row := []string{cmp.Or(g.Name, "(none)"), Count(g.Jobs), Number(g.GPUHours),
				fmt.Sprintf("%.2f", g.Slowdown), Duration(g.Wait.Mean), Duration(g.Wait.P95)}
			if w := g.RecordedWait; w != nil {
				row = append(row, Duration(w.Mean), Duration(w.P95))
			} else if r.Recorded != nil {
				row = append(row, "", "")
			}
			t.Add(row...)
		}
		return t
	}
}

func starvedTable(r *result.Result) Table {
	const maxListed = 5
	t := Table{Title: "Longest waits", Header: []string{"job", "user", "queue", "request", "wait"}, Names: 4}
	for _, s := range r.Starved[:min(len(r.Starved), maxListed)] {
		t.Add(s.ID, cmp.Or(s.User, "-"), cmp.Or(s.Queue, "-"), s.Request, Duration(s.Wait))
	}
	return t
}
