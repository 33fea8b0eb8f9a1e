package elastic

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// tier is the tasks that are to change to one number of GPUs, in turn.
type tier struct {
	gpus  model.Amount
	tasks []*task
}

// arrange gives each task its target, largest first.
func (s *Scheduler) arrange(tasks []*task) {
	for i := range s.tiers {
		s.tiers[i].tasks = s.tiers[i].tasks[:0]
	}
	var last *tier
	for _, t := range tasks {
		if t.onTarget() {
			continue
		}
		if t.running {
			s.buddy.release(t.job)
		}
		if t.target == nil {
			continue
		}
		if last == nil || last.gpus != t.target.gpus {
			last = s.tierOf(t.target.gpus)
		}
		last.tasks = append(last.tasks, t)
	}
	for _, tier := range s.tiers {
		for _, t := range tier.tasks {
			s.buddy.resize(t)
		}
	}
}

func (s *Scheduler) tierOf(gpus model.Amount) *tier {
	largerFirst := func(t tier, gpus model.Amount) int { return cmp.Compare(gpus, t.gpus) }
	at, found := slices.BinarySearchFunc(s.tiers, gpus, largerFirst)
	if !found {
		s.tiers = slices.Insert(s.tiers, at, tier{gpus: gpus})
	}
	return &s.tiers[at]
}

// resize places a lifted task at its target or, failing that, at the largest smaller size that it can.
func (b *buddy) resize(t *task) {
	// Until there is more room, what failed for one job of a class fails for the next.
	alike := len(t.sizes) == 1 && !t.running && !t.line.wide && !t.line.mixed && b.repeatable
	if alike && t.line.refusedIn == b.era {
		return
	}
	for _, sz := range slices.Backward(t.sizes) {
		if sz.gpus > t.target.gpus {
			continue
		}
		j := t.job
		terms := engine.Grant{Shape: j.Shape(), Rate: sz.rate}
		if terms.Shape.Request != sz.request {
			terms.Shape = b.c.Shape(sz.request, b.queue.Pool())
		}
		if t.running && j.Shape() == terms.Shape && b.c.CanTake(j.Slots()) {
			terms.Slots = j.Slots()
			b.put(j, terms)
			return
		}
		placed := b.place(j, terms)
		if placed {
			return
		}
	}
	if alike {
		t.line.refusedIn = b.era
	}
}
