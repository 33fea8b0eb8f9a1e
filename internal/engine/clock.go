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
func (c Clock) At(t model.Time, keepAlive KeepAlive, fire func()) {
	if t >= model.Never {
		return
	}
	c.e.timers.pending[keepAlive]++
	c.e.timers.heap.Push(int64(max(t, c.e.now)), c.e.nextSequence(), timer{fire, keepAlive})
}

// WhileRunning is At for a timer that is void if a running job stops before t.
func (c Clock) WhileRunning(j *Job, t model.Time, keepAlive KeepAlive, fire func()) {
	if t >= j.end {
		return
	}
	ref := j.Ref()
	c.At(t, keepAlive, func() {
		if ref.Current() {
			fire()
		}
	})
}

// Wake runs the admitter and the scheduler at t. The run waits for that only
// while jobs do, and a policy must not keep asking when no pass could start anything.
func (c Clock) Wake(t model.Time) {
	if t != c.e.timers.wake || t <= c.e.now {
		c.e.timers.wake = t
		c.At(t, WhileJobsWait, c.Reschedule)
	}
}

// Reschedule makes the admitter and the scheduler run at this instant. It is for timers.
func (c Clock) Reschedule() { c.e.changed = true }

func (e *Engine) fireTimers() {
	for e.timers.next() <= e.now {
		t := e.timers.heap.Pop().Value
		e.timers.pending[t.keepAlive]--
		if t.fire != nil {
			t.fire()
		}
	}
}
