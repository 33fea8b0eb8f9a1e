// Package trials runs an experiment's trials as ordinary jobs of the engine.
// They queue, are preempted, lose nodes and drive the autoscaler like any others.
package trials

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/training"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Part is the component.
var Part = &control.Part{Build: func(w *control.Wiring) error {
	if w.Trials == nil {
		return nil
	}
	run, err := experiment.New(w.Trials.Spec)
	if err != nil {
		return err
	}
	w.Draws("the trials")
	s := &source{
		world: w.Engine.World(), plan: w.Trials, seed: w.Seed, run: run, bill: w.Cost,
		open: map[tune.ID]*trial{}, byJob: map[engine.Index]*trial{},
	}
	w.Engine.Watch(s)
	w.Engine.Stages.Begin = append(w.Engine.Stages.Begin, s.begin)
	w.OnResult(func(res *result.Result) {
		res.Experiment, res.Detail.ExperimentBegan = s.result(), s.began
		if s.refusal != "" {
			w.Notef("A trial asks for %v, and can never run: %s.", s.plan.Request, s.refusal)
		}
	})
	return nil
}}

// source is one run of an experiment: an engine.Meter.
type source struct {
	world engine.World
	plan  *assemble.Trials
	seed  random.Seed
	run   *experiment.Run
	bill  func() *float64 // the cluster's cost so far, or nil if unknown

	saved []training.Checkpoint // by trial
	open  map[tune.ID]*trial
	byJob map[engine.Index]*trial

	began, ended model.Time
	billBefore   *float64
	cost         *float64
	over         bool
	held         float64 // GPUs that trials hold now
	gpuHours     float64
	refusal      string // why no node could ever hold a trial
}

// trial is one that has been handed out and has not finished.
type trial struct {
	id  tune.ID
	leg training.Leg
	// stretch turns the leg's times into the job's work, which begins with the start-up.
	stretch  float64
	work     model.Time
	reported int
	fault    string      // why it will fail, if it will
	job      *engine.Job // nil until it arrives
}

func (s *source) begin() {
	s.began = s.world.Now() + s.plan.Begin
	s.world.At(s.began, engine.Always, func() {
		s.billBefore = s.bill()
		s.fill()
	})
	if limit := s.plan.Spec.MaxTime; limit > 0 {
		s.world.At(s.began+limit, engine.Incidental, func() {
			if !s.over {
				s.run.Elapse(limit)
				s.end()
			}
		})
	}
}

func (s *source) result() *experiment.Result {
	if !s.over {
		s.ended, s.cost = s.world.Now(), s.dollars()
	}
	res := s.run.Result(s.ended-s.began, s.cost)
	res.Model = s.plan.ModelName
	if s.refusal != "" {
		res.Ending = experiment.NoRoom
	}
	return res
}

func (s *source) dollars() *float64 {
	if now := s.bill(); now != nil && s.billBefore != nil {
		return new(*now - *s.billBefore)
	}
	return nil
}

func (s *source) fill() {
	for s.run.Wants() {
		p := s.run.Search.Ask()
		t := s.newTrial(s.run.Add(p, s.world.Now()-s.began))
		delay := s.plan.SuggestDelay
		if p.Donor() != tune.None {
			delay += s.plan.CheckpointCopy
		}
		if delay == 0 {
			s.submit(t)
		} else {
			s.world.At(s.world.Now()+delay, engine.Always, func() { s.submit(t) })
		}
	}
}

// newTrial decides at once all that a trial will do. Its luck depends only on its
// number, so runs that differ in anything else are compared on equal terms.
func (s *source) newTrial(id tune.ID) *trial {
	search, rng := s.run.Search, s.seed.Numbered("trial", int(id))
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
	if t.leg.Fails {
		t.fault = "the recorded trial that it follows had failed"
	}
	if crashes {
		t.work = t.work.Scale(crashAt)
		t.fault = "it crashed, as trial.failure_rate has some trials do"
	}
	if template := &s.plan.Spec.Template; template.Deadline > 0 && t.work > template.Deadline {
		t.work = template.Deadline
		t.fault = template.Overdue()
	}
	s.saved = append(s.saved, t.leg.Saved)
	s.open[id] = t
	return t
}

func (s *source) submit(t *trial) {
	if !s.over {
		index := s.world.Submit(s.plan.Job(s.run.Name(t.id), t.work))
		s.byJob[index] = t
	}
}

// due returns how much of a trial's work is done when it makes its next report.
func (s *source) due(t *trial) model.Time {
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
func (s *source) report(t *trial, done model.Time) (stop bool) {
	for !stop && s.due(t) <= done {
		stop = s.run.Report(t.id, t.leg.Scores[t.reported])
		t.reported++
	}
	return stop
}

// awaitReport sets a timer for a running trial's next report. The timer is void
// if the job is stopped first, and is set again if it finds the job was paused.
func (s *source) awaitReport(t *trial) {
	j, due := t.job, s.due(t)
	if due >= t.work {
		return // its end will do
	}
	left := due - (t.work - s.world.Oracle().Remaining(j))
	ref := j.Ref()
	s.world.At(max(s.world.Now(), j.Resumes())+max(left.Scale(1/j.Rate()), 1), engine.Incidental, func() {
		if !ref.Current() || s.over {
			return
		}
		stop := s.report(t, t.work-s.world.Oracle().Remaining(j))
		if stop {
			s.world.Finish(j)
		} else {
			s.awaitReport(t)
		}
	})
}

// Elapse implements engine.Meter.
func (s *source) Elapse(_ engine.View, to model.Time) {
	s.gpuHours += s.held * (to - s.world.Now()).Hours()
}

// Observe implements engine.Observer.
func (s *source) Observe(_ engine.View, ev engine.Event) {
	if ev.Job == nil || ev.Job.Request() != s.plan.Request {
		return
	}
	t, gpus := s.byJob[ev.Job.Index()], s.plan.Request.GPU().Float()
	if t == nil {
		return
	}
	t.job = ev.Job
	switch ev.Kind {
	case engine.Arrived:
		if s.over {
			s.cancel(t)
		}
	case engine.Started:
		s.held += gpus
		if s.run.Stops() {
			s.awaitReport(t)
		}
	case engine.Preempted, engine.Failed, engine.Vacated:
		s.held -= gpus
	case engine.Ended:
		s.held -= gpus
		delete(s.byJob, ev.Job.Index())
		if !s.over {
			s.report(t, t.work)
			s.finish(t, s.run.Judge(t.id, t.fault == "", true))
		}
	case engine.Dropped:
		delete(s.byJob, ev.Job.Index())
		switch {
		case s.over:
		case ev.Job.State() == engine.Unschedulable:
			s.refusal = ev.Detail
			s.end()
		default:
			t.fault = cmp.Or(ev.Detail, "the cluster dropped it")
			s.finish(t, s.run.Judge(t.id, false, false))
		}
	}
}

func (s *source) finish(t *trial, o tune.Outcome) {
	s.record(t, o)
	if s.run.Ending() != experiment.NotEnded {
		s.end()
	} else {
		s.fill()
	}
}

func (s *source) record(t *trial, o tune.Outcome) {
	spent := experiment.Spent{Time: s.world.Now() - s.began, GPUHours: s.gpuHours}
	if s.run.Improves(o) {
		spent.Dollars = s.dollars() // it visits every node
	}
	var ran model.Time
	if t.job != nil {
		ran = t.job.Ran(s.world.Now())
	}
	if o.State == tune.Failed {
		s.run.Explain(t.id, cmp.Or(t.fault, "it made no report"))
	}
	delete(s.open, t.id)
	s.run.Finish(t.id, o, ran.Hours()*s.plan.Request.GPU().Float(), spent)
}

func (s *source) end() {
	s.over = true
	s.ended, s.cost = s.world.Now(), s.dollars()
	for _, id := range slices.Sorted(maps.Keys(s.open)) {
		t := s.open[id]
		s.record(t, experiment.Abandoned())
		if t.job != nil {
			s.cancel(t)
		}
	}
}

// cancel withdraws a job at this instant, from a timer as the engine requires.
func (s *source) cancel(t *trial) {
	j, index := t.job, t.job.Index()
	s.world.At(s.world.Now(), engine.Always, func() {
		switch {
		case s.byJob[index] == nil:
		case j.State() == engine.Running:
			s.world.Finish(j)
		default:
			s.world.Reject(j, "the experiment ended first")
		}
	})
}
