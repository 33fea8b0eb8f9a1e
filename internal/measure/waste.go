package measure

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// habits tallies what users asked for and did not turn into finished work: jobs that
// did not succeed, and time limits longer than their runs. It reads only the workload.
type habits struct {
	users   []*userHabits // in the order of their first jobs
	byName  map[string]*userHabits
	byOwner map[*model.Owner]*userHabits // quicker than byName
}

type userHabits struct {
	name               string
	ended              int // jobs with a final state
	gpuHours, cpuHours result.HoursByState
	limits             limitTally
}

type limitTally struct {
	jobs                    int
	askedHours, unusedHours float64
	// perSecond is each job's limit for a second of its run. See listRatios.
	perSecond []model.Time
}

func newHabits() *habits {
	return &habits{byName: map[string]*userHabits{}, byOwner: map[*model.Owner]*userHabits{}}
}

func (h *habits) of(owner *model.Owner) *userHabits {
	if u := h.byOwner[owner]; u != nil {
		return u
	}
	u := h.byName[owner.User]
	if u == nil {
		u = &userHabits{name: owner.User}
		h.byName[owner.User] = u
		h.users = append(h.users, u)
	}
	h.byOwner[owner] = u
	return u
}

func hasRunTime(j *model.Job) bool {
	return j.FinalState() != model.Unfinished && j.Duration < model.Never
}

func (h *habits) add(j *model.Job) {
	if !hasRunTime(j) {
		return
	}
	if state := j.FinalState(); state != model.NoFinalState {
		u, size := h.of(j.Owner), j.Request.Sum()
		u.ended++
		addHours(&u.gpuHours, state, float64(size.GPU.Float()*j.Duration.Hours()))
		addHours(&u.cpuHours, state, float64(size.CPU.Float()*j.Duration.Hours()))
	}
	if j.TimeLimit > 0 {
		t := &h.of(j.Owner).limits
		t.jobs++
		t.askedHours += j.TimeLimit.Hours()
		t.unusedHours += max(0, j.TimeLimit-j.Duration).Hours()
	}
}

func addHours(sum *result.HoursByState, state model.FinalState, hours float64) {
	sum.Total += hours
	switch state {
	case model.Failed:
		sum.Failed += hours
	case model.TimedOut:
		sum.TimedOut += hours
	case model.Cancelled:
		sum.Cancelled += hours
	}
}

func addAllHours(sum *result.HoursByState, part result.HoursByState) {
	sum.Total += part.Total
	sum.Failed += part.Failed
	sum.TimedOut += part.TimedOut
	sum.Cancelled += part.Cancelled
}

func (h *habits) hasNames() bool {
	return slices.ContainsFunc(h.users, func(u *userHabits) bool { return u.name != "" })
}

// finalStates returns nil if no job has one.
func (h *habits) finalStates() *result.FinalStates {
	all := &result.FinalStates{}
	for _, u := range h.users {
		if u.ended == 0 {
			continue
		}
		addAllHours(&all.GPUHours, u.gpuHours)
		addAllHours(&all.CPUHours, u.cpuHours)
		all.Users = append(all.Users, result.UserFinalStates{Name: u.name, GPUHours: u.gpuHours, CPUHours: u.cpuHours})
	}
	if len(all.Users) == 0 {
		return nil
	}
	slices.SortStableFunc(all.Users, func(a, b result.UserFinalStates) int {
		return cmp.Or(cmp.Compare(b.GPUHours.Unsuccessful(), a.GPUHours.Unsuccessful()),
			cmp.Compare(b.CPUHours.Unsuccessful(), a.CPUHours.Unsuccessful()))
	})
	if !h.hasNames() {
		all.Users = nil
	}
	return all
}

// listRatios gives each user a part of one list, which it returns. Lists that
// grew as jobs were added would take four times the memory.
func (h *habits) listRatios(d *result.Detail, jobs int) []model.Time {
	all := make([]model.Time, jobs)
	rest := all
	for _, u := range h.users {
		u.limits.perSecond, rest = rest[:0], rest[u.limits.jobs:]
	}
	for _, j := range counted(d) {
		if j.TimeLimit > 0 && hasRunTime(j) {
			t := &h.of(j.Owner).limits
			t.perSecond = append(t.perSecond, j.TimeLimit.Scale(1/max(j.Duration, model.Second).Seconds()))
		}
	}
	return all
}

// timeLimits returns nil if no job has one. The counted jobs must be those that were added.
func (h *habits) timeLimits(d *result.Detail) *result.TimeLimits {
	var sum limitTally
	for _, u := range h.users {
		sum.jobs += u.limits.jobs
		sum.askedHours += u.limits.askedHours
		sum.unusedHours += u.limits.unusedHours
	}
	if sum.jobs == 0 {
		return nil
	}
	sum.perSecond = h.listRatios(d, sum.jobs)
	mostUnused := func(a, b *userHabits) int { return cmp.Compare(b.limits.unusedHours, a.limits.unusedHours) }
	all := &result.TimeLimits{Jobs: sum.jobs, Unused: sum.unused()}
	for _, u := range slices.SortedStableFunc(slices.Values(h.users), mostUnused) {
		if t := &u.limits; t.jobs > 0 {
			all.Users = append(all.Users,
				result.UserTimeLimits{Name: u.name, Jobs: t.jobs, OverRunTime: t.ratios(), Unused: t.unused()})
		}
	}
	all.OverRunTime = sum.ratios() // last, since it mixes the users' parts
	if !h.hasNames() {
		all.Users = nil
	}
	return all
}

func (t *limitTally) ratios() result.Ratios {
	return result.Ratios{P50: percentile(t.perSecond, 0.5), P90: percentile(t.perSecond, 0.9)}
}

func (t *limitTally) unused() float64 { return t.unusedHours / t.askedHours }
