package slurm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
)

// before is Slurm's order, QOS preemption aside: reservations, then tiers, then priority, then submission.
func before(a, b *waiter) int {
	switch {
	case a.reservation != nil && b.reservation == nil:
		return -1
	case a.reservation == nil && b.reservation != nil:
		return 1
	case a.partition.Tier != b.partition.Tier:
		return cmp.Compare(b.partition.Tier, a.partition.Tier)
	case a.priority != b.priority:
		return cmp.Compare(b.priority, a.priority)
	case a.submitted != b.submitted:
		return cmp.Compare(a.submitted, b.submitted)
	}
	return cmp.Compare(a.index, b.index)
}

// lane is the jobs of one QOS, where preemption goes by QOS.
//
// Slurm puts a job ahead of one that it may preempt, and otherwise goes by before.
// Those rules can contradict each other, and its order is then arbitrary. Here
// the next job is always the first that none of the remaining ones may preempt,
// which is Slurm's order whenever there is one.
type lane struct {
	qos   string
	above []*lane // that may preempt it
	// While the queue is being sorted, jobs[next:] are yet to be placed.
	jobs []*waiter
	next int
}

func (s *Scheduler) laneOf(qos string) *lane {
	if i := slices.IndexFunc(s.lanes, func(l *lane) bool { return l.qos == qos }); i >= 0 {
		return s.lanes[i]
	}
	added := &lane{qos: qos}
	for _, l := range s.lanes {
		if slices.Contains(preemptees(s.cfg.QOS[l.qos]), qos) {
			added.above = append(added.above, l)
		}
		if slices.Contains(preemptees(s.cfg.QOS[qos]), l.qos) {
			l.above = append(l.above, added)
		}
	}
	s.lanes = append(s.lanes, added)
	return added
}

func (l *lane) hasMore() bool { return l.next < len(l.jobs) }

// enqueue puts a job in the queue. With lanes, its place is left to sortQueue.
func (s *Scheduler) enqueue(w *waiter) {
	at := len(s.queue)
	if w.lane == nil {
		at, _ = slices.BinarySearchFunc(s.queue, w, before)
	}
	s.queue = slices.Insert(s.queue, at, w)
	s.unsorted = w.lane != nil
}

// ordered returns the queue in order.
func (s *Scheduler) ordered() []*waiter {
	if s.unsorted {
		s.sortQueue()
	}
	return s.queue
}

// sortQueue reports whether any job changed its place.
func (s *Scheduler) sortQueue() (moved bool) {
	s.unsorted = false
	if s.lanes != nil {
		return s.mergeLanes()
	}
	moved = !slices.IsSortedFunc(s.queue, before)
	if moved {
		slices.SortFunc(s.queue, before)
	}
	return moved
}

func (s *Scheduler) mergeLanes() (moved bool) {
	for _, l := range s.lanes {
		l.jobs, l.next = l.jobs[:0], 0
	}
	for _, w := range s.queue {
		w.lane.jobs = append(w.lane.jobs, w)
	}
	for _, l := range s.lanes {
		slices.SortFunc(l.jobs, before)
	}
	for i, was := range s.queue {
		var first *waiter
		for _, l := range s.lanes {
			open := l.hasMore() && !slices.ContainsFunc(l.above, (*lane).hasMore)
			if open && (first == nil || before(l.jobs[l.next], first) < 0) {
				first = l.jobs[l.next]
			}
		}
		first.lane.next++
		s.queue[i] = first
		moved = moved || first != was
	}
	return moved
}

// checkPreemptees refuses QOS that preempt each other in a loop, as Slurm does.
func checkPreemptees(all map[string]QOS) error {
	ranks, names := map[string]int{}, slices.Sorted(maps.Keys(all))
	for raised := true; raised; {
		raised = false
		for _, name := range names {
			for _, victim := range preemptees(all[name]) {
				if ranks[name] <= ranks[victim] {
					ranks[name] = ranks[victim] + 1
					raised = true
				}
			}
			if ranks[name] > len(all) {
				return input.Errorf("preemption among the QOS goes round in a circle").
					In("slurm.qos." + name + ".preempt")
			}
		}
	}
	return nil
}
