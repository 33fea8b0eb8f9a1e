package slurm

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// outlook is the rooms as backfill sees them for jobs that may preempt: it plans
// as if all that they could preempt had already ended.
type outlook struct {
	rooms
	by *owner // one of those that have it
}

// preemptable is the end, in an outlook, of a job that need not be waited for.
const preemptable model.Time = 1

// roomsFor returns the rooms by which an owner's jobs are planned.
func (s *Scheduler) roomsFor(own *owner) *rooms {
	if s.cfg.Preempt == preemptNone || s.cfg.Preempt == preemptByQOS && len(own.preemptees) == 0 {
		return &s.rooms
	}
	for _, o := range s.outlooks {
		if s.preemptAlike(o.by, own) {
			return &o.rooms
		}
	}
	o := &outlook{rooms{cluster: s.rooms.cluster}, own}
	o.sync()
	for _, held := range s.rooms.held {
		for _, h := range held {
			h.end = s.endIn(o, h.job, h.end)
			o.hold(h)
		}
	}
	s.outlooks = append(s.outlooks, o)
	return &o.rooms
}

func (s *Scheduler) preemptAlike(a, b *owner) bool {
	if s.cfg.Preempt == preemptByQOS {
		return slices.Equal(a.preemptees, b.preemptees)
	}
	return a.partition.Tier == b.partition.Tier
}

// endIn returns when a running job ends in an outlook, given when its time limit ends it.
func (s *Scheduler) endIn(o *outlook, j *engine.Job, end model.Time) model.Time {
	own := s.owners[j.Owner()]
	if own.preemptMode != modeOff && s.mayPreempt(o.by, own) && s.exemptUntil(own, j) <= s.timers.Now() {
		return preemptable
	}
	return end
}

// reviseOutlooks is for a job that has become preemptable.
func (s *Scheduler) reviseOutlooks(j *engine.Job) {
	for _, o := range s.outlooks {
		if s.endIn(o, j, model.Never) == preemptable {
			o.vacate(j)
			o.occupy(j, preemptable)
		}
	}
}
