package report

import (
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/measure/result"
)

// billTable splits the cost, or for want of prices the node-hours, by type.
func billTable(r *result.Result) Table {
	priced := slices.ContainsFunc(r.CostByType, func(b result.TypeBill) bool { return b.CostUSD != nil })
	if !priced && r.Scaling == nil {
		return Table{}
	}
	t := Table{Header: []string{"Nodes by type", "launched", "peak", "node-hours", "starting", "busy", "idle", "an hour", "cost"}}
	for _, b := range r.CostByType {
		split, format, price, cost := b.NodeHours, func(hours float64) string { return Number(hours) + " h" }, "", ""
		if b.CostUSD != nil {
			split, format, price, cost = *b.CostUSD, Money, fmt.Sprintf("$%.4g", *b.PriceUSD), Money(b.CostUSD.Total)
		} else if priced {
			price, cost = "unknown", "unknown"
		}
		if b.PriceEstimated {
			price = "estimated " + price
		}
		launched := ""
		if r.Scaling != nil {
			launched = Count(r.NodesLaunched[b.Type])
		}
		t.Add(b.Type, launched, Count(b.Peak), Number(b.NodeHours.Total), format(split.Starting), format(split.Busy), format(split.Idle), price, cost)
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
	if f.LostGPUHours > 0 {
		t.Add("GPU-hours lost", Number(f.LostGPUHours))
	}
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
		what := []string{fmt.Sprintf("%s x %s from %s, for %s", Count(l.Nodes), l.Type, Duration(l.First), l.Purpose)}
		choice := l.Choice
		if len(choice) > maxChoices+1 {
			choice = append(choice[:maxChoices:maxChoices], fmt.Sprintf("%d more types are in the JSON output", len(choice)-maxChoices))
		}
		if l.Demand != "" {
			choice = append([]string{"to hold " + l.Demand}, choice...)
		}
		for line := range max(len(choice), 1) {
			t.Add(cellAt(what, line), cellAt(choice, line))
		}
	}
	return t
}

func cellAt(column []string, line int) string {
	if line < len(column) {
		return column[line]
	}
	return ""
}

const maxFindings, maxChoices = 8, 4

// Findings is sentences under a title.
type Findings struct {
	Title string
	Items []string
}

// scalingFindings says what stopped an autoscaler, why nodes went or stayed, and
// what was wasted.
func scalingFindings(r *result.Result) []Findings {
	s := r.Scaling
	if s == nil {
		return nil
	}
	var limits, leaving, waste []string
	for _, l := range s.Limits {
		limits = append(limits, fmt.Sprintf("%s: for %s from %s, first holding up %s", l.Why, Duration(l.Seconds), Duration(l.First), l.Work))
	}
	for _, g := range s.Removals {
		when := "at " + Duration(g.First)
		if g.Last > g.First {
			when = "from " + Duration(g.First) + " to " + Duration(g.Last)
		}
		leaving = append(leaving, fmt.Sprintf("%s x %s removed %s: %s", Count(g.Nodes), g.Type, when, g.Why))
	}
	for _, k := range s.Remaining {
		leaving = append(leaving, fmt.Sprintf("%s x %s still there at the end, kept by: %s", Count(k.Nodes), k.Type, k.HeldBy))
	}
	for _, b := range r.CostByType {
		if b.GPUHoursOnCPUWork > 0 {
			waste = append(waste, fmt.Sprintf("%s GPU-hours of %s, while its nodes ran only work that used no GPU", Number(b.GPUHoursOnCPUWork), b.Type))
		}
		if b.NeverUsed > 0 && r.NodesLaunched[b.Type] > 0 {
			waste = append(waste, fmt.Sprintf("%s x %s that never ran anything", Count(b.NeverUsed), b.Type))
		}
	}
	return []Findings{
		{"What held launches back", firstFew(limits)},
		{"Why nodes went or stayed", firstFew(leaving)}, {"Paid for and not used", firstFew(waste)},
	}
}

func firstFew(items []string) []string {
	if len(items) <= maxFindings+1 {
		return items
	}
	return append(items[:maxFindings], fmt.Sprintf("%d more are in the JSON output", len(items)-maxFindings))
}

// ScalingRow is one line of autoscaler.csv; see result.ScalingEvent. Columns may
// be added, but only at the end.
type ScalingRow struct {
	Time   float64 `parquet:"time_s"`
	Action string  `parquet:"action,dict"`
	Type   string  `parquet:"type,dict"`
	Node   string  `parquet:"node"`
	Reason string  `parquet:"reason,dict"`
	Demand string  `parquet:"demand,dict"`
	Choice string  `parquet:"choice,dict"`
	Limit  string  `parquet:"limit,dict"`
}

// scalingRows yields an autoscaler's steps in time order. d must have a ScalingLog.
func scalingRows(d *result.Detail) iter.Seq[ScalingRow] {
	return func(yield func(ScalingRow) bool) {
		for ev := range d.ScalingLog {
			if !yield(ScalingRow{ev.Time.Seconds(), ev.Action, ev.Type, ev.Node, ev.Reason, ev.Demand, ev.Choice, ev.Limit}) {
				return
			}
		}
	}
}

// ScalingFiles returns the table of the autoscaler's actions, if there was one.
func ScalingFiles(r *result.Result) []outdir.File {
	if r.Detail.ScalingLog == nil {
		return nil
	}
	return []outdir.File{{Name: "autoscaler.csv", Write: func(w io.Writer) error { return CSV(w, scalingRows(r.Detail)) }}}
}
