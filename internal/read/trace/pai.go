package trace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/table"
)

var (
	paiMachineColumns = []string{"machine", "gpu_type", "cap_cpu", "cap_mem", "cap_gpu"}
	paiGPUTypes       = []string{"CPU", "MISC", "P100", "T4", "V100", "V100M32"}
	paiStates         = []string{"Terminated", "Failed", "Running", "Waiting"}
)

// PAIMachines is the machine list of Alibaba's 2020 trace, which is published
// without a header.
var PAIMachines = &table.Layout{
	Format: "pai-machines", Cluster: true,
	Required: paiMachineColumns,
	Bare:     paiMachineColumns,
	IsBareRow: func(row []string) bool {
		isHash := len(row[0]) >= 16 && strings.Trim(row[0], "0123456789abcdef") == ""
		return isHash && slices.Contains(paiGPUTypes, row[1])
	},
	Read: func(t *table.Table) (*model.Document, error) {
		return readNodes(t, t.Column("machine"), func() model.NodeType {
			node := model.NodeType{Resources: model.Resources{
				CPU:    table.Value(t, t.Column("cap_cpu"), parse.Amount),
				Memory: t.Bytes(t.Column("cap_mem"), model.GiB),
				GPU:    table.Value(t, t.Column("cap_gpu"), wholeGPUs),
			}}
			if node.Resources.GPU > 0 {
				node.GPUModel = t.Text(t.Column("gpu_type"))
			}
			return node
		})
	},
}

// PAIJobs is the table that researchers make of Alibaba's 2020 trace, with a
// job to a row.
var PAIJobs = &table.Layout{
	Format:   "pai-jobs",
	Required: []string{"inst_num", "plan_cpu", "plan_gpu", "runtime", "norm_start_time"},
	Optional: []string{"job_name|job_id", "plan_mem", "user", "gpu_type", "gpu_type_spec"},
	Read: func(t *table.Table) (*model.Document, error) {
		name, submit, runtime := t.Column("job_name"), t.Column("norm_start_time"), t.Column("runtime")
		user, spec := t.Column("user"), t.Column("gpu_type_spec")
		plan := newPlanReader(t)
		for t.Next() {
			if t.Blank(submit) || t.Blank(runtime) {
				t.Skip("no start or no run time")
				continue
			}
			r := model.Request{Bundles: []model.Bundle{plan.bundle()}}
			if !t.Blank(spec) {
				r.Models = []string{t.Text(spec)}
			}
			t.Add(model.Job{
				ID: t.Raw(name), Submit: t.Instant(submit), Duration: t.Span(runtime),
				Request: t.Request(r), Owner: t.Owner(model.Owner{User: t.Raw(user)}),
			})
		}
		return plan.finish()
	},
}

// PAITasks is the task table of Alibaba's 2020 trace, which is published
// without a header. The tasks of a job become the bundles of one gang.
var PAITasks = &table.Layout{
	Format:   "pai-tasks",
	Required: []string{"job_name", "inst_num", "start_time", "end_time", "plan_cpu", "plan_gpu"},
	Optional: []string{"plan_mem", "gpu_type", "status"},
	Bare: strings.Fields(
		"job_name task_name inst_num status start_time end_time plan_cpu plan_mem plan_gpu gpu_type"),
	IsBareRow: func(row []string) bool {
		return slices.Contains(paiStates, row[3]) && row[2] != "" && strings.Trim(row[2], "0123456789.,") == ""
	},
	Read: readPAITasks,
}

func readPAITasks(t *table.Table) (*model.Document, error) {
	const maxTasks = 1000
	name, started, ended := t.Column("job_name"), t.Column("start_time"), t.Column("end_time")
	status, plan := t.Column("status"), newPlanReader(t)
	index := map[string]int{}
	gangs := map[int]*model.Request{} // of the jobs with several tasks, which are shared only once they are whole
	for t.Next() {
		if t.Blank(started) || t.Blank(ended) {
			t.Skip("task with no start or no end")
			continue
		}
		start, bundle := t.Instant(started), plan.bundle()
		duration := t.Between(start, ended)
		extra := onlyFinalState[collect.FinalState(t.Raw(status))]
		i, known := index[t.Raw(name)]
		if !known {
			i = len(t.Jobs.Jobs)
			request := t.Request(single(bundle.Resources, bundle.Count))
			t.Add(model.Job{ID: t.Raw(name), Submit: start, Duration: duration, Request: request, Extra: extra})
			if len(t.Jobs.Jobs) > i {
				index[t.Jobs.Jobs[i].ID] = i
			}
			continue
		}
		job := &t.Jobs.Jobs[i]
		if gangs[i] == nil {
			gangs[i] = &model.Request{Bundles: slices.Clone(job.Request.Bundles)}
			job.Request = gangs[i]
		}
		t.Fail(name, collect.CheckBundles(job.Request.Size()+bundle.Count))
		if len(job.Request.Bundles) == maxTasks {
			t.Fail(name, input.Errorf("the job has more tasks than the limit of %d", maxTasks))
		}
		if t.OK() {
			end := max(job.Submit+job.Duration, start+duration)
			job.Submit = min(job.Submit, start)
			job.Duration = end - job.Submit
			job.Request.Bundles = append(job.Request.Bundles, bundle)
			if extra == onlyFinalState[model.Failed] { // one task fails the job
				job.Extra = extra
			}
		}
	}
	for i, gang := range gangs {
		// GPU tasks go first, so that the others do not take the CPUs beside the GPUs.
		slices.SortStableFunc(gang.Bundles, func(a, b model.Bundle) int { return cmp.Compare(b.GPU, a.GPU) })
		t.Jobs.Jobs[i].Request = t.Request(*gang)
	}
	t.Note("A job's tasks run as one gang from the first launch to the last end. " +
		"The table has no submission times, so the first launch stands in.")
	return plan.finish()
}

// planReader reads PAI's plan_ columns, and watches whether they are in percent.
type planReader struct {
	t                           *table.Table
	instances, cpu, memory, gpu table.Column
	per                         float64
	maxGPU, maxCPU              model.Amount
	rounded                     int
}

func newPlanReader(t *table.Table) *planReader {
	p := &planReader{t: t, per: 100, instances: t.Column("inst_num")}
	p.cpu, p.memory, p.gpu = t.Column("plan_cpu"), t.Column("plan_mem"), t.Column("plan_gpu")
	if t.Options.Units == "whole" {
		p.per = 1
	}
	return p
}

func (p *planReader) amount(s string) (model.Amount, error) { return parse.ScaledAmount(s, p.per) }

func (p *planReader) bundle() model.Bundle {
	t := p.t
	b := model.Bundle{Count: table.Value(t, p.instances, parse.Count), Resources: model.Resources{
		CPU:    table.Optional(t, p.cpu, p.amount, 0),
		Memory: t.Bytes(p.memory, model.GiB),
		GPU:    table.Optional(t, p.gpu, p.amount, 0),
	}}
	t.Fail(p.instances, collect.CheckBundles(b.Count))
	p.maxGPU, p.maxCPU = max(p.maxGPU, b.GPU), max(p.maxCPU, b.CPU)
	if collect.CheckGPU(b.GPU) != nil {
		b.GPU += model.One - b.GPU%model.One
		p.rounded++
	}
	return b
}

func (p *planReader) finish() (*model.Document, error) {
	t := p.t
	// No machine has more than 8 GPUs, so a table with no plan_gpu above 8 may count whole ones.
	divided := p.maxGPU > 0 && p.maxGPU <= 8*model.One/100 || p.maxGPU == 0 && p.maxCPU > 0 && p.maxCPU < model.One
	if t.Err() == nil && t.Options.Units == "" && divided {
		return nil, input.Errorf("plan_cpu and plan_gpu are published in percent, "+
			"but these (at most %v and %v) look already divided by 100", 100*p.maxCPU, 100*p.maxGPU).
			At(t.Name(), 0).Fix("say which with --set workload.units=whole or --set workload.units=percent")
	}
	t.NoteCount("Rows that ask for more than one GPU but not a whole number (%d) are rounded up.", p.rounded)
	if t.Column("gpu_type").Exists() {
		t.Note("gpu_type is the model that a task was given, not one that it asked for, " +
			"so it does not limit placement.")
	}
	return t.Workload()
}
