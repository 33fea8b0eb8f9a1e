// Package runtimes learns from a record how long jobs run, or wait, for those whose end it does not show.
//
// A job is likened to earlier ones at several levels, from the tasks of its own array
// to all jobs. A level with n jobs takes n/(n+1) of the weight that the closer ones
// leave. Run times are carried over as shares of the time limit, where there is one.
package runtimes

import (
	"cmp"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/model"
)

// likeness is one level at which jobs are alike. The fields that it ignores are zero.
type likeness struct {
	level int
	array *model.Array
	user  string
	limit model.Time
	gpus  model.Amount
	size  int
}

// likenesses lists the levels of a job, closest first.
func likenesses(j *model.Job) [6]likeness {
	user, limit := j.Owner.User, limitOf(j)
	return [...]likeness{
		{level: 0, array: j.Array()},
		{level: 1, user: user, limit: limit, gpus: j.Request.GPU(), size: j.Request.Size()},
		{level: 2, user: user, limit: limit},
		{level: 3, user: user},
		{level: 4, limit: limit},
		{level: 5},
	}
}

// done returns how long a job had run before its record was cut.
func done(j *model.Job) model.Time {
	if r := j.Recorded(); r != nil {
		return r.Done
	}
	return 0
}

func limitOf(j *model.Job) model.Time {
	if j.TimeLimit == 0 {
		return 0
	}
	return j.TimeLimit + done(j)
}

// sample is one job's run time, or a lower bound on it if the job was still running.
type sample struct {
	length, limit model.Time
	unfinished    bool
}

// Model is what was learned. It is not safe for concurrent use, but its distributions are.
type Model struct {
	limited bool // the lengths are run times, which a time limit bounds
	samples map[likeness][]sample
	made    map[[2]likeness]*Distribution // by the two closest levels, which decide the rest
}

// Learn learns run times from jobs that are in order of submission.
func Learn(jobs []model.Job) *Model {
	return learn(jobs, true, func(j *model.Job) (sample, bool) {
		_, kept := j.Recorded().EarlierTime()
		s := sample{j.Duration - kept + done(j), limitOf(j), j.Recorded().Fate == model.StillRunning}
		return s, j.ReallyRan() && j.Duration < model.Never
	})
}

// LearnWaits is Learn for the time from being eligible to the first start.
func LearnWaits(jobs []model.Job) *Model {
	return learn(jobs, false, func(j *model.Job) (sample, bool) {
		r := j.Recorded()
		wait := r.Run(0).Start - max(r.Eligible, j.Eligible()) + r.Aged
		s := sample{length: max(0, wait), unfinished: !j.ReallyRan() && len(r.Earlier) == 0}
		return s, r.Fate <= model.StillPending && !r.Carried
	})
}

func learn(jobs []model.Job, limited bool, measure func(*model.Job) (_ sample, counts bool)) *Model {
	const recent = 100 // jobs to a level, since habits change
	m := &Model{limited: limited, samples: map[likeness][]sample{}, made: map[[2]likeness]*Distribution{}}
	for i := range slices.Backward(jobs) {
		j := &jobs[i]
		if j.Recorded() == nil {
			continue
		}
		s, counts := measure(j)
		for _, l := range likenesses(j) {
			if counts && l != (likeness{}) && len(m.samples[l]) < recent {
				m.samples[l] = append(m.samples[l], s)
			}
		}
	}
	return m
}

// Distribution is the run times that a job may have.
type Distribution struct {
	limit   model.Time // 0 for none
	lengths []model.Time
	below   []float64 // the chance of at most each length
}

type weighted struct {
	sample
	weight float64
}

// Of returns the distribution of a job's run time.
func (m *Model) Of(j *model.Job) *Distribution {
	levels := likenesses(j)
	key := [2]likeness(levels[:2])
	if m.made[key] != nil {
		return m.made[key]
	}
	d, left := &Distribution{}, 1.0
	if m.limited {
		d.limit = limitOf(j)
	}
	var all []weighted
	for _, l := range levels {
		each := left / float64(len(m.samples[l])+1)
		for _, s := range m.samples[l] {
			if s.limit > 0 && d.limit > 0 {
				s.length = s.length.Scale(float64(d.limit) / float64(s.limit))
			} else if d.limit > 0 {
				s.length = min(s.length, d.limit)
			}
			all = append(all, weighted{s, each})
		}
		left = each
	}
	// With nothing to go by, any run time up to the limit, or else up to an hour, is as likely as another.
	const steps = 16
	for i := 0; m.limited && i < steps; i++ {
		length := cmp.Or(d.limit, model.Hour).Scale((float64(i) + 0.5) / steps)
		all = append(all, weighted{sample{length: length}, left / steps})
	}
	d.estimate(all)
	m.made[key] = d
	return d
}

// estimate is Kaplan and Meier's: an unfinished job hands its weight on to those that ran longer.
func (d *Distribution) estimate(all []weighted) {
	slices.SortStableFunc(all, func(a, b weighted) int { return cmp.Compare(a.length, b.length) })
	atRisk := make([]float64, len(all)+1)
	for i, s := range slices.Backward(all) {
		atRisk[i] = atRisk[i+1] + s.weight
	}
	surviving := 1.0
	for i, s := range all {
		if !s.unfinished {
			surviving *= atRisk[i+1] / atRisk[i]
			d.lengths, d.below = append(d.lengths, s.length), append(d.below, 1-surviving)
		}
	}
}

// Quantile returns the run time that a share p of the jobs stay within, of those
// that run for longer than ran. p is from 0 and below 1.
func (d *Distribution) Quantile(p float64, ran model.Time) model.Time {
	first := 0
	if ran > 0 {
		first, _ = slices.BinarySearch(d.lengths, ran+1)
	}
	passed := 0.0
	if first > 0 {
		passed = d.below[first-1]
	}
	i := first + sort.SearchFloat64s(d.below[first:], passed+float64(p*(1-passed)))
	if i < len(d.lengths) {
		return d.lengths[i]
	}
	// It outlasts every job that is known to have ended.
	from := ran
	if len(d.lengths) > 0 {
		from = max(ran, d.lengths[len(d.lengths)-1])
	}
	if d.limit == 0 {
		return from + from.Scale(p)
	}
	return from + max(0, d.limit-from).Scale(p)
}
