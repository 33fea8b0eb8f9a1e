package elastic

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/model"
)

// unpromised is the GPUs that no plan has claimed, over all future time. Only the near future is written out
// in steps. After the last of them no plan begins or grows, so what is free there stays free, and a job that
// finds all that it wants there need look no further.
type unpromised struct {
	steps []step[model.Amount]
	spent int // how many steps at the front have no GPUs
	// The plans that end after the last step's start give their GPUs back.
	settled  []*task                 // by end
	releases heap.Heap[model.Amount] // the others, by end

	// These are kept for their buffers.
	filling filling
	ends    []model.Time
}

// reset begins with some GPUs free, and the settled tasks, which are by end, holding the rest.
func (u *unpromised) reset(now model.Time, free model.Amount, settled []*task) {
	u.steps, u.spent = append(u.steps[:0], step[model.Amount]{now, free}), 0
	u.settled, u.releases = settled, u.releases[:0]
}

// extend writes out one more step, if there is one.
func (u *unpromised) extend() {
	next := step[model.Amount]{model.Never, u.steps[len(u.steps)-1].value}
	if len(u.settled) > 0 {
		next.from = u.settled[0].end
	}
	if len(u.releases) > 0 {
		next.from = min(next.from, model.Time(u.releases[0].Key))
	}
	if next.from == model.Never {
		return
	}
	for len(u.settled) > 0 && u.settled[0].end == next.from {
		next.value += u.settled[0].gpus()
		u.settled = u.settled[1:]
	}
	for len(u.releases) > 0 && model.Time(u.releases[0].Key) == next.from {
		next.value += u.releases.Pop().Value
	}
	u.steps = append(u.steps, next)
}

// share finds a task's minimum satisfactory share by progressive filling: the
// smallest size such that holding as much of it as is free completes the work by
// the deadline. It returns nil if none does. The plan is valid until the next call.
func (u *unpromised) share(t *task, slot model.Time) plan {
	f := &u.filling
	f.now, f.deadline, f.slot = u.steps[0].from, t.deadline, slot
	for most := range t.sizes {
		f.plan, f.work = f.plan[:0], t.work
		complete := u.fill(f, t, t.sizes[:most+1])
		if complete {
			return f.plan
		}
	}
	return nil
}

func (u *unpromised) fill(f *filling, t *task, sizes []size) (complete bool) {
	largest, i := &sizes[len(sizes)-1], 0
	if sizes[0].gpus > 0 && u.spent > 0 {
		f.hold(nil, f.now, u.steps[u.spent].from)
		i = u.spent
	}
	for ; !complete && u.steps[i].from <= f.deadline; i++ {
		st := u.steps[i]
		s := largestWithin(sizes, st.value)
		if i == len(u.steps)-1 && s != largest {
			u.extend()
		}
		if i == len(u.steps)-1 {
			return u.holdToEnd(f, t, s)
		}
		complete = f.hold(s, st.from, u.steps[i+1].from)
	}
	return complete
}

// holdToEnd holds one size from the last step on. Counting work in one go rounds otherwise than counting it
// step by step, so where that could tell, it goes by the steps: a plan must not depend on what is written out.
func (u *unpromised) holdToEnd(f *filling, t *task, s *size) (complete bool) {
	from := u.steps[len(u.steps)-1].from
	if s != nil && s.rate != 1 {
		for _, next := range u.endsThatTell(t, from, f.work/s.rate) {
			complete = f.hold(s, from, next)
			if complete {
				return true
			}
			from = next
		}
	}
	return f.hold(s, from, model.Never)
}

// endsThatTell returns the steps to come, as a task in its turn sees them, if the rounding at each
// could add up to move the end of some span of time past a microsecond. If not, it returns none.
func (u *unpromised) endsThatTell(t *task, from model.Time, span float64) []model.Time {
	const (
		rounding   = 1.0 / (1 << 53) // the most by which one operation is off, as a part of its result
		otherSteps = 4               // the products and the division
	)
	last := from + model.Time(min(span*(1+1e-9), float64(t.deadline-from))) + 2
	settled := u.settled[:sort.Search(len(u.settled), func(i int) bool { return u.settled[i].end > last })]
	doubt := span * rounding * float64(len(settled)+len(u.releases)+otherSteps)
	if math.Abs(span-math.Round(span)) > doubt || span-doubt > float64(t.deadline-from) {
		return nil
	}
	u.ends = u.ends[:0]
	for _, other := range settled {
		if inTurn(other, t) < 0 {
			u.ends = append(u.ends, other.end)
		}
	}
	for _, release := range u.releases {
		if end := model.Time(release.Key); end <= last {
			u.ends = insert(u.ends, end, cmp.Compare)
		}
	}
	return slices.Compact(u.ends)
}

// claim subtracts a plan that share made from u.
func (u *unpromised) claim(p plan) {
	i, found := u.find(p.end())
	switch {
	case i == len(u.steps):
		u.releases.Push(int64(p.end()), 0, p[len(p)-2].value.gpus)
	case !found:
		u.steps = slices.Insert(u.steps, i, step[model.Amount]{p.end(), u.steps[i-1].value})
	}
	for k, held := range p {
		if held.value == nil {
			continue
		}
		i, _ = u.find(held.from)
		for ; i < len(u.steps) && u.steps[i].from < p[k+1].from; i++ {
			u.steps[i].value -= held.value.gpus
		}
	}
	for u.spent < len(u.steps)-1 && u.steps[u.spent].value == 0 {
		u.spent++
	}
}

// find returns the position of the first step from an instant on, and whether it begins just then.
func (u *unpromised) find(t model.Time) (at int, found bool) {
	at = len(u.steps)
	switch last := u.steps[at-1].from; {
	case t == last:
		return at - 1, true
	case t > last:
		return at, false
	}
	at = sort.Search(at, func(i int) bool { return u.steps[i].from >= t })
	return at, u.steps[at].from == t
}
