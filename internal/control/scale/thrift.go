package scale

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/control/scale/learn"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file turns what cheapest has learned into its outlook, its idle timeouts and the purchases that it puts off.

// thrift is what only cheapest remembers.
type thrift struct {
	past   *learn.Past
	lulls  []learn.Lulls  // by group
	likely []decide.Shape // scratch
	// lifted is set from when the guard had to be lifted until a node goes, and started if a job has at this instant.
	lifted, started bool
}

// beThrifty has the controller learn from a run, and steer its work.
func (c *Controller) beThrifty(w *control.Wiring) {
	c.thrift = &thrift{past: learn.NewPast(w.Engine.World().Began()), lulls: make([]learn.Lulls, len(c.Types))}
	w.Cluster.Steer(leastAdded{})
	w.Cluster.SetCompany(func(need *cluster.Need) cluster.Company { return companyFor(w.Cluster.Groups, need) })
}

func (c *Controller) startupDelay(g *cluster.Group) model.Time {
	return *cmp.Or(g.StartupDelay, &c.settings.StartupDelay)
}

// learnFrom takes in an event.
func (c *Controller) learnFrom(v engine.View, ev engine.Event) {
	if c.thrift == nil {
		return
	}
	switch ev.Kind {
	case engine.NodeLeft:
		c.thrift.lifted = false
		return
	case engine.NodeLaunched:
		c.thrift.lulls[ev.Node.Group.ID].Launched(v.Now())
		return
	case engine.NodeJoined:
		// The nodes that a run begins with have their whole timeout, as nothing is known yet.
		if c.members[ev.Node.ID].launched != 0 {
			c.noteLull(ev.Node, v.Now())
		}
		return
	}
	c.thrift.past.Observe(v, ev)
	c.thrift.started = c.thrift.started || ev.Kind == engine.Started
	if ev.Kind == engine.Started || ev.Kind.Stopped() {
		for _, s := range ev.Job.Slots() {
			c.noteLull(c.cluster.Nodes[s.Node], v.Now())
		}
	}
}

// noteLull is for a node on which a job has started or stopped, or that has joined.
func (c *Controller) noteLull(n *cluster.Node, now model.Time) {
	m, lulls := &c.members[n.ID], &c.thrift.lulls[n.Group.ID]
	if m.inLull == n.Idle() {
		return
	}
	m.inLull = n.Idle()
	if !n.Idle() {
		lulls.Used(n, now)
		return
	}
	// A restart costs the time that the node takes to start and, if jobs already wait too much, as much again.
	restart, most := c.startupDelay(n.Group), c.Types[n.Group.ID].IdleTimeout
	if c.thrift.past.InDebt() {
		restart *= 2
	}
	m.early = most - lulls.Timeout(restart, most)
	lulls.Begin(n, now)
}

// whyEarly words the removal of an idle node before its type's timeout.
func (c *Controller) whyEarly(n *decide.Node) string {
	return fmt.Sprintf("idle for %s, and not likely to be wanted soon enough to repay a start of %s",
		n.Idle, c.startupDelay(c.cluster.Groups[n.Type]))
}

func (c *Controller) outlook(f engine.Fleet) decide.Outlook {
	return decide.Outlook{
		Likely:     func() []decide.Shape { return c.sampleRunning(f.View()) },
		Unevenness: c.thrift.past.Unevenness(),
		Charge:     c.scarcity(),
	}
}

// sampleRunning takes the jobs that run now for the work that is likely to follow them.
func (c *Controller) sampleRunning(v engine.View) []decide.Shape {
	const size = 64
	running, sample := v.Running(), c.thrift.likely[:0]
	stride := len(running)/size + 1
	for i := 0; i < len(running); i += stride {
		if running[i].Endless() {
			continue
		}
		for _, s := range c.wantOf(running[i].Class()).group.Units() {
			sample = append(sample, decide.Shape{Bundle: s.Bundle, Count: s.Count * stride})
		}
	}
	c.thrift.likely = sample
	return sample
}

// scarcity returns a charge on each node, so that small ones do not use up max_workers.
// It rises from nothing when half are in use to their mean price when all are.
func (c *Controller) scarcity() float64 {
	workers, perHour := 0.0, 0.0
	for _, g := range c.cluster.Groups {
		if g.Max > 0 && g.Price != nil {
			workers += float64(g.Alive)
			perHour += float64(float64(g.Alive) * float64(g.Price.PerHour))
		}
	}
	if workers == 0 {
		return 0
	}
	return max(0, 2*workers/float64(max(c.MaxWorkers, 1))-1) * perHour / workers
}

// putOff splits off the last picks, as far as running jobs are likely to make room for their
// work and the waiting is affordable. until is when the first of that work has waited too long.
func (c *Controller) putOff(now model.Time, picks []decide.Pick) (buy, later []decide.Pick, until model.Time) {
	spare, longest := c.thrift.past.Spare()
	until = model.Never
	if spare <= 0 {
		return picks, nil, until
	}
	for _, p := range slices.Backward(picks) {
		jobs, due := 0.0, model.Never
		patient := p.Purpose == decide.ForDemand
		for i := 0; i < len(p.Demand) && patient; i++ {
			w := c.owner(p.Demand[i].Bundle)
			patient = w != nil && !w.isGroup && c.mayInherit(w)
			if patient {
				jobs += float64(p.Demand[i].Count)
				due = min(due, w.class.First().Since()+longest)
			}
		}
		if patient && due > now && jobs <= spare {
			spare -= jobs
			later, until = append(later, p), min(until, due)
		} else {
			buy = append(buy, p)
		}
	}
	slices.Reverse(buy)
	return buy, later, until
}

// mayInherit reports whether jobs run on some type where a class could take their place.
func (c *Controller) mayInherit(w *want) bool {
	need := w.class.Shape().Parts[0].Need
	return slices.ContainsFunc(c.cluster.Groups, func(g *cluster.Group) bool {
		welcome := !c.Guarded || need.Company == nil || need.Company[g.ID] == 0
		return w.size.fits[g.ID] && welcome && g.Present > g.IdleNodes() && (need.GPU == 0 || g.Allocated > 0)
	})
}
