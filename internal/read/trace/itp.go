package trace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/table"
)

// ITP is a trace of Microsoft's ITP clusters.
var ITP = &table.Layout{
	Format:   "itp",
	Required: []string{"submission_time", "duration", "num_gpu"},
	Optional: []string{"job_id", "deadline"},
	Read:     func(t *table.Table) (*model.Document, error) { return readITP(t, nil) },
}

// ElasticFlow is an ITP trace to which models and deadlines were added.
var ElasticFlow = &table.Layout{
	Format: "elasticflow",
	Required: []string{
		"submission_time|submit_time", "duration", "num_gpu", "model_name", "batch_size", "num_iteration|iteration",
	},
	Optional: []string{"job_id", "deadline|ddl"},
	Read: func(t *table.Table) (*model.Document, error) {
		name, batch, iterations := t.Column("model_name"), t.Column("batch_size"), t.Column("num_iteration")
		return readITP(t, func() *model.Training {
			return &model.Training{
				Model:      t.Text(name),
				BatchSize:  table.Value(t, batch, parse.Count),
				Iterations: table.Value(t, iterations, parse.Number),
			}
		})
	},
}

func readITP(t *table.Table, training func() *model.Training) (*model.Document, error) {
	id, submit := t.Column("job_id"), t.Column("submission_time")
	duration, deadline := t.Column("duration"), t.Column("deadline")
	request := totals(t, t.Column("num_gpu"), table.Whole)
	for t.Next() {
		job := model.Job{ID: t.Raw(id), Submit: t.Instant(submit), Duration: t.Span(duration), Request: request()}
		if training != nil {
			job.Extra = &model.Extra{Training: training()}
		}
		if !t.Blank(deadline) {
			job.Extra = cmp.Or(job.Extra, &model.Extra{})
			job.Extra.Deadline = t.Instant(deadline)
		}
		t.Add(job)
	}
	return t.Workload()
}

var throughputTable = &table.Layout{Format: "throughputs", Cluster: true, Required: []string{"global_batch_size"}}

// Throughputs reads a folder of ElasticFlow's tables: MODEL.csv has a row for
// each global batch size and a column for each number of GPUs.
func Throughputs(dir string) (model.Throughputs, error) {
	const remedy = "give the folder that holds a CSV file for each model"
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, input.Errorf("not a folder that can be read").At(dir, 0).Fix(remedy)
	}
	all := model.Throughputs{}
	for _, e := range entries {
		ext := filepath.Ext(e.Name())
		if !strings.EqualFold(ext, ".csv") || strings.HasPrefix(e.Name(), ".") {
			continue
		}
		add := func(t *table.Table) error { return addThroughputs(all, strings.TrimSuffix(e.Name(), ext), t) }
		otherwise := input.Errorf("not a throughput table").Fix("its header must be like global_batch_size,1,2,4,8")
		if err := table.With(filepath.Join(dir, e.Name()), throughputTable, otherwise, add); err != nil {
			return nil, err
		}
	}
	if len(all) == 0 {
		return nil, input.Errorf("the folder holds no throughput tables").At(dir, 0).Fix(remedy)
	}
	return all, nil
}

func addThroughputs(all model.Throughputs, name string, t *table.Table) error {
	counts := t.Others()
	for t.Next() {
		var curve model.SpeedCurve
		for _, c := range counts {
			gpus, err := parse.Count(c.Title())
			t.Fail(c, err)
			// The tables mark a size that cannot run with nothing, nan or 0.
			if !strings.EqualFold(t.Raw(c), "nan") {
				if speed := table.Optional(t, c, parse.Number, 0); speed > 0 && gpus > 0 {
					curve = append(curve, model.Speed{GPUs: gpus, PerSecond: speed})
				}
			}
		}
		slices.SortFunc(curve, func(a, b model.Speed) int { return cmp.Compare(a.GPUs, b.GPUs) })
		batchSize := table.Value(t, t.Column("global_batch_size"), parse.Count)
		all[model.TrainingKind{Model: name, BatchSize: batchSize}] = curve
	}
	return t.Err()
}
