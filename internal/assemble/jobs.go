package assemble

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/model/runtimes"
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
		return input.Errorf("%s is not a range of rows", parse.Quote(string(text))).
			Fix("write A:B with A below B, as in 0:1000")
	}
	return nil
}

// takeJobs shapes the workload and finds the typical demand.
func (in *Inputs) takeJobs(w *model.Workload) error {
	if w == nil {
		return nil
	}
	in.Capacity, in.Skipped = w.Capacity, slices.Clone(w.Skipped)
	in.Dated, in.Untimed = w.Dated, w.Untimed && in.Workload.Interarrival == 0
	typical := w
	if in.Workload.Typical != "" {
		doc, err := in.Files.workload(readingOf(in.Workload.Typical, &in.Workload))
		if err != nil {
			return err
		}
		typical = doc.Workload
	}
	type tallyOf struct{ *model.Workload }
	in.Typical, _ = Memoise(in.Files, tallyOf{typical}, func() ([]demand.Tally, error) {
		return demand.Count(typical.Jobs), nil
	})

	key := selection{w, in.Workload.Rows, in.Workload.From, in.Workload.To, in.Workload.TimeZone}
	chosen, err := Memoise(in.Files, key, key.apply)
	if err != nil {
		return err
	}
	in.Jobs, in.Past = chosen.jobs, chosen.past
	if left := len(w.Jobs) - len(in.Jobs); left > 0 {
		in.Skipped = append(in.Skipped, model.Skip{Reason: "outside the chosen rows or time window", Rows: left})
	}
	if in.Workload.Rows.End > len(w.Jobs) {
		in.Notef("workload.rows ends at %d, but the file has only %s.",
			in.Workload.Rows.End, plural.Of(len(w.Jobs), "job"))
	}
	if !in.ForForecast {
		in.guessRunTimes()
	}
	return in.retime()
}

// guessRunTimes gives the median of jobs like it to each that the record shows only in the
// queue. It leaves out those that are held, since nothing says when they would be released.
func (in *Inputs) guessRunTimes() {
	unstarted := func(j model.Job) bool { return j.Recorded() != nil && !j.ReallyRan() }
	if !slices.ContainsFunc(in.Jobs, unstarted) {
		return
	}
	learned := runtimes.Learn(slices.Concat(in.Past, in.Jobs))
	var counts [model.CancelledInQueue + 1]int
	jobs := make([]model.Job, 0, len(in.Jobs))
	for _, j := range in.Jobs {
		if unstarted(j) {
			counts[j.Recorded().Fate]++
			j.Duration += learned.Of(&j).Quantile(0.5, 0)
		}
		if !unstarted(j) || j.Recorded().Fate != model.StillHeld {
			jobs = append(jobs, j)
		}
	}
	in.Jobs = jobs
	if n := counts[model.StillHeld]; n > 0 {
		in.Jobs = model.WithoutLooseLinks(jobs)
		in.Skipped = append(in.Skipped, model.Skip{Reason: "held at the export", Rows: n, Redundant: true})
	}
	if n := counts[model.StillPending]; n > 0 {
		in.Notef("Jobs still pending at the export (%d) run for as long as is typical of jobs like them. "+
			"Their waits here are too short if jobs were still running; `rehearse forecast` "+
			"says when they will start.", n)
	}
	if n := counts[model.CancelledInQueue]; n > 0 {
		in.Notef("Jobs that were cancelled in the queue (%d) compete until then, and end then if they have started.", n)
	}
}

// selection is which jobs of a workload to keep.
type selection struct {
	workload       *model.Workload
	rows           RowRange
	from, to, zone string
}

func bySubmit(a, b model.Job) int { return cmp.Compare(a.Submit, b.Submit) }

// selected is the jobs that are kept, and the recorded ones that had ended before those begin.
type selected struct{ jobs, past []model.Job }

// apply returns the jobs in order of submission, copying only if it must.
func (sel selection) apply() (*selected, error) {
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
		first, last := jobs[0].Submit, jobs[len(jobs)-1].Submit
		return nil, input.Errorf("no job was submitted in the time window").
			Fix("submissions run from %.0f to %.0f s; see `rehearse inspect`", first.Seconds(), last.Seconds())
	}
	chosen := carryInto(opens, jobs[:from], jobs[from:to])
	if len(chosen.jobs) < len(all) {
		chosen.jobs = model.WithoutLooseLinks(chosen.jobs)
	}
	return chosen, nil
}

// carryInto keeps what is left at an instant of the jobs before it that are
// known to have held nodes or quota, or never to have got any, and then the later jobs.
func carryInto(at model.Time, earlier, later []model.Job) *selected {
	s := &selected{}
	for _, j := range earlier {
		r := j.Recorded()
		if r == nil {
			continue
		}
		stillThere := j.OpenAt(at)
		if stillThere && (len(r.Nodes) > 0 || j.Owner.Kueue.Queued || !j.ReallyRan()) {
			s.jobs = append(s.jobs, j)
		} else if !stillThere && j.ReallyRan() {
			s.past = append(s.past, j)
		}
	}
	if s.jobs == nil {
		s.jobs = later
	} else {
		s.jobs = append(s.jobs, later...)
	}
	return s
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
	at, dated, err := instantOf(text, sel.zone, sel.workload.Dated, key)
	if err != nil {
		return 0, 0, err
	}
	if !dated && sel.workload.Dated && at < jobs[0].Submit {
		at += jobs[0].Submit
	}
	i, _ := slices.BinarySearchFunc(jobs, model.Job{Submit: at}, bySubmit)
	return i, at, nil
}

// instantOf reads the time or the date that a key gives. A date needs a workload with dates.
func instantOf(text, zoneName string, hasDates bool, key string) (at model.Time, dated bool, err error) {
	zone, err := parse.Zone(zoneName)
	if err != nil {
		return 0, false, input.From(err).In("workload.time_zone")
	}
	at, dated, err = parse.Calendar{Zone: zone}.Instant(text)
	switch {
	case err != nil:
		return 0, false, input.From(err).In(key)
	case dated && !hasDates:
		return 0, false, input.Errorf("this is a date, but the workload's times count from 0").In(key).
			Fix("write a time such as 30d")
	}
	return at, dated, nil
}
