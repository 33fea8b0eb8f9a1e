// Package trials runs an experiment's trials as ordinary jobs of the engine.
// They queue, are preempted, lose nodes and drive the autoscaler like any others.
package trials

import (
	"maps"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/training"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Timing holds the trial.* settings that say how long things take. Package
// settings explains the tags.
type Timing struct {
	Duration       model.Time `key:"duration" default:"10m" above:"0" max:"365d" doc:"how long a full trial trains, where the model has no times"`
	Spread         float64    `key:"duration_spread" default:"0" min:"0" max:"3" doc:"the deviation of the logarithm of a trial's length; the mean is kept"`
	SuggestDelay   model.Time `key:"suggest_delay" default:"0s" max:"365d" doc:"from a free slot until the next trial is submitted"`
	CheckpointCopy model.Time `key:"checkpoint_copy" default:"0s" max:"365d" doc:"a further delay for a trial that starts from a parent's checkpoint"`
	Startup        model.Time `key:"startup" default:"0s" max:"365d" doc:"how long a trial holds its resources before it trains"`
	TimeLimit      model.Time `key:"time_limit" above:"0" max:"365d" doc:"the time limit that trials declare, which backfill plans by"`
	FailureRate    float64    `key:"failure_rate" default:"0" min:"0" max:"1" doc:"the chance that a trial crashes, at a random point"`
	Begin          model.Time `key:"begin" default:"0s" max:"3650d" doc:"how long after the workload's first submission the experiment begins"`
}

// Plan is an experiment made ready for simulation. It is only read.
type Plan struct {
	Timing
	Spec  *experiment.Spec
	Model training.Model
	// ModelName goes into the result.
	ModelName string
	Request   *model.Request
	Owner     *model.Owner
	Seed      random.Seed
}

// Job returns a trial as the engine sees it.
func (p *Plan) Job(id string, work model.Time) model.Job {
	return model.Job{ID: id, Duration: work, TimeLimit: p.TimeLimit, Request: p.Request, Owner: p.Owner}
}

// Source is one run of a Plan: an engine.Source and engine.Observer.
type Source struct {
	plan *Plan
	run  *experiment.Run
	bill func(*engine.Engine) *float64

	saved []training.Checkpoint // by trial
	open  map[tune.ID]*trial
	byJob map[engine.Index]*trial

	began, ended model.Time
	billBefore   *float64
	cost         *float64
	over         bool
	held         float64 // GPUs that trials hold now
	gpuHours     float64
	refusal      string
}

// trial is one that has been handed out and has not finished.
type trial struct {
	id  tune.ID
	leg training.Leg
	// stretch turns the leg's times into the job's work, which begins with the start-up.
	stretch  float64
	work     model.Time
	reported int
	job      *engine.Job // nil until it arrives
}

// New prepares a run. bill gives the cluster's cost so far, or nil if unknown.
func New(plan *Plan, bill func(*engine.Engine) *float64) (*Source, error) {
	run, err := experiment.New(plan.Spec)
	return &Source{plan: plan, run: run, bill: bill, open: map[tune.ID]*trial{}, byJob: map[engine.Index]*trial{}}, err
}

// Begin implements engine.Source.
func (s *Source) Begin(e *engine.Engine) {
	s.began = e.Now() + s.plan.Begin
	e.At(s.began, engine.Always, func() {
		s.billBefore = s.bill(e)
		s.fill(e)
	})
}

// Result sums up the experiment. If no node could ever hold a trial, refusal says why.
func (s *Source) Result(e *engine.Engine) (result *experiment.Result, refusal string) {
	if !s.over {
		s.ended, s.cost = e.Now(), s.dollars(e)
	}
	result = s.run.Result(s.ended-s.began, s.cost)
	result.Model = s.plan.ModelName
	if s.refusal != "" {
		result.Ending = experiment.NoRoom
	}
	return result, s.refusal
}

func (s *Source) dollars(e *engine.Engine) *float64 {
	if now := s.bill(e); now != nil && s.billBefore != nil {
		return new(*now - *s.billBefore)
	}
	return nil
}

func (s *Source) fill(e *engine.Engine) {
	for s.run.Wants() {
		p := s.run.Search.Ask()
		t, delay := s.newTrial(s.run.Add(p, e.Now()-s.began)), s.plan.SuggestDelay
		if p.Donor() != tune.None {
			delay += s.plan.CheckpointCopy
		}
		if delay == 0 {
			s.submit(e, t)
		} else {
			e.At(e.Now()+delay, engine.Always, func() { s.submit(e, t) })
		}
	}
}

// newTrial decides at once all that a trial will do. Its luck depends only on its
// number, so runs that differ in anything else are compared on equal terms.
func (s *Source) newTrial(id tune.ID) *trial {
	search, rng := s.run.Search, s.plan.Seed.Numbered("trial", int(id))
	p := search.Trial(id)
	asked := training.Request{ID: id, Generation: p.Generation, Point: p.Point, Length: 1}
	if i, full := search.Budget(); i >= 0 {
		asked.Length = p.Point[i] / full
	}
	if donor := p.Donor(); donor != tune.None && search.Trial(donor).Checkpoint {
		asked.From = s.saved[donor]
	}
	spread := s.plan.Spread
	t := &trial{id: id, stretch: math.Exp(spread*rng.NormFloat64() - spread*spread/2)}
	crashes, crashAt := rng.Float64() < s.plan.FailureRate, rng.Float64()
	t.leg = s.plan.Model.Train(asked, rng)
	if t.leg.Times == nil {
		t.leg.Duration = s.plan.Duration.Scale(asked.Length)
	}
	t.work = s.plan.Startup + min(t.leg.Duration.Scale(t.stretch), model.MaxTime)
	if crashes {
		t.work, t.leg.Fails = t.work.Scale(crashAt), true
	}
	s.saved, s.open[id] = append(s.saved, t.leg.Saved), t
	return t
}

func (s *Source) submit(e *engine.Engine, t *trial) {
	if !s.over {
		s.byJob[e.Submit(s.plan.Job(s.run.Name(t.id), t.work))] = t
	}
}

// due returns how much of a trial's work is done when it makes its next report.
func (s *Source) due(t *trial) model.Time {
	switch n := len(t.leg.Scores); {
	case t.reported == n:
		return model.Never
	case t.leg.Times != nil:
		return s.plan.Startup + t.leg.Times[t.reported].Scale(t.stretch)
	default:
		return s.plan.Startup + t.leg.Duration.Scale(float64(t.reported+1)/float64(n)).Scale(t.stretch)
	}
}

// report passes on the reports that are due. Work that is done again after a
// lost node reports nothing twice.
func (s *Source) report(t *trial, done model.Time) (stop bool) {
	for !stop && s.due(t) <= done {
		stop = s.run.Report(t.id, t.leg.Scores[t.reported])
		t.reported++
	}
	return stop
}

// awaitReport sets a timer for a running trial's next report. The timer is void
// if the job is stopped first, and is set again if it finds the job was paused.
func (s *Source) awaitReport(e *engine.Engine, t *trial) {
	j, due := t.job, s.due(t)
	if due >= t.work {
		return // its end will do
	}
	left := due - (t.work - j.Remaining(e.Now()))
	generation := j.Generation
	e.At(max(e.Now(), j.Resumes())+max(left.Scale(1/j.Rate), 1), engine.Incidental, func() {
		switch {
		case j.Generation != generation || s.over:
		case s.report(t, t.work-j.Remaining(e.Now())):
			e.Finish(j)
		default:
			s.awaitReport(e, t)
		}
	})
}

// Elapse implements engine.Observer.
func (s *Source) Elapse(e *engine.Engine, to model.Time) {
	s.gpuHours += s.held * (to - e.Now()).Hours()
}

// Observe implements engine.Observer.
func (s *Source) Observe(e *engine.Engine, ev engine.Event) {
	if ev.Job == nil || ev.Job.Request != s.plan.Request {
		return
	}
	t, gpus := s.byJob[ev.Job.Index], s.plan.Request.GPU().Float()
	if t == nil {
		return
	}
	t.job = ev.Job
	switch ev.Kind {
	case engine.Arrived:
		if s.over {
			s.cancel(e, t)
		}
	case engine.Started:
		s.held += gpus
		if s.run.Stops() {
			s.awaitReport(e, t)
		}
	case engine.Preempted, engine.Failed, engine.Vacated:
		s.held -= gpus
	case engine.Ended:
		s.held -= gpus
		delete(s.byJob, ev.Job.Index)
		if !s.over {
			s.report(t, t.work)
			s.finish(e, t, s.run.Judge(t.id, !t.leg.Fails, true))
		}
	case engine.Dropped:
		delete(s.byJob, ev.Job.Index)
		switch {
		case s.over:
		case ev.Job.State == engine.Unschedulable:
			s.refusal = ev.Detail
			s.end(e)
		default:
			s.finish(e, t, s.run.Judge(t.id, false, false))
		}
	}
}

func (s *Source) finish(e *engine.Engine, t *trial, o tune.Outcome) {
	s.record(e, t, o)
	if s.run.Ending() != experiment.NotEnded {
		s.end(e)
	} else {
		s.fill(e)
	}
}

func (s *Source) record(e *engine.Engine, t *trial, o tune.Outcome) {
	spent := experiment.Spent{Time: e.Now() - s.began, GPUHours: s.gpuHours}
	if s.run.Improves(o) {
		spent.Dollars = s.dollars(e) // it visits every node
	}
	var ran model.Time
	if j := t.job; j != nil {
		ran = j.Ran
		if j.State == engine.Running {
			ran += e.Now() - j.Since
		}
	}
	delete(s.open, t.id)
	s.run.Finish(t.id, o, ran.Hours()*s.plan.Request.GPU().Float(), spent)
}

func (s *Source) end(e *engine.Engine) {
	s.over, s.ended, s.cost = true, e.Now(), s.dollars(e)
	for _, id := range slices.Sorted(maps.Keys(s.open)) {
		t := s.open[id]
		s.record(e, t, experiment.Abandoned())
		if t.job != nil {
			s.cancel(e, t)
		}
	}
}

// cancel withdraws a job at this instant, from a timer as the engine requires.
func (s *Source) cancel(e *engine.Engine, t *trial) {
	j, index := t.job, t.job.Index
	e.At(e.Now(), engine.Always, func() {
		switch {
		case s.byJob[index] == nil:
		case j.State == engine.Running:
			e.Finish(j)
		default:
			e.Reject(j, "the experiment ended first")
		}
	})
}
