package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report/page"
)

const (
	habitsTitle = "Failed jobs and unused time limits"
	allUsers    = "(all users)"
)

// stateHours is the final states in one resource.
type stateHours struct {
	unit  string
	all   result.HoursByState
	users []userHours
}

type userHours struct {
	name string
	result.HoursByState
}

// stateHoursOf counts GPUs, or CPUs if no job had a GPU. It is zero for nil.
func stateHoursOf(s *result.FinalStates) stateHours {
	if s == nil {
		return stateHours{}
	}
	byGPU := s.GPUHours.Total > 0
	h := stateHours{unit: "CPU-hours", all: s.CPUHours}
	if byGPU {
		h = stateHours{unit: "GPU-hours", all: s.GPUHours}
	}
	for _, u := range s.Users {
		hours := u.CPUHours
		if byGPU {
			hours = u.GPUHours
		}
		h.users = append(h.users, userHours{cmp.Or(u.Name, unnamed), hours})
	}
	return h
}

// finding needs some hours to be unsuccessful.
func (h stateHours) finding() string {
	const maxNamed = 3
	s := fmt.Sprintf("%s of %s %s (%s) are in jobs that, on record, failed, timed out or were cancelled",
		Number(h.all.Unsuccessful()), Number(h.all.Total), h.unit, Percent(h.all.Unsuccessful()/h.all.Total))
	var most []string
	for _, u := range h.users[:min(len(h.users), maxNamed)] {
		if u.Unsuccessful() > 0 {
			most = append(most, fmt.Sprintf("%s (%s)", u.name, Number(u.Unsuccessful())))
		}
	}
	if len(h.users) < 2 {
		return s + "."
	}
	return s + "; most by " + strings.Join(most, ", ") + "."
}

// habitFindings has a sentence for the final states and one for the time limits, if there is something to say.
func habitFindings(r *result.Result) list {
	l := list{title: habitsTitle}
	if h := stateHoursOf(r.FinalStates); h.all.Unsuccessful() > 0 {
		l.items = append(l.items, h.finding())
	}
	if t := r.TimeLimits; t != nil {
		l.items = append(l.items, fmt.Sprintf(
			"The median time limit is %s times the run time (p90 %s); %s of the time asked for was not used.",
			Number(t.OverRunTime.P50), Number(t.OverRunTime.P90), Percent(t.Unused)))
	}
	return l
}

func addHabits(p *page.Page, r *result.Result) {
	p.Add(habitsTitle, strings.Join(habitFindings(r).items, " "),
		folded(tableBlock(finalStatesTable(r))), folded(tableBlock(timeLimitsTable(r))))
}

func finalStatesTable(r *result.Result) Table {
	h := stateHoursOf(r.FinalStates)
	if h.all.Unsuccessful() == 0 {
		return Table{}
	}
	t := Table{
		Title:  h.unit + " by recorded final state",
		Header: []string{"user", "in all", "failed", "timed out", "cancelled", "these three", "share"},
	}
	for _, u := range append([]userHours{{allUsers, h.all}}, h.users...) {
		if u.Total > 0 {
			t.addCells(textCell(u.name), numberCell(Number, u.Total), numberCell(Number, u.Failed),
				numberCell(Number, u.TimedOut), numberCell(Number, u.Cancelled),
				numberCell(Number, u.Unsuccessful()), numberCell(Percent, u.Unsuccessful()/u.Total))
		}
	}
	return t
}

func timeLimitsTable(r *result.Result) Table {
	all := r.TimeLimits
	if all == nil {
		return Table{}
	}
	t := Table{
		Title:  "Time limit divided by run time",
		Header: []string{"user", "jobs", "median", "p90", "limit unused"},
	}
	add := func(name string, jobs int, ratios result.Ratios, unused float64) {
		t.addCells(textCell(name), countCell(jobs),
			numberCell(Number, ratios.P50), numberCell(Number, ratios.P90), numberCell(Percent, unused))
	}
	add(allUsers, all.Jobs, all.OverRunTime, all.Unused)
	for _, u := range all.Users {
		add(cmp.Or(u.Name, unnamed), u.Jobs, u.OverRunTime, u.Unused)
	}
	return t
}
