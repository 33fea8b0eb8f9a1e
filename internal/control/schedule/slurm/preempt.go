package slurm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

func preemptees(q QOS) []string {
	return strings.FieldsFunc(q.Preempt, isSeparator)
}

// addPreemption works out how an owner's jobs are preempted.
func (s *Scheduler) addPreemption(own *owner) {
	own.preemptMode, own.grace = cmp.Or(own.partition.PreemptMode, s.cfg.PreemptMode), own.partition.GraceTime
	if s.cfg.Preempt == preemptByQOS {
		own.preemptMode, own.grace = cmp.Or(own.qos.PreemptMode, s.cfg.PreemptMode), own.qos.GraceTime
		if s.cfg.hasPreemptMode() {
			own.lane = s.laneOf(own.qosName)
		}
	}
	order := own.qosOrder()
	first, second := s.cfg.QOS[order[0]], s.cfg.QOS[order[1]]
	own.exempt = model.Time(*cmp.Or(first.PreemptExemptTime, second.PreemptExemptTime, &s.cfg.PreemptExemptTime))
}

// exemptUntil returns when a running job becomes preemptable.
func (s *Scheduler) exemptUntil(own *owner, j *engine.Job) model.Time {
	if j.Preemptions() == 0 {
		return j.Since() + own.exempt - s.ranBefore(j)
	}
	return j.Since() + own.exempt
}

// notePreemptable lists a job that has started, if another could ever preempt it.
func (s *Scheduler) notePreemptable(own *owner, j *engine.Job) {
	if s.cfg.Preempt == preemptNone || own.preemptMode == modeOff {
		return
	}
	if own.running == nil {
		s.busy = append(s.busy, own)
	}
	own.running = append(own.running, j)
	if at := s.exemptUntil(own, j); at > j.Since() {
		s.timers.WhileRunning(j, at, engine.WhileJobsWait, func() {
			s.disturb()
			s.reviseOutlooks(j)
		})
	}
}

func (s *Scheduler) mayPreempt(by, victim *owner) bool {
	if s.cfg.Preempt == preemptByQOS {
		return slices.Contains(by.preemptees, victim.qosName)
	}
	return by.partition.Tier > victim.partition.Tier
}

// preemptFor stops jobs to make room on the given nodes, if it can. The job does not get that
// room: it starts in a later pass, and if another has taken the room, preempts no more for a while.
func (s *Scheduler) preemptFor(p engine.Pass, w *waiter, among nodeSet) {
	s.planned = s.roomsFor(w.owner)
	if p.Now() < w.preemptsAgain || !s.exhaustive && s.earliest(w.class, among) > preemptable {
		return
	}
	candidates := s.candidates(w, among, p.Now())
	if len(candidates) == 0 {
		return
	}
	t := p.Cluster().Try()
	for n := range s.rooms.pools[w.class.Queue().ID()].all {
		if !among.has(n) {
			t.Hide(n)
		}
	}
	victims := s.victims(w.class.Shape(), candidates)
	t.Undo()
	if len(victims) > 0 {
		s.pausePreempting(p, w)
	}
	for _, j := range victims {
		if grace := s.owners[j.Owner()].grace; grace > 0 {
			s.warn(j, p.Now()+grace)
		} else {
			s.stop(p, j)
		}
	}
}

// pausePreempting gives a job's victims time to go. The end of the pause is no event to Slurm,
// so it asks for no pass: whichever loop ticks next may preempt again.
func (s *Scheduler) pausePreempting(p engine.Pass, w *waiter) {
	const pause = 40 * model.Second // KillWait and MessageTimeout, by default
	w.preemptsAgain = p.Now() + pause
	p.At(w.preemptsAgain, engine.WhileJobsWait, func() {
		if !w.gone() {
			s.prepare()
			s.clock.changed()
			s.timers.Reschedule()
		}
	})
}

// candidates returns the jobs on some nodes that a job may preempt: first the least
// important, and of those the ones on the fewest nodes.
func (s *Scheduler) candidates(w *waiter, among nodeSet, now model.Time) (list []*engine.Job) {
	inTheWay := func(slot cluster.Slot) bool { return among.has(slot.Node) }
	for _, own := range s.busy {
		if len(own.running) == 0 || !s.mayPreempt(w.owner, own) {
			continue
		}
		for _, j := range own.running {
			if slices.ContainsFunc(j.Slots(), inTheWay) && s.exemptUntil(own, j) <= now {
				list = append(list, j)
			}
		}
	}
	importance := func(j *engine.Job) int {
		if s.cfg.Preempt == preemptByQOS {
			return s.owners[j.Owner()].qos.Priority
		}
		return s.owners[j.Owner()].partition.Tier
	}
	slices.SortFunc(list, func(a, b *engine.Job) int {
		return cmp.Or(
			cmp.Compare(importance(a), importance(b)),
			cmp.Compare(len(a.Slots()), len(b.Slots())),
			cmp.Compare(a.Index(), b.Index()),
		)
	})
	return list
}

// victims chooses as cons_tres does. It takes candidates away until the shape fits,
// and twice tries again, starting with the last that it took and then with those that
// were on most of the chosen nodes. All that it took from those nodes go, needed or not.
// It reorders the candidates.
func (s *Scheduler) victims(shape *cluster.Shape, candidates []*engine.Job) []*engine.Job {
	const tries = 3 // as with the default preempt_reorder_count
	for try := 1; ; try++ {
		taken, slots := s.takeUntilFits(shape, candidates)
		if slots == nil {
			return nil
		}
		if try == min(tries, len(candidates)) {
			return slices.DeleteFunc(taken, func(j *engine.Job) bool { return sharedNodes(j, slots) == 0 })
		}
		last := taken[len(taken)-1]
		copy(taken[1:], taken)
		taken[0] = last
		slices.SortStableFunc(taken[1:], func(a, b *engine.Job) int {
			return sharedNodes(b, slots) - sharedNodes(a, slots)
		})
	}
}

// takeUntilFits returns the shortest head of the candidates without which a shape fits, and its slots.
func (s *Scheduler) takeUntilFits(shape *cluster.Shape, candidates []*engine.Job) ([]*engine.Job, []cluster.Slot) {
	c := s.rooms.cluster
	t := c.Try()
	defer t.Undo()
	for i, j := range candidates {
		t.Release(j.Slots()...)
		if schedule.CouldHelp(c, j.Slots(), shape) && c.Fits(shape) {
			return candidates[:i+1], slices.Clone(s.gangPlacer().Place(shape))
		}
	}
	return nil, nil
}

// sharedNodes counts the slots of a job that are on the nodes of some others.
func sharedNodes(j *engine.Job, slots []cluster.Slot) (count int) {
	for i := range j.Slots() {
		if schedule.ShareNode(j.Slots()[i:i+1], slots) {
			count++
		}
	}
	return count
}

// warn dooms a job at the end of its grace time, even if nothing needs its room by then.
func (s *Scheduler) warn(j *engine.Job, end model.Time) {
	if s.warned[j.Index()] {
		return
	}
	s.warned[j.Index()] = true
	s.timers.WhileRunning(j, end, engine.WhileJobsWait, func() {
		s.graceOver = append(s.graceOver, j.Ref())
		s.disturb()
	})
}

// endGrace stops the jobs whose grace time has run out.
func (s *Scheduler) endGrace(p engine.Pass) {
	for _, ref := range s.graceOver {
		if ref.Current() {
			s.stop(p, ref.Job())
		}
	}
	s.graceOver = nil
}

func (s *Scheduler) stop(p engine.Pass, j *engine.Job) {
	if s.owners[j.Owner()].preemptMode == modeRequeue && s.cfg.JobRequeue {
		p.Requeue(j)
	} else {
		p.Reject(j, "it was preempted and cancelled")
	}
}
