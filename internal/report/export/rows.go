package export

import (
	"encoding/json"
	"iter"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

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

// stepRows yields the time series.
func stepRows(s *result.Series) iter.Seq[StepRow] {
	return func(yield func(StepRow) bool) {
		for i := range s.Len() {
			from, mean, peak := s.At(i)
			row := StepRow{
				Time: from.Seconds(), Waiting: mean[result.JobsWaiting], WaitingPeak: peak[result.JobsWaiting],
				Running: mean[result.JobsRunning], GPUs: mean[result.GPUsPresent], Nodes: mean[result.NodesPresent],
				Allocated: mean[result.GPUsAllocated], AllocatedPeak: peak[result.GPUsAllocated],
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

// ScalingRow is one line of autoscaler.csv; see result.ScalingEvent. Columns may
// be added, but only at the end.
type ScalingRow struct {
	Time   float64 `parquet:"time_s"`
	Action string  `parquet:"action,dict"`
	Type   string  `parquet:"type,dict"`
	Node   string  `parquet:"node"`
	Reason string  `parquet:"reason,dict"`
	Demand string  `parquet:"demand,dict"`
	Choice string  `parquet:"choice,dict"`
	Limit  string  `parquet:"limit,dict"`
}

func scalingRow(ev result.ScalingEvent) ScalingRow {
	return ScalingRow{
		ev.Time.Seconds(), string(ev.Action), ev.Type, ev.Node, ev.Reason, ev.Demand, ev.Choice, ev.Limit,
	}
}

// TrialRow is one line of trials.csv, which holds the whole family tree.
type TrialRow struct {
	Trial      string   `parquet:"trial"`
	Parent     string   `parquet:"parent"`
	Generation int      `parquet:"generation"`
	Move       string   `parquet:"move"`
	State      string   `parquet:"state"`
	Value      *float64 `parquet:"value"`
	Issued     float64  `parquet:"suggest_s"`
	Ended      float64  `parquet:"end_s"`
	GPUHours   float64  `parquet:"gpu_hours"`
	Parameters string   `parquet:"parameters"` // a JSON object
}

func trialRow(t experiment.TrialDetail) TrialRow {
	values, _ := json.Marshal(t.Parameters) // a map of strings cannot fail
	return TrialRow{t.Name, t.Parent, t.Generation, string(t.Move), string(t.State),
		t.Value, t.Issued, t.Ended, t.GPUHours, string(values)}
}

// rowsOf yields the row of each item.
func rowsOf[Item, Row any](items iter.Seq[Item], row func(Item) Row) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		items(func(item Item) bool { return yield(row(item)) })
	}
}
