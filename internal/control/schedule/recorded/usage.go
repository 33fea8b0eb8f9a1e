package recorded

import (
	"cmp"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/model"
)

// load is what some jobs hold together, or some nodes have.
type load struct{ gpus, cpus, memory, jobs float64 }

func loadOf(r model.Resources) load { return load{r.GPU.Float(), r.CPU.Float(), float64(r.Memory), 1} }

func (l load) plus(other load, times float64) load {
	return load{
		l.gpus + float64(other.gpus*times), l.cpus + float64(other.cpus*times),
		l.memory + float64(other.memory*times), l.jobs + float64(other.jobs*times),
	}
}

// within allows for the rounding of sums.
func (l load) within(room load) bool {
	const slack = 1 + 1e-9
	return l.gpus <= room.gpus*slack && l.cpus <= room.cpus*slack && l.memory <= room.memory*slack
}

// shareOf returns the larger of the shares of some nodes' GPUs and CPUs that a load takes.
func (l load) shareOf(all load) float64 { return max(l.gpus/max(all.gpus, 1), l.cpus/max(all.cpus, 1)) }

// usage is a load over time, by the record. Add runs, then call finish, then read it.
type usage struct {
	steps []step
	peak  load
}

// step is the load from an instant until the next step's.
type step struct {
	at model.Time
	load
}

func (u *usage) add(from, to model.Time, l load) {
	u.steps = append(u.steps, step{from, l}, step{to, load{}.plus(l, -1)})
}

// finish turns the changes into their running sums.
func (u *usage) finish() {
	slices.SortStableFunc(u.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	var sum load
	changes := u.steps
	u.steps = u.steps[:0]
	for i, change := range changes {
		sum = sum.plus(change.load, 1)
		if i+1 == len(changes) || changes[i+1].at > change.at {
			u.steps = append(u.steps, step{change.at, sum})
			u.peak = load{max(u.peak.gpus, sum.gpus), max(u.peak.cpus, sum.cpus), 0, max(u.peak.jobs, sum.jobs)}
		}
	}
}

func (u *usage) at(t model.Time) load {
	i := sort.Search(len(u.steps), func(i int) bool { return u.steps[i].at > t })
	if i == 0 {
		return load{}
	}
	return u.steps[i-1].load
}

// idleSpans lists the spans of an hour or more in which at most a twentieth of some nodes was in use.
func (u *usage) idleSpans(all load) (spans []model.Period) {
	from := model.Never
	for _, s := range u.steps {
		if s.shareOf(all) <= 0.05 {
			from = min(from, s.at)
			continue
		}
		if s.at-from >= model.Hour {
			spans = append(spans, model.Period{From: from, To: s.at})
		}
		from = model.Never
	}
	return spans
}
