package rehearse

import (
	"encoding/json"
	"iter"
	"math"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report"
)

// Result is the outcome of a run. Times are in seconds. Its JSON form is what
// `rehearse run --json` prints, and Figure reads any number in that.
type Result struct {
	Jobs Fates
	// Wait is over the jobs that started and JCT over those that completed. Over
	// no jobs they are zero, and Figure says that there is none.
	Wait, JCT Summary
	Makespan  float64
	// GPUAllocation and Fragmentation are shares, from 0 to 1, of the GPUs present.
	GPUAllocation, Fragmentation float64
	Preemptions, DeadlinesMet    int
	// CostUSD is nil unless every node has a price.
	CostUSD *float64
	// Notes say what was assumed or not modelled.
	Notes []string

	full *result.Result
}

// Fates counts jobs. The last four add up to the first. Rejected includes the jobs
// that were still waiting when, on record, their owners cancelled them.
type Fates struct {
	Total, Completed, Running, Unschedulable, Rejected int
}

// Summary describes a set of times.
type Summary struct {
	Mean, P50, P95, Max float64
}

// JobRecord is what happened to one job.
type JobRecord struct {
	ID string
	// State is "completed", "running", "unschedulable", "rejected" or "cancelled".
	State string
	// Start is the first start. It and End are NaN for a job that had none.
	Submit, Start, End, Wait float64
	Preemptions              int
}

func newResult(r *result.Result) *Result {
	n := r.Jobs
	return &Result{
		Jobs: Fates{n.Total, n.Completed, n.Running, n.Unschedulable, n.Rejected + n.Cancelled},
		Wait: Summary(r.Wait), JCT: Summary(r.JCT), Makespan: r.Makespan,
		GPUAllocation: r.GPUAllocation, Fragmentation: r.Fragmentation,
		Preemptions: r.Preemptions, DeadlinesMet: r.DeadlinesMet, CostUSD: r.CostUSD, Notes: r.Notes, full: r,
	}
}

// MarshalJSON writes the whole result, as it was when it was made or read.
func (r Result) MarshalJSON() ([]byte, error) { return json.Marshal(r.full) }

// UnmarshalJSON reads what MarshalJSON or `rehearse run --json` wrote, in this or
// an earlier release. That has no job-by-job records.
func (r *Result) UnmarshalJSON(data []byte) error {
	var full *result.Result
	switch err := json.Unmarshal(data, &full); {
	case err != nil || full == nil:
		return err
	case full.Schema < 1 || full.Schema > result.Schema || full.Policy == "":
		return input.Errorf("this is not the result of one run, with a schema from 1 to %d", result.Schema).
			Fix("give what `rehearse run --json` prints")
	}
	*r = *newResult(full)
	return nil
}

// Figure returns a number by its JSON keys joined with dots, such as
// "fragmentation_by_cause.slivers", and whether there is one.
func (r *Result) Figure(key string) (float64, bool) {
	if r.full == nil {
		return 0, false
	}
	figures, err := r.full.Figures()
	value, ok := figures[key]
	return value, ok && err == nil && !math.IsNaN(value)
}

// Records yields every job in order of submission.
func (r *Result) Records() iter.Seq[JobRecord] {
	orNaN := func(t *float64) float64 {
		if t == nil {
			return math.NaN()
		}
		return *t
	}
	return func(yield func(JobRecord) bool) {
		if r.full == nil || r.full.Detail == nil {
			return
		}
		for row := range report.JobRows(r.full.Detail) {
			start, end := orNaN(row.Start), orNaN(row.End)
			if !yield(JobRecord{row.ID, row.State, row.Submit, start, end, row.Wait, int(row.Preemptions)}) {
				return
			}
		}
	}
}
