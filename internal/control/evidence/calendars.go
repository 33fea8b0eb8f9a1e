package evidence

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/model"
)

const hoursInWeek = 7 * 24

// window is some hours of some days.
type window struct {
	days        string
	first, last int // days, from Monday
	from, hours int
}

func (w window) String() string {
	if w.hours == 24 && w.from == 0 {
		return w.days
	}
	return fmt.Sprintf("%s %02d:00-%02d:00", w.days, w.from, (w.from+w.hours-1)%24+1)
}

func windows() (all []window) {
	days := []window{{days: "mon-fri", last: 4}, {days: "mon-sun", last: 6}, {days: "sat-sun", first: 5, last: 6}}
	for _, w := range days {
		for w.hours = 2; w.hours < 24; w.hours++ {
			for w.from = range 24 {
				all = append(all, w)
			}
		}
		if w.last-w.first < 6 {
			w.from = 0
			all = append(all, w)
		}
	}
	return all
}

// week is the fitted part of a scope's jobs, by the hour of the week. A user's jobs come and start in
// bursts, so those of one hour are one arrival or one start.
type week struct {
	scope                     admit.Scope
	waiting, arrivals, starts [hoursInWeek]int
	// startedJobs counts each job.
	startedJobs [hoursInWeek]int
	seen        map[burst]bool
}

type burst struct {
	user    string
	hour    model.Time
	isStart bool
}

// isNew returns 1 the first time that it is given a burst, and then 0.
func (k *week) isNew(b burst) int {
	if k.seen[b] {
		return 0
	}
	k.seen[b] = true
	return 1
}

// closure is what speaks for and against a window being closed.
type closure struct {
	scope                     admit.Scope
	window                    window
	waiting, arrivals, starts int
	// contradicted is the hours that the jobs which started in it would have had to wait.
	contradicted int
}

func (k *week) closure(w window) closure {
	c := closure{scope: k.scope, window: w}
	for day := w.first; day <= w.last; day++ {
		for i := range w.hours {
			hour := (24*day + w.from + i) % hoursInWeek
			left := w.hours - i
			if w.hours == 24 {
				left += 24 * (w.last - day)
			}
			c.waiting += k.waiting[hour]
			c.arrivals += k.arrivals[hour]
			c.starts += k.starts[hour]
			c.contradicted += k.startedJobs[hour] * left
		}
	}
	return c
}

// isNoChance reports whether so few starts for so many arrivals would not be found by chance in any window.
func (c closure) isNoChance() bool {
	const standardErrors = 4.5
	return float64(c.arrivals-c.starts) >= standardErrors*math.Sqrt(float64(c.arrivals+c.starts))
}

// net returns the seconds of waiting that the closure would explain, less a multiple of those that it
// would wrongly add. It is 0 if the log breaks it more than is tolerated.
func (c closure) net(tolerance Tolerance, secondsEach float64) float64 {
	// Even without tolerance a few starts may fall in the window, since its edges are whole hours.
	tolerated := 0.02 + float64(tolerance)
	if float64(c.starts) >= 3*tolerated*float64(c.arrivals) || !c.isNoChance() {
		return 0
	}
	return float64(c.waiting)*secondsEach - 0.15/tolerated*float64(c.contradicted)*model.Hour.Seconds()
}

// Calendars returns the best calendar for each of up to some scopes, the best first.
func (u Unexplained) Calendars(tolerance Tolerance, most int) (rules []Rule) {
	byNet := func(a, b closure) int { return cmp.Compare(b.net(tolerance, u.weight), a.net(tolerance, u.weight)) }
	var bests []closure
	candidates := windows()
	for _, k := range u.weeks() {
		closures := make([]closure, len(candidates))
		for i, w := range candidates {
			closures[i] = k.closure(w)
		}
		bests = append(bests, slices.MinFunc(closures, byNet))
	}
	slices.SortStableFunc(bests, byNet)
	// Scopes that cover the same jobs are one.
	bests = slices.CompactFunc(bests, func(a, b closure) bool { return byNet(a, b) == 0 })
	all, fitted := where(u.waiting, isFitted), where(u.moments, isFitted)
	for _, c := range bests[:min(most, len(bests))] {
		rule := u.calendarRule(c, all)
		// One long outage would fit too, but only on its own days.
		const fewestDays = 4
		days := distinct(where(fitted, rule.explains), func(m moment) model.Time { return m.at / model.Day })
		if days >= fewestDays && c.net(tolerance, u.weight) > leastShare*u.seconds(all) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (u Unexplained) weeks() (all []*week) {
	for _, scope := range u.calendarScopes() {
		all = append(all, &week{scope: scope, seen: map[burst]bool{}})
	}
	hourOf := func(t model.Time) int { return admit.MinuteOfWeek(t, u.zone) / 60 }
	for i := range u.entries {
		e := &u.entries[i]
		if e.heldOut || e.job.Carried() {
			continue
		}
		arrival, start := hourOf(e.eligible), hourOf(e.start())
		for _, k := range all {
			if k.scope.Covers(&e.Applicant) {
				k.arrivals[arrival] += k.isNew(burst{e.Owner.User, e.eligible / model.Hour, false})
				k.starts[start] += k.isNew(burst{e.Owner.User, e.start() / model.Hour, true})
				k.startedJobs[start]++
			}
		}
	}
	for _, m := range where(u.moments, isFitted) {
		hour := hourOf(m.at)
		for _, k := range all {
			if k.scope.Covers(&m.Applicant) {
				k.waiting[hour]++
			}
		}
	}
	return all
}

// calendarScopes lists all jobs, and those above the sorts of threshold that people choose.
func (u Unexplained) calendarScopes() []admit.Scope {
	scopes := []admit.Scope{{}}
	for _, hours := range []float64{0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 15, 16, 18, 24, 36, 48, 72, 96, 168} {
		scopes = append(scopes, admit.Scope{TimeOver: model.Hour.Scale(hours)})
	}
	for size := model.One; float64(size) < u.all.peak.of[admit.GPUs]; size *= 2 {
		scopes = append(scopes, admit.Scope{GPUsOver: size})
	}
	for size := model.One; float64(size) < u.capacity.of[admit.Nodes]; size *= 2 {
		scopes = append(scopes, admit.Scope{NodesOver: size})
	}
	for _, queue := range u.commonNames(u.moments, func(o *model.Owner) string { return o.Queue }) {
		scopes = append(scopes, admit.Scope{Queue: queue})
	}
	for _, qos := range u.commonNames(u.moments, func(o *model.Owner) string { return o.QOS }) {
		scopes = append(scopes, admit.Scope{QOS: qos})
	}
	return scopes
}

func (l *Log) calendarRule(c closure, all []moment) Rule {
	closed, _ := admit.ParseWeek(c.window.String()) // every window is one
	r := Rule{Key: admit.CalendarKey, Name: "hours"}
	r.explains = func(m moment) bool { return c.scope.Covers(&m.Applicant) && closed.Has(m.at, l.zone) }
	r.Subject, r.Waiting = fmt.Sprint(r.Key, c.scope), float64(c.waiting)*l.weight
	r.set("closed", closed)
	r.Says = fmt.Sprintf("%s do not start %v (%v)", r.setScope(c.scope), closed, l.zone)
	r.Evidence = fmt.Sprintf("in the fitted part %s of such jobs came in those hours and %d started; "+
		"they waited then with room for %s of its waiting",
		plural.Of(c.arrivals, "burst"), c.starts, percent(share(c.waiting, all)))
	return r
}
