package scenario

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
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
	// SoFar makes Finish return, with the error of a context that ends, a result that is marked as partial.
	SoFar bool
	// EachTiming, if set, is called with the result of every timing that Simulate chooses from.
	EachTiming func(*result.Result)
}

// Run is a wired engine. Step it or Finish it, then take its Result.
type Run struct {
	*engine.Engine

	wiring   *control.Wiring
	recorder *measure.Recorder
	options  Options
}

// Start wires a run. It may be called many times, also at once.
func (s *Setup) Start(o Options) (*Run, error) {
	if err := s.Check(); err != nil && (!o.Open || len(s.Nodes.Types) == 0) {
		return nil, err
	}
	if s.Untimed {
		return nil, input.Errorf("the workload lists requests but no times, so it cannot be replayed").
			At(string(s.Workload.File), 0).Fix("use `rehearse pack`")
	}
	ledger := cluster.New(s.Nodes.Types)
	w := control.NewWiring(&s.Inputs, s.Choice, ledger.Cluster())
	e, err := engine.New(ledger, s.Jobs, s.Nodes.Resizes)
	if err != nil {
		return nil, err
	}
	run := &Run{Engine: e, wiring: w, options: o}
	run.recorder = measure.NewRecorder(measure.Options{
		Cluster: w.Cluster, Oracle: e.World().Oracle(), Mix: w.Mix, Waste: w.Waste,
		History: o.History, Series: o.Series, Window: s.Window,
		SpeedBasis: func(j *engine.Job) float64 { return w.SpeedBasis(j) },
	})
	e.Watch(run.recorder)
	for _, observer := range o.Observers {
		e.Watch(observer)
	}
	w.Engine, w.Timing, w.Open, w.Cost = e, s.timing, o.Open, run.Cost
	w.SetAway = run.recorder.SetAway
	return run, w.Wire()
}

// Notes returns what was assumed so far.
func (r *Run) Notes() []string { return r.wiring.Notes }

// ReplaysRecord reports whether the policy takes its starts from the record.
func (r *Run) ReplaysRecord() bool { return r.wiring.ReplaysRecord }

// Cost returns the bill so far, or nil unless every node has had a price.
func (r *Run) Cost() *float64 { return r.recorder.Cost(r.World().View()) }

// RequestResources replaces the standing request_resources of a run.
func (r *Run) RequestResources(bundles []model.Bundle) error {
	if r.wiring.Request == nil {
		return input.Errorf("the run has no autoscaler to ask for resources").Fix("give a node type a max")
	}
	r.wiring.Request(bundles)
	r.World().Reschedule() // so that the next step gives the autoscaler its turn
	return nil
}

// Finish plays the run to its end.
func (r *Run) Finish(ctx context.Context) (*result.Result, error) {
	err := cmp.Or(r.Run(ctx, r.options.Progress), r.Close())
	switch {
	case err == nil:
		return r.Result(), nil
	case r.options.SoFar && errors.Is(err, ctx.Err()):
		res := r.recorder.ResultSoFar(r.World().View())
		r.wiring.Complete(res)
		res.WaitRange = nil // the gap is that of a whole run
		return res, err
	}
	return nil, err
}

// Close is for a caller that has stepped the run to its end or to an error. Finish calls it.
func (r *Run) Close() error { return r.wiring.Close() }

// Result sums up the run. Call it once, when the run is over.
func (r *Run) Result() *result.Result {
	res := r.recorder.Result(r.World().View())
	r.wiring.Complete(res)
	return res
}

// Simulate prepares, wires and plays the scenario.
func (s Scenario) Simulate(ctx context.Context, o Options) (*result.Result, error) {
	setup, err := s.prepare(ctx, o.EachTiming)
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

// StartPacking wires the setup's placement to a cluster whose nodes are in a random order.
func (s *Setup) StartPacking() (*Packing, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	types := slices.Clone(s.Nodes.Types)
	total, _ := s.Nodes.Size()
	ranks := s.Seed.Stream("node order").Perm(total)
	for i := range types {
		t := &types[i]
		t.Members = make([]model.Member, t.Count)
		for m := range t.Members {
			t.Members[m].Rank, ranks = ranks[0], ranks[1:]
		}
	}
	ledger := cluster.New(types)
	w := control.NewWiring(&s.Inputs, s.Choice, ledger.Cluster())
	err := w.WirePacking()
	return &Packing{ledger, w.Placer, w.PlacementName, w.Notes}, err
}
