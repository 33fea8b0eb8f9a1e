package evidence

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/model"
)

// shortestOutage is an hour, or less in a log of under two days.
func (l *Log) shortestOutage() model.Time { return min(model.Hour, (l.span.To-l.span.From)/48) }

// Stops returns the outages of the whole cluster: spans in which it stood idle while a job waited that would
// have been over before their end. With planned set, one that no time limit had reached into is marked so.
func (u Unexplained) Stops(planned bool) (rules []Rule) {
	var starts []model.Time
	var promised usage // as if each job ran to its limit
	for i := range u.entries {
		e := &u.entries[i]
		starts = append(starts, e.start())
		promised.add(e.start(), min(e.start()+e.Time, model.Never), e.load)
	}
	slices.Sort(starts)
	promised.finish()
	drained := promised.idleSpans(u.capacity, u.span.From, u.shortestOutage())
	for _, idle := range u.all.idleSpans(u.capacity, u.span.From, u.shortestOutage()) {
		witnesses := where(during(u.moments, idle), func(m moment) bool {
			return m.at+m.Time <= idle.To || u.all.at(m.at).of[admit.Jobs] == 0
		})
		if len(witnesses) == 0 {
			continue
		}
		stop := waitedThrough(idle, witnesses)
		if stop.To-stop.From < u.shortestOutage() {
			continue
		}
		middle := stop.From + (stop.To-stop.From)/2
		i := slices.IndexFunc(drained, func(p model.Period) bool { return p.From <= middle && middle < p.To })
		isPlanned := planned && i >= 0 && stop.From == idle.From
		evidence := fmt.Sprintf("the cluster stood idle for %v while at least %d jobs waited with room",
			(stop.To - stop.From).Ceil(model.Minute), countJobs(during(u.moments, stop)))
		if isPlanned {
			stop.From = max(stop.From, drained[i].From)
			evidence += ", and it had been drained by time limits"
		} else {
			stop.From = u.drainBefore(stop.From, starts)
		}
		rules = append(rules, u.stopRule(stop, isPlanned, evidence))
	}
	return rules
}

// waitedThrough narrows a period to the part in which the jobs of some of its moments waited.
func waitedThrough(p model.Period, witnesses []moment) model.Period {
	from, to := model.Never, model.Time(0)
	for _, m := range witnesses {
		from, to = min(from, m.eligible), max(to, m.start())
	}
	return model.Period{From: max(p.From, from), To: min(p.To, to)}
}

// drainBefore moves a stop back to when jobs began to wait with room and none started.
func (u Unexplained) drainBefore(stop model.Time, starts []model.Time) model.Time {
	before, _ := slices.BinarySearch(starts, stop)
	if before == 0 {
		return stop
	}
	if waiting := during(u.moments, model.Period{From: starts[before-1], To: stop}); len(waiting) > 0 {
		return waiting[0].at
	}
	return stop
}

func (l *Log) stopRule(stop model.Period, planned bool, evidence string) Rule {
	r := Rule{Key: admit.OutageKey, Name: "stop", Dated: true, Evidence: evidence}
	r.explains = func(m moment) bool {
		return m.at < stop.To && (m.at >= stop.From || planned && m.at+m.Time > stop.From)
	}
	r.set("from", l.instant(stop.From))
	r.set("to", l.instant(stop.To))
	if planned {
		r.set("planned", true)
	}
	r.Says = fmt.Sprintf("no job starts from %s to %s", l.instant(stop.From), l.instant(stop.To))
	return r
}
