package report

import (
	"iter"
	"strings"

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
		var last []*result.Attempt
		if h != nil {
			last = make([]*result.Attempt, len(d.Records))
			for i := range h.Attempts {
				last[h.Attempts[i].Job] = &h.Attempts[i]
			}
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
			if h != nil && last[i] != nil {
				row.Nodes = joinNodes(h, h.Holdings(last[i]))
			}
			if !yield(row) {
				return
			}
		}
	}
}

func joinNodes(h *result.History, held []result.Holding) string {
	if len(held) == 1 {
		return h.Nodes[held[0].Node].Name
	}
	parts := make([]string, len(held))
	for i, on := range held {
		parts[i] = h.Nodes[on.Node].Name
	}
	return strings.Join(parts, ";")
}

// StepRow is one line of the time series: means over a step that begins at Time.
type StepRow struct {
	Time          float64 `parquet:"time_s"`
	Allocation    float64 `parquet:"gpu_allocation"`
	Fragmentation float64 `parquet:"fragmentation"`
	Waiting       float64 `parquet:"queue_length"`
	WaitingPeak   float64 `parquet:"queue_length_peak"`
	Running       float64 `parquet:"jobs_running"`
	GPUs          float64 `parquet:"gpus"`
	Allocated     float64 `parquet:"gpus_allocated"`
	AllocatedPeak float64 `parquet:"gpus_allocated_peak"`
	Nodes         float64 `parquet:"nodes"`
}

// StepRows yields the time series.
func StepRows(s *result.Series) iter.Seq[StepRow] {
	return func(yield func(StepRow) bool) {
		for i := range s.Len() {
			from, mean, peak := s.At(i)
			row := StepRow{
				Time: from.Seconds(), Waiting: mean[result.JobsWaiting], WaitingPeak: peak[result.JobsWaiting],
				Running: mean[result.JobsRunning], GPUs: mean[result.GPUsPresent], Allocated: mean[result.GPUsAllocated],
				AllocatedPeak: peak[result.GPUsAllocated], Nodes: mean[result.NodesPresent],
			}
			if row.GPUs > 0 {
				row.Allocation, row.Fragmentation = row.Allocated/row.GPUs, mean[result.GPUsFragmented]/row.GPUs
			}
			if !yield(row) {
				return
			}
		}
	}
}
