package native

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/table"
)

// WorkloadTable is a table with a job to a row.
var WorkloadTable = &table.Layout{
	Format:   "rehearse-csv",
	Required: []string{submitColumn, durationColumn},
	Optional: workloadColumns,
	Lists:    []string{"after"},
	Advice: ". A table of jobs needs submit, and duration or both start and end; " +
		"one of nodes needs name and count",
	Read: readWorkloadTable,
}

// RecordTable is a WorkloadTable in which recorded starts and ends stand for the durations.
var RecordTable = &table.Layout{
	Format:   WorkloadTable.Format,
	Required: []string{submitColumn, startColumn, endColumn},
	Optional: append([]string{durationColumn}, workloadColumns...),
	Lists:    WorkloadTable.Lists,
	Advice:   WorkloadTable.Advice,
	Read:     readWorkloadTable,
}

const (
	submitColumn   = "submit|submit_s|submit_time"
	durationColumn = "duration|duration_s"
	startColumn    = "start|start_time"
	endColumn      = "end|end_time"
)

var workloadColumns = []string{
	"id|job_id|jobid", "gpus|gpu|num_gpus|num_gpu", "cpus|cpu|num_cpus|num_cpu", "memory|mem", "instances|num_inst",
	"strategy", "gpu_model", "queue", "user", "account", "qos", "priority", "time_limit|timelimit", "deadline", "after",
	startColumn, endColumn,
}

func readWorkloadTable(t *table.Table) (*model.Document, error) {
	id, submit := t.Column("id"), t.Column("submit")
	limit, deadline, after := t.Column("time_limit"), t.Column("deadline"), t.Column("after")
	request, owner := requestReader(t), ownerReader(t)
	runs := runReader{t: t, duration: t.Column("duration"), start: t.Column("start"), end: t.Column("end")}
	sets := afterSets{}
	lines := map[int]int{} // of the jobs that wait for others
	for t.Next() {
		job := model.Job{ID: t.Raw(id), Submit: t.Instant(submit)}
		if !runs.read(&job) {
			t.Skip("job with no start or no end")
			continue
		}
		job.Request, job.Owner = request(), owner()
		if !t.Blank(limit) {
			job.TimeLimit = t.Duration(limit) % model.Never
		}
		if !t.Blank(deadline) {
			extraOf(&job).Deadline = t.Instant(deadline)
			t.Fail(deadline, checkDeadline(&job))
		}
		if !t.Blank(after) {
			ids := listCell(t, after, strings.Clone(t.Raw(after)))
			extraOf(&job).After = sets.share(ids, slices.Clip)
			lines[len(t.Jobs.Jobs)] = t.Line()
		}
		t.Add(job)
	}
	t.NoteCount("Jobs whose recorded start cannot be used (%d) are not compared with the record. The first: %v.",
		runs.unusable, runs.firstUnusable)
	if t.Err() == nil && len(lines) > 0 {
		if job, err := checkAfter(t.Jobs.Jobs); err != nil {
			return nil, input.From(err).At(t.Name(), lines[job]).In(after.Title())
		}
	}
	noteIgnored(t, workloadColumns)
	if !t.First("gpus", "cpus", "memory").Exists() {
		t.Note("The table has no gpus, cpus or memory column, so its jobs ask for nothing.")
	}
	if c := t.Column("instances"); c.Exists() && !strings.EqualFold(c.Title(), "instances") {
		t.Note("GPUs, CPUs and memory are taken to be for each of a job's %q.", c.Title())
	}
	return t.Workload()
}

func extraOf(job *model.Job) *model.Extra {
	if job.Extra == nil {
		job.Extra = &model.Extra{}
	}
	return job.Extra
}

// runReader reads how long a job ran and, if the table says so, when it really started.
type runReader struct {
	t                    *table.Table
	duration, start, end table.Column
	// unusable counts the rows that have a duration but a faulty start. They still give jobs.
	unusable      int
	firstUnusable error
}

// read fills in a job whose Submit is set. It reports false for one that never ran to its end.
func (r *runReader) read(job *model.Job) bool {
	t := r.t
	if r.start.Exists() && r.end.Exists() && t.Blank(r.duration) {
		if t.Blank(r.start) || t.Blank(r.end) {
			return false
		}
		start := t.Instant(r.start)
		job.Duration = t.Between(start, r.end)
		r.record(job, start, r.start)
		return true
	}
	job.Duration = t.Duration(r.duration)
	if !t.OK() {
		return true
	}
	switch {
	case !t.Blank(r.start):
		r.record(job, t.Instant(r.start), r.start)
	case !r.start.Exists() && !t.Blank(r.end):
		r.record(job, t.Instant(r.end)-job.Duration, r.end)
	}
	fault := t.Forgive()
	if fault != nil {
		r.unusable++
		r.firstUnusable = cmp.Or(r.firstUnusable, fault)
	}
	return true
}

func (r *runReader) record(job *model.Job, start model.Time, from table.Column) {
	if start < job.Submit {
		r.t.Fail(from, input.Errorf("the job starts %v before it is submitted", job.Submit-start))
	}
	if r.t.OK() {
		extraOf(job).Recorded = &model.Recorded{Start: start}
	}
}

func requestReader(t *table.Table) func() *model.Request {
	gpu, cpu, memory := t.Column("gpus"), t.Column("cpus"), t.Column("memory")
	instances, layout, models := t.Column("instances"), t.Column("strategy"), t.Column("gpu_model")
	return table.Cached(t, func() *model.Request {
		one := model.Resources{
			GPU:    table.Optional(t, gpu, gpus, 0),
			CPU:    table.Optional(t, cpu, parse.Amount, 0),
			Memory: t.Bytes(memory, 1),
		}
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

func ownerReader(t *table.Table) func() *model.Owner {
	queue, priority := t.Column("queue"), t.Column("priority")
	user, account, qos := t.Column("user"), t.Column("account"), t.Column("qos")
	return table.Cached(t, func() *model.Owner {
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
	switch {
	case len(ignored) == 0:
	case len(unused) == 0:
		t.Note("Ignored columns: %s.", strings.Join(ignored, ", "))
	default:
		t.Note("Ignored columns: %s. Columns that would be read: %s.",
			strings.Join(ignored, ", "), strings.Join(unused, ", "))
	}
}
