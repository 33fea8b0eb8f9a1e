// Package engine is the clock and the one loop. Time jumps from instant to
// instant, and each instant has four phases:
//
//  1. jobs end, then timers fire (nodes join, fail and leave);
//  2. jobs arrive;
//  3. the Scheduler runs; 1 to 3 repeat while more falls due at this instant;
//  4. the Autoscaler runs.
//
// A policy reads the engine and its cluster and proposes changes through
// Start, Preempt, Move, Reject, Launch and Remove. The engine checks each one,
// and an impossible one ends the run with an error. A policy gives the reason
// for each job that it leaves waiting, through the calls in reason.go.
package engine

import (
	"context"
	"fmt"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Scheduler decides which job runs, when and where.
type Scheduler interface {
	// Enqueue reports a job that has begun to wait: it arrived, was preempted or
	// lost a node. It must not start or stop anything. A waiting job may be
	// withdrawn at any time, so check Job.Waiting before using a kept one.
	Enqueue(e *Engine, j *Job)
	// Schedule runs after anything has changed, and when a Wake falls due.
	Schedule(e *Engine)
}

// Autoscaler decides which nodes to buy and release.
type Autoscaler interface {
	// Scale runs last at every instant, so it must be quick when no round is
	// due. It gets its rounds from Engine.At, and must stop asking for them
	// once nothing can change.
	Scale(e *Engine)
}

// Source acts on a run from outside: it submits jobs, fails nodes and so on.
type Source interface {
	// Begin runs once, at the first instant, before any job arrives.
	Begin(e *Engine)
}

// Speed says how fast a job runs on the given slots, where 1 is the speed at
// which it takes its Duration. The result must be positive.
type Speed func(c *cluster.Cluster, j *Job) float64

// Config is everything that a run needs. A Scheduler, Autoscaler or Source that
// is also an Observer is told of events too, after the Observers.
type Config struct {
	Cluster *cluster.Cluster
	Resizes []model.Resize // in time order
	// Jobs is sorted by Submit. It is only read, so runs may share it.
	Jobs       []model.Job
	Scheduler  Scheduler
	Autoscaler Autoscaler // may be nil
	// MaxWorkers is the autoscaler's limit on all its nodes, the head aside. It
	// is used to tell which jobs can never run. Negative means no limit.
	MaxWorkers int
	Sources    []Source
	Observers  []Observer
	Speed      Speed // nil means 1 everywhere
	// Smallest, if set, gives the least that a job can run on, for a policy that
	// resizes jobs. A job waits, and is judged possible, as that request.
	Smallest func(*model.Job) *model.Request
}

// Engine is one run. It is not safe for concurrent use.
type Engine struct {
	Cluster *cluster.Cluster
	// Queues has one entry for each of the cluster's pools, in the same order.
	Queues []*Queue
	// Running lists the running jobs in no meaningful order. Starting or
	// stopping a job reorders it.
	Running []*Job
	// Waiting counts the waiting jobs.
	Waiting int

	cfg        Config
	observers  []Observer
	now, began model.Time
	started    bool
	changed    bool // the scheduler has something new to look at
	err        error
	sequence   uint64
	quiet      int // instants since a job last arrived or met its fate

	ends    heap.Heap[*Job]
	finite  int // running jobs that will end
	timers  timers
	arrival arrivals
	classes classes
	nodes   nodes
	retired []*Job // ended at this instant
	unused  []*Job
}

// New prepares a run, which starts at the first submission.
func New(cfg Config) (*Engine, error) {
	e := &Engine{Cluster: cfg.Cluster, cfg: cfg}
	if len(cfg.Jobs) > 0 {
		e.now = cfg.Jobs[0].Submit
	}
	e.began = e.now
	e.makeQueues()
	e.observers = append(e.observers, cfg.Observers...)
	if o, ok := cfg.Scheduler.(Observer); ok {
		e.Watch(o)
	}
	if o, ok := cfg.Autoscaler.(Observer); ok {
		e.Watch(o)
	}
	for _, s := range cfg.Sources {
		if o, ok := s.(Observer); ok {
			e.Watch(o)
		}
	}
	if err := e.linkDependencies(); err != nil {
		return nil, err
	}
	return e, e.planResizes()
}

// Now returns the simulated time.
func (e *Engine) Now() model.Time { return e.now }

// Began returns the run's first instant.
func (e *Engine) Began() model.Time { return e.began }

// Err returns what ended the run early, if anything did.
func (e *Engine) Err() error { return e.err }

// Abort ends the run with an error. Only the first one is kept.
func (e *Engine) Abort(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *Engine) refuseDecision(what string, j *Job, why error) {
	e.Abort(fmt.Errorf("at %v the policy tried to %s job %q, which is impossible: %w", e.now, what, j.ID, why))
}

// Run steps to the end. It calls progress, if not nil, now and then with the
// number of jobs that have reached their fate.
func (e *Engine) Run(ctx context.Context, progress func(settled int)) error {
	const stepsPerReport = 256
	for steps := 0; e.Step(); steps++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if progress != nil && steps%stepsPerReport == 0 {
			progress(e.arrival.settled)
		}
	}
	return e.err
}

// Step plays the next instant. It returns false, having done nothing, when the
// run is over or has failed; a later Submit revives a run that is over.
func (e *Engine) Step() bool {
	switch {
	case e.err != nil:
		return false
	case !e.started:
		e.begin()
	case e.changed: // from outside, between steps
	case e.alive():
		if !e.advance(e.nextInstant()) {
			return false
		}
	case !e.giveUp():
		return false
	}
	for e.err == nil {
		e.endJobs()
		e.fireTimers()
		e.admitArrivals()
		if !e.changed {
			break
		}
		e.cfg.Scheduler.Schedule(e)
		e.changed = false
	}
	if e.cfg.Autoscaler != nil && e.err == nil {
		e.cfg.Autoscaler.Scale(e)
	}
	e.unused = append(e.unused, e.retired...)
	e.retired = e.retired[:0]
	return e.err == nil
}

func (e *Engine) begin() {
	e.started = true
	for _, n := range e.Cluster.Nodes {
		if n.Present() {
			e.emit(Event{Kind: NodeJoined, Node: n})
		}
	}
	for _, s := range e.cfg.Sources {
		s.Begin(e)
	}
}

// alive reports whether anything is still to come that the run should wait for.
func (e *Engine) alive() bool {
	return e.finite > 0 || e.nextArrival() < model.Never ||
		e.timers.pending[Always] > 0 || e.Waiting > 0 && e.timers.pending[WhileJobsWait] > 0
}

func (e *Engine) nextInstant() model.Time {
	return min(e.nextEnd(), e.timers.next(), e.nextArrival())
}

func (e *Engine) advance(to model.Time) bool {
	if to > e.began+model.MaxTime {
		e.Abort(input.Errorf("the run would pass the limit of %v of simulated time", model.MaxTime).
			Fix("check the units of the workload's times"))
		return false
	}
	e.quiet++
	if e.quiet > input.MaxQuietInstants {
		e.Abort(input.Errorf("the run would pass the limit of %d rounds and other steps in a row with no job arriving or ending", input.MaxQuietInstants).
			Fix("check the units of the workload's times, or lengthen the rounds of the policy or the autoscaler"))
		return false
	}
	if to > e.now {
		if e.Waiting > 0 {
			e.runWaitClocks(to - e.now)
		}
		for _, o := range e.observers {
			o.Elapse(e, to)
		}
		e.now = to
	}
	return true
}

func (e *Engine) nextSequence() uint64 {
	e.sequence++
	return e.sequence
}
