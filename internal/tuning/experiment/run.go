// Package experiment is the life cycle of a tuning run, by Katib's rules: how
// many trials run at once, what a trial's score is, when one is stopped and when
// the whole ends. It is told the time and does no I/O. Package local drives it
// with real processes and package trials with the engine's jobs.
package experiment

import (
	"cmp"
	"math"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Ending says why an experiment ended.
type Ending string

// The endings, in the order in which they are tested. These spellings are in results.
const (
	NotEnded        Ending = "unfinished"
	GoalReached     Ending = "goal_reached"
	TooManyFailures Ending = "too_many_failures"
	AllTrialsRun    Ending = "all_trials_run"
	GridUsedUp      Ending = "grid_used_up"
	OutOfTime       Ending = "out_of_time"
	// NoRoom is a simulated cluster's verdict that it can never start a trial.
	NoRoom Ending = "no_room"
)

// Run is one experiment in progress. While Wants is true a host asks Search for
// a trial and calls Add. It passes on each value through Report, and when the
// trial ends it gives what Judge says to Finish. Once there is an Ending, it
// finishes the trials that are left as abandoned.
type Run struct {
	Spec   *Spec
	Search *tune.Search

	stopper   tune.Stopper
	trials    []trial
	counts    Counts
	progress  []Improvement
	abandoned int        // by the end, which they therefore do not bring about
	clock     model.Time // the latest time that it has been told
}

type trial struct {
	watch         tune.Watch
	score         float64
	curve         Curve
	reason        string // for its failure
	stopped       bool
	issued, ended model.Time
	gpuHours      float64
}

// Spent is what the experiment has used up to some moment.
type Spent struct {
	Time     model.Time
	GPUHours float64
	Dollars  *float64 // nil if unknown
}

// New checks the search and the stopping rule.
func New(spec *Spec) (*Run, error) {
	search, searchErr := tune.New(spec.Search)
	stopper, stopperErr := tune.NewStopper(spec.Stopping, spec.Search.Direction)
	if err := cmp.Or(searchErr, stopperErr); err != nil {
		return nil, input.From(err).At(spec.File, 0)
	}
	return &Run{Spec: spec, Search: search, stopper: stopper}, nil
}

// Ending returns why the experiment is over, or NotEnded.
func (r *Run) Ending() Ending {
	switch finished := r.counts.Finished() - r.abandoned; {
	case r.reached(r.Search.Best()):
		return GoalReached
	case r.Spec.MaxFailed > 0 && r.counts.Failed >= r.Spec.MaxFailed, r.failedProbation():
		return TooManyFailures
	case r.Spec.MaxTrials > 0 && finished >= r.Spec.MaxTrials:
		return AllTrialsRun
	case finished >= r.Search.Size():
		return GridUsedUp
	case r.Spec.MaxTime > 0 && r.clock >= r.Spec.MaxTime:
		return OutOfTime
	}
	return NotEnded
}

// failedProbation goes by the trials that were handed out first, not those that
// ended first, because a bad trial often ends sooner than a good one.
func (r *Run) failedProbation() bool {
	n := r.Spec.Probation
	if n == 0 || r.counts.Finished() < n || r.Search.Best() != tune.None {
		return false
	}
	for id := range tune.ID(n) {
		if !r.Search.Trial(id).Finished() {
			return false
		}
	}
	return true
}

// Elapse tells the run the time, as Add and Finish also do. A host calls it at Spec.MaxTime.
func (r *Run) Elapse(now model.Time) { r.clock = max(r.clock, now) }

func (r *Run) reached(id tune.ID) bool {
	return id != tune.None && r.Spec.Goal != nil && !r.Search.Direction.Better(*r.Spec.Goal, r.Search.Trial(id).Score)
}

// Wants reports whether another trial should be handed out now.
func (r *Run) Wants() bool {
	total := r.counts.Total
	return total-r.counts.Finished() < r.Spec.Parallel && r.Ending() == NotEnded &&
		(r.Spec.MaxTrials == 0 || total < r.Spec.MaxTrials) && total < r.Search.Size()
}

// Counts returns the trials so far. Those still running are only in the total.
func (r *Run) Counts() Counts { return r.counts }

// Stops reports whether there is a stopping rule. Without one, a host may hold
// a trial's reports back until it ends.
func (r *Run) Stops() bool { return r.stopper != nil }

// Add records that a trial has been handed out.
func (r *Run) Add(p tune.Proposal, now model.Time) tune.ID {
	r.Elapse(now)
	t := trial{score: math.NaN(), issued: now}
	if r.stopper != nil {
		t.watch = r.stopper.Watch()
	}
	r.trials = append(r.trials, t)
	r.counts.Total++
	return r.Search.Add(p)
}

// Report takes a trial's next value of the objective, and says whether the
// trial must be stopped. Values that come after that are ignored.
func (r *Run) Report(id tune.ID, value float64) (stop bool) {
	t := &r.trials[id]
	if !t.stopped {
		t.curve.add(value)
		t.score = r.Spec.Objective.Strategy.Fold(t.score, value)
		t.stopped = t.watch != nil && t.watch.Report(value)
	}
	return t.stopped
}

// Rescore replaces the score of a trial that was not stopped, when its reports prove
// to be other than those that were passed on. The stopping rule is not told.
func (r *Run) Rescore(id tune.ID, score float64) {
	t := &r.trials[id]
	if t.stopped {
		return
	}
	t.score = score
	if t.curve.Reports() == 0 {
		t.curve.add(score)
	}
}

// Explain records why a trial failed.
func (r *Run) Explain(id tune.ID, reason string) { r.trials[id].reason = reason }

// Judge returns the outcome of a trial whose process ended well or badly, with
// or without a checkpoint. Ending well with no report is a failure. A stopped
// trial is never a donor, since it may have been cut off while saving.
func (r *Run) Judge(id tune.ID, ok, saved bool) tune.Outcome {
	switch t := &r.trials[id]; {
	case t.stopped:
		return tune.Outcome{State: tune.Stopped, Score: t.score}
	case ok && t.curve.Reports() > 0:
		return tune.Outcome{State: tune.Succeeded, Score: t.score, Checkpoint: saved}
	}
	return tune.Outcome{State: tune.Failed, Score: math.NaN()}
}

// Abandoned is the outcome of a trial that the end of the experiment cut short.
func Abandoned() tune.Outcome { return tune.Outcome{State: tune.Abandoned, Score: math.NaN()} }

// Improves reports whether an outcome would be the best so far.
func (r *Run) Improves(o tune.Outcome) bool { return r.Search.Improves(o) }

// Finish records the end of a running trial that held GPUs for gpuHours. The
// dollars spent matter only if the outcome Improves.
func (r *Run) Finish(id tune.ID, o tune.Outcome, gpuHours float64, spent Spent) {
	t := &r.trials[id]
	switch o.State {
	case tune.Succeeded:
		r.counts.Succeeded++
		if t.watch != nil {
			t.watch.Succeed()
		}
	case tune.Failed:
		r.counts.Failed++
	case tune.Abandoned:
		r.counts.Stopped++
		r.abandoned++
	default:
		r.counts.Stopped++
	}
	t.watch = nil
	t.ended, t.gpuHours = spent.Time, gpuHours
	r.Elapse(spent.Time)
	r.Search.Tell(id, o)
	if id >= maxCurves && r.Search.Best() != id {
		t.curve = Curve{}
	}
	if r.Search.Best() == id {
		r.progress = append(r.progress, Improvement{
			Trial: r.Name(id), Value: o.Score,
			Seconds: spent.Time.Seconds(), GPUHours: spent.GPUHours, Dollars: spent.Dollars,
		})
	}
}

// Name returns a trial's name.
func (r *Run) Name(id tune.ID) string { return r.Spec.Name + "-" + strconv.Itoa(int(id)) }
