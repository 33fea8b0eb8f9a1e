package admit

import (
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/model"
)

// check refuses rules that are incomplete, and notes what the others assume.
func check(w *control.Wiring, s *Settings, rules *Rules) error {
	timed := len(rules.stops) > 0
	for _, name := range slices.Sorted(maps.Keys(s.Caps)) {
		c := s.Caps[name]
		timed = timed || c.TimeOver > 0
		noteScope(w, rules, CapKey+"."+name, &c.Scope)
		if c.Most == (Size{}) {
			w.Notef("%s.%s has no effect, as it caps none of gpus, jobs, nodes and cpus.", CapKey, name)
		}
		named := func(j model.Job) bool { return c.Holder(j.Owner) != "" }
		if c.Per != Together && !slices.ContainsFunc(w.Jobs, named) {
			w.Notef("No job names its %s, so all count together under %s.%s.", c.Per, CapKey, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Calendars)) {
		c := s.Calendars[name]
		if c.Closed.minutes == nil {
			err := input.Errorf("the calendar is never closed").Fix("add closed, as in closed: mon-fri 08:00-18:00")
			return blame(&w.Inputs, CalendarKey, name, err)
		}
		timed = timed || c.TimeOver > 0
		noteScope(w, rules, CalendarKey+"."+name, &c.Scope)
		if !w.Dated {
			w.Notef("The workload has no dates, " +
				"so for calendars its time 0 is the start of a Thursday, 1970-01-01 UTC.")
		}
	}
	if timed && slices.ContainsFunc(w.Jobs, func(j model.Job) bool { return j.TimeLimit == 0 }) {
		w.Notef("The site's rules go by the true run time of a job that has no time limit.")
	}
	return nil
}

// noteScope notes a rule that is for no job, as when a name in it is mistyped.
func noteScope(w *control.Wiring, rules *Rules, key string, scope *Scope) {
	for j := range w.EveryJob {
		if scope.Covers(new(rules.sizer.Applicant(j))) {
			return
		}
	}
	if !w.Open {
		w.Notef("%s has no effect, as it covers no job.", key)
	}
}
