package forecast

import (
	"math/rand/v2"
	"sort"
	"strconv"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/runtimes"
)

// arrivals makes up the jobs to come by repeating blocks of the recent past, so that
// bursts, arrays and chains stay whole. A record of weeks is cut into weeks and one of
// days into days, which keeps its rhythm; a shorter one into quarters at any phase.
type arrivals struct {
	past     []uncertain // in order of submission
	from, to model.Time  // the span that blocks are taken from
	block    model.Time  // 0 if there is no such span
	inPhase  bool
}

func newArrivals(known []model.Job, learned *runtimes.Model, now model.Time) arrivals {
	const week, recent = 7 * model.Day, 28 * model.Day
	// Before its first end, an export shows only the jobs that lasted.
	a := arrivals{from: now, to: now}
	for i := range known {
		if j := &known[i]; j.Recorded().Fate == model.Ended {
			a.from = min(a.from, j.RecordedEnd())
		}
	}
	a.from = max(a.from, now-recent)
	for _, j := range known {
		switch fate := j.Recorded().Fate; {
		case j.Submit < a.from || j.Carried():
		case fate == model.Ended:
			a.past = append(a.past, uncertain{Job: j})
		case fate == model.StillRunning || fate == model.StillPending:
			a.past = append(a.past, uncertain{j, learned.Of(&j)})
		}
	}
	switch span := a.to - a.from; {
	case len(a.past) == 0:
	case span >= 2*week:
		a.block, a.inPhase = week, true
	case span >= 2*model.Day:
		a.block, a.inPhase = model.Day, true
	default:
		a.block = span / 4
	}
	return a
}

// draw returns up to a number of jobs, in order of submission. A record vouches for its demand only so far:
// no block begins after the demand's further life. Otherwise one busy hour would starve a large job for good.
func (a *arrivals) draw(most int, rng *rand.Rand) (jobs []model.Job) {
	if a.block == 0 {
		return nil
	}
	life := furtherLife(a.to-a.from, rng.Float64())
	var starts []model.Time
	for n := 0; len(jobs) < most && n < most && model.Time(n)*a.block <= life; n++ {
		start := a.nextBlock(starts, rng)
		starts = append(starts, start)
		first := sort.Search(len(a.past), func(i int) bool { return a.past[i].Submit >= start })
		end := sort.Search(len(a.past), func(i int) bool { return a.past[i].Submit >= start+a.block })
		originals := drawRunTimes(a.past[first:min(end, first+most-len(jobs))], rng)
		prefix := "expected " + strconv.Itoa(n+1) + "/"
		copier := model.NewCopier(a.to+model.Time(n)*a.block-start, func(id string) string { return prefix + id })
		for _, j := range model.WithoutLooseLinks(originals) {
			j = copier.Copy(j)
			j.Extra.Recorded = nil
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// nextBlock returns the start of the block that follows some in one future. Those count as part of the
// record (Pólya's urn), so a future that begins busy tends to stay so. Independent blocks would give
// every long future the record's own mean rate, as if a few blocks had measured that exactly.
func (a *arrivals) nextBlock(earlier []model.Time, rng *rand.Rand) model.Time {
	recorded := int((a.to - a.from) / a.block)
	i := rng.IntN(recorded + len(earlier))
	switch {
	case i >= recorded:
		return earlier[i-recorded]
	case a.inPhase:
		return a.to - a.block*model.Time(1+i)
	}
	return a.from + model.Time(rng.Int64N(int64(a.to-a.from-a.block)+1))
}

// drawRunTimes completes jobs. The tasks of an array share their luck, since they mostly do the same work.
func drawRunTimes(list []uncertain, rng *rand.Rand) []model.Job {
	jobs := make([]model.Job, len(list))
	luck := map[*model.Array]float64{}
	for i, u := range list {
		jobs[i] = u.Job
		if u.runTimes == nil {
			continue
		}
		p, drawn := luck[u.Array()]
		if !drawn || u.Array() == nil {
			p = rng.Float64()
			luck[u.Array()] = p
		}
		r := u.Recorded()
		ran := r.Done
		if r.Fate == model.StillRunning && !r.Carried {
			ran = u.Duration
		}
		jobs[i].Duration = u.runTimes.Quantile(p, ran) - r.Done
	}
	return jobs
}
