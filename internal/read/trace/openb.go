package trace

import (
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/table"
)

// OpenBNodes is the node list of Alibaba's 2023 trace.
var OpenBNodes = &table.Layout{
	Format: "openb-nodes", Cluster: true,
	Required: []string{"sn", "cpu_milli", "memory_mib", "gpu"},
	Optional: []string{"model"},
	Read: func(t *table.Table) (*model.Document, error) {
		return readNodes(t, t.Column("sn"), func() model.NodeType {
			return model.NodeType{GPUModel: t.Text(t.Column("model")), Resources: openBResources(t, "gpu")}
		})
	},
}

// OpenBPods is the pod list of Alibaba's 2023 trace, with or without its times.
var OpenBPods = &table.Layout{
	Format:   "openb-pods",
	Required: []string{"name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"},
	Optional: []string{"gpu_spec", "qos", "creation_time", "deletion_time", "scheduled_time", "pod_phase"},
	Read:     readOpenBPods,
}

func readOpenBPods(t *table.Table) (*model.Document, error) {
	name, qos, phase := t.Column("name"), t.Column("qos"), t.Column("pod_phase")
	share, spec := t.Column("gpu_milli"), t.Column("gpu_spec")
	created, deleted, scheduled := t.Column("creation_time"), t.Column("deletion_time"), t.Column("scheduled_time")
	request := table.Cached(t, func() *model.Request {
		one := openBResources(t, "num_gpu")
		switch each := table.Optional(t, share, thousandths, model.One); {
		case one.GPU == model.One && each <= model.One:
			one.GPU = each
		case one.GPU > 0 && each != model.One:
			t.Fail(share, input.Errorf("a pod takes 1000 thousandths of each GPU, or less of a single one"))
		}
		r := single(one, 1)
		if !t.Blank(spec) {
			r.Models = strings.Split(t.Text(spec), "|")
		}
		return t.Request(r)
	}, t.Columns("cpu_milli", "memory_mib", "num_gpu", "gpu_milli", "gpu_spec")...)
	t.Untimed = !created.Exists() || !deleted.Exists()
	unscheduled := 0
	for t.Next() {
		job := model.Job{ID: t.Raw(name), Duration: model.Never, Request: request()}
		job.Owner = t.Owner(model.Owner{QOS: t.Raw(qos)})
		if !t.Untimed {
			job.Submit = t.Instant(created)
			start := job.Submit
			if t.Blank(scheduled) {
				unscheduled++
			} else {
				start = t.Instant(scheduled)
			}
			job.Duration = t.Between(start, deleted)
		}
		setFinalState(&job, collect.FinalState(t.Raw(phase)))
		t.Add(job)
	}
	if t.Untimed {
		t.Note("The pods have no times, which suits `pack` but not a replay.")
	}
	t.NoteCount("Pods with no scheduled time (%d) run for as long as they existed.", unscheduled)
	return t.Workload()
}

// openBResources reads a node's or a pod's resources, whose GPUs are in the named column.
func openBResources(t *table.Table, gpus string) model.Resources {
	return model.Resources{
		CPU:    table.Value(t, t.Column("cpu_milli"), thousandths),
		Memory: t.Bytes(t.Column("memory_mib"), model.MiB),
		GPU:    table.Value(t, t.Column(gpus), wholeGPUs),
	}
}

func thousandths(s string) (model.Amount, error) { return parse.ScaledAmount(s, 1000) }
