// Package doubt gives a run's waits a range, from the waiting that a calibrated
// scenario leaves unexplained. It only adds to the result, and never changes the run.
package doubt

import (
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/measure/result"
)

// Part is the component.
var Part = &control.Part{Settings: []config.Section{&settings{}}, Build: func(w *control.Wiring) error {
	s := config.Get[settings](w.Values)
	if s.recorded == nil || s.replayed == nil {
		return checkPaired(w.Values)
	}
	w.OnResult(func(res *result.Result) {
		if res.HasWaits() {
			res.WaitRange = s.ranges(waitsOf(res.Wait), w.ReplaysRecord)
		}
	})
	return nil
}}

// ranges returns the range of each of a run's own figures that both keys give.
// A replay of the record already holds the unexplained waiting, so its ends are its own figure.
func (s *settings) ranges(own waits, replaysRecord bool) map[string]result.Range {
	ranges := map[string]result.Range{}
	for name, figure := range own {
		if !s.recorded.has(name) || !s.replayed.has(name) {
			continue
		}
		r := result.Range{Recorded: s.recorded[name], Replayed: s.replayed[name], Scales: figure, Stays: figure}
		if !replaysRecord {
			r.Scales = s.scaled(own, name)
			r.Stays = max(0, figure+(r.Recorded-r.Replayed))
		}
		ranges[name] = r
	}
	return ranges
}

// scaled returns a figure with the gap in proportion to the queue. A replayed figure
// of 0, as a median often is, cannot measure the queue, so the mean does. If that
// is 0 too there was no queue, and the gap is taken to be gone, which gives the widest range.
func (s *settings) scaled(own waits, name string) float64 {
	switch {
	case s.replayed[name] == s.recorded[name]: // exactly, where the product would round
		return own[name]
	case s.replayed[name] > 0:
		return own[name] * s.recorded[name] / s.replayed[name]
	case s.replayed["mean"] > 0:
		return own[name] + s.recorded[name]*own["mean"]/s.replayed["mean"]
	}
	return own[name]
}
