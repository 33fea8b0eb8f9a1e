package elastic

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// naiveFuture is unpromised with every step written out.
type naiveFuture []step[model.Amount]

// naivePlans plans tasks in turn, or returns false.
func naivePlans(tasks []*task, capacity model.Amount, now, slot model.Time) (plans []plan, feasible bool) {
	free := naiveFuture{{now, capacity}}
	for _, t := range tasks {
		p := free.share(t.sizes, t.work, t.deadline, slot)
		if p == nil {
			return nil, false
		}
		plans = append(plans, p)
		free = free.claim(p)
	}
	return plans, true
}

func (u naiveFuture) share(sizes []size, work float64, deadline, slot model.Time) plan {
	for most := range sizes {
		if p := u.fill(sizes[:most+1], work, deadline, slot); p != nil {
			return p
		}
	}
	return nil
}

func (u naiveFuture) fill(sizes []size, work float64, deadline, slot model.Time) plan {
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

func (u naiveFuture) claim(p plan) naiveFuture {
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
