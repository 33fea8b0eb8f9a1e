package evidence

import (
	"cmp"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// load is what some jobs hold together, or some nodes have. Its amounts are those
// of model.Amount and model.Bytes, as floats because an unlimited node's would overflow.
type load struct {
	of     [admit.NumMeasures]float64
	memory float64
}

func loadOf(size admit.Size, memory model.Bytes) load {
	l := load{memory: float64(memory)}
	for m, amount := range size {
		l.of[m] = float64(amount)
	}
	return l
}

func nodeLoad(g *cluster.Group) load {
	size := admit.Size{admit.GPUs: g.Resources.GPU, admit.CPUs: g.Resources.CPU, admit.Nodes: model.One}
	return loadOf(size, g.Resources.Memory)
}

func capacity(groups []*cluster.Group) (all load) {
	for _, g := range groups {
		all = all.plus(nodeLoad(g), float64(max(g.Count, g.Max)))
	}
	return all
}

func (l load) plus(other load, times float64) load {
	for m := range l.of {
		l.of[m] += float64(other.of[m] * times)
	}
	l.memory += float64(other.memory * times)
	return l
}

// units returns a measure in whole GPUs, jobs and so on.
func (l load) units(m admit.Measure) float64 { return l.of[m] / float64(model.One) }

// within allows for the rounding of sums.
func (l load) within(room load) bool {
	const slack = 1 + 1e-9
	return l.of[admit.GPUs] <= room.of[admit.GPUs]*slack && l.of[admit.CPUs] <= room.of[admit.CPUs]*slack &&
		l.memory <= room.memory*slack
}

// shareOf returns the larger of the shares of some nodes' GPUs and CPUs that a load takes.
func (l load) shareOf(all load) float64 {
	return max(l.of[admit.GPUs]/max(all.of[admit.GPUs], 1), l.of[admit.CPUs]/max(all.of[admit.CPUs], 1))
}

// usage is a load over time. Add runs, then call finish, then read it.
type usage struct {
	steps []step
	peak  load // of each measure on its own
}

// step is the load from an instant until the next step's.
type step struct {
	at model.Time
	load
}

func (u *usage) add(from, to model.Time, l load) {
	u.steps = append(u.steps, step{from, l}, step{to, load{}.plus(l, -1)})
}

func (u *usage) addRuns(e *entry) {
	for _, run := range e.runs {
		u.add(run.Start, run.End, e.load)
	}
}

// finish turns the changes into their running sums.
func (u *usage) finish() {
	slices.SortFunc(u.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	var sum load
	changes := u.steps
	u.steps = u.steps[:0]
	for i, change := range changes {
		sum = sum.plus(change.load, 1)
		if i+1 < len(changes) && changes[i+1].at == change.at {
			continue
		}
		u.steps = append(u.steps, step{change.at, sum})
		for m, amount := range sum.of {
			u.peak.of[m] = max(u.peak.of[m], amount)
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

// idleShare is the most of a cluster that is in use while it counts as idle.
const idleShare = 0.05

// idleSpans lists the spans, from the given instant on and of at least some length, in which some nodes were idle.
func (u *usage) idleSpans(all load, from, shortest model.Time) (spans []model.Period) {
	for _, s := range u.steps {
		if s.shareOf(all) <= idleShare {
			from = min(from, s.at)
			continue
		}
		if s.at-from >= shortest {
			spans = append(spans, model.Period{From: from, To: s.at})
		}
		from = model.Never
	}
	return spans
}

// usageBy sums the runs of the jobs that have a key, by that key.
func usageBy[K comparable](entries []entry, key func(*entry) (_ K, has bool)) map[K]*usage {
	all := map[K]*usage{}
	for i := range entries {
		k, has := key(&entries[i])
		if !has {
			continue
		}
		if all[k] == nil {
			all[k] = &usage{}
		}
		all[k].addRuns(&entries[i])
	}
	for _, u := range all {
		u.finish()
	}
	return all
}
