package report

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
)

// billTable splits the cost, or for want of prices the node-hours, by type.
func billTable(r *result.Result) Table {
	priced := slices.ContainsFunc(r.CostByType, func(b result.TypeBill) bool { return b.CostUSD != nil })
	if !priced && r.Scaling == nil {
		return Table{}
	}
	t := Table{Header: []string{
		"Nodes by type", "launched", "peak", "node-hours", "starting", "busy", "idle", "an hour", "cost",
	}}
	for _, b := range r.CostByType {
		var price, cost, launched string
		split, format := b.NodeHours, func(hours float64) string { return Number(hours) + " h" }
		if b.CostUSD != nil {
			split, format = *b.CostUSD, Money
			price, cost = fmt.Sprintf("$%.4g", *b.PriceUSD), Money(b.CostUSD.Total)
		} else if priced {
			price, cost = "unknown", "unknown"
		}
		if b.PriceEstimated {
			price = "estimated " + price
		}
		if r.Scaling != nil {
			launched = Count(r.NodesLaunched[b.Type])
		}
		t.Add(b.Type, launched, Count(b.Peak), Number(b.NodeHours.Total),
			format(split.Starting), format(split.Busy), format(split.Idle), price, cost)
	}
	t.dropEmptyColumns()
	return t
}

func faultsTable(r *result.Result) Table {
	f := r.Faults
	if f == nil {
		return Table{}
	}
	t := Table{Header: []string{"Faults", ""}}
	t.Add("Spot nodes reclaimed", Count(f.Reclaims))
	t.Add("Nodes failed", Count(f.Failures))
	t.Add("Jobs interrupted", Count(f.Interruptions))
	t.Add("Job-hours lost", Number(f.LostJobHours))
	t.addIf(f.LostGPUHours > 0, "GPU-hours lost", Number(f.LostGPUHours))
	return t
}

// launchesTable says what each type was launched for, and how the types
// compared when it first was.
func launchesTable(r *result.Result) Table {
	if r.Scaling == nil {
		return Table{}
	}
	t := Table{Header: []string{"Why nodes were launched", "how the first was chosen"}, Names: 2}
	for i, l := range r.Scaling.Launches {
		if i == maxFindings {
			t.Add(fmt.Sprintf("%d more are in the JSON output", len(r.Scaling.Launches)-i), "")
			break
		}
		choice := firstFew(l.Choice, maxChoices, "more types")
		if l.Demand != "" {
			choice = append([]string{"to hold " + l.Demand}, choice...)
		}
		what := fmt.Sprintf("%s from %s, for %s", nodesOf(l.Nodes, l.Type), Duration(l.First), l.Purpose)
		t.addIf(len(choice) == 0, what, "")
		for _, line := range choice {
			t.Add(what, line)
			what = ""
		}
	}
	return t
}

const maxFindings, maxChoices = 8, 4

func nodesOf(count int, nodeType string) string { return Count(count) + " x " + nodeType }

// scalingFindings says what stopped an autoscaler, why nodes went or stayed, and
// what was wasted.
func scalingFindings(r *result.Result) []list {
	s := r.Scaling
	if s == nil {
		return nil
	}
	var limits, leaving, waste []string
	for _, l := range s.Limits {
		when := "for " + Duration(l.Seconds) + " from " + Duration(l.First)
		limits = append(limits, fmt.Sprintf("%s: %s, first holding up %s", l.Why, when, l.Work))
	}
	for _, g := range s.Removals {
		when := "at " + Duration(g.First)
		if g.Last > g.First {
			when = "from " + Duration(g.First) + " to " + Duration(g.Last)
		}
		leaving = append(leaving, fmt.Sprintf("%s removed %s: %s", nodesOf(g.Nodes, g.Type), when, g.Why))
	}
	for _, k := range s.Remaining {
		leaving = append(leaving, nodesOf(k.Nodes, k.Type)+" still there at the end, kept by: "+k.HeldBy)
	}
	if e := s.Evictions; e != nil && e.Count > 0 {
		waste = append(waste, fmt.Sprintf("%s job-hours and %s GPU-hours of work, lost to evictions (%s)",
			Number(e.LostJobHours), Number(e.LostGPUHours), Count(e.Count)))
	}
	for _, b := range r.CostByType {
		if b.GPUHoursOnCPUWork > 0 {
			hours := Number(b.GPUHoursOnCPUWork) + " GPU-hours of " + b.Type
			waste = append(waste, hours+", while its nodes ran only work that used no GPU")
		}
		if b.NeverUsed > 0 && r.NodesLaunched[b.Type] > 0 {
			waste = append(waste, nodesOf(b.NeverUsed, b.Type)+" that never ran anything")
		}
	}
	return []list{
		{"What held launches back", firstFew(limits, maxFindings, "more")},
		{"Why nodes went or stayed", firstFew(leaving, maxFindings, "more")},
		{"Paid for and not used", firstFew(waste, maxFindings, "more")},
	}
}

// firstFew cuts a list short, unless that would save no line.
func firstFew(items []string, most int, rest string) []string {
	if len(items) <= most+1 {
		return items
	}
	return append(items[:most:most], fmt.Sprintf("%d %s are in the JSON output", len(items)-most, rest))
}
