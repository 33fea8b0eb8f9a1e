package elastic

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// byDeadline is EDF: each job in turn takes the largest size that is free, even
// if a smaller one is faster. It returns the GPUs that are left.
func byDeadline(tasks []*task, free model.Amount) model.Amount {
	for _, t := range tasks {
		t.target = largestWithin(t.sizes, free)
		free -= t.gpus()
	}
	return free
}

// gpus returns what the task is to hold after this decision.
func (t *task) gpus() model.Amount { return cmp.Or(t.target, &size{}).gpus }

const rejection = "admitting it would have left some job unable to meet its deadline on the GPUs there at the time"

// admit plans the admitted jobs together with each newcomer, and rejects one
// whose share would cost any job its deadline. If the admitted jobs cannot be
// planned afresh they keep their plans, which no upgrade can have made worse.
func (s *Scheduler) admit(p engine.Pass, q *engine.Queue, capacity model.Amount) {
	tasks := s.planned[q.ID()]
	var newcomers []*task
	for _, t := range tasks {
		if !t.admitted && t.job.Deadline() < model.Never {
			newcomers = append(newcomers, t)
		}
	}
	slices.SortFunc(newcomers, func(a, b *task) int { return int(a.index - b.index) })
	together, planned := 1, false
	if s.JointAdmission {
		together = max(1, len(newcomers))
	}
	for batch := range slices.Chunk(newcomers, together) {
		for _, t := range batch {
			t.admitted = true
		}
		feasible := s.replan(tasks, capacity, p.Now())
		if feasible {
			planned = true
			continue
		}
		for _, t := range batch {
			t.admitted = false
			p.Reject(t.job, rejection)
		}
	}
	if !planned {
		s.replan(tasks, capacity, p.Now())
	}
	s.planned[q.ID()] = slices.DeleteFunc(tasks, (*task).over)
}

// replan gives every admitted job a new plan, or returns false and none.
func (s *Scheduler) replan(tasks []*task, capacity model.Amount, now model.Time) bool {
	free, plans := unpromised{{now, capacity}}, make([]plan, len(tasks))
	for i, t := range tasks {
		// A job that overheads have already made late is past promising anything.
		if !t.admitted || t.plan != nil && t.job.Deadline() <= now {
			continue
		}
		work := float64(s.oracle.Remaining(t.job))
		if len(t.sizes) > 1 {
			work += roundingAllowance
		}
		plans[i] = free.share(t.sizes, work, t.job.Deadline(), s.Slot)
		if plans[i] == nil {
			return false
		}
		free = free.claim(plans[i])
	}
	for i, t := range tasks {
		if plans[i] != nil {
			t.plan = plans[i]
		}
	}
	return true
}

// roundingAllowance is extra work planned for, since each resize rounds what is
// left to a microsecond.
const roundingAllowance = float64(model.Millisecond)

// promised sets each target to the share that is promised now, and returns the
// GPUs that are left.
func (s *Scheduler) promised(p engine.Pass, tasks []*task, free model.Amount) model.Amount {
	for _, t := range tasks {
		var until model.Time
		t.target, until = t.plan.at(p.Now())
		s.resizeAt = min(s.resizeAt, until)
		if t.gpus() > free { // the cluster has shrunk
			t.target = largestWithin(t.sizes, free)
		}
		free -= t.gpus()
	}
	return free
}

// upgrade hands out spare GPUs one size at a time: first to jobs that hold
// nothing, then where the GPU time added for each GPU is least.
func (s *Scheduler) upgrade(tasks []*task, spare model.Amount) {
	var offers heap.Heap[*size]
	offer := func(i int) {
		t := tasks[i]
		if t.target == nil {
			offers.Push(math.MinInt64, uint64(i), &t.sizes[0])
			return
		}
		at := slices.IndexFunc(t.sizes, func(sz size) bool { return sz.gpus > t.target.gpus })
		if at < 0 {
			return
		}
		from, to := t.target, &t.sizes[at]
		added := s.oracle.Remaining(t.job).Seconds() * (to.gpus.Float()/to.rate - from.gpus.Float()/from.rate)
		offers.Push(int64(1000*added/(to.gpus-from.gpus).Float()), uint64(i), to)
	}
	for i := range tasks {
		offer(i)
	}
	for len(offers) > 0 {
		best := offers.Pop()
		t := tasks[best.Tie]
		if more := best.Value.gpus - t.gpus(); more <= spare {
			t.target = best.Value
			spare -= more
			offer(int(best.Tie))
		}
	}
}
