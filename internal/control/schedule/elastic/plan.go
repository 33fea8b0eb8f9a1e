package elastic

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// step is a value that holds from an instant until the next step's.
type step[T any] struct {
	from  model.Time
	value T
}

// unpromised is the GPUs that no plan has claimed, over all future time.
type unpromised []step[model.Amount]

// plan is the sizes promised to a job. A nil size holds nothing, and the last
// step always is one.
type plan []step[*size]

// at returns the size promised at an instant, and when that next changes.
func (p plan) at(t model.Time) (s *size, until model.Time) {
	for _, st := range p {
		if st.from > t {
			return s, st.from
		}
		s = st.value
	}
	return s, model.Never
}

// share finds a job's minimum satisfactory share by progressive filling: the
// smallest size such that holding as much of it as is free completes the work by
// the deadline. It returns nil if none does. The plan's end is rounded up to a
// whole number of slots from now.
func (u unpromised) share(sizes []size, work float64, deadline, slot model.Time) plan {
	for most := range sizes {
		if p := u.fill(sizes[:most+1], work, deadline, slot); p != nil {
			return p
		}
	}
	return nil
}

func (u unpromised) fill(sizes []size, work float64, deadline, slot model.Time) plan {
	var p plan
	for i, st := range u {
		if st.from > deadline {
			break
		}
		until := deadline
		if i+1 < len(u) {
			until = min(until, u[i+1].from)
		}
		s := largestWithin(sizes, st.value)
		if len(p) == 0 || p[len(p)-1].value != s {
			p = append(p, step[*size]{st.from, s})
		}
		if s == nil {
			continue
		}
		if done := float64(until-st.from) * s.rate; done < work {
			work -= done
			continue
		}
		// The floor keeps a tiny job that cannot be placed from causing a decision
		// at every microsecond.
		end := max(u[0].from+model.Second, st.from+max(1, model.Time(math.Ceil(work/s.rate))))
		if slot > 0 {
			end = u[0].from + (end - u[0].from).Ceil(slot)
		}
		if i+1 < len(u) {
			end = min(end, u[i+1].from) // past it, the size may not be free
		}
		return append(p, step[*size]{end, nil})
	}
	return nil
}

func largestWithin(sizes []size, gpus model.Amount) *size {
	for i := len(sizes) - 1; i >= 0; i-- {
		if sizes[i].gpus <= gpus {
			return &sizes[i]
		}
	}
	return nil
}

// claim subtracts a plan that share made from u.
func (u unpromised) claim(p plan) unpromised {
	end := p[len(p)-1].from
	i, found := slices.BinarySearchFunc(u, end, func(s step[model.Amount], t model.Time) int { return int(s.from - t) })
	if !found {
		u = slices.Insert(u, i, step[model.Amount]{end, u[i-1].value})
	}
	next := 0
	for k := range u[:i] {
		for p[next+1].from <= u[k].from {
			next++
		}
		if s := p[next].value; s != nil {
			u[k].value -= s.gpus
		}
	}
	return u
}
