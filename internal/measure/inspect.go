package measure

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Inspect sums up a document.
func Inspect(doc *model.Document) *result.Inspection {
	in := &result.Inspection{Schema: result.Schema, Kind: "settings", Format: doc.Format,
		SkippedByReason: []model.Skip{}, Settings: map[string]string{}, Notes: append([]string{}, doc.Notes...)}
	for _, s := range doc.Settings {
		in.Settings[s.Key] = s.Value
	}
	if doc.Cluster != nil {
		addNodes(in, doc.Cluster)
	}
	if doc.Workload != nil {
		addJobs(in, doc.Workload)
	}
	return in
}

func addNodes(in *result.Inspection, c *model.Cluster) {
	nodes, gpus := c.Size()
	in.Kind, in.GPUs = "cluster", gpus.Float()
	in.NodeTotals = &result.NodeTotals{Nodes: nodes, Resizes: len(c.Resizes)}
	for _, t := range c.Types {
		queues := slices.DeleteFunc(append([]string{}, t.Queues...), func(q string) bool { return q == "" })
		info := result.TypeInfo{Name: t.Name, Count: t.Count, Min: t.Min, Max: t.Max, GPU: t.Resources.GPU.Float(),
			GPUModel: t.GPUModel, Resources: map[string]float64{}, Queues: queues}
		if t.Resources.CPU != model.Unlimited {
			info.CPU = new(t.Resources.CPU.Float())
		}
		if t.Resources.Memory != model.Unlimited {
			info.Memory = &t.Resources.Memory
		}
		if t.Price != nil {
			info.Price = &t.Price.PerHour
		}
		for _, n := range t.Resources.Named {
			info.Resources[n.Name] = n.Amount.Float()
		}
		in.Types = append(in.Types, info)
	}
}

func addJobs(in *result.Inspection, w *model.Workload) {
	t := &result.JobTotals{Jobs: len(w.Jobs), Dated: w.Dated, Untimed: w.Untimed}
	in.Kind, in.JobTotals = "workload", t
	in.SkippedByReason = append(in.SkippedByReason, w.Skipped...)
	for _, s := range w.Skipped {
		in.Skipped += s.Rows
	}
	var gpus model.Amount
	var durations []model.Time
	first, last := model.Never, model.Time(0)
	counts := map[*model.Request]int{}
	for i := range w.Jobs {
		j := &w.Jobs[i]
		gpus += j.Request.GPU()
		first, last = min(first, j.Submit), max(last, j.Submit)
		counts[j.Request]++
		if j.Duration >= model.Never {
			t.Endless++
			continue
		}
		if j.Duration == 0 && j.Recorded() != nil && !j.ReallyRan() {
			continue
		}
		t.GPUSeconds += j.Request.GPU().Float() * j.Duration.Seconds()
		durations = append(durations, j.Duration)
	}
	in.GPUs = gpus.Float()
	t.Duration, t.Requests = Summarize(durations), len(counts)
	t.FirstSubmit, t.LastSubmit = min(first, last).Seconds(), last.Seconds()
	for r, n := range counts {
		t.Commonest = append(t.Commonest, result.RequestCount{Request: r.String(), Jobs: n})
	}
	slices.SortFunc(t.Commonest, func(a, b result.RequestCount) int {
		return cmp.Or(b.Jobs-a.Jobs, cmp.Compare(a.Request, b.Request))
	})
	const listed = 5
	t.Commonest = t.Commonest[:min(listed, len(t.Commonest))]
}
