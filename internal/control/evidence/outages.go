package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/control/admit"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/hostlist"
)

// lull is some nodes that stood idle, with the moments at which a job could have run on them.
type lull struct {
	model.Period
	nodes     []*cluster.Node
	witnesses []moment
	// needed, if set, tells the waiting that their absence explains. Otherwise that is the witnesses.
	needed func(moment) bool
	// proviso adds to the evidence what speaks against it.
	proviso string
}

// convinces reports whether the witnesses are too many for one job's or one user's own reasons.
func (l *Log) convinces(witnesses []moment) bool {
	user := func(m moment) string { return m.Owner.User }
	return share(len(witnesses), l.waiting) >= leastShare && countJobs(witnesses) >= fewestJobs &&
		(distinct(witnesses, user) > 1 || distinct(l.waiting, user) == 1)
}

// lulls lists the dated ones, the best attested first.
func (u Unexplained) lulls() []lull {
	if u.namesNodes() {
		return u.namedLulls()
	}
	return u.countedLulls()
}

func (l *Log) namesNodes() bool {
	return slices.ContainsFunc(l.entries, func(e entry) bool { return e.runs[0].Nodes != nil })
}

func byWitnesses(a, b lull) int { return cmp.Compare(len(b.witnesses), len(a.witnesses)) }

// NodeOutages returns the dated outages of some nodes. A log that names no nodes shows only when they had fallen idle,
// so with drained set each outage begins earlier, by the time that their last jobs would have run on.
func (u Unexplained) NodeOutages(drained bool) (rules []Rule) {
	lulls := slices.DeleteFunc(u.lulls(), func(found lull) bool { return !u.convinces(found.witnesses) })
	slices.SortStableFunc(lulls, func(a, b lull) int { return cmp.Compare(a.From, b.From) })
	for _, found := range lulls {
		r := u.outageRule(found, "idle")
		if drained && !u.namesNodes() {
			found.From = max(u.span.From, found.From-u.typicalRun(found.witnesses[0].pool))
			r.Evidence += ", and it begins a typical job's run before they were idle"
		}
		r.Dated = true
		r.set("from", u.instant(found.From))
		r.set("to", u.instant(found.To))
		r.Says += fmt.Sprintf(" from %s to %s", u.instant(found.From), u.instant(found.To))
		rules = append(rules, r)
	}
	return rules
}

// Absences returns rules for nodes that never ran a job. Where the log names no
// nodes they are alternatives, and a replay with all the nodes must have used more.
func (u Unexplained) Absences(tolerance Tolerance, replay *Log) (rules []Rule) {
	lulls := u.spareNodes(tolerance, replay)
	if u.namesNodes() {
		lulls = u.unusedNodes()
	}
	for _, found := range lulls {
		if u.convinces(found.witnesses) {
			r := u.outageRule(found, "absent")
			r.Subject = r.Name
			r.Says += ", ever"
			r.Evidence += found.proviso
			rules = append(rules, r)
		}
	}
	return rules
}

func (l *Log) outageRule(found lull, name string) Rule {
	r := Rule{Key: admit.OutageKey, Name: name, Waiting: l.seconds(found.witnesses)}
	witnesses := map[moment]bool{}
	for _, m := range found.witnesses {
		witnesses[m] = true
	}
	r.explains = func(m moment) bool { return witnesses[m] }
	if found.needed != nil {
		r.explains = found.needed
	}
	var names []string
	for _, n := range found.nodes {
		names = append(names, n.Name())
	}
	r.set("nodes", hostlist.Compress(names))
	r.Says = "no job starts on " + hostlist.Compress(names)
	r.Evidence = fmt.Sprintf("they stood idle while at least %s that could have run on them waited, "+
		"which is %s of all waiting",
		plural.Of(countJobs(found.witnesses), "job"), percent(share(len(found.witnesses), l.waiting)))
	if !l.namesNodes() {
		r.Evidence += fmt.Sprintf("; the log names no nodes, so these stand for any %d", len(names))
	}
	return r
}
