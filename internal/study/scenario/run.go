package scenario

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/measure"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Options are the choices about a run that do not change its outcome.
type Options struct {
	// History keeps what tables and charts need; see measure.Options.
	History bool
	// Series keeps only the time series of a History.
	Series    bool
	Observers []engine.Observer
	// Open lets a run start with no workload, for a caller that will submit jobs.
	Open bool
	// Progress, if set, is called now and then with counts of jobs.
	Progress func(done, total int)
}

// Run is a wired engine. Step it or Finish it, then take its Result.
type Run struct {
	*engine.Engine
	Setup *Setup

	wiring   *wiring
	recorder *measure.Recorder
}

// wiring is a run under construction. Each part of it adds to config.
type wiring struct {
	*Setup
	options  Options
	engine   *engine.Engine
	world    engine.World
	cluster  *cluster.Cluster
	mix      demand.Mix
	waste    *demand.Waste
	placer   *cluster.Placer
	speed    *speed.Model
	recorder *measure.Recorder
	// controller is nil without an autoscaler.
	controller *scale.Controller
	// finish completes the result with what the parts measured themselves.
	finish []func(*result.Result)

	policyName, placementName string
	policyNotes               []string
}

// policyNotef adds a note whose subject is the run's policy. The format gives the rest of the sentence.
func (w *wiring) policyNotef(format string, args ...any) {
	note := "Policy " + w.policyName + " " + fmt.Sprintf(format, args...)
	w.Notef("%s", note)
	w.policyNotes = append(w.policyNotes, note)
}

// parts wire a run, in order.
var parts = []func(*wiring) error{
	wireSpeed,
	wirePolicy,
	wireRescheduler,
	wireHistory,
	wireAutoscaler,
	wireFaults,
	wireExperiment,
	noteIdleSettings,
}

func (s *Setup) newWiring(c *cluster.Cluster) *wiring {
	own := *s // notes are added to it
	own.Notes = slices.Clone(s.Notes)
	w := &wiring{Setup: &own, cluster: c, mix: demand.NewMix(c, s.Typical)}
	w.waste = demand.NewWaste(c, w.mix)
	return w
}

// Start wires a run. It may be called many times, also at once.
func (s *Setup) Start(o Options) (*Run, error) {
	if err := s.checkInputs(); err != nil && (!o.Open || len(s.Nodes.Types) == 0) {
		return nil, err
	}
	if s.untimed {
		return nil, input.Errorf("the workload lists requests but no times, so it cannot be replayed").
			At(string(s.Workload.File), 0).Fix("use `rehearse pack`")
	}
	ledger := cluster.New(s.Nodes.Types)
	w := s.newWiring(ledger.Cluster())
	w.options = o
	e, err := engine.New(ledger, w.Jobs, s.Nodes.Resizes)
	if err != nil {
		return nil, err
	}
	w.engine, w.world = e, e.World()
	w.recorder = measure.NewRecorder(measure.Options{
		Cluster: w.cluster, Oracle: w.world.Oracle(), Mix: w.mix, Waste: w.waste, History: o.History, Series: o.Series,
	})
	e.Watch(w.recorder)
	for _, observer := range o.Observers {
		e.Watch(observer)
	}
	for _, wire := range parts {
		if err := wire(w); err != nil {
			return nil, err
		}
	}
	return &Run{Engine: e, Setup: w.Setup, wiring: w, recorder: w.recorder}, nil
}

// Finish plays the run to its end.
func (r *Run) Finish(ctx context.Context) (*result.Result, error) {
	if err := r.Run(ctx, r.wiring.options.Progress); err != nil {
		return nil, err
	}
	return r.Result(), nil
}

// Result sums up the run. Call it once, when the run is over.
func (r *Run) Result() *result.Result {
	w := r.wiring
	res := r.recorder.Result(w.world.View())
	res.Policy, res.Placement = w.policyName, w.placementName
	res.Detail.Dated, res.Detail.Types = w.Dated, w.Nodes.Types
	for _, finish := range w.finish {
		finish(res)
	}
	if late := w.world.Now() - w.world.Began() - model.Seconds(res.Makespan); late > 0 && w.Until == "done" && res.CostUSD != nil && len(res.Dropped) > 0 {
		w.Notef("Nodes are billed for %v beyond the makespan, until the last job was given up.", late)
	}
	res.Skipped = append(res.Skipped, w.Skipped...)
	res.Notes = append(slices.Clone(w.Notes), res.Notes...)
	res.PolicyNotes = w.policyNotes
	if res.Notes == nil {
		res.Notes = []string{}
	}
	return res
}

// Simulate resolves, wires and plays the scenario.
func (s *Scenario) Simulate(ctx context.Context, o Options) (*result.Result, error) {
	setup, err := s.Resolve()
	if err != nil {
		return nil, err
	}
	setup, err = setup.withTypicalTiming(ctx)
	if err != nil {
		return nil, err
	}
	return setup.play(ctx, o)
}

func (s *Setup) play(ctx context.Context, o Options) (*result.Result, error) {
	run, err := s.Start(o)
	if err != nil {
		return nil, err
	}
	return run.Finish(ctx)
}

// Packing is an empty cluster and a placement, with no clock and no policy.
type Packing struct {
	Ledger    cluster.Ledger
	Placer    *cluster.Placer
	Placement string
	Notes     []string
}

// StartPacking wires the setup's placement to a cluster whose nodes are in a
// random order.
func (s *Setup) StartPacking() (*Packing, error) {
	if err := s.checkInputs(); err != nil {
		return nil, err
	}
	ledger := cluster.New(shuffled(s.Nodes.Types, s.Seed))
	w := s.newWiring(ledger.Cluster())
	policy, err := findPolicy(s.Policy)
	if err != nil {
		return nil, err
	}
	if err := w.wirePlacement(cmp.Or(policy.placement, defaultPlacement)); err != nil {
		return nil, err
	}
	w.noteIdleInPacking()
	return &Packing{ledger, w.placer, w.placementName, w.Notes}, nil
}
