package native

import (
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/table"
)

// WorkloadTable is a table with a job to a row.
var WorkloadTable = &table.Layout{
	Format:   "rehearse-csv",
	Required: []string{"submit|submit_s|submit_time", "duration|duration_s"},
	Optional: workloadColumns,
	Lists:    []string{"after"},
	Advice:   ". A table of jobs needs submit and duration; one of nodes needs name and count",
	Read:     readWorkloadTable,
}

var workloadColumns = []string{
	"id|job_id|jobid", "gpus|gpu|num_gpus|num_gpu", "cpus|cpu|num_cpus|num_cpu", "memory|mem", "instances|num_inst", "strategy", "gpu_model",
	"queue", "user", "account", "qos", "priority", "time_limit|timelimit", "deadline", "after",
}

func readWorkloadTable(t *table.Table) (*model.Document, error) {
	id, submit, duration := t.Column("id"), t.Column("submit"), t.Column("duration")
	limit, deadline, after := t.Column("time_limit"), t.Column("deadline"), t.Column("after")
	requests, owners := requestCache(t), ownerCache(t)
	lines := map[int]int{} // of the jobs that wait for others
	for t.Next() {
		job := model.Job{ID: t.Raw(id), Submit: t.Instant(submit), Duration: t.Duration(duration), Request: requests.Get(), Owner: owners.Get()}
		if !t.Blank(limit) {
			job.TimeLimit = t.Duration(limit) % model.Never
		}
		if !t.Blank(deadline) || !t.Blank(after) {
			job.Extra = &model.Extra{}
			if !t.Blank(deadline) {
				job.Extra.Deadline = t.Instant(deadline)
				t.Fail(deadline, checkDeadline(&job))
			}
			if !t.Blank(after) {
				job.Extra.After, lines[len(t.Jobs.Jobs)] = listCell(t, after, strings.Clone(t.Raw(after))), t.Line()
			}
		}
		t.Add(job)
	}
	if t.Err() == nil && len(lines) > 0 {
		if job, err := checkAfter(t.Jobs.Jobs); err != nil {
			return nil, input.From(err).At(t.Name(), lines[job]).In(after.Title())
		}
	}
	noteIgnored(t, workloadColumns)
	if !t.Column("gpus").Exists() && !t.Column("cpus").Exists() && !t.Column("memory").Exists() {
		t.Note("The table has no gpus, cpus or memory column, so its jobs ask for nothing.")
	}
	if c := t.Column("instances"); c.Exists() && !strings.EqualFold(c.Title(), "instances") {
		t.Note("GPUs, CPUs and memory are taken to be for each of a job's %q.", c.Title())
	}
	return t.Workload()
}

func requestCache(t *table.Table) *table.Cache[*model.Request] {
	gpu, cpu, memory := t.Column("gpus"), t.Column("cpus"), t.Column("memory")
	instances, layout, models := t.Column("instances"), t.Column("strategy"), t.Column("gpu_model")
	return table.NewCache(t, func() *model.Request {
		one := model.Resources{GPU: table.Optional(t, gpu, gpus, 0), CPU: table.Optional(t, cpu, parse.Amount, 0), Memory: t.Bytes(memory, 1)}
		if isTiny(one.Memory) {
			t.Note(bareMemoryNote)
		}
		r := model.Request{
			Bundles:  []model.Bundle{{Resources: one, Count: table.Optional(t, instances, instanceCount, 1)}},
			Strategy: table.Optional(t, layout, strategy, model.Pack),
		}
		if !t.Blank(models) {
			r.Models = listCell(t, models, t.Text(models))
		}
		return t.Request(r)
	}, gpu, cpu, memory, instances, layout, models)
}

func listCell(t *table.Table, c table.Column, text string) []string {
	items, err := splitList(text)
	t.Fail(c, err)
	return items
}

func ownerCache(t *table.Table) *table.Cache[*model.Owner] {
	queue, user, account, qos, priority := t.Column("queue"), t.Column("user"), t.Column("account"), t.Column("qos"), t.Column("priority")
	return table.NewCache(t, func() *model.Owner {
		return t.Owner(model.Owner{
			Queue: t.Text(queue), User: t.Text(user), Account: t.Text(account), QOS: t.Text(qos),
			Priority: table.Optional(t, priority, parse.Int, 0),
		})
	}, queue, user, account, qos, priority)
}

// noteIgnored names the columns that were not read, since one may be misspelt.
func noteIgnored(t *table.Table, known []string) {
	var ignored, unused []string
	for _, c := range t.Others() {
		ignored = append(ignored, parse.Quote(c.Title()))
	}
	for _, spellings := range known {
		if name, _, _ := strings.Cut(spellings, "|"); !t.Column(name).Exists() {
			unused = append(unused, name)
		}
	}
	if len(ignored) > 0 {
		t.Note("Ignored columns: %s. Columns that would be read: %s.", strings.Join(ignored, ", "), strings.Join(unused, ", "))
	}
}
