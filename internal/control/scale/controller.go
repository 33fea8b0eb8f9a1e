// Package scale runs an autoscaler on the engine's clock. Package decide
// holds the rules of one round; this one says when rounds happen, shows the
// rules the cluster, carries out their decisions and records why.
//
// Rounds fall on a grid of Settings.Interval from the run's first instant, but a
// round that could change nothing is never played.
package scale

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Controller is an engine.Autoscaler and an engine.Observer.
type Controller struct {
	settings *Settings
	view
	journal
	review
	thrift *thrift // nil but for cheapest

	keepAlive engine.KeepAlive // of its rounds
	queue     backlog
	restock   []model.Time // by group: the end of the latest outage in which a launch failed
	failed    int          // how many launches have failed first in their outage

	spareWorkspace decide.Workspace // for a second decision in one round
	newlyStopped   []stoppedWant    // scratch
	anyStopped     bool             // the latest round found no node for some work that needs company

	holdChanges uint64     // as last seen
	jobsMoved   bool       // since the last round
	nodesCame   bool       // likewise: launched or joined
	unsettled   bool       // the next round must be played in full, even if no job waits
	holding     bool       // an idle node is being kept for a reason that jobs may end
	due         model.Time // when the first idle node times out, or a purchase can be put off no longer
	lastRound   model.Time
	wake        model.Time // the earliest timer set and not yet reached

	// futile counts the times that a node launched since cycle began has come
	// and gone with no job starting, ending or still to do so.
	futile int
	cycle  model.Time
}

// maxFutile is when the autoscaler is taken to be going round in circles, as
// Ray does when its nodes are of no use to the job at the head of the queue.
const maxFutile = 3

// newController returns an autoscaler for the groups of c that have a maximum.
func newController(c *cluster.Inventory, s *Settings, rules *Rules) *Controller {
	return &Controller{
		settings: s, view: newView(c, s, rules), journal: journal{limitByWhy: map[string]*limit{}},
		queue: backlog{byType: make([]int, len(c.Groups))}, restock: make([]model.Time, len(c.Groups)),
		keepAlive: s.KeepAlive(), unsettled: true, due: model.Never, wake: model.Never, lastRound: -model.Never,
	}
}

// Request replaces the standing request_resources. No bundles cancel it.
func (c *Controller) Request(bundles []model.Bundle) {
	c.Requested = nil
	for _, b := range bundles {
		c.Requested = append(c.Requested, decide.Shape{Bundle: c.Space.Bundle(amounts(b.Resources)), Count: b.Count})
	}
	c.unsettled = true
}

// Observe implements engine.Observer.
func (c *Controller) Observe(v engine.View, ev engine.Event) {
	switch ev.Kind {
	case engine.NodeLaunched, engine.NodeJoined:
		c.enrol(ev.Node, v.Now())
		c.nodesCame = true
		c.learnFrom(v, ev)
		if ev.Kind == engine.NodeJoined {
			c.due = min(c.due, c.expiry(ev.Node))
		}
	case engine.NodeLeft:
		c.learnFrom(v, ev)
		if !c.members[ev.Node.ID].removed {
			c.unsettled = true
			if ev.Node.Group.Max > 0 {
				c.note(entry{at: v.Now(), action: result.NodeLost, node: ev.Node, reason: ev.Detail})
			}
		}
	default:
		c.jobsMoved = true
		c.futile, c.cycle = 0, v.Now()
		c.stir(ev.Job.Class())
		c.learnFrom(v, ev)
	}
	if ev.Kind != engine.Started && !ev.Kind.Stopped() {
		return
	}
	for _, s := range ev.Job.Slots() {
		n := c.cluster.Nodes[s.Node]
		c.touch(n)
		if n.Idle() {
			m := &c.members[n.ID]
			m.idleSince, m.keptFor = v.Now(), ""
			c.due = min(c.due, c.expiry(n))
		}
	}
}

// expiry returns the first instant at which an idle node has timed out.
func (c *Controller) expiry(n *cluster.Node) model.Time {
	if n.Group.Max == 0 || n == c.head {
		return model.Never
	}
	m := &c.members[n.ID]
	return min(m.idleSince+c.Types[n.Group.ID].IdleTimeout-m.early+c.rules.grace, model.Never)
}

// Scale implements engine.Autoscaler.
func (c *Controller) Scale(f engine.Fleet) {
	if c.holdChanges != f.HoldChanges() {
		c.holdChanges = f.HoldChanges()
		c.jobsMoved = true
		if c.thrift != nil {
			c.thrift.past.SetWaiting(f.Now(), f.Admitted())
		}
	}
	c.keepGuard(f)
	now := f.Now()
	if now >= c.wake {
		c.wake = model.Never
	}
	next := c.nextRound(f)
	if next == now {
		c.round(f)
		c.keepGuard(f) // a node may have gone
		next = c.nextRound(f)
	}
	if next < c.wake {
		c.wake = next
		f.At(next, c.keepAlive, nil)
	}
}

// planRequests makes each of a workload's request_resources at its time. They are in time order.
func (c *Controller) planRequests(clock engine.Clock, requests []model.CapacityRequest) {
	for _, r := range requests {
		clock.At(r.At, c.keepAlive, func() { c.Request(r.Bundles) })
	}
}

// nextRound returns when the next round that could matter falls, or Never.
func (c *Controller) nextRound(f engine.Fleet) model.Time {
	at := c.due
	if c.unsettled || c.nodesCame || c.jobsMoved && (f.Waiting() > 0 || c.holding || len(c.binding) > 0) {
		at = f.Now()
	}
	if at >= model.Never || c.futile >= maxFutile {
		return model.Never
	}
	return f.NextRound(max(at, f.Now(), c.lastRound+1), c.settings.Interval)
}

func (c *Controller) round(f engine.Fleet) {
	now := f.Now()
	quiet, grew := !c.unsettled && !c.holding && c.due > now, c.nodesCame
	c.lastRound = now
	c.jobsMoved, c.nodesCame = false, false
	c.showWork(f)
	for _, g := range c.cluster.Groups {
		c.Types[g.ID].SoldOut = g.InStockAt(f.Now(), f.Began()) > now
	}
	switch {
	case quiet && !grew && !c.guardMatters() && c.saturated():
		c.explainWaits(f, c.refusal())
		return
	case !c.unsettled && !grew && c.saturated() && c.allIdleWanted():
		c.holding, c.due = true, model.Never
		c.explainWaits(f, c.refusal())
		return
	case quiet && c.rules.whenCovered != nil && c.covered():
		c.explainWaits(f, c.rules.whenCovered(c, f))
		return
	}
	c.showNodes(now, c.queue.picks)

	c.unsettled = false // until something that the round does calls for another
	out := c.rules.round(c, f)
	c.explainWaits(f, out)
	c.unsettled = c.unsettled || out.RequestUnmet && len(out.Remove) > 0

	c.due = cmp.Or(out.putOffUntil, model.Never)
	for i, n := range c.shown {
		if c.Nodes[i].Busy {
			continue
		}
		if at := c.expiry(n); n.State == cluster.Up && at > now {
			c.due = min(c.due, at)
		}
	}
}

// remove carries out removals and notes the idle nodes that stay.
func (c *Controller) remove(f engine.Fleet, removals []decide.Removal, holds []decide.Hold) {
	c.holding = false
	for _, h := range holds {
		n := c.shown[h.Node]
		c.holding = c.holding || !c.rules.lasting(h.Purpose, n.Group)
		if m := &c.members[n.ID]; m.keptFor != h.Purpose && n.Group.Max > 0 {
			m.keptFor = h.Purpose
			c.note(entry{at: f.Now(), action: result.NodeKept, node: n, reason: string(h.Purpose)})
		}
	}
	var cancelled []int
	for _, r := range removals {
		if r.Node >= len(c.shown) {
			cancelled = append(cancelled, r.Node-len(c.shown))
			continue
		}
		n, why := c.shown[r.Node], r.Why(&c.Situation)
		if n.Group.Max == 0 {
			continue
		}
		m := &c.members[n.ID]
		m.removed = true
		if r.Cause == decide.Idle && m.early > 0 {
			why = c.whyEarly(&c.Nodes[r.Node])
		}
		if m.launched > c.cycle && f.Waiting() > 0 && !f.Working() && !c.awaitsStock(f) {
			c.futile++
			c.cycle = f.Now()
		}
		c.note(entry{at: f.Now(), action: result.NodeRemoved, node: n, cause: r.Cause, reason: why})
		f.Remove(n, why)
		c.unsettled = c.unsettled || f.Waiting() > 0 || r.Cause != decide.Idle
	}
	slices.Sort(cancelled)
	for _, at := range slices.Backward(cancelled) {
		c.queue.cancel(at)
	}
}

func (c *Controller) launch(f engine.Fleet, p decide.Pick) {
	if f.Err() != nil {
		return
	}
	g := c.cluster.Groups[p.Type]
	delay := c.startupDelay(g)
	n := f.Launch(g, delay)
	c.members[n.ID].launched = f.Now() + 1
	if c.settings.untilIdle() {
		f.At(f.Now()+delay, engine.Always, nil)
	}
	c.note(entry{at: f.Now(), action: result.NodeLaunched, node: n, pick: p})
}
