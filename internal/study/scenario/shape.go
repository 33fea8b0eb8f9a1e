package scenario

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mathext/prng"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/model/random"
)

// RowRange is the jobs of a file from First up to but not including End. An End
// of 0 means all the rest.
type RowRange struct{ First, End int }

// UnmarshalText reads A:B, where either may be left out.
func (r *RowRange) UnmarshalText(text []byte) error {
	first, end, ok := strings.Cut(string(text), ":")
	var firstErr, endErr error
	if first != "" {
		r.First, firstErr = parse.Count(first)
	}
	if end != "" {
		r.End, endErr = parse.Count(end)
	}
	if !ok || firstErr != nil || endErr != nil || end != "" && r.End <= r.First {
		return input.Errorf("%s is not a range of rows", parse.Quote(string(text))).Fix("write A:B with A below B, as in 0:1000")
	}
	return nil
}

// takeJobs shapes the workload and finds the typical demand.
func (s *Setup) takeJobs(w *model.Workload) error {
	if w == nil {
		return nil
	}
	files, typical := s.scenario.files, w
	s.capacity = w.Capacity
	s.Skipped, s.Dated, s.untimed = slices.Clone(w.Skipped), w.Dated, w.Untimed && s.Workload.Interarrival == 0
	if s.Workload.Typical != "" {
		doc, err := files.workload(s.Workload.Typical, s.Workload)
		if err != nil {
			return err
		}
		typical = doc.Workload
	}
	type tallyOf struct{ *model.Workload }
	s.Typical, _ = remember(files, tallyOf{typical}, func() ([]demand.Tally, error) { return demand.Count(typical.Jobs), nil })

	key := selection{w, s.Workload.Rows, s.Workload.From, s.Workload.To, s.Workload.TimeZone}
	var err error
	s.Jobs, err = remember(files, key, key.apply)
	if err != nil {
		return err
	}
	if left := len(w.Jobs) - len(s.Jobs); left > 0 {
		s.Skipped = append(s.Skipped, model.Skip{Reason: "outside the chosen rows or time window", Rows: left})
	}
	if s.Workload.Rows.End > len(w.Jobs) {
		s.Notef("workload.rows ends at %d, but the file has only %d jobs.", s.Workload.Rows.End, len(w.Jobs))
	}
	return s.retime()
}

// selection is which jobs of a workload to keep.
type selection struct {
	workload       *model.Workload
	rows           RowRange
	from, to, zone string
}

func bySubmit(a, b model.Job) int { return cmp.Compare(a.Submit, b.Submit) }

// apply returns the jobs in order of submission, copying only if it must.
func (sel selection) apply() ([]model.Job, error) {
	all := sel.workload.Jobs
	end := len(all)
	if sel.rows.End > 0 {
		end = min(end, sel.rows.End)
	}
	if sel.rows.First >= end {
		return nil, input.Errorf("no job is left: the file gives %d", len(all)).In("workload.rows")
	}
	jobs := all[sel.rows.First:end]
	if !slices.IsSortedFunc(jobs, bySubmit) {
		jobs = sorted(jobs)
	}
	from, opens, fromErr := sel.position(jobs, sel.from, "workload.from", 0)
	to, _, toErr := sel.position(jobs, sel.to, "workload.to", len(jobs))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	if from >= to {
		return nil, input.Errorf("no job was submitted in the time window").
			Fix("submissions run from %.0f to %.0f s; see `rehearse inspect`", jobs[0].Submit.Seconds(), jobs[len(jobs)-1].Submit.Seconds())
	}
	return carriedInto(opens, jobs[:from], jobs[from:to]), nil
}

// sorted is a stable sort that moves each job once.
func sorted(jobs []model.Job) []model.Job {
	type place struct {
		submit model.Time
		row    int
	}
	order := make([]place, len(jobs))
	for i := range jobs {
		order[i] = place{jobs[i].Submit, i}
	}
	slices.SortFunc(order, func(a, b place) int {
		if a.submit != b.submit {
			return cmp.Compare(a.submit, b.submit)
		}
		return a.row - b.row
	})
	out := make([]model.Job, len(jobs))
	for i, p := range order {
		out[i] = jobs[p.row]
	}
	return out
}

// position returns an instant and the first job submitted at or after it. In a workload
// with dates, a span counts from the first submission.
func (sel selection) position(jobs []model.Job, text, key string, unset int) (int, model.Time, error) {
	if text == "" {
		return unset, 0, nil
	}
	zone, err := parse.Zone(sel.zone)
	if err != nil {
		return 0, 0, input.From(err).In("workload.time_zone")
	}
	at, dated, err := parse.Calendar{Zone: zone}.Instant(text)
	switch {
	case err != nil:
		return 0, 0, input.From(err).In(key)
	case dated && !sel.workload.Dated:
		return 0, 0, input.Errorf("this is a date, but the workload's times count from 0").In(key).Fix("write a time such as 30d")
	case !dated && sel.workload.Dated && at < jobs[0].Submit:
		at += jobs[0].Submit
	}
	i, _ := slices.BinarySearchFunc(jobs, model.Job{Submit: at}, bySubmit)
	return i, at, nil
}

// retime applies workload.interarrival and workload.load. Deadlines move with
// their jobs, and recorded starts no longer mean anything, except that jobs which
// were already running still are.
func (s *Setup) retime() error {
	w := &s.Workload
	if w.Interarrival == 0 && w.Load == 1 {
		return nil
	}
	s.Jobs = slices.Clone(s.Jobs)
	first, next := s.Jobs[0].Submit, poisson(s.Seed, w.Interarrival)
	if w.Interarrival > 0 {
		first, s.Dated = 0, false
	}
	for i := range s.Jobs {
		j := &s.Jobs[i]
		offset := j.Submit - first
		if j.Carried() {
			offset = 0
		} else if w.Interarrival > 0 {
			offset = next()
		}
		submit := first + offset.Scale(1/w.Load)
		if submit-first > model.MaxTime {
			return input.Errorf("re-timing puts submissions past the limit of %v", model.MaxTime).Fix("raise workload.load or lower workload.interarrival")
		}
		if j.Extra != nil {
			extra := *j.Extra
			extra.Recorded = nil
			if j.Carried() {
				extra.Recorded = new(*j.Recorded())
				extra.Recorded.Start = submit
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
