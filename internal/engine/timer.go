package engine

import (
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/model"
)

// KeepAlive says whether a run goes on for the sake of a timer.
type KeepAlive uint8

// The kinds of timer.
const (
	Always        KeepAlive = iota // the run does not end before it fires
	WhileJobsWait                  // it might let a waiting job start
	Incidental                     // it fires only if the run lasts that long anyway
)

type timer struct {
	fire      func()
	keepAlive KeepAlive
}

type timers struct {
	heap    heap.Heap[timer]
	pending [Incidental + 1]int
	wake    model.Time // the latest Wake asked for, to skip repeats
}

func (t *timers) next() model.Time {
	if len(t.heap) == 0 {
		return model.Never
	}
	return model.Time(t.heap[0].Key)
}

// At calls fire in the first phase of instant t, or of this instant if t has
// passed. Timers of one instant fire in the order they were set. With a nil
// fire it only makes t an instant, which gives the autoscaler a turn.
func (e *Engine) At(t model.Time, p KeepAlive, fire func()) {
	if t >= model.Never {
		return
	}
	e.timers.pending[p]++
	e.timers.heap.Push(int64(max(t, e.now)), e.nextSequence(), timer{fire, p})
}

// Wake runs the scheduler at t. The run waits for that only while jobs do, and
// a policy must not keep asking when no pass could start anything.
func (e *Engine) Wake(t model.Time) {
	if t != e.timers.wake || t <= e.now {
		e.timers.wake = t
		e.At(t, WhileJobsWait, e.Reschedule)
	}
}

// Reschedule makes the scheduler run at this instant. It is for timers.
func (e *Engine) Reschedule() { e.changed = true }

func (e *Engine) fireTimers() {
	for e.timers.next() <= e.now {
		t := e.timers.heap.Pop().Value
		e.timers.pending[t.keepAlive]--
		if t.fire != nil {
			t.fire()
		}
	}
}
