// Package forecast makes and plays the futures of a cluster's queue.
//
// A Present is what was known at one instant: what ran, what waited and what had
// ended. A future adds what was not: run times, further arrivals and the ends of outages.
package forecast

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/runtimes"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// Present is a cluster at an instant. Futures may be played at once, but its other methods are not for concurrent use.
type Present struct {
	// Pending is the jobs that wait, in order of submission, and Held those among
	// them that no scheduler will start until someone releases them, by id.
	Pending []model.Job
	Held    map[string]bool
	// Running and Ended count jobs.
	Running, Ended int

	setup *scenario.Setup
	// opening is just after the instant, so that all that happened at it is past.
	opening  model.Time
	open     []uncertain // what runs or waits, as it is at the opening
	arrivals arrivals

	known          []model.Job // all that had been submitted
	learned, waits *runtimes.Model
	waitsForOthers map[string]bool // by id
}

// uncertain is a job whose run time is to be drawn, unless runTimes is nil.
type uncertain struct {
	model.Job
	runTimes *runtimes.Distribution
}

// NewPresent cuts a setup's jobs at an instant.
func NewPresent(whole *scenario.Setup, at model.Time) (*Present, error) {
	known := knownAt(whole.Jobs, at)
	switch {
	case whole.Workload.Retimed() || whole.Workload.To != "" || whole.Workload.Rows != (assemble.RowRange{}):
		return nil, input.Errorf("a forecast needs all the jobs up to its instant, at their real times").
			Fix("leave out workload.to, rows, load and interarrival")
	case whole.Added > 0:
		return nil, input.Errorf("more demand would put jobs in the queue that nobody has submitted").
			Fix("leave out workload.demand, or ask about a further job with --try")
	case !slices.ContainsFunc(whole.Jobs, func(j model.Job) bool { return j.Recorded() != nil }):
		return nil, input.Errorf("a forecast needs a workload with real start times, such as sacct's").
			At(string(whole.Workload.File), 0).Fix("use `rehearse run` for any other")
	case len(known) == 0:
		return nil, input.Errorf("no job had been submitted by then").In("--at").
			Fix("give the time at which the export was taken; `rehearse inspect` shows its span")
	}
	setup := *whole
	p := &Present{setup: &setup, opening: at + 1, Held: map[string]bool{}, waitsForOthers: map[string]bool{}}
	history := slices.Concat(whole.Past, known)
	p.known, p.learned, p.waits = known, runtimes.Learn(history), runtimes.LearnWaits(history)
	setup.Past = slices.Clone(whole.Past)
	var open []model.Job
	heldLists := map[*string]bool{}
	for _, j := range known {
		switch j.Recorded().Fate {
		case model.Ended:
			setup.Past = append(setup.Past, j)
			p.Ended++
		case model.StillRunning:
			open = append(open, j)
			p.Running++
		case model.StillPending, model.StillHeld:
			p.Pending = append(p.Pending, j)
			if j.Recorded().Fate == model.StillHeld || p.waitsForHeld(&j, heldLists) {
				p.Held[j.ID] = true
			} else {
				open = append(open, j)
			}
		}
	}
	slices.SortStableFunc(open, func(a, b model.Job) int { return cmp.Compare(queuedAt(&a), queuedAt(&b)) })
	for i := range open {
		open[i].OpenAt(p.opening)
	}
	for _, j := range model.WithoutLooseLinks(open) {
		p.open = append(p.open, uncertain{j, p.learned.Of(&j)})
		p.waitsForOthers[j.ID] = len(j.Conditions()) > 0
	}
	p.arrivals = newArrivals(known, p.learned, p.opening)
	setup.Typical = demand.Count(known)
	setup.Nodes.Resizes = slices.DeleteFunc(slices.Clone(setup.Nodes.Resizes),
		func(r model.Resize) bool { return r.At > at })
	return p, nil
}

// waitsForHeld remembers its answer for each list of ids, since large arrays share theirs.
func (p *Present) waitsForHeld(j *model.Job, lists map[*string]bool) bool {
	held := 0
	for _, c := range j.Conditions() {
		if _, known := lists[&c.IDs[0]]; !known {
			lists[&c.IDs[0]] = slices.ContainsFunc(c.IDs, func(id string) bool { return p.Held[id] })
		}
		if lists[&c.IDs[0]] {
			held++
		}
	}
	return held > 0 && (!j.Extra.Either || held == len(j.Conditions()))
}

// queuedAt returns when a job last joined the back of the queue.
func queuedAt(j *model.Job) model.Time {
	if runs := j.Recorded().Earlier; len(runs) > 0 {
		return runs[len(runs)-1].End
	}
	return j.Submit
}

// knownAt returns the jobs as a record that ends at an instant would show them.
func knownAt(all []model.Job, at model.Time) (known []model.Job) {
	for _, j := range all {
		if j.Submit > at {
			break
		}
		var extra model.Extra
		if j.Extra != nil {
			extra = *j.Extra
		}
		switch r := extra.Recorded; {
		case r == nil || j.ReallyRan() && r.Start > at || extra.Cancelled > at:
			extra.Recorded = &model.Recorded{Start: at, Fate: model.StillPending}
			extra.Hold, extra.Cancelled, j.Duration = min(extra.Hold, at-j.Submit), 0, 0
		case r.Fate == model.Ended && j.RecordedEnd() > at:
			extra.Recorded = new(*r)
			extra.Recorded.Fate, j.Duration = model.StillRunning, at-r.Start
		}
		j.Extra = &extra
		known = append(known, j)
	}
	return known
}

// Size is roughly how many jobs a future may play.
func (p *Present) Size() int { return len(p.open) + p.mostArrivals() }

// mostArrivals is enough for the queue to turn over, and for a short one to meet some hours or days of others.
func (p *Present) mostArrivals() int { return 1000 + len(p.open) - p.Running }

// ExpectsArrivals reports whether the record is long enough to show any.
func (p *Present) ExpectsArrivals() bool { return p.arrivals.block > 0 }
