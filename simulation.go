package rehearse

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/policy"
)

// Simulation is a run that a program drives: it can submit work, also from
// callbacks, and look at the cluster between steps. It is not safe for
// concurrent use.
type Simulation struct {
	run       *scenario.Run
	world     engine.World
	callbacks callbacks
	requests  model.Requests
	stepping  bool
	result    *Result
}

// Start readies a run without playing it. The scenario needs no workload.
func (s *Scenario) Start() (*Simulation, error) {
	setup, err := s.inner().Prepare(context.Background())
	if err != nil {
		return nil, err
	}
	sim := &Simulation{}
	sim.run, err = setup.Start(scenario.Options{Observers: []engine.Observer{&sim.callbacks}, Open: true})
	if err != nil {
		return nil, err
	}
	sim.world = sim.run.World()
	sim.callbacks.oracle = sim.world.Oracle()
	return sim, nil
}

// Resources maps "CPU", "GPU", "memory" (in bytes) and any other names to amounts.
type Resources map[string]float64

// Work is a task, an actor or a placement group.
type Work struct {
	// ID defaults to the job's number in the run, from 0.
	ID string
	// Delay is how many seconds from now it is submitted.
	Delay float64
	// Duration is in seconds. An actor's is math.Inf(1).
	Duration float64
	// Resources is what a task or an actor holds.
	Resources Resources
	// Bundles makes it a placement group, and Strategy is then PACK (the
	// default), SPREAD, STRICT_PACK or STRICT_SPREAD.
	Bundles  []Resources
	Strategy string
}

var errFinished = errors.New("the simulation has finished")

// Submit adds work to the run. A callback may call it.
func (s *Simulation) Submit(w Work) error {
	strategy := slices.Index(model.StrategyNames, cmp.Or(w.Strategy, model.Pack.String()))
	switch {
	case s.result != nil:
		return errFinished
	case !(w.Delay >= 0 && w.Delay <= model.MaxTime.Seconds()) || !(w.Duration >= 0):
		return input.Errorf("a delay of %v or a duration of %v is out of range", w.Delay, w.Duration)
	case strategy < 0:
		return input.Unknown("strategy", w.Strategy, model.StrategyNames)
	case len(w.Bundles) > 0 && len(w.Resources) > 0:
		return input.Errorf("work with Bundles takes its resources from them").Fix("leave Resources out")
	}
	request := model.Request{Strategy: model.Strategy(strategy), Group: len(w.Bundles) > 0}
	if !request.Group {
		w.Bundles = []Resources{w.Resources}
	}
	var err error
	request.Bundles, err = native.Bundles(w.Bundles)
	if err != nil {
		return err
	}
	s.world.Submit(model.Job{
		ID: cmp.Or(w.ID, strconv.Itoa(s.world.Oracle().Jobs())), Submit: s.world.Now() + model.Seconds(w.Delay),
		Duration: model.Seconds(w.Duration), Request: s.requests.Intern(request), Owner: model.Nobody,
	})
	return s.world.Err()
}

// RequestResources asks the autoscaler for a cluster that could hold the bundles
// if it were empty, as Ray's request_resources does. Each call replaces the one
// before, and one with no bundles cancels it. A callback may call it.
func (s *Simulation) RequestResources(bundles ...Resources) error {
	if s.result != nil {
		return errFinished
	}
	list, err := native.Bundles(bundles)
	if err != nil {
		return err
	}
	return s.run.RequestResources(list)
}

// OnStart has f called when any job first starts.
func (s *Simulation) OnStart(f func(policy.Job)) { s.callbacks.start = append(s.callbacks.start, f) }

// OnFinish has f called when any job completes.
func (s *Simulation) OnFinish(f func(policy.Job)) { s.callbacks.finish = append(s.callbacks.finish, f) }

type callbacks struct {
	oracle        engine.Oracle
	start, finish []func(policy.Job)
}

func (c *callbacks) Observe(_ engine.View, ev engine.Event) {
	var due []func(policy.Job)
	switch {
	case ev.Kind == engine.Started && ev.First:
		due = c.start
	case ev.Kind == engine.Ended:
		due = c.finish
	}
	for _, f := range due {
		f(jobView(c.oracle, ev.Job))
	}
}

var errNested = errors.New("a callback called Step or Finish")

// Step plays the next instant at which anything happens. It returns false if
// nothing is left to play, until more is submitted, or if the run has failed,
// which Finish then reports. A callback must not call it.
func (s *Simulation) Step() bool {
	if s.stepping {
		s.run.Abort(errNested)
	}
	if s.result != nil || s.stepping {
		return false
	}
	s.stepping = true
	defer func() { s.stepping = false }()
	return s.run.Step()
}

// Finish plays what is left and ends the simulation.
func (s *Simulation) Finish(ctx context.Context) (*Result, error) {
	for s.Step() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(s.world.Err(), s.run.Close()); err != nil {
		return nil, err
	}
	if s.result == nil {
		s.result = newResult(s.run.Result())
	}
	return s.result, nil
}

// Snapshot is the cluster at one instant. Fields may be added.
type Snapshot struct {
	Time float64 // in seconds on the workload's axis
	// Connected and Pending count nodes by type: those that have joined, the
	// head included, and those launched but still starting.
	Connected, Pending map[string]int
	Queued, Running    int // jobs
	// CostUSD is the bill so far. It is nil unless every node has a price.
	CostUSD *float64
}

// Snapshot describes the present instant.
func (s *Simulation) Snapshot() Snapshot {
	snap := Snapshot{
		Time: s.world.Now().Seconds(), Connected: map[string]int{}, Pending: map[string]int{},
		Queued: s.world.Waiting(), Running: len(s.world.Running()), CostUSD: s.run.Cost(),
	}
	for _, g := range s.world.Inventory().Groups {
		if g.Present > 0 {
			snap.Connected[g.Name] = g.Present
		}
		if g.Starting > 0 {
			snap.Pending[g.Name] = g.Starting
		}
	}
	return snap
}
