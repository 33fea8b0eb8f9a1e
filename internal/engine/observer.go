package engine

import (
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Observer is told what happens. It may submit jobs and set timers, but must
// leave starting and stopping things to a timer, which may be set for now.
type Observer interface {
	// Observe reports an event after the books have changed.
	Observe(e *Engine, ev Event)
	// Elapse reports that the present state holds from e.Now() until to.
	Elapse(e *Engine, to model.Time)
}

// EventKind says what happened.
type EventKind uint8

// The events. For Preempted, Failed, Vacated and Ended, Job.Slots still says
// where the job was.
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
)

// Event is one thing that happened to a job or to a node.
type Event struct {
	Kind   EventKind
	Job    *Job
	Node   *cluster.Node
	Detail string // why, in words, where the kind does not say
}

// Watch adds an observer.
func (e *Engine) Watch(o Observer) { e.observers = append(e.observers, o) }

func (e *Engine) emit(ev Event) {
	for _, o := range e.observers {
		o.Observe(e, ev)
	}
}
