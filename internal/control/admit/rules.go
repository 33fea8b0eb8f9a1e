package admit

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// Rules is a site's rules in one run, with what counts against each cap.
type Rules struct {
	clock     engine.Clock
	estimator engine.Estimator
	sizer     Sizer
	zone      *time.Location

	delay     model.Time
	caps      []*capRule
	calendars []*calendarRule
	stops     []stop // the planned outages, by their ends
}

// Applier is a scheduler that looks at limits in its own passes, and so applies the Rules itself.
// It calls Permit.Count for every job that starts or stops.
type Applier interface {
	Apply(*Rules)
}

type capRule struct {
	Cap
	keys [NumMeasures]string
	used map[string]*Size // by holder
}

type calendarRule struct {
	Calendar
	key    string
	closed bool
	until  model.Time // closed holds before then
}

type stop struct {
	model.Period
	key string
}

func (r *Rules) add(s *Settings) {
	r.delay = s.StartDelay
	for _, name := range slices.Sorted(maps.Keys(s.Caps)) {
		rule := &capRule{Cap: s.Caps[name], used: map[string]*Size{}}
		for m := range NumMeasures {
			rule.keys[m] = CapKey + "." + name + "." + m.Key()
		}
		r.caps = append(r.caps, rule)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Calendars)) {
		r.calendars = append(r.calendars, &calendarRule{Calendar: s.Calendars[name], key: CalendarKey + "." + name})
	}
}

func (r *Rules) empty() bool { return r.delay == 0 && len(r.caps)+len(r.calendars)+len(r.stops) == 0 }

// Capped reports whether one job's start or end can bear on another. r may be nil.
func (r *Rules) Capped() bool { return r != nil && len(r.caps) > 0 }

// Permit is the rules that bear on one job. A nil one allows everything.
type Permit struct {
	Applicant
	rules     *Rules
	shares    []share
	calendars []*calendarRule
	notBefore model.Time

	barred engine.Reason // by the time; zero if it is not
	until  model.Time    // barred holds before then
}

// share is a cap and what a job's holder uses of it.
type share struct {
	*capRule
	used *Size
}

// Permit returns the permit of a job that has just arrived, started or stopped. It is nil if r is.
func (r *Rules) Permit(j *engine.Job) *Permit {
	if r == nil {
		return nil
	}
	p := &Permit{Applicant: Applicant{j.Owner(), r.sizer.Of(j.Request()), r.estimator.RunTime(j)}, rules: r}
	if j.Preemptions() == 0 {
		p.notBefore = r.clock.Now() + r.delay - j.Aged()
	}
	for _, c := range r.caps {
		if !c.Covers(&p.Applicant) {
			continue
		}
		holder := c.Holder(p.Owner)
		if c.used[holder] == nil {
			c.used[holder] = &Size{}
		}
		p.shares = append(p.shares, share{c, c.used[holder]})
	}
	for _, c := range r.calendars {
		if c.Covers(&p.Applicant) {
			p.calendars = append(p.calendars, c)
		}
	}
	return p
}

// Count adds the job to its holders' use of their caps, or with a sign of -1 takes it off.
func (p *Permit) Count(sign model.Amount) {
	if p == nil {
		return
	}
	for _, s := range p.shares {
		*s.used = s.used.Plus(p.Size, sign)
	}
}

// Obstacle returns why a job that is not counted may not start now, if there is a reason.
// A timer calls changed when time alone may have changed the answer.
func (p *Permit) Obstacle(changed func()) (why engine.Reason, obstructed bool) {
	if p == nil {
		return engine.Reason{}, false
	}
	why, obstructed = p.outOfHours(changed)
	if obstructed {
		return why, true
	}
	for _, s := range p.shares {
		for m, most := range s.Most {
			// A job that is over a cap on its own runs alone, so that a rule drops no job.
			if most > 0 && s.used[m] > 0 && p.Size[m] > 0 && s.used[m]+p.Size[m] > most {
				return engine.Reason{Cause: model.Limit, Detail: s.keys[m]}, true
			}
		}
	}
	return engine.Reason{}, false
}

// outOfHours is Obstacle without the caps.
func (p *Permit) outOfHours(changed func()) (why engine.Reason, barred bool) {
	clock := p.rules.clock
	if clock.Now() >= p.until {
		p.barred, p.until = p.byTheClock(clock.Now())
		keepAlive := engine.Incidental
		if p.barred.Detail != "" {
			keepAlive = engine.WhileJobsWait
		}
		clock.At(p.until, keepAlive, changed)
	}
	return p.barred, p.barred.Detail != ""
}

// byTheClock returns what bars the job at an instant, or no reason, and until when at least.
func (p *Permit) byTheClock(now model.Time) (barred engine.Reason, until model.Time) {
	if now < p.notBefore {
		return engine.Reason{Cause: model.Limit, Detail: DelayKey}, p.notBefore
	}
	until = model.Never
	for _, c := range p.calendars {
		if now >= c.until {
			c.closed, c.until = c.Closed.Has(now, p.rules.zone), c.Closed.Until(now, p.rules.zone)
		}
		if c.closed {
			return engine.Reason{Cause: model.Limit, Detail: c.key}, c.until
		}
		until = min(until, c.until)
	}
	stops := p.rules.stops
	over := sort.Search(len(stops), func(i int) bool { return stops[i].To > now })
	for _, s := range stops[over:] {
		latestStart := s.From - p.Time
		if now > latestStart {
			return engine.Reason{Cause: model.Reserved, Detail: s.key}, s.To
		}
		until = min(until, latestStart+model.Microsecond)
	}
	return engine.Reason{}, until
}
