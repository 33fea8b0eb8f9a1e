// Package runtimes learns from a record how long jobs run, or wait, for those whose end it does not show.
//
// A job is likened to earlier ones at several levels, from the tasks of its own array
// to all jobs. A level with n jobs takes n/(n+d) of the weight that the closer ones
// leave, where its doubt d is the smaller, the more alike the record's jobs are at that
// level. Run times are carried over as shares of the time limit, where there is one.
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

const (
	levelCount   = 6
	widestOfUser = 3 // the last level that holds only one user's jobs
)

// likenesses lists the levels of a job, closest first.
func likenesses(j *model.Job) [levelCount]likeness {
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

// under returns the run time as it would be under a time limit, or under none if that is 0.
func (s sample) under(limit model.Time) model.Time {
	switch {
	case limit == 0:
		return s.length
	case s.limit == 0:
		return min(s.length, limit)
	}
	return s.length.Scale(float64(limit) / float64(s.limit))
}

// Model is what was learned. It is not safe for concurrent use, but its distributions are.
type Model struct {
	limited bool // the lengths are run times, which a time limit bounds
	doubts  doubts
	samples map[likeness][]sample
	made    map[[2]likeness]*Distribution // by the two closest levels, which decide the rest
}

// Learn learns run times from jobs that are in order of submission.
func Learn(jobs []model.Job) *Model {
	const mostWitnesses = 500 // every two are compared
	m, first := newModel(true), firstTasks(jobs)
	var witnesses []witness
	for i := range slices.Backward(jobs) {
		j := &jobs[i]
		if !j.ReallyRan() || j.Duration >= model.Never {
			continue
		}
		_, kept := j.Recorded().EarlierTime()
		s := sample{j.Duration - kept + done(j), limitOf(j), j.Recorded().Fate == model.StillRunning}
		levels := likenesses(j)
		if j.Array() != nil && first[j.Array()] != j {
			m.add(s, levels[:1])
			continue
		}
		m.add(s, levels[:])
		if !s.unfinished && len(witnesses) < mostWitnesses {
			witnesses = append(witnesses, witness{s, levels})
		}
	}
	m.doubts = learnDoubts(witnesses)
	return m
}

// LearnWaits is Learn for the time from being eligible to the first start. Every task of an
// array counts, since each waits its own time, and all levels have an even doubt.
func LearnWaits(jobs []model.Job) *Model {
	m := newModel(false)
	for i := range slices.Backward(jobs) {
		j, r := &jobs[i], jobs[i].Recorded()
		if r == nil || r.Fate > model.StillPending || r.Carried {
			continue
		}
		wait := r.Run(0).Start - max(r.Eligible, j.Eligible()) + r.Aged
		levels := likenesses(j)
		m.add(sample{length: max(0, wait), unfinished: !j.ReallyRan() && len(r.Earlier) == 0}, levels[:])
	}
	return m
}

func newModel(limited bool) *Model {
	return &Model{
		limited: limited, doubts: evenDoubts,
		samples: map[likeness][]sample{}, made: map[[2]likeness]*Distribution{},
	}
}

// add takes the samples latest first.
func (m *Model) add(s sample, levels []likeness) {
	const recent = 100 // jobs to a level, since habits change
	for _, l := range levels {
		if l != (likeness{}) && len(m.samples[l]) < recent {
			m.samples[l] = append(m.samples[l], s)
		}
	}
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
		each := left / (float64(len(m.samples[l])) + m.doubts[l.level])
		for _, s := range m.samples[l] {
			s.length = s.under(d.limit)
			all = append(all, weighted{s, each})
		}
		left = each * m.doubts[l.level]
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
