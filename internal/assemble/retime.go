package assemble

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// retime applies workload.interarrival and workload.load. Deadlines move with
// their jobs, and recorded starts no longer mean anything, except that jobs which
// were already running still are.
func (in *Inputs) retime() error {
	w := &in.Workload
	if !w.Retimed() {
		return nil
	}
	in.Jobs = slices.Clone(in.Jobs)
	first, next := in.Jobs[0].Submit, poisson(in.Seed, w.Interarrival)
	if w.Interarrival > 0 {
		first, in.Dated = 0, false
		in.Draws("the arrivals")
	}
	if w.Load != 1 {
		in.Notef("workload.load plays the same jobs in %.3g times the time, so a day of submissions lasts %.3g hours; "+
			"for more or fewer jobs over the same days, use workload.demand.", 1/w.Load, 24/w.Load)
	}
	for i := range in.Jobs {
		j := &in.Jobs[i]
		offset := j.Submit - first
		if j.Carried() {
			offset = 0
		} else if w.Interarrival > 0 {
			offset = next()
		}
		submit := first + offset.Scale(1/w.Load)
		if submit-first > model.MaxTime {
			return input.Errorf("re-timing puts submissions past the limit of %v", model.MaxTime).
				Fix("raise workload.load or lower workload.interarrival")
		}
		if j.Extra != nil {
			extra := *j.Extra
			extra.Origin, extra.Recorded = j.Origin(), nil
			if j.Carried() {
				extra.Recorded = new(*j.Recorded())
				extra.Recorded.Start, extra.Recorded.Earlier = submit, nil
			}
			if extra.Cancelled != 0 {
				extra.Cancelled += submit - j.Submit
			}
			if extra.Deadline != 0 {
				extra.Deadline += submit - j.Submit
			}
			j.Extra = &extra
		}
		j.Submit = submit
	}
	return nil
}

// poisson returns arrival times from 0 on. They are those that Python's
// random.expovariate gives after random.seed, so that a study made with a
// Python simulator can be repeated.
func poisson(seed random.Seed, gap model.Time) func() model.Time {
	keys := []uint32{uint32(seed)}
	if high := uint32(seed >> 32); high > 0 {
		keys = append(keys, high)
	}
	twister := prng.NewMT19937()
	twister.SeedFromKeys(keys)
	elapsed, rate := 0.0, 1/gap.Seconds()
	return func() model.Time {
		at := model.Seconds(elapsed)
		uniform := (float64(twister.Uint32()>>5)*(1<<26) + float64(twister.Uint32()>>6)) / (1 << 53)
		elapsed += -math.Log(1-uniform) / rate
		return at
	}
}

// drawDeadlines gives a deadline to each job that has none.
func (in *Inputs) drawDeadlines() {
	slack := in.Workload.Deadlines
	if slack.High == 0 {
		return
	}
	in.Jobs = slices.Clone(in.Jobs)
	rng := in.Seed.Stream("deadlines")
	if slack.Low != slack.High {
		in.Draws("the deadlines")
	}
	for i := range in.Jobs {
		j, times := &in.Jobs[i], slack.At(rng.Float64())
		if j.Deadline() < model.Never || j.Duration >= model.Never {
			continue
		}
		extra := *cmp.Or(j.Extra, &model.Extra{})
		extra.Deadline = j.Eligible() + max(1, j.Duration.Scale(times))
		j.Extra = &extra
	}
	in.Notef("Deadlines are made up: %v to %v times each job's duration after it arrives.", slack.Low, slack.High)
}
