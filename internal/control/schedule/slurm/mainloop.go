package slurm

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// nobody is the Submission of no job.
var nobody engine.Submission

// mainLoop starts jobs in order. The first that does not fit closes its
// partition's nodes to all that follow, whatever their partition. It knows
// nothing of backfill's plan. It reports whether it looked at all it needed to.
func (s *Scheduler) mainLoop(p engine.Pass, full bool) (complete bool) {
	defer s.compact()
	now, depth := p.Now(), 0
	copy(s.all, s.rooms.up)
	clear(s.blockers)
	clear(s.counts)
	s.round++
	if !s.backfills() {
		for _, q := range p.Queues() {
			p.ClearReasons(q)
		}
	}
	var stuck []*reservation
	anyOpen := s.all.atLeast(1)
	for _, w := range s.ordered() {
		if p.Err() != nil || !anyOpen && w.reservation == nil {
			break
		}
		if now < w.notBefore || s.passedOver(w) {
			continue
		}
		if most := s.cfg.PartitionJobDepth; most > 0 {
			key := counter{setting: "partition_job_depth", partition: w.partitionName}
			s.counts[key]++
			if s.counts[key] > most {
				s.passOver(w)
				continue
			}
		}
		depth++
		if !full && depth > s.cfg.DefaultQueueDepth+1 {
			return false
		}
		pool, inReservation := w.class.Queue().ID(), w.inReservation(now)
		if inReservation && now >= w.reservation.From && w.mayRun(now) && !slices.Contains(stuck, w.reservation) {
			started := s.try(p, w, w.reservation.set)
			if !started {
				stuck = append(stuck, w.reservation)
			}
		}
		if w.confined(now) || s.blockers[pool] != nobody || !w.mayRun(now) {
			s.passOver(w)
			continue
		}
		copy(s.among, s.all)
		name := s.avoidReservations(s.among, now, now+w.limit)
		if name != "" {
			p.Refuse(w.class.Class, engine.Reason{Cause: model.Reserved, Detail: name})
		}
		if inReservation {
			s.addReserved(s.among, w.reservation, now)
		}
		started := s.try(p, w, s.among)
		s.passOver(w)
		if !started && !inReservation && s.mayReserve(w, now) && (p.Autoscaled() || s.holdsUpOthers(w.class)) {
			s.blockers[pool] = w.job.Submission()
			s.all.removeAll(s.rooms.pools[pool])
			anyOpen = s.all.atLeast(1)
		}
	}
	return true
}

// holdsUpOthers reports whether a job that did not fit in s.among closes its partition. It does
// not if it only lacks nodes that are down or reserved, unless the partition has too few of any kind.
func (s *Scheduler) holdsUpOthers(cl *class) bool {
	if s.all.lacks(cl.width, s.rooms.pools[cl.Queue().ID()]) > 0 {
		return true
	}
	clear(s.usable)
	for _, part := range cl.Shape().Parts {
		s.usable.addAll(s.rooms.roomOf(part.Need).allowed)
	}
	return s.among.lacks(cl.width, s.usable) == 0 &&
		s.among.lacks(cl.leastNodes, s.rooms.roomOf(cl.largest).allowed) == 0
}

// try starts a job on some of the given nodes, or else preempts for it if it may.
func (s *Scheduler) try(p engine.Pass, w *waiter, among nodeSet) bool {
	slots := s.place(w, among)
	if slots == nil && s.cfg.Preempt != preemptNone {
		s.preemptFor(p, w, among)
	}
	if slots != nil {
		p.Admit(w.job) // its hold may be out of date
		p.Start(w.job, slots)
	}
	return slots != nil
}
