package report

import (
	"iter"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// JobRow is one line of the job table. Times are seconds on the workload's own
// axis, and nil where a job never started or never ended. Columns may be added,
// but only at the end.
type JobRow struct {
	ID          string   `parquet:"id"`
	Submit      float64  `parquet:"submit_s"`
	Start       *float64 `parquet:"start_s"`
	End         *float64 `parquet:"end_s"`
	Wait        float64  `parquet:"wait_s"`
	Preemptions int32    `parquet:"preemptions"`
	Nodes       string   `parquet:"nodes,dict"` // where it last ran, joined by semicolons
	State       string   `parquet:"state,dict"`
	JCT         *float64 `parquet:"jct_s"`
	Checkpoints int32    `parquet:"checkpoints"` // preemptions, moves and resizes
	GPUs        float64  `parquet:"gpus"`
	Queue       string   `parquet:"queue,dict"`
	User        string   `parquet:"user,dict"`
	Deadline    *float64 `parquet:"deadline_s"`
}

func optional(t model.Time) *float64 {
	if t >= model.Never {
		return nil
	}
	return new(t.Seconds())
}

// JobRows yields every job in order of submission.
func JobRows(d *result.Detail) iter.Seq[JobRow] {
	return func(yield func(JobRow) bool) {
		h := d.History
		last := make([]*result.Attempt, len(d.Records))
		for i := 0; h != nil && i < len(h.Attempts); i++ {
			last[h.Attempts[i].Job] = &h.Attempts[i]
		}
		for i, rec := range d.Records {
			j := d.Spec(i)
			row := JobRow{
				ID: j.ID, Submit: j.Submit.Seconds(), Wait: rec.Wait.Seconds(), Preemptions: rec.Preemptions,
				State: rec.State.String(), Checkpoints: rec.Preemptions + rec.Moves, GPUs: j.Request.GPU().Float(),
				Queue: j.Owner.Queue, User: j.Owner.User, Deadline: optional(j.Deadline()),
			}
			if rec.State != result.Pending {
				row.Start = optional(rec.Start)
			}
			if rec.State == result.Completed {
				row.End, row.JCT = optional(rec.End), optional(rec.End-j.Submit)
			}
			if last[i] != nil {
				row.Nodes = h.Names(h.Holdings(last[i]))
			}
			if !yield(row) {
				return
			}
		}
	}
}
