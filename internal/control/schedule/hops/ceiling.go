package hops

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// ceilingOf bounds the worth of any plan for waiting jobs, which are by density. It gives them the free GPUs
// as if those could be pooled and a job cut, but counts no more of a class than would fit on their own.
func (a *assignment) ceilingOf(order []*entry) (worth float64) {
	if len(order) == 1 {
		return order[0].maxWorth
	}
	var kinds []*kind
	for _, en := range order {
		if en.seatsIn != a.plans {
			en.seatsIn, en.seats = a.plans, 0
			kinds = append(kinds, en.kind)
		}
		en.seats++
	}
	for _, k := range kinds {
		if k.seats > 1 && !k.mixed {
			size := k.shape.Size
			k.seats = min(k.seats, a.c.CopiesUpTo(k.shape.Parts[0].Need, k.seats*size)/size)
		}
	}
	free := a.gpusFor(kinds)
	for _, en := range order {
		if en.seats == 0 {
			continue
		}
		en.seats--
		if en.gpus < leastGPUs { // its density is understated, so it is out of turn
			worth += en.maxWorth
			continue
		}
		given := min(en.gpus, free)
		worth += en.maxWorth * float64(given) / float64(en.gpus)
		free -= given
	}
	return worth
}

// gpusFor returns the GPUs that are free in the groups that some of the kinds may use.
func (a *assignment) gpusFor(kinds []*kind) (free model.Amount) {
	for _, g := range a.c.Groups {
		if slices.ContainsFunc(kinds, func(k *kind) bool { return k.shape.Uses(g) }) {
			free += g.FreeGPU()
		}
	}
	return free
}
