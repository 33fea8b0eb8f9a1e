package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/model"
)

// shortestOutage is an hour, or less in a log of under two days.
func (l *Log) shortestOutage() model.Time { return min(model.Hour, (l.span.To-l.span.From)/48) }

// Stops returns the outages of the whole cluster, in order of time: spans in which it stood idle or started no job
// while others waited with room. With planned set, one that no time limit had reached into is marked so.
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
	var stops []stop
	for _, idle := range u.all.idleSpans(u.capacity, u.span.From, u.shortestOutage()) {
		s, found := u.idleStop(idle)
		if !found {
			continue
		}
		middle := s.From + (s.To-s.From)/2
		i := slices.IndexFunc(drained, func(p model.Period) bool { return p.From <= middle && middle < p.To })
		if planned && i >= 0 && s.From == idle.From {
			s.From, s.planned = max(s.From, drained[i].From), true
			s.evidence += ", and it had been drained by time limits"
		} else {
			s.From = u.drainBefore(s.From, starts)
		}
		stops = append(stops, s)
	}
	for _, pause := range u.pauses(starts) {
		if !slices.ContainsFunc(stops, func(s stop) bool { return s.From < pause.To && pause.From < s.To }) {
			stops = append(stops, pause)
		}
	}
	slices.SortFunc(stops, func(a, b stop) int { return cmp.Compare(a.From, b.From) })
	for _, s := range stops {
		rules = append(rules, u.stopRule(s))
	}
	return rules
}

type stop struct {
	model.Period
	planned  bool
	evidence string
}

// idleStop returns the part of an idle span in which jobs waited that would have been over before its end.
// One job is not enough: it may have been held, and a stop for its sake would be that hold under another name.
func (u Unexplained) idleStop(idle model.Period) (s stop, found bool) {
	witnesses := where(during(u.moments, idle), func(m moment) bool {
		return m.at+m.Time <= idle.To || u.all.at(m.at).of[admit.Jobs] == 0
	})
	s.Period = waitedThrough(idle, witnesses)
	s.evidence = fmt.Sprintf("the cluster stood idle for %v with at least %d waiting that had room",
		(s.To - s.From).Ceil(model.Minute), countJobs(witnesses))
	return s, s.To-s.From >= u.shortestOutage() && u.waitingUntil(s.To) > 1
}

// waitingUntil counts the jobs that had waited up to an instant. The moments could miss some, in a long log.
func (l *Log) waitingUntil(t model.Time) (jobs int) {
	for i := range l.entries {
		if e := &l.entries[i]; e.eligible < t && t <= e.start() {
			jobs++
		}
	}
	return jobs
}

// pauses returns the long spans between two starts in which a good part of the cluster fell idle while many jobs had
// room. One that a job's end brought to a close does not count: the scheduler was gathering nodes for a large job.
func (u Unexplained) pauses(starts []model.Time) (all []stop) {
	const mostInUse = 0.75
	reaction := u.shortestOutage() / 30 // of a scheduler to a job's end
	for i := 1; i < len(starts); i++ {
		gap := model.Period{From: starts[i-1], To: starts[i]}
		if gap.To-gap.From < u.shortestOutage() {
			continue
		}
		before := u.all.at(gap.To - reaction)
		if before.shareOf(u.capacity) > mostInUse || u.endsWithin(gap.To-reaction, gap.To) {
			continue
		}
		witnesses := where(during(u.moments, gap), func(m moment) bool { return m.at+m.Time <= gap.To })
		if u.convinces(witnesses) {
			s := stop{Period: waitedThrough(gap, during(u.moments, gap))}
			s.evidence = fmt.Sprintf("no job started for %v while at least %d waited with room, "+
				"and %s of the cluster fell idle",
				(s.To - s.From).Ceil(model.Minute), countJobs(witnesses), percent(1-before.shareOf(u.capacity)))
			all = append(all, s)
		}
	}
	return all
}

// endsWithin includes both instants.
func (l *Log) endsWithin(from, to model.Time) bool {
	i, _ := slices.BinarySearch(l.ends, from)
	return i < len(l.ends) && l.ends[i] <= to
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

func (l *Log) stopRule(s stop) Rule {
	r := Rule{Key: admit.OutageKey, Name: "stop", Dated: true, Evidence: s.evidence}
	r.explains = func(m moment) bool {
		return m.at < s.To && (m.at >= s.From || s.planned && m.at+m.Time > s.From)
	}
	r.set("from", l.instant(s.From))
	r.set("to", l.instant(s.To))
	if s.planned {
		r.set("planned", true)
	}
	r.Says = fmt.Sprintf("no job starts from %s to %s", l.instant(s.From), l.instant(s.To))
	return r
}
