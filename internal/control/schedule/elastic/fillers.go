package elastic

import (
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

func competes(j *engine.Job) bool { return j.Waiting() && !j.Held() }

// waitingFillers calls try with the queue's waiting fillers in order of arrival.
// Once it returns false for a job, the rest of that class is passed over.
func (s *Scheduler) waitingFillers(q *engine.Queue, try func(*engine.Job) bool) {
	var heads heap.Heap[[]*engine.Job]
	offer := func(list []*engine.Job) {
		if len(list) > 0 {
			heads.Push(int64(list[0].Index()), 0, list)
		}
	}
	for class := range q.Classes {
		offer(s.fillers[class])
	}
	for len(heads) > 0 {
		list := heads.Pop().Value
		goOn := !competes(list[0]) || try(list[0])
		if goOn {
			offer(list[1:])
		}
	}
}

// lessFillers sets aside spare GPUs for waiting fillers, since jobs that hold
// nothing come before upgrades. It returns what is left.
func (s *Scheduler) lessFillers(q *engine.Queue, spare model.Amount) model.Amount {
	s.waitingFillers(q, func(j *engine.Job) bool {
		fits := j.Shape().Sum.GPU <= spare
		if fits {
			spare -= j.Shape().Sum.GPU
		}
		return fits
	})
	return spare
}

// fill starts the waiting fillers that fit beside the planned jobs.
func (s *Scheduler) fill(b *buddy) {
	s.waitingFillers(b.queue, func(j *engine.Job) bool {
		return b.place(j, engine.Grant{Shape: j.Shape(), Rate: 1})
	})
	for class := range b.queue.Classes {
		list := s.fillers[class]
		for len(list) > 0 && (!competes(list[0]) || b.Grant(list[0]).Slots != nil) {
			list = list[1:]
		}
		s.fillers[class] = list
	}
}
