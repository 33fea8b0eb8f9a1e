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
	// perSecond is each job's limit for a second of its run.
	perSecond               []model.Time
	askedHours, unusedHours float64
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

func (h *habits) add(j *model.Job) {
	state := j.FinalState()
	if state == model.Unfinished || j.Duration >= model.Never {
		return
	}
	if state != model.NoFinalState {
		u, size := h.of(j.Owner), j.Request.Sum()
		u.ended++
		addHours(&u.gpuHours, state, float64(size.GPU.Float()*j.Duration.Hours()))
		addHours(&u.cpuHours, state, float64(size.CPU.Float()*j.Duration.Hours()))
	}
	if j.TimeLimit > 0 {
		t := &h.of(j.Owner).limits
		t.perSecond = append(t.perSecond, j.TimeLimit.Scale(1/max(j.Duration, model.Second).Seconds()))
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

// timeLimits returns nil if no job has one.
func (h *habits) timeLimits() *result.TimeLimits {
	users := slices.SortedStableFunc(slices.Values(h.users), func(a, b *userHabits) int {
		return cmp.Compare(b.limits.unusedHours, a.limits.unusedHours)
	})
	jobs := 0
	for _, u := range users {
		jobs += len(u.limits.perSecond)
	}
	if jobs == 0 {
		return nil
	}
	all, sum := &result.TimeLimits{Jobs: jobs}, limitTally{perSecond: make([]model.Time, 0, jobs)}
	for _, u := range users {
		t := &u.limits
		if len(t.perSecond) == 0 {
			continue
		}
		sum.perSecond = append(sum.perSecond, t.perSecond...)
		sum.askedHours += t.askedHours
		sum.unusedHours += t.unusedHours
		all.Users = append(all.Users,
			result.UserTimeLimits{Name: u.name, Jobs: len(t.perSecond), OverRunTime: t.ratios(), Unused: t.unused()})
	}
	all.OverRunTime, all.Unused = sum.ratios(), sum.unused()
	if !h.hasNames() {
		all.Users = nil
	}
	return all
}

func (t *limitTally) ratios() result.Ratios {
	return result.Ratios{P50: percentile(t.perSecond, 0.5), P90: percentile(t.perSecond, 0.9)}
}

func (t *limitTally) unused() float64 { return t.unusedHours / t.askedHours }
