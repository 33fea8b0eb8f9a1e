package slurm

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// mainLoop starts jobs in order. The first that does not fit closes its
// partition's nodes to all that follow, whatever their partition. It knows
// nothing of backfill's plan. It reports whether it looked at all it needed to.
func (s *Scheduler) mainLoop(e *engine.Engine, full bool) (complete bool) {
	defer s.compact()
	now, depth := e.Now(), 0
	copy(s.all, s.rooms.up)
	clear(s.blockers)
	clear(s.cycle.counts)
	var stuck []*reservation
	for _, w := range s.queue {
		if e.Err() != nil || !s.all.atLeast(1) && w.reservation == nil {
			break
		}
		if most := s.cfg.PartitionJobDepth; most > 0 {
			key := counter{partition: w.partition}
			s.cycle.counts[key]++
			if s.cycle.counts[key] > most {
				continue
			}
		}
		depth++
		if !full && depth > s.cfg.DefaultQueueDepth+1 {
			return false
		}
		pool := w.class.Queue.ID
		if w.inReservation(now) {
			if r := w.reservation; s.mayRun(w, now) && !slices.Contains(stuck, r) && !s.try(e, w, r.set) {
				stuck = append(stuck, r)
			}
			continue
		}
		if s.blockers[pool] != nil || !s.mayRun(w, now) {
			continue
		}
		copy(s.among, s.all)
		if name := s.avoidReservations(s.among, now, now+w.limit); name != "" {
			w.class.verdict = engine.Reason{Cause: model.Reserved, Detail: name}
		}
		if !s.try(e, w, s.among) && s.mayReserve(w, now) {
			s.blockers[pool] = w.job.Job
			s.all.removeAll(s.rooms.pools[pool])
		}
	}
	return true
}

// try starts a job on some of the given nodes, by preempting if it must and may.
func (s *Scheduler) try(e *engine.Engine, w *waiter, among nodeSet) bool {
	slots := s.place(w, among)
	if slots == nil && s.cfg.Preempt != "none" {
		slots = s.preemptFor(e, w, among)
	}
	if slots != nil {
		e.Start(w.job, slots)
	}
	return slots != nil
}
