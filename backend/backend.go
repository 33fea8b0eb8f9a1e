// Package backend is a fake trial queue for testing a tuner: trials wait for one
// of a fixed number of slots, run for a stated time and sometimes fail.
//
// It follows the BackendSimulator of Ax 0.3.7, with that one's bugs corrected;
// docs/reference/backend.md lists the differences. Times are seconds. Nothing moves by
// itself: trials end, and others take their slots, during Update, Advance or AdvanceBy.
package backend

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rehearse/rehearse/internal/base/heap"
)

// Backend is safe for concurrent use. A call that returns an error has changed
// nothing. Make one with New or Restore.
type Backend struct {
	mu      sync.Mutex
	initial State
	queue
}

// queue is all that Reset replaces. Lists hold positions in records.
type queue struct {
	options Options // without InternalClock
	wall    bool
	clock   float64
	random  rand.PCG

	records           records
	index             index
	queued            []int32
	running           []int32 // in no order
	completed, failed []int32
	// ends may hold a second entry for a trial that was stopped.
	ends   heap.Heap[int32]
	starts uint64
}

// record is a Trial, with NaN for the times that are not set.
type record struct {
	index                  int
	runtime, failsAfter    float64
	queued, started, ended float64
	turn                   uint64 // its place among all starts
	slot                   int32  // its place in running
	phase                  phase
}

type phase uint8

const (
	staged phase = iota
	running
	completed
	failed
)

var unset = math.NaN()

// New returns a backend that holds the given ready-made trials, if any.
func New(o Options, trials ...Trial) (*Backend, error) {
	return Restore(State{Version: StateVersion, Options: o, Trials: trials})
}

// epoch makes the wall clock steady, even if the system's time is set back.
var epoch = time.Now()

func (b *queue) now() float64 {
	if b.wall {
		return float64(epoch.UnixMicro())/1e6 + time.Since(epoch).Seconds()
	}
	return b.clock
}

// Now returns the internal clock, or else seconds since the Unix epoch.
func (b *Backend) Now() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.now()
}

// Run submits a trial that takes runtime seconds before scaling. It fails on the
// spot, starts now or joins the back of the queue. Even a trial of no length is
// running until the next update.
func (b *Backend) Run(index int, runtime float64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.now()
	r := record{index: index, runtime: runtime / b.options.TimeScaling,
		queued: now, started: unset, ended: unset, failsAfter: unset}
	if err := b.admit(&r); err != nil {
		return err
	}
	// Each trial draws three times, so changing one rate leaves others' luck alone.
	fails := b.uniform() < b.options.FailureRate
	crashes := b.uniform() < b.options.CrashRate
	share := b.uniform()
	if fails {
		r.phase = failed
		r.queued, r.started = unset, now
	} else if crashes {
		r.failsAfter = share * r.runtime
	}
	b.add(r)
	b.fill(now)
	return nil
}

func (b *queue) uniform() float64 { return float64(b.random.Uint64()>>11) / (1 << 53) }

// Insert adds a ready-made trial that is Staged or Running. Its runtime is not
// scaled, and it cannot fail unless it has FailsAfter. A running one takes a slot
// even if none is free; a staged one waits at least until the next call that
// fills slots.
func (b *Backend) Insert(t Trial) error {
	if t.Status != Staged && t.Status != Running {
		return fmt.Errorf("trial %d has status %q; only a %s or %s trial can be inserted",
			t.Index, t.Status, Staged, Running)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.insert(t)
}

func (b *queue) admit(r *record) error {
	if _, taken := b.index.find(r.index); taken {
		return fmt.Errorf("there is already a trial %d", r.index)
	}
	if !(r.runtime >= 0 && r.runtime <= maxTime) {
		return fmt.Errorf("trial %d has a scaled runtime of %v, which is not from 0 to %v", r.index, r.runtime, maxTime)
	}
	if b.records.count == math.MaxInt32-1 {
		return errors.New("the backend is full")
	}
	return nil
}

func (b *queue) add(r record) {
	at := b.records.add(r)
	b.index.add(r.index, at)
	switch r.phase {
	case staged:
		b.queued = append(b.queued, at)
	case running:
		b.start(at, r.started)
		return
	case completed:
		b.completed = append(b.completed, at)
	case failed:
		b.failed = append(b.failed, at)
	}
	b.log(b.records.at(at), r.queued)
}

// fill gives the free slots to the head of the queue, as of the given time.
func (b *queue) fill(at float64) {
	for len(b.queued) > 0 && len(b.running) < b.options.MaxConcurrency {
		head := b.queued[0]
		b.queued = b.queued[1:]
		b.start(head, max(at, b.records.at(head).queued))
	}
}

func (b *queue) start(position int32, at float64) {
	r := b.records.at(position)
	b.starts++
	r.phase = running
	r.started = at
	r.turn, r.slot = b.starts, int32(len(b.running))
	b.running = append(b.running, position)
	b.ends.Push(heap.FloatKey(r.end()), r.turn, position)
	b.log(r, at)
}

// end returns when a running trial gives up its slot.
func (r *record) end() float64 {
	switch {
	case !math.IsNaN(r.ended):
		return r.ended
	case !math.IsNaN(r.failsAfter):
		return r.started + r.failsAfter
	}
	return r.started + r.runtime
}

// Stop ends a running trial as of now. It reads as Running until the next update,
// and then as Completed. On any other trial Stop does nothing and returns false.
func (b *Backend) Stop(index int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	at, ok := b.index.find(index)
	if !ok || b.records.at(at).phase != running {
		return false
	}
	// On the wall clock the trial may have ended already, unnoticed.
	r, now := b.records.at(at), b.now()
	if math.IsNaN(r.ended) && now <= r.end() {
		r.ended, r.failsAfter = max(now, r.started), unset
		b.ends.Push(heap.FloatKey(r.ended), r.turn, at)
	}
	return true
}

// Update adds 1 to an internal clock. It then ends every trial that is due, in
// time order, and hands each freed slot to the head of the queue.
func (b *Backend) Update() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wall {
		now := b.now()
		b.settle(now, now)
	} else {
		b.clock++
		b.settle(b.clock-1, b.clock)
	}
}

// ErrWallClock is what Advance and AdvanceBy return if the backend has no internal clock.
var ErrWallClock = errors.New("the wall clock cannot be advanced; set an internal clock")

// Advance is Update, but moves the internal clock to the next end of a trial. It
// returns false, with the clock where it was, if no trial is running or queued.
func (b *Backend) Advance() (bool, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.wall {
		return false, ErrWallClock
	}
	b.fill(b.clock)
	next := b.next()
	if next == nil {
		return false, nil
	}
	b.clock = max(b.clock, next.end())
	b.settle(b.clock, b.clock)
	return true, nil
}

// AdvanceBy is Update, but adds some seconds to the internal clock. Under
// UseUpdateAsStartTime it is one update, so queued trials start only at its end.
func (b *Backend) AdvanceBy(seconds float64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.wall:
		return ErrWallClock
	case !(seconds >= 0 && b.clock+seconds <= maxTime):
		return fmt.Errorf("cannot advance by %v seconds; give from 0 to %v", seconds, maxTime-b.clock)
	}
	since := b.clock
	b.clock += seconds
	b.settle(since, b.clock)
	return nil
}

// next returns the running trial that ends first, or nil.
func (b *queue) next() *record {
	for len(b.ends) > 0 {
		if r := b.records.at(b.ends[0].Value); r.phase == running {
			return r
		}
		b.ends.Pop()
	}
	return nil
}

// settle plays out all that has happened by now. Slots that are free already
// have been so since the given time.
func (b *queue) settle(since, now float64) {
	for {
		if b.options.UseUpdateAsStartTime {
			since = now
		}
		b.fill(since)
		r := b.next()
		if r == nil || r.end() > now {
			return
		}
		position := b.ends.Pop().Value
		last := b.running[len(b.running)-1]
		b.running[r.slot], b.records.at(last).slot = last, r.slot
		b.running = b.running[:len(b.running)-1]
		if math.IsNaN(r.ended) && !math.IsNaN(r.failsAfter) {
			r.phase, b.failed = failed, append(b.failed, position)
		} else {
			r.phase, b.completed = completed, append(b.completed, position)
		}
		r.ended = r.end()
		since = r.ended
		b.log(r, since)
	}
}

func (b *queue) log(r *record, at float64) {
	if l := b.options.Logger; l != nil {
		if math.IsNaN(at) {
			at = b.now()
		}
		l.Info("trial", "index", r.index, "status", statuses[r.phase], "at", at)
	}
}
