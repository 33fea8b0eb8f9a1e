// Package engine is the clock and the one loop. Time jumps from instant to
// instant, and each instant has these phases:
//
//  1. jobs end, then timers fire (nodes join, fail and leave);
//  2. jobs arrive;
//  3. the Admitter says which of them may compete for nodes;
//  4. the Scheduler runs; 1 to 4 repeat while more falls due at this instant;
//  5. the Autoscaler runs.
//
// Only the code that drives a run holds its Engine. A component gets a port,
// which has the calls of its stage and no others; see View. The engine checks
// each decision, and an impossible one ends the run with an error.
package engine

import (
	"context"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Admitter decides which waiting jobs may compete for nodes. A job that it has
// not admitted is hidden from the Scheduler and the Autoscaler.
type Admitter interface {
	// Arrive reports a new job, which is held until it is admitted. Admission
	// lasts: a job that is preempted goes straight back to the Scheduler.
	Arrive(v View, j *Job)
	// Admit runs before each Schedule.
	Admit(g Gate)
}

// Scheduler decides which job runs, when and where. It gives a Reason for each
// job that it leaves waiting.
type Scheduler interface {
	// Enqueue reports a job that has begun to compete: it was admitted, was
	// preempted or lost a node. It may be withdrawn at any time, so keep a Ref.
	Enqueue(v View, j *Job)
	// Schedule runs after anything has changed, and when a Wake falls due.
	Schedule(p Pass)
}

// Splitter is a Scheduler that may call Pass.StartAhead.
type Splitter interface {
	// Splits reports whether it may for an Independent job, which is then possible if one of its pods is.
	Splits(j *Job) bool
}

// Autoscaler decides which nodes to buy and release.
type Autoscaler interface {
	// Scale runs last at every instant, so it must be quick when no round is
	// due. It gets its rounds from Clock.At, and must stop asking for them
	// once nothing can change.
	Scale(f Fleet)
}

// Stages is the components of a run. Only the Scheduler is required.
type Stages struct {
	// Begin is called in order at the first instant, before any job arrives.
	Begin []func()
	// PlaceCarried finds room for a job that was running before the run began.
	// Such a job starts unasked, and waits like any other only if it gets no slots.
	PlaceCarried func(*Job) []cluster.Slot
	// Admitter is nil if every job is admitted on arrival.
	Admitter   Admitter
	Scheduler  Scheduler
	Autoscaler Autoscaler
	// MaxWorkers is the Autoscaler's limit on all its nodes, the head aside. It
	// is used to tell which jobs can never run.
	MaxWorkers int
	// Speed says how fast a job runs on its slots, where 1 is the speed at which
	// it takes its duration. The result must be positive. Nil means 1 everywhere.
	Speed func(*Job) float64
	// Smallest gives the least that a job can run on, for a policy that resizes
	// jobs. A job waits, and is judged possible, as that request.
	Smallest func(Submission) *model.Request
}

// Engine is one run. It is not safe for concurrent use.
type Engine struct {
	// Stages is to be set before the first Step.
	Stages Stages

	ledger    cluster.Ledger
	cluster   *cluster.Cluster
	observers []Observer
	meters    []Meter

	now, began model.Time
	started    bool
	changed    bool // the scheduler has something new to look at
	err        error
	sequence   uint64 // numbers generations and timers
	quiet      int    // instants since a job last arrived or reached a final state

	queues        []*Queue
	queuesByGroup [][]*Queue
	classes       []*Class // by Shape.ID
	running       []*Job
	waiting       int    // jobs, in all queues
	held          int    // of the waiting jobs
	holdChanges   uint64 // rises when a waiting job is held or admitted
	ends          heap.Heap[*Job]
	finite        int // running jobs that will end
	backingOff    int // evicted jobs that will wait again

	timers       timers
	arrivals     arrivals
	dependencies dependencies
	throttles    map[*model.Array]*throttle
	nodes        nodes
	retired      []*Job // ended at this instant, and unused from the next
	unused       []*Job // values for newJob to recycle
	seats        Seat   // how many values it has made
}

// New prepares a run, which starts at the first submission. The jobs are sorted
// by Submit and only read, so runs may share them. The resizes are in time order.
func New(ledger cluster.Ledger, jobs []model.Job, resizes []model.Resize) (*Engine, error) {
	e := &Engine{ledger: ledger, cluster: ledger.Cluster(), arrivals: arrivals{listed: jobs}}
	if len(jobs) > 0 {
		e.now = jobs[0].Submit
	}
	e.began = e.now
	e.nodes = nodes{leaving: map[cluster.NodeID]string{}, cordons: map[cluster.NodeID]int{}, resizes: resizes}
	e.throttles = map[*model.Array]*throttle{}
	e.makeQueues()
	if err := e.linkDependencies(); err != nil {
		return nil, err
	}
	return e, e.planResizes()
}

// Abort ends the run with an error. Only the first one is kept.
func (e *Engine) Abort(err error) {
	if e.err == nil {
		e.err = err
	}
}

// Run steps to the end. It calls progress, if not nil, now and then with the
// number of jobs that have reached a final state, and the number of all.
func (e *Engine) Run(ctx context.Context, progress func(done, total int)) error {
	const stepsPerReport = 256
	for steps := 0; e.Step(); steps++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if progress != nil && steps%stepsPerReport == 0 {
			progress(e.arrivals.settled, e.arrivals.count())
		}
	}
	return e.err
}

// Step plays the next instant. It returns false, having done nothing, when the
// run is over or has failed; a later Submit revives a run that is over.
func (e *Engine) Step() bool {
	moved := e.moveOn()
	if !moved {
		return false
	}
	world := e.World()
	for e.err == nil {
		e.endJobs()
		e.fireTimers()
		e.takeArrivals()
		if !e.changed {
			break
		}
		e.startCarried()
		if e.Stages.Admitter != nil {
			e.Stages.Admitter.Admit(world.gate)
		}
		e.Stages.Scheduler.Schedule(world.pass)
		e.changed = false
	}
	if e.Stages.Autoscaler != nil && e.err == nil {
		e.Stages.Autoscaler.Scale(Fleet{clock: world.clock})
	}
	e.unused = append(e.unused, e.retired...)
	e.retired = e.retired[:0]
	return e.err == nil
}

// moveOn goes to the next instant at which there is work, if there is one.
func (e *Engine) moveOn() bool {
	switch {
	case e.err != nil:
		return false
	case !e.started:
		e.begin()
		return true
	case e.changed: // from outside, between steps
		return true
	case e.alive():
		e.advance(min(e.nextEnd(), e.timers.next(), e.arrivals.next()))
		return e.err == nil
	}
	return e.giveUp()
}

func (e *Engine) begin() {
	e.started = true
	for _, n := range e.cluster.Nodes {
		if n.Present() {
			e.emit(Event{Kind: NodeJoined, Node: n})
		}
	}
	for _, begin := range e.Stages.Begin {
		begin()
	}
}

// alive reports whether anything is still to come that the run should wait for.
func (e *Engine) alive() bool {
	return e.working() || e.timers.pending[Always] > 0 || e.waiting > 0 && e.timers.pending[WhileJobsWait] > 0
}

func (e *Engine) working() bool { return e.finite > 0 || e.backingOff > 0 || e.MoreToCome() }

func (e *Engine) advance(to model.Time) {
	e.quiet++
	switch {
	case to > e.began+model.MaxTime:
		e.Abort(input.Errorf("the run would pass the limit of %v of simulated time", model.MaxTime).
			Fix("check the units of the workload's times"))
	case e.quiet > input.MaxQuietInstants:
		const steps = "rounds and other steps in a row with no job arriving or ending"
		e.Abort(input.Errorf("the run would pass the limit of %d %s", input.MaxQuietInstants, steps).
			Fix("check the units of the workload's times, or lengthen the rounds of the policy or the autoscaler"))
	case to > e.now:
		if e.waiting > 0 {
			e.runWaitClocks(to - e.now)
		}
		for _, m := range e.meters {
			m.Elapse(View{e}, to)
		}
		e.now = to
	}
}

func (e *Engine) nextSequence() uint64 {
	e.sequence++
	return e.sequence
}
