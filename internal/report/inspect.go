package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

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
	var objects []string
	for _, kind := range slices.Sorted(maps.Keys(in.Objects)) {
		objects = append(objects, kind+": "+Count(in.Objects[kind]))
	}
	quotasTable(in.Quotas).Write(w)
	writeAll(w, list{"Kubernetes objects", append(objects, in.Understood...)})
	var implied []string
	for _, key := range slices.Sorted(maps.Keys(in.Settings)) {
		implied = append(implied, key+"="+in.Settings[key])
	}
	writeAll(w, list{"Settings that it implies", implied}, list{"Skipped", skippedRows(in.SkippedByReason)},
		list{"Assumed or not modelled", in.Notes})
}

func inspectJobs(w io.Writer, in *result.Inspection) {
	t := Table{Names: 2}
	t.Add("Jobs", Count(in.Jobs))
	t.Add("GPUs asked for", Number(in.GPUs))
	if !in.Untimed {
		span := in.LastSubmit - in.FirstSubmit
		first, last := instant(in.FirstSubmit, in.Dated), instant(in.LastSubmit, in.Dated)
		t.Add("Submitted", fmt.Sprintf("%s to %s (%s)", first, last, Duration(span)))
		t.Add("Run time", fmt.Sprintf("median %s, mean %s, longest %s",
			Duration(in.Duration.P50), Duration(in.Duration.Mean), Duration(in.Duration.Max)))
		t.Add("GPU-hours", Number(in.GPUSeconds/3600))
		if span > 0 && in.GPUSeconds > 0 {
			t.Add("Mean demand", Number(in.GPUSeconds/span)+" GPUs")
		}
	}
	t.addIf(in.Endless > 0, "Jobs that never end", Count(in.Endless))
	t.Write(w)
	t = Table{Header: []string{"Commonest of " + Counted(in.Requests, "request"), "jobs"}}
	for _, r := range in.Commonest {
		t.Add(r.Request, Count(r.Jobs))
	}
	t.Write(w)
}

func inspectNodes(w io.Writer, c *result.NodeTotals) {
	t := Table{Names: 4, Header: []string{"type", "GPU model", "queues", "other resources",
		"count", "autoscaled", "GPUs", "CPUs", "memory", "price an hour"}}
	gpus := 0.0
	for _, n := range c.Types {
		gpus += n.GPU * float64(n.Count)
		cpu, memory := "any", "any"
		var scaled, price string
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
		t.Add(n.Name, n.GPUModel, strings.Join(n.Queues, ","), strings.Join(named, ","),
			Count(n.Count), scaled, Number(n.GPU), cpu, memory, price)
	}
	t.Title = fmt.Sprintf("%s with %s GPUs", Counted(c.Nodes, "node"), Number(gpus))
	if c.Resizes > 0 {
		t.Title += " at the start, and " + Counted(c.Resizes, "later resize")
	}
	t.dropEmptyColumns()
	t.Write(w)
}
