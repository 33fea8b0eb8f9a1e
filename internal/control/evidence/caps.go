package evidence

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/model"
)

// ceiling is a level that the starts of some jobs kept under.
type ceiling struct {
	admit.Cap
	measure admit.Measure
	usage   map[string]*usage // by holder
	// starts counts those of the fitted part, and broken those among them that went over.
	starts, broken int
}

func (c *ceiling) covers(m moment) bool { return c.Covers(&m.Applicant) }

func (c *ceiling) explains(m moment) bool {
	if !c.covers(m) || m.Size[c.measure] == 0 {
		return false
	}
	held := c.usage[c.Holder(m.Owner)].at(m.at).of[c.measure]
	return held > 0 && held+m.load.of[c.measure] > float64(c.Most[c.measure])
}

// isNoChance reports whether the waiting that a ceiling explains, out of that which it covers, is more than comes
// of any holder's being at their peak now and then. Several must have stopped at it, or one for much of their waiting.
func (c *ceiling) isNoChance(explained, covered []moment) bool {
	const muchOfIt = 0.25
	switch {
	case countJobs(explained) < fewestJobs:
		return false
	case c.forOne():
		return share(len(explained), covered) >= muchOfIt
	}
	return distinct(explained, func(m moment) string { return c.Holder(m.Owner) }) > 1
}

// forOne reports whether the cap has a single holder.
func (c *ceiling) forOne() bool { return c.Per == admit.Together || c.User != "" || c.Account != "" }

// Caps returns the caps that would explain the most waiting, each after those before it.
func (u Unexplained) Caps(tolerance Tolerance, most int) (rules []Rule) {
	fitted, all := where(u.moments, isFitted), where(u.waiting, isFitted)
	ceilings := u.ceilings(tolerance, fitted)
	for len(rules) < most {
		c, explained := bestCeiling(ceilings, fitted)
		if share(len(explained), all) < leastShare {
			break
		}
		r := c.rule(explained, all)
		r.Waiting = u.seconds(explained)
		rules = append(rules, r)
		fitted = where(fitted, func(m moment) bool { return !c.explains(m) })
	}
	return rules
}

// bestCeiling returns the first that explains nearly as much as any, since the more general come first.
func bestCeiling(ceilings []*ceiling, moments []moment) (best *ceiling, explained []moment) {
	const nearly = 0.9
	counts, most := make([]int, len(ceilings)), 0
	for i, c := range ceilings {
		own := where(moments, c.covers)
		explained = where(own, c.explains)
		if c.isNoChance(explained, own) {
			counts[i] = len(explained)
		}
		most = max(most, counts[i])
	}
	if most == 0 {
		return nil, nil
	}
	best = ceilings[slices.IndexFunc(counts, func(count int) bool { return float64(count) >= nearly*float64(most) })]
	return best, where(moments, best.explains)
}

// ceilings lists those of all users and of all accounts, also within one QOS or queue, and then those of single ones.
func (u Unexplained) ceilings(tolerance Tolerance, moments []moment) (all []*ceiling) {
	users := u.commonNames(moments, func(o *model.Owner) string { return o.User })
	accounts := u.commonNames(moments, func(o *model.Owner) string { return o.Account })
	scopes := []admit.Scope{{}}
	for _, qos := range u.commonNames(moments, func(o *model.Owner) string { return o.QOS }) {
		scopes = append(scopes, admit.Scope{QOS: qos})
	}
	for _, queue := range u.commonNames(moments, func(o *model.Owner) string { return o.Queue }) {
		scopes = append(scopes, admit.Scope{Queue: queue})
	}
	var caps []admit.Cap
	for _, scope := range scopes {
		if users != nil {
			caps = append(caps, admit.Cap{Scope: scope, Per: admit.PerUser})
		}
		if accounts != nil {
			caps = append(caps, admit.Cap{Scope: scope, Per: admit.PerAccount})
		}
	}
	for _, account := range accounts {
		caps = append(caps, admit.Cap{Scope: admit.Scope{Account: account}, Per: admit.PerAccount})
	}
	for _, user := range users {
		caps = append(caps, admit.Cap{Scope: admit.Scope{User: user}, Per: admit.PerUser})
	}
	for _, scope := range scopes {
		if scope.QOS != "" { // the ceiling of a whole queue is only the size of its nodes
			caps = append(caps, admit.Cap{Scope: scope, Per: admit.Together})
		}
	}
	for _, c := range caps {
		all = append(all, u.levels(c, tolerance)...)
	}
	return all
}

// commonNames lists the names that have enough of some moments for a rule, if the log has more than one name.
func (l *Log) commonNames(moments []moment, name func(*model.Owner) string) []string {
	if !slices.ContainsFunc(l.entries, func(e entry) bool { return name(e.Owner) != name(l.entries[0].Owner) }) {
		return nil
	}
	counts := map[string]int{}
	for _, m := range moments {
		counts[name(m.Owner)]++
	}
	delete(counts, "")
	maps.DeleteFunc(counts, func(_ string, count int) bool { return share(count, moments) < leastShare })
	return slices.Sorted(maps.Keys(counts))
}

// levels returns a cap's ceiling in each measure: the most that a start in the fitted part
// took its holder to, the tolerated ones aside. A job that ran alone shows nothing, since any cap lets it.
func (l *Log) levels(c admit.Cap, tolerance Tolerance) (ceilings []*ceiling) {
	byHolder := usageBy(l.entries, func(e *entry) (string, bool) { return c.Holder(e.Owner), c.Covers(&e.Applicant) })
	var reached [admit.NumMeasures][]float64
	for i := range l.entries {
		e := &l.entries[i]
		if e.heldOut || e.job.Carried() || !c.Covers(&e.Applicant) {
			continue
		}
		held := byHolder[c.Holder(e.Owner)].at(e.start())
		for m, level := range held.of {
			if level > e.load.of[m] && e.load.of[m] > 0 {
				reached[m] = append(reached[m], level)
			}
		}
	}
	for m := range admit.NumMeasures {
		level, over := tolerance.ceiling(reached[m])
		if level == 0 || l.nearlyAll(m, level) {
			continue
		}
		found := &ceiling{Cap: c, measure: m, usage: byHolder, starts: len(reached[m]), broken: over}
		found.Most[m] = model.Amount(level)
		ceilings = append(ceilings, found)
	}
	return ceilings
}

// nearlyAll reports whether a level is about what all jobs together ever reached.
// That ceiling is the cluster's, and would rise with it as a cap does not.
func (l *Log) nearlyAll(m admit.Measure, level float64) bool {
	return m != admit.Jobs && level >= (1-idleShare)*l.all.peak.of[m]
}

func (c *ceiling) rule(explained, all []moment) Rule {
	r := Rule{Key: admit.CapKey, explains: c.explains}
	r.Name = cmp.Or(c.User, c.Account, c.QOS, c.Queue, c.Per) + "_" + c.measure.Key()
	r.Subject = fmt.Sprint(r.Key, c.Scope, c.Per, c.measure)
	r.set("per", c.Per)
	jobs := r.setScope(c.Scope)
	r.set(c.measure.Key(), c.Most[c.measure])
	if !c.forOne() {
		jobs = "each " + c.Per + "'s " + jobs
	}
	r.Says = fmt.Sprintf("%s run at most %v %v at a time", jobs, c.Most[c.measure], c.measure)
	if c.measure == admit.Jobs {
		r.Says = fmt.Sprintf("%s run at most %v at a time", jobs, c.Most[c.measure])
	}
	r.Evidence = fmt.Sprintf("%s waited with room while they would have passed it, "+
		"which is %s of the fitted part's waiting; %d of %d starts there went over it",
		plural.Of(countJobs(explained), "job"), percent(share(len(explained), all)), c.broken, c.starts)
	return r
}
