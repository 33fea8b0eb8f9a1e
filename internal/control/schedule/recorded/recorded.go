// Package recorded puts jobs where and when a real cluster did.
package recorded

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Placer puts a job on its recorded nodes if they have room, and else anywhere.
type Placer struct {
	byName   map[string]*cluster.Node
	among    among
	pinned   *cluster.Placer
	fallback schedule.Placer
}

// NewPlacer returns a placer for the nodes that c has now.
func NewPlacer(c *cluster.Cluster, fallback schedule.Placer) *Placer {
	p := &Placer{byName: c.ByName(), fallback: fallback}
	p.pinned = cluster.NewPlacer(c, &p.among)
	return p
}

// Place returns nil if there is no room. The next call may overwrite the result.
func (p *Placer) Place(j *engine.Job) []cluster.Slot {
	p.among = p.among[:0]
	if r := j.Recorded(); r != nil {
		for _, name := range r.Nodes {
			if n := p.byName[name]; n != nil {
				p.among = append(p.among, n)
			}
		}
	}
	if len(p.among) > 0 {
		if slots := p.pinned.Place(j.Shape); slots != nil {
			return slots
		}
	}
	return p.fallback.Place(j.Shape)
}

// among is the Chooser that takes the first of a few nodes.
type among []*cluster.Node

func (a *among) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	for _, n := range *a {
		if n.Fits(need) {
			return n, n.Tightest(need.Share)
		}
	}
	return nil, cluster.Fresh
}

func (*among) DeviceOn(n *cluster.Node, need *cluster.Need) cluster.Device {
	return n.Tightest(need.Share)
}

// History is the policy that starts each job at its recorded time or, if there
// is no room then, as soon after as there is. A job with no record never starts.
type History struct {
	placer *Placer
	due    []waiter
	// Late counts the jobs that could not start on time.
	Late int
}

type waiter struct {
	job        *engine.Job
	generation uint64
}

// NewHistory returns the policy.
func NewHistory(placer *Placer) *History { return &History{placer: placer} }

// Enqueue implements engine.Scheduler.
func (h *History) Enqueue(e *engine.Engine, j *engine.Job) {
	w := waiter{j, j.Generation}
	switch r := j.Recorded(); {
	case r == nil:
	case r.Start <= e.Now():
		h.due = append(h.due, w)
	default:
		e.At(r.Start, engine.WhileJobsWait, func() {
			h.due = append(h.due, w)
			e.Reschedule()
		})
	}
}

// Schedule implements engine.Scheduler.
func (h *History) Schedule(e *engine.Engine) {
	h.due = slices.DeleteFunc(h.due, func(w waiter) bool {
		if w.job.Generation != w.generation {
			return true
		}
		slots := h.placer.Place(w.job)
		if slots == nil {
			return false
		}
		if e.Now() > w.job.Recorded().Start {
			h.Late++
		}
		e.Start(w.job, slots)
		return true
	})
	for _, q := range e.Queues {
		e.RefuseAll(q, engine.Reason{Cause: model.Behind, Detail: "there was room, but the real scheduler did not start it"})
	}
}

// Carry starts the jobs that were already running when the record began, and
// leaves all others, and any that find no room, to another policy.
type Carry struct {
	engine.Scheduler
	Placer *Placer

	carried []*engine.Job
}

// Enqueue implements engine.Scheduler.
func (c *Carry) Enqueue(e *engine.Engine, j *engine.Job) {
	if j.Carried() && j.Preemptions == 0 {
		c.carried = append(c.carried, j)
	} else {
		c.Scheduler.Enqueue(e, j)
	}
}

// Schedule implements engine.Scheduler.
func (c *Carry) Schedule(e *engine.Engine) {
	for _, j := range c.carried {
		if slots := c.Placer.Place(j); slots != nil {
			e.Start(j, slots)
		} else {
			c.Scheduler.Enqueue(e, j)
		}
	}
	c.carried = nil
	c.Scheduler.Schedule(e)
}

// Observe passes events on to the other policy, if it wants them.
func (c *Carry) Observe(e *engine.Engine, ev engine.Event) {
	if o, ok := c.Scheduler.(engine.Observer); ok {
		o.Observe(e, ev)
	}
}

// Elapse implements engine.Observer.
func (c *Carry) Elapse(e *engine.Engine, to model.Time) {
	if o, ok := c.Scheduler.(engine.Observer); ok {
		o.Elapse(e, to)
	}
}
