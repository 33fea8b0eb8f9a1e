package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/measure/result"
)

// Inspection prints what was understood, skipped and assumed of a file.
func Inspection(w io.Writer, in *result.Inspection) {
	fmt.Fprintf(w, "Read as %s, format %s\n", in.Kind, in.Format)
	if in.JobTotals != nil {
		inspectJobs(w, in)
	}
	if in.NodeTotals != nil {
		inspectNodes(w, in.NodeTotals)
	}
	var implied []string
	for _, key := range slices.Sorted(maps.Keys(in.Settings)) {
		implied = append(implied, key+"="+in.Settings[key])
	}
	List(w, "Settings that it implies", implied)
	List(w, "Skipped", skippedRows(in.SkippedByReason))
	List(w, "Assumed or not modelled", in.Notes)
}

// instant writes a time on the workload's axis.
func instant(seconds float64, dated bool) string {
	if dated {
		return time.Unix(int64(seconds), 0).UTC().Format("2006-01-02 15:04:05 UTC")
	}
	return Number(seconds) + " s"
}

func inspectJobs(w io.Writer, in *result.Inspection) {
	t := Table{Names: 2}
	t.Add("Jobs", Count(in.Jobs))
	t.Add("GPUs asked for", Number(in.GPUs))
	if !in.Untimed {
		span := in.LastSubmit - in.FirstSubmit
		t.Add("Submitted", fmt.Sprintf("%s to %s (%s)", instant(in.FirstSubmit, in.Dated), instant(in.LastSubmit, in.Dated), Duration(span)))
		t.Add("Run time", fmt.Sprintf("median %s, mean %s, longest %s", Duration(in.Duration.P50), Duration(in.Duration.Mean), Duration(in.Duration.Max)))
		t.Add("GPU-hours", Number(in.GPUSeconds/3600))
		if span > 0 && in.GPUSeconds > 0 {
			t.Add("Mean demand", Number(in.GPUSeconds/span)+" GPUs")
		}
	}
	if in.Endless > 0 {
		t.Add("Jobs that never end", Count(in.Endless))
	}
	t.Write(w)
	t = Table{Header: []string{"Commonest of " + Counted(in.Requests, "request"), "jobs"}}
	for _, r := range in.Commonest {
		t.Add(r.Request, Count(r.Jobs))
	}
	t.Write(w)
}

func inspectNodes(w io.Writer, c *result.NodeTotals) {
	t := Table{Header: []string{"type", "GPU model", "queues", "other resources", "count", "autoscaled", "GPUs", "CPUs", "memory", "price an hour"}, Names: 4}
	gpus := 0.0
	for _, n := range c.Types {
		gpus += n.GPU * float64(n.Count)
		cpu, memory, scaled, price := "any", "any", "", ""
		if n.CPU != nil {
			cpu = Number(*n.CPU)
		}
		if n.Memory != nil {
			memory = n.Memory.String()
		}
		if n.Max > 0 {
			scaled = Count(n.Min) + " to " + Count(n.Max)
		}
		if n.Price != nil {
			price = Money(float64(*n.Price))
		}
		var named []string
		for _, name := range slices.Sorted(maps.Keys(n.Resources)) {
			named = append(named, name+"="+Number(n.Resources[name]))
		}
		t.Add(n.Name, n.GPUModel, strings.Join(n.Queues, ","), strings.Join(named, ","), Count(n.Count), scaled, Number(n.GPU), cpu, memory, price)
	}
	t.Title = fmt.Sprintf("%s with %s GPUs", Counted(c.Nodes, "node"), Number(gpus))
	if c.Resizes > 0 {
		t.Title += " at the start, and " + Counted(c.Resizes, "later resize")
	}
	t.dropEmptyColumns()
	t.Write(w)
}

func (t *Table) dropEmptyColumns() {
	for col := len(t.Header) - 1; col >= 0; col-- {
		if slices.ContainsFunc(t.Rows, func(row []string) bool { return row[col] != "" }) {
			continue
		}
		t.Header = slices.Delete(t.Header, col, col+1)
		for i := range t.Rows {
			t.Rows[i] = slices.Delete(t.Rows[i], col, col+1)
		}
		if col < t.Names {
			t.Names--
		}
	}
}
