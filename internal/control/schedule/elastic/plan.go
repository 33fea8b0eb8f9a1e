package elastic

import (
	"math"

	"github.com/rehearse/rehearse/internal/model"
)

// step is a value that holds from an instant until the next step's.
type step[T any] struct {
	from  model.Time
	value T
}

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

func (p plan) end() model.Time { return p[len(p)-1].from }

// shortestPlan keeps a tiny job that cannot be placed from causing a decision at every microsecond.
const shortestPlan = model.Second

// filling is a plan in the making.
type filling struct {
	plan                plan
	work                float64 // that is left
	now, deadline, slot model.Time
}

// hold plans a size from one instant to the next, and reports whether that completes the work by the
// deadline. If so it ends the plan, at a whole number of slots from now.
func (f *filling) hold(s *size, from, next model.Time) (complete bool) {
	if len(f.plan) == 0 || f.plan[len(f.plan)-1].value != s {
		f.plan = append(f.plan, step[*size]{from, s})
	}
	if s == nil || from > f.deadline {
		return false
	}
	if done := float64(min(next, f.deadline)-from) * s.rate; done < f.work {
		f.work -= done
		return false
	}
	end := max(f.now+shortestPlan, from+max(1, model.Time(math.Ceil(f.work/s.rate))))
	if f.slot > 0 {
		end = f.now + (end - f.now).Ceil(f.slot)
	}
	f.plan = append(f.plan, step[*size]{min(end, next), nil}) // past next, the size may not be free
	return true
}

func largestWithin(sizes []size, gpus model.Amount) *size {
	for i := len(sizes) - 1; i >= 0; i-- {
		if sizes[i].gpus <= gpus {
			return &sizes[i]
		}
	}
	return nil
}
