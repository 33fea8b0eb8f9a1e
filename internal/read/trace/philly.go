package trace

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// PhillyMachines is the machine list of Microsoft's Philly cluster.
var PhillyMachines = &table.Layout{
	Format: "philly-machines", Cluster: true,
	Required: []string{"machineid|machine_id", "number_of_gpus"},
	Optional: []string{"single_gpu_mem"},
	Read: func(t *table.Table) (*model.Document, error) {
		gpus, memory := t.Column("number_of_gpus"), t.Column("single_gpu_mem")
		t.Note("The list gives no CPUs or memory, so they are not limited. A GPU's memory stands for its model.")
		return readNodes(t, t.Column("machineid"), func() model.NodeType {
			return model.NodeType{GPUModel: t.Text(memory), Resources: model.Resources{
				CPU: model.Unlimited, Memory: model.Unlimited, GPU: table.Value(t, gpus, wholeGPUs),
			}}
		})
	},
}

// MatchPhilly reports whether a file starts like Philly's cluster_job_log.
func MatchPhilly(head string, _ table.Options) bool {
	return jsondoc.Resembles(head, "[", "attempts", "submitted_time")
}

type phillyJob struct {
	ID        string `json:"jobid"`
	VC, User  string
	Status    string
	Submitted string `json:"submitted_time"`
	Attempts  []struct {
		Start  string `json:"start_time"`
		End    string `json:"end_time"`
		Detail []struct{ GPUs []string }
	}
}

// ReadPhilly reads Philly's job log.
func ReadPhilly(f *source.File, opts table.Options) (*model.Document, error) {
	stream := jsondoc.New(f)
	var jobs collect.Jobs
	jobs.Dated = true
	add := func(record *phillyJob) error {
		job, gpus, err := record.job(parse.Calendar{Zone: opts.TimeZone})
		switch {
		case err != nil && !opts.SkipBadRows:
			return input.From(err).In("job " + record.ID)
		case err != nil:
			jobs.Skip("bad time", 0)
		case job.Extra == nil:
			jobs.Skip("no attempt with a start and an end", 0)
		case gpus == 0:
			jobs.Skip("no GPUs recorded", 0)
		default:
			job.Request = jobs.Request(total(model.Resources{GPU: model.Amount(gpus) * model.One}))
			job.Owner = jobs.Owner(model.Owner{Queue: record.VC, User: record.User})
			setFinalState(&job, collect.FinalState(record.Status))
			return jobs.Add(job, len(jobs.Jobs))
		}
		return nil
	}
	if err := stream.All(func() error { return jsondoc.Items(stream, add) }); err != nil {
		return nil, err
	}
	jobs.Note("A job runs once, for as long as all its attempts together, on as many GPUs as its first attempt had.")
	return jobs.Document("philly", f.Name)
}

// job returns the record's times as a job, and the GPUs of its first attempt that had any.
func (p *phillyJob) job(calendar parse.Calendar) (job model.Job, gpus int, err error) {
	job.ID = p.ID
	job.Submit, err = calendar.Date(p.Submitted)
	if err != nil {
		return job, 0, err
	}
	for _, a := range p.Attempts {
		if a.Start == "" || a.Start == "None" || a.End == "" || a.End == "None" {
			continue
		}
		start, startErr := calendar.Date(a.Start)
		end, endErr := calendar.Date(a.End)
		if err := cmp.Or(startErr, endErr); err != nil {
			return job, 0, err
		}
		job.Duration = min(job.Duration+max(0, end-start), model.MaxTime)
		if job.Extra == nil {
			job.Extra = &model.Extra{Recorded: &model.Recorded{Start: start}}
		}
		if gpus == 0 {
			for _, machine := range a.Detail {
				gpus += len(machine.GPUs)
			}
		}
	}
	return job, gpus, nil
}
