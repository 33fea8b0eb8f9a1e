package calibrate

import (
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/measure"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Waits is those of some jobs, on record and in replays without and with what was found.
type Waits struct {
	Jobs     int            `json:"jobs"`
	Recorded result.Summary `json:"recorded_wait_s"`
	Before   result.Summary `json:"before_wait_s"`
	After    result.Summary `json:"after_wait_s"`
}

// Size is the waits of one size of job.
type Size struct {
	Name string `json:"name"`
	Waits
}

// Span is the waits of the jobs that were submitted from one instant until another, in seconds on the workload's axis.
type Span struct {
	From float64 `json:"from_s"`
	To   float64 `json:"to_s"`
	Waits
}

// spans is how many a log is cut into for a chart.
const spans = 48

// tally gathers the Waits of some jobs.
type tally struct{ recorded, before, after []model.Time }

func (t *tally) waits() Waits {
	return Waits{len(t.after), measure.Summarize(t.recorded), measure.Summarize(t.before), measure.Summarize(t.after)}
}

func (c *Calibration) compareWaits(jobs []model.Job, before, after *result.Result) {
	var all, fitted, heldOut tally
	var bySpan [spans]tally
	bySize := map[int32]*tally{}
	first := jobs[0].Submit
	step := (jobs[len(jobs)-1].Submit-first)/spans + 1
	for i, wait := range compared(after.Detail, jobs) {
		j, part := &jobs[i], &fitted
		if evidence.HeldOut(i, len(jobs)) {
			part = &heldOut
		}
		size := measure.SizeClass(j.Request)
		if bySize[size] == nil {
			bySize[size] = &tally{}
		}
		for _, t := range []*tally{&all, part, bySize[size], &bySpan[(j.Submit-first)/step]} {
			t.recorded, t.after = append(t.recorded, j.RecordedWait()), append(t.after, wait)
			if rec := &before.Detail.Records[i]; rec.HasWait(j) {
				t.before = append(t.before, rec.Wait)
			}
		}
	}
	c.All, c.Fitted, c.HeldOut = all.waits(), fitted.waits(), heldOut.waits()
	c.Unexplained = c.All.Recorded.Mean - c.All.After.Mean
	for _, size := range slices.Sorted(maps.Keys(bySize)) {
		c.BySize = append(c.BySize, Size{measure.SizeName(size), bySize[size].waits()})
	}
	for i := range bySpan {
		if from := first + model.Time(i)*step; len(bySpan[i].after) > 0 {
			c.OverTime = append(c.OverTime, Span{from.Seconds(), (from + step).Seconds(), bySpan[i].waits()})
		}
	}
}
