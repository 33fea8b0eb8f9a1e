package cluster

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Monitor knows whether a shape fits, and why not, at a cost that follows the
// changes that bear on it. It sees only lasting ones: do not ask inside a WhatIf.
type Monitor struct {
	listener Listener
	own      *tally
	c        *Cluster
	shape    *Shape

	// The rest is set when it is first asked for a cause.
	gpuOnly, anyGroup *tally // of the shape less a demand; nil if it makes no such demand
	unruled           *tally
	gauge             *gauge
	wants             levels
}

// tracker is what all monitors share.
type tracker struct {
	tallies map[tallyKey]*tally
	opaque  []*tally
	counted []*tally         // the others
	changes []pastRoom       // since the last Settle, one for each node
	gauges  map[*bool]*gauge // by the first of a shared list of groups
	// ungauged is the groups that have changed since the gauges were read, and moved is scratch.
	ungauged []*Group
	moved    []*gauge
}

type pastRoom struct {
	node    *Node
	room    Extent
	company uint8
}

// isGuarded reports whether the node may lack company now, or may have then.
func (p pastRoom) isGuarded() bool { return p.node.guarded || p.company < math.MaxUint8 }

// isLike reports whether the node has changed just as another has, which now has some room.
func (p pastRoom) isLike(other pastRoom, now Extent) bool {
	return !p.isGuarded() && p.room == other.room && p.node.Group == other.node.Group && p.node.Extent() == now
}

// Listener is told, as monitors settle, when one may have a new answer. It must not use the cluster then.
type Listener interface {
	FitChanged(fits bool)
	LackChanged()
}

// Monitor begins to follow a shape. listener may be nil if it is never asked for a cause.
func (c *Cluster) Monitor(s *Shape, listener Listener) *Monitor {
	c.SettleFits()
	m := &Monitor{c: c, shape: s, listener: listener}
	m.own = c.follow(s, follower{listener, true})
	return m
}

// Stop ends the monitor.
func (m *Monitor) Stop() {
	m.c.unfollow(m.own, follower{m.listener, true})
	m.c.unfollow(m.gpuOnly, follower{m.listener, false})
	m.c.unfollow(m.anyGroup, follower{m.listener, false})
	m.c.unfollow(m.unruled, follower{m.listener, false})
	if m.gauge != nil {
		m.gauge.remove(m)
	}
}

// willChange notes a lasting change to a node, before it is made.
func (c *Cluster) willChange(n *Node) {
	if g := n.Group; !g.ungauged {
		g.ungauged = true
		c.tracker.ungauged = append(c.tracker.ungauged, g)
	}
	if !n.unsettled && len(c.tracker.tallies) > 0 {
		n.unsettled = true
		c.tracker.changes = append(c.tracker.changes, pastRoom{n, n.Extent(), n.Company()})
	}
}

// SettleFits brings every monitor's Fits up to date.
func (c *Cluster) SettleFits() {
	if len(c.tracker.changes) > 0 {
		c.recount()
	}
}

// Settle brings every monitor up to date.
func (c *Cluster) Settle() {
	c.SettleFits()
	if len(c.tracker.ungauged) > 0 {
		c.readGauges()
	}
}

func (c *Cluster) recount() {
	if c.whatIfs > 0 {
		panic("a monitor was asked inside a what-if")
	}
	t := &c.tracker
	alike := int64(0) // a wide job changes many nodes in the same way
	for i, was := range t.changes {
		was.node.unsettled = false
		if was.isGuarded() {
			was.node.Group.recountGuarded(was)
			continue
		}
		alike++
		is := was.node.Extent()
		if i+1 < len(t.changes) && t.changes[i+1].isLike(was, is) {
			continue
		}
		if is != was.room {
			was.node.Group.recount(was.room, is, alike)
		}
		alike = 0
	}
	for _, opaque := range t.opaque {
		usable := func(was pastRoom) bool { return opaque.opaque.Uses(was.node.Group) }
		if c.Filters(opaque.opaque) || slices.ContainsFunc(t.changes, usable) {
			opaque.set(c.Fits(opaque.opaque))
			opaque.tellOfLack()
		}
	}
	t.changes = t.changes[:0]
}

// Fits is Cluster.Fits as of the last Settle or SettleFits.
func (m *Monitor) Fits() bool { return m.own.fits }

// Lack says why a shape that does not fit does not, as of the last Settle. It
// blames the demand without which it would fit, or else goes by the totals.
func (m *Monitor) Lack() model.Cause {
	if m.gauge == nil {
		m.followCauses()
	}
	enough := func(level int) bool { return m.gauge.levels[level] >= m.wants[level] }
	main, withClosed := freeGPU, gpuWithClosed
	if m.wants[freeGPU] == 0 {
		main, withClosed = freeCPU, cpuWithClosed
	}
	switch {
	case m.RuledOut():
		return model.Fragmented
	case m.gpuOnly != nil && m.gpuOnly.fits:
		return model.Stranded
	case m.anyGroup != nil && m.anyGroup.fits:
		return model.WrongModel
	case m.gauge.levels[main] < m.wants[withClosed] && enough(withClosed):
		return model.NodesDown
	case !enough(main) || !enough(freeSlots) || !m.gauge.hasNamed(m.shape.Sum.Named):
		return model.Full
	case !enough(freeCPU) || !enough(freeMemory):
		return model.Stranded
	}
	return model.Fragmented
}

// RuledOut reports whether a shape that has a Lack would fit but for the rules between pods.
func (m *Monitor) RuledOut() bool { return m.unruled != nil && m.unruled.fits }

func (m *Monitor) followCauses() {
	c, s := m.c, m.shape
	if s.gauge == nil {
		c.relax(s)
		s.gauge = c.gaugeFor(s)
	}
	if s.gpuOnly != nil {
		m.gpuOnly = c.follow(s.gpuOnly, follower{m.listener, false})
	}
	if s.anyGroup != nil {
		m.anyGroup = c.follow(s.anyGroup, follower{m.listener, false})
	}
	if s.unruled != nil {
		m.unruled = c.follow(s.unruled, follower{m.listener, false})
	}
	m.gauge, m.wants = s.gauge, wantedBy(&s.Sum)
	m.gauge.add(m)
}

func (c *Cluster) relax(s *Shape) {
	choosy := slices.ContainsFunc(s.Request.Bundles, func(b model.Bundle) bool { return len(b.Where) > 0 })
	if c.Filters(s) {
		r := *s.Request
		r.Bundles = slices.Clone(r.Bundles)
		for i := range r.Bundles {
			r.Bundles[i].Pod = nil
		}
		s.unruled = c.compile(&r, s.Pool)
	}
	if s.Sum.GPU > 0 && (s.Sum.CPU > 0 || s.Sum.Memory > 0) {
		r := *s.Request
		r.Bundles, r.Total = slices.Clone(s.bundles), false
		for i := range r.Bundles {
			r.Bundles[i].CPU, r.Bundles[i].Memory = 0, 0
		}
		s.gpuOnly = c.compile(&r, s.Pool)
	}
	if len(s.Request.Models) > 0 || len(s.Request.Where) > 0 || choosy {
		r := *s.Request
		r.Models, r.Where, r.Bundles = nil, nil, slices.Clone(r.Bundles)
		for i := range r.Bundles {
			r.Bundles[i].Resources = r.Bundles[i].OfAnyModel()
			r.Bundles[i].Where = nil
		}
		s.anyGroup = c.compile(&r, s.Pool)
	}
}
