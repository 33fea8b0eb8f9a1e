package measure

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Inspection is what was understood of one file. Its JSON keys are promised.
type Inspection struct {
	Schema int `json:"schema"`
	// Group is "workload" for a file that has jobs, even if it also has nodes;
	// "cluster" for one that has only nodes; and otherwise "settings".
	Kind   string `json:"kind"`
	Format string `json:"format"`
	// GPUs is the sum over the jobs of a workload, or over the nodes of a cluster.
	GPUs float64 `json:"gpus"`
	*JobTotals
	*NodeTotals
	Skipped         int               `json:"skipped"` // rows
	SkippedByReason []model.Skip      `json:"skipped_by_reason"`
	Settings        map[string]string `json:"settings"`
	Notes           []string          `json:"notes"`
}

// JobTotals sums a workload.
type JobTotals struct {
	Jobs int `json:"jobs"`
	// GPUSeconds and Duration leave out the jobs that never end.
	GPUSeconds  float64        `json:"gpu_seconds"`
	Duration    Summary        `json:"duration_s"`
	Endless     int            `json:"endless"`
	FirstSubmit float64        `json:"first_submit_s"`
	LastSubmit  float64        `json:"last_submit_s"`
	Dated       bool           `json:"dated"`
	Untimed     bool           `json:"untimed"`
	Requests    int            `json:"distinct_requests"`
	Commonest   []RequestCount `json:"commonest_requests"`
}

// RequestCount is how many jobs make one request.
type RequestCount struct {
	Request string `json:"request"`
	Jobs    int    `json:"jobs"`
}

// NodeTotals sums a cluster.
type NodeTotals struct {
	Nodes   int        `json:"nodes"`
	Resizes int        `json:"resizes"`
	Types   []TypeInfo `json:"node_types"`
}

// TypeInfo describes a node type. CPU and Memory are nil where unlimited.
type TypeInfo struct {
	Name      string             `json:"name"`
	Count     int                `json:"count"`
	Min       int                `json:"min"`
	Max       int                `json:"max"`
	CPU       *float64           `json:"cpu"`
	Memory    *model.Bytes       `json:"memory_bytes"`
	GPU       float64            `json:"gpu"`
	GPUModel  string             `json:"gpu_model"`
	Resources map[string]float64 `json:"resources"`
	Queues    []string           `json:"queues"`
	Price     *model.Dollars     `json:"price_usd"`
}

// Inspect sums up a document.
func Inspect(doc *model.Document) *Inspection {
	in := &Inspection{Schema: Schema, Kind: "settings", Format: doc.Format, SkippedByReason: []model.Skip{},
		Settings: map[string]string{}, Notes: append([]string{}, doc.Notes...)}
	for _, s := range doc.Settings {
		in.Settings[s.Key] = s.Value
	}
	if doc.Cluster != nil {
		in.addNodes(doc.Cluster)
	}
	if doc.Workload != nil {
		in.addJobs(doc.Workload)
	}
	return in
}

func (in *Inspection) addNodes(c *model.Cluster) {
	nodes, gpus := c.Size()
	in.Kind, in.GPUs, in.NodeTotals = "cluster", gpus.Float(), &NodeTotals{Nodes: nodes, Resizes: len(c.Resizes)}
	for _, t := range c.Types {
		info := TypeInfo{Name: t.Name, Count: t.Count, Min: t.Min, Max: t.Max, GPU: t.Resources.GPU.Float(),
			GPUModel: t.GPUModel, Resources: map[string]float64{}, Queues: slices.DeleteFunc(append([]string{}, t.Queues...), func(q string) bool { return q == "" })}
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

func (in *Inspection) addJobs(w *model.Workload) {
	t := &JobTotals{Jobs: len(w.Jobs), Dated: w.Dated, Untimed: w.Untimed}
	in.Kind, in.JobTotals, in.SkippedByReason = "workload", t, append(in.SkippedByReason, w.Skipped...)
	for _, s := range w.Skipped {
		in.Skipped += s.Rows
	}
	var gpus model.Amount
	var durations []model.Time
	first, last, counts := model.Never, model.Time(0), map[*model.Request]int{}
	for i := range w.Jobs {
		j := &w.Jobs[i]
		gpus += j.Request.GPU()
		first, last = min(first, j.Submit), max(last, j.Submit)
		counts[j.Request]++
		if j.Duration >= model.Never {
			t.Endless++
			continue
		}
		t.GPUSeconds += j.Request.GPU().Float() * j.Duration.Seconds()
		durations = append(durations, j.Duration)
	}
	in.GPUs, t.Duration, t.Requests = gpus.Float(), summarize(durations), len(counts)
	t.FirstSubmit, t.LastSubmit = min(first, last).Seconds(), last.Seconds()
	for r, n := range counts {
		t.Commonest = append(t.Commonest, RequestCount{r.String(), n})
	}
	slices.SortFunc(t.Commonest, func(a, b RequestCount) int { return cmp.Or(b.Jobs-a.Jobs, cmp.Compare(a.Request, b.Request)) })
	const listed = 5
	t.Commonest = t.Commonest[:min(listed, len(t.Commonest))]
}
