package forecast

import (
	"context"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// Baseline is how well the policy replays the recent past. Real sites have rules that
// no export shows, and the worse it does, the more a forecast leans on real waits.
type Baseline struct {
	Jobs int `json:"jobs"`
	// Wait is the mean time from submission to the first real start, and Error the
	// mean distance of the replayed start from that. Both stop at the present.
	Wait  float64 `json:"wait_s"`
	Error float64 `json:"error_s"`
	// RecordShare is the weight of real waits against that of the futures.
	RecordShare float64 `json:"record_share"`
}

// firstStarts is the engine.Observer that keeps them, by job.
type firstStarts []model.Time

func (f firstStarts) Observe(v engine.View, ev engine.Event) {
	if ev.Kind == engine.Started {
		f[ev.Job.Index()] = min(f[ev.Job.Index()], v.Now())
	}
}

// Replay plays the latest jobs up to the present. It weighs the policy against the
// plainest use of the record, the median wait, inversely to the squares of their errors.
func (p *Present) Replay(ctx context.Context) (Baseline, error) {
	const latest = 2000
	from := max(p.arrivals.from, p.known[max(0, len(p.known)-latest)].Submit)
	setup := *p.setup
	setup.Jobs, setup.Past = nil, nil
	for _, j := range p.known {
		fate := j.Recorded().Fate
		stillThere := fate != model.StillHeld && j.OpenAt(from)
		if stillThere {
			setup.Jobs = append(setup.Jobs, j)
		} else if fate == model.Ended {
			setup.Past = append(setup.Past, j)
		}
	}
	if from >= p.opening || len(setup.Jobs) == 0 {
		return Baseline{}, nil
	}
	setup.Jobs = model.WithoutLooseLinks(setup.Jobs)
	for i := range setup.Jobs {
		if j := &setup.Jobs[i]; j.Recorded().Fate != model.Ended {
			j.Duration = p.learned.Of(j).Quantile(0.5, p.ranFor(j)) - j.Recorded().Done
		}
	}
	starts := firstStarts(slices.Repeat([]model.Time{p.opening}, len(setup.Jobs)))
	run, err := setup.Start(scenario.Options{Observers: []engine.Observer{starts}})
	if err != nil {
		return Baseline{}, err
	}
	for run.World().Now() < p.opening && ctx.Err() == nil && run.Step() {
	}
	return p.judge(setup.Jobs, starts), run.World().Err()
}

// ranFor returns how long a job's last run had lasted at the present.
func (p *Present) ranFor(j *model.Job) model.Time {
	if r := j.Recorded(); r.Fate == model.StillRunning {
		return p.opening - r.Start + r.Done
	}
	return 0
}

func (p *Present) judge(jobs []model.Job, starts firstStarts) (b Baseline) {
	var waits []float64
	for i := range jobs {
		j := &jobs[i]
		if j.Carried() || j.Recorded().Fate == model.CancelledInQueue {
			continue
		}
		real := min(j.Recorded().Run(0).Start, p.opening)
		waits = append(waits, (real - j.Submit).Seconds())
		b.Error += math.Abs((starts[i] - real).Seconds())
	}
	if len(waits) == 0 {
		return Baseline{}
	}
	slices.Sort(waits)
	n, plainError := float64(len(waits)), 0.0
	for _, wait := range waits {
		b.Wait += wait / n
		plainError += math.Abs(wait-waits[len(waits)/2]) / n
	}
	b.Jobs, b.Error = len(waits), b.Error/n
	// Where hardly any job waited for longer than a scheduler's round, the record says little of one that does.
	plainError = max(plainError, model.Minute.Seconds())
	ours, plain := b.Error*b.Error, plainError*plainError
	const most = 0.8 // since futures are still needed for the reasons, and for jobs that wait for others
	b.RecordShare = min(ours/(ours+plain), most)
	return b
}

// RecordedWaits returns a number of evenly spaced quantiles of the further wait of similar jobs
// that had waited as long. It returns none for a job that is not yet eligible.
func (p *Present) RecordedWaits(j *model.Job, n int) (waits []model.Time) {
	var waited model.Time
	if j.Recorded() != nil {
		opened := *j
		opened.OpenAt(p.opening)
		throttled := j.Array() != nil && j.Array().Throttle > 0
		if opened.Extra.Hold > 0 || throttled || p.waitsForOthers[j.ID] {
			return nil
		}
		waited = opened.Recorded().Aged
	}
	d := p.waits.Of(j)
	for i := range n {
		waits = append(waits, d.Quantile((float64(i)+0.5)/float64(n), waited)-waited)
	}
	return waits
}
