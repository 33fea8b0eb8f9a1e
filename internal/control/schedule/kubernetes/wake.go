package kubernetes

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file says which parked pods are tried again: those refused by a filter that cares about what has happened.

// refusals is the filters that were the first to refuse a pod on some node.
type refusals struct{ room, spread, affinity bool }

// refusalsOf is for a shape that has rules between pods, and fits nowhere.
func refusalsOf(c *cluster.Cluster, s *cluster.Shape) (r refusals) {
	if s.Size > 1 {
		return refusals{room: true, spread: true, affinity: true}
	}
	need := s.Parts[0].Need
	if !c.HasRoom(need) {
		return refusals{room: true}
	}
	filter := c.Filter(need)
	for _, n := range c.Nodes {
		if !n.Present() || !need.Allowed[n.Group.ID] {
			continue
		}
		if !n.Fits(need) {
			r.room = true
			continue
		}
		switch filter.Refusal(n.ID) {
		case cluster.PortTaken:
			r.room = true
		case cluster.Skewed, cluster.NoDomain:
			r.spread = true
		default:
			r.affinity = true
		}
	}
	return r
}

// news is what has happened since the parked pods were last looked at.
type news struct {
	freed bool // a pod has stopped
	nodes bool // one has come, gone, opened or closed
	// started and stopped have the pods that others can notice.
	started, stopped []*model.Pod
}

func (n *news) add(shape *cluster.Shape, stopped bool, c *cluster.Cluster) {
	pods := &n.started
	if stopped {
		n.freed, pods = true, &n.stopped
	}
	if !c.BearsOnOthers(shape) {
		return
	}
	for _, part := range shape.Parts {
		if part.Need.Pod.Noticed() {
			*pods = append(*pods, part.Need.Pod)
		}
	}
}

// concerns reports whether a lane with rules between pods is woken. Unlike in Kubernetes, it also is by the end of
// a pod whose own anti-affinity kept it out, or of the last one that it required. There it would wait five minutes.
func (n *news) concerns(l *lane) bool {
	if n.nodes || n.freed && l.refusedBy.room {
		return true
	}
	return slices.ContainsFunc(l.class.Shape().Parts, func(part cluster.Part) bool {
		pod := part.Need.Pod
		if pod == nil {
			return false
		}
		bearsOn := func(other *model.Pod) bool {
			return l.refusedBy.spread && pod.SpreadsWith(other) || l.refusedBy.affinity && pod.Draws(other)
		}
		keptOut := func(other *model.Pod) bool { return l.refusedBy.affinity && (pod.Shuns(other) || other.Shuns(pod)) }
		return slices.ContainsFunc(n.started, bearsOn) || slices.ContainsFunc(n.stopped, bearsOn) ||
			slices.ContainsFunc(n.stopped, keptOut)
	})
}

// wake activates the lanes that the news concerns, and forgets it.
func (s *scheduler) wake(p engine.Pass) {
	n := &s.news
	n.nodes = s.states != s.cluster.StateChanges
	s.states = s.cluster.StateChanges
	if n.nodes && s.evictor != nil {
		s.evictor.forget()
	}
	moreRoom := n.freed || n.nodes
	if moreRoom && p.Admitted() > 0 {
		s.wakeThoseWithRoom(p)
	}
	if moreRoom || len(n.started) > 0 {
		s.wakeWatched(moreRoom)
	}
	*n = news{started: n.started[:0], stopped: n.stopped[:0]}
}

func (s *scheduler) wakeThoseWithRoom(p engine.Pass) {
	for _, q := range p.Queues() {
		if q.Admitted() == 0 {
			continue
		}
		for _, class := range q.WithRoom() {
			if class.Admitted() == 0 || class.ID() >= len(s.queue.byClass) || s.cluster.Filters(class.Shape()) {
				continue
			}
			for _, l := range s.queue.byClass[class.ID()] {
				s.queue.activate(l)
			}
		}
	}
}

func (s *scheduler) wakeWatched(moreRoom bool) {
	var woken, left []*lane // of those with rules between pods
	s.watched = slices.DeleteFunc(s.watched, func(l *lane) bool {
		l.watched = l.first() != nil
		return !l.watched
	})
	for _, l := range s.watched {
		ruled := s.cluster.Filters(l.class.Shape())
		switch {
		case l.active:
		case ruled && s.news.concerns(l):
			woken = append(woken, l)
		case ruled:
			left = append(left, l)
		case moreRoom && (l.splits || len(l.class.Shape().Parts) > 1 || s.evictor.outranksSome(l)):
			s.queue.activate(l)
		}
	}
	if moreRoom { // which wakes every pod that has no such rules
		s.queue.toFront(left)
	} else {
		s.queue.toBack(woken)
	}
	for _, l := range woken {
		s.queue.activate(l)
	}
}
