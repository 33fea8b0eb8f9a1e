package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// scheduler tries pods in rounds. What happens in one round wakes pods for the next, as a binding is
// reported to kube-scheduler only when it has gone on to other pods.
type scheduler struct {
	cluster  *cluster.Cluster
	profiles profiles
	placer   *cluster.Placer
	evictor  *evictor // nil if all pods have one priority

	queue queue
	// arrived is the lanes that have a new pod.
	arrived []*lane
	// watched is the lanes that cannot be left until their class has room.
	watched []*lane
	news    news
	states  int // the cluster's StateChanges, when pods were last woken

	// evicted is the victims that have yet to come back.
	evicted  []engine.Ref
	evicting bool

	// splits is set if the pods of an independent job may start apart.
	splits bool
	// restTurn is the turn that the rest of a job keeps while some of its pods are being started, or else 0.
	restTurn uint64
}

// Splits implements engine.Splitter.
func (s *scheduler) Splits(*engine.Job) bool { return s.splits }

// Enqueue implements engine.Scheduler.
func (s *scheduler) Enqueue(_ engine.View, j *engine.Job) {
	if s.evicting {
		s.evicted = append(s.evicted, j.Ref())
		return
	}
	s.add(j)
}

func (s *scheduler) add(j *engine.Job) {
	shape := j.Shape()
	evicts := s.evictor != nil && !j.Owner().NonPreempting && s.profileOf(shape).preempts
	l := s.queue.laneOf(j, evicts, s.splits && j.Independent() && shape.Size > 1)
	s.queue.add(l, j, s.restTurn)
	s.arrived = append(s.arrived, l)
	// The placer may find room for unequal bundles where the engine finds none.
	if !l.watched && (evicts || l.splits || len(shape.Parts) > 1 || s.cluster.Filters(shape)) {
		l.watched = true
		s.watched = append(s.watched, l)
	}
}

func (s *scheduler) profileOf(shape *cluster.Shape) *profile {
	return s.profiles.of(shape.Parts[0].Need.Pod)
}

// Observe implements engine.Observer.
func (s *scheduler) Observe(_ engine.View, ev engine.Event) {
	switch {
	case ev.Ahead != nil:
		s.news.add(ev.Ahead.Shape, ev.Kind == engine.AheadStopped, s.cluster)
		if s.evictor != nil {
			s.evictor.forget()
		}
	case ev.Kind == engine.Started || ev.Kind.Stopped():
		s.news.add(ev.Job.Shape(), ev.Kind.Stopped(), s.cluster)
		if s.evictor != nil {
			s.evictor.observe(ev)
		}
	}
}

// Schedule implements engine.Scheduler.
func (s *scheduler) Schedule(p engine.Pass) {
	for p.Err() == nil {
		s.wake(p)
		for _, l := range s.arrived {
			s.queue.activate(l)
		}
		s.arrived = s.arrived[:0]
		switch {
		case len(s.queue.active) > 0:
			s.round(p)
		case len(s.evicted) > 0:
			s.recreate()
		default:
			return
		}
	}
}

// round tries the active pods. It is cut short by an eviction, whose room a pod of higher priority may take.
func (s *scheduler) round(p engine.Pass) {
	for l := s.queue.pop(); l != nil && p.Err() == nil; l = s.queue.pop() {
		if l.isHopeless() { // the room is taken, so most of the others are too
			s.queue.parkHopeless()
			continue
		}
		j, slots := l.pods[0].ref.Job(), s.place(l)
		if slots != nil {
			p.Start(j, slots)
			l.pods = l.pods[1:]
			s.queue.activate(l)
			continue
		}
		if l.splits && s.startSome(p, l) {
			s.queue.activate(l)
			continue
		}
		if s.evictFor(p, l) {
			return
		}
		p.NoRoom(l.class)
		if s.cluster.Filters(j.Shape()) {
			l.refusedBy = refusalsOf(s.cluster, j.Shape())
		}
	}
}

// place returns slots for a lane's first pod, or nil. It takes its nominated node unscored.
func (s *scheduler) place(l *lane) []cluster.Slot {
	nominated := l.pods[0].nominated
	l.pods[0].nominated = nil
	if nominated != nil && s.cluster.CanTake(nominated) {
		return nominated
	}
	if l.class.Shape().Size == 1 && l.class.LacksRoom() {
		return nil
	}
	return s.placer.Place(l.class.Shape())
}

// startSome starts those pods of a lane's first job that have room, and reports whether there were any.
func (s *scheduler) startSome(p engine.Pass, l *lane) bool {
	first, shape := l.pods[0], l.class.Shape()
	var slots []cluster.Slot
	trial := s.cluster.Try()
	for len(slots) < shape.Size-1 {
		next := s.placer.Place(s.cluster.WithSize(shape, 1))
		if next == nil {
			break
		}
		trial.Take(next...)
		slots = append(slots, next...)
	}
	trial.Undo()
	if slots == nil {
		return false
	}
	l.pods = l.pods[1:]
	s.restTurn = first.turn
	p.StartAhead(first.ref.Job(), slots)
	s.restTurn = 0
	return true
}

// evictFor evicts pods for a lane's first, and reports whether it did.
func (s *scheduler) evictFor(p engine.Pass, l *lane) bool {
	if !s.evictor.outranksSome(l) {
		return false
	}
	victims, slots := s.evictor.victims(p, l, s.profileOf(l.class.Shape()))
	if len(victims) == 0 {
		return false
	}
	s.evicting = true
	for _, victim := range victims {
		p.Requeue(victim)
	}
	s.evicting = false
	s.queue.nominate(l, slots)
	return true
}

// recreate brings back the first victim by name, as its controller would once all else has settled.
func (s *scheduler) recreate() {
	first := slices.MinFunc(s.evicted, func(a, b engine.Ref) int { return cmp.Compare(a.Job().ID(), b.Job().ID()) })
	s.evicted = slices.DeleteFunc(s.evicted, func(ref engine.Ref) bool { return ref == first })
	if first.Current() {
		s.add(first.Job())
	}
}
