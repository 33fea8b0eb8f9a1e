package engine

import (
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Observer is told what happens. One that also holds a wider port may submit
// jobs and set timers, but must leave starting and stopping things to a timer,
// which may be set for now.
type Observer interface {
	// Observe reports an event after the books have changed.
	Observe(v View, ev Event)
}

// Meter is an Observer that also follows the passing of time.
type Meter interface {
	Observer
	// Elapse reports that the present state holds from v.Now() until to.
	Elapse(v View, to model.Time)
}

// EventKind says what happened.
type EventKind uint8

// The events.
const (
	Arrived   EventKind = iota // the job became eligible and began to wait
	Started                    // for the first time or again, also after Vacated
	Preempted                  // by the policy; the job waits again
	Failed                     // its node was lost; the job waits again or is Dropped
	Vacated                    // it is being moved or resized, and Started follows
	Ended
	Dropped // it will never run again; see Job.State and Event.Detail

	NodeLaunched
	NodeJoined // also at the first instant, for the nodes that are there
	NodeLeft

	AheadStarted // some pods of a job that still waits; see Event.Ahead
	AheadStopped
)

// Stopped reports whether a job has just left its nodes. Job.Slots still says where it was.
func (k EventKind) Stopped() bool { return k >= Preempted && k <= Ended }

// Event is one thing that happened to a job or to a node.
type Event struct {
	Kind   EventKind
	Job    *Job
	Node   *cluster.Node
	Ahead  *HeadStart
	First  bool   // it is the job's first start
	Detail string // why, in words, where the kind does not say
}

// Slots returns what was taken or freed, if the event is a start or a stop.
func (ev Event) Slots() []cluster.Slot {
	if ev.Ahead != nil {
		return ev.Ahead.Slots
	}
	return ev.Job.slots
}

// Watch adds an Observer or a Meter, after those that the run has.
func (e *Engine) Watch(o Observer) {
	e.observers = append(e.observers, o)
	if m, ok := o.(Meter); ok {
		e.meters = append(e.meters, m)
	}
}

func (e *Engine) emit(ev Event) {
	for _, o := range e.observers {
		o.Observe(View{e}, ev)
	}
}
