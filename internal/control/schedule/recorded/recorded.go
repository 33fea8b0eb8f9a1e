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
	record   func(*engine.Job) *model.Recorded
	byName   map[string]*cluster.Node
	among    among
	pinned   *cluster.Placer
	fallback schedule.Placer
}

// NewPlacer returns a placer for the nodes that c has now.
func NewPlacer(c *cluster.Cluster, record func(*engine.Job) *model.Recorded, fallback schedule.Placer) *Placer {
	p := &Placer{record: record, byName: c.ByName(), fallback: fallback}
	p.pinned = cluster.NewPlacer(c, &p.among)
	return p
}

// Place returns nil if there is no room. The next call may overwrite the result.
func (p *Placer) Place(j *engine.Job) []cluster.Slot {
	p.among = p.among[:0]
	if r := p.record(j); r != nil {
		for _, name := range r.Nodes {
			if n := p.byName[name]; n != nil {
				p.among = append(p.among, n)
			}
		}
	}
	if len(p.among) > 0 {
		if slots := p.pinned.Place(j.Shape()); slots != nil {
			return slots
		}
	}
	return p.fallback.Place(j.Shape())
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
	clock  engine.Clock
	placer *Placer
	due    []engine.Ref
	// Late counts the jobs that could not start on time.
	Late int
}

// NewHistory returns the policy.
func NewHistory(clock engine.Clock, placer *Placer) *History {
	return &History{clock: clock, placer: placer}
}

// Enqueue implements engine.Scheduler.
func (h *History) Enqueue(v engine.View, j *engine.Job) {
	ref := j.Ref()
	switch r := h.placer.record(j); {
	case r == nil:
	case r.Start <= v.Now():
		h.due = append(h.due, ref)
	default:
		h.clock.At(r.Start, engine.WhileJobsWait, func() {
			h.due = append(h.due, ref)
			h.clock.Reschedule()
		})
	}
}

// Schedule implements engine.Scheduler.
func (h *History) Schedule(p engine.Pass) {
	for _, ref := range h.due {
		if ref.Current() {
			h.try(p, ref.Job())
		}
	}
	h.due = slices.DeleteFunc(h.due, func(ref engine.Ref) bool { return !ref.Current() })
	p.RefuseAll(engine.Reason{Cause: model.Behind, Detail: "there was room, but the real scheduler did not start it"})
}

func (h *History) try(p engine.Pass, j *engine.Job) {
	slots := h.placer.Place(j)
	if slots == nil {
		return
	}
	if p.Now() > h.placer.record(j).Start {
		h.Late++
	}
	p.Start(j, slots)
}
