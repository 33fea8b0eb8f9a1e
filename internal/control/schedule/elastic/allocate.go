package elastic

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/model"
)

// byDeadline is EDF: each job in turn takes the largest size that is free, even
// if a smaller one is faster. It returns the GPUs that are left.
func byDeadline(r *roster, capacity model.Amount, now model.Time) model.Amount {
	for _, t := range r.active {
		t.wants = t.sizes[len(t.sizes)-1].gpus
	}
	free := r.setAside(capacity, now)
	for _, t := range r.active {
		t.target = largestWithin(t.sizes, free)
		free -= t.gpus()
	}
	return free
}

// promised sets each target to the share that is promised now, and returns the
// GPUs that are left.
func (s *Scheduler) promised(r *roster, capacity model.Amount, now model.Time) model.Amount {
	s.resizeAt = min(s.resizeAt, r.nextEnd())
	for _, t := range r.active {
		var until model.Time
		t.target, until = t.plan.at(now)
		t.wants = t.gpus()
		s.resizeAt = min(s.resizeAt, until)
	}
	free := r.setAside(capacity, now)
	for _, t := range r.active {
		if t.gpus() > free { // the cluster has shrunk
			t.target = largestWithin(t.sizes, free)
		}
		free -= t.gpus()
	}
	return free
}

func (t *task) mayGrow() bool { return t.target != &t.sizes[len(t.sizes)-1] }

// upgrade hands out spare GPUs one size at a time: first to jobs that hold
// nothing, then where the GPU time added for each GPU is least.
func (s *Scheduler) upgrade(tasks []*task, spare model.Amount) {
	for _, t := range tasks {
		if t.target == nil && t.sizes[0].gpus <= spare {
			t.target = &t.sizes[0]
			spare -= t.gpus()
		}
	}
	var offers heap.Heap[*size]
	offer := func(i int) {
		t := tasks[i]
		if t.target == nil || !t.mayGrow() {
			return
		}
		at := slices.IndexFunc(t.sizes, func(sz size) bool { return sz.gpus > t.target.gpus })
		if at < 0 || t.sizes[at].gpus-t.gpus() > spare {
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
