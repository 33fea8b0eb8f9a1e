package scale

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// The actions of a result.ScalingEvent.
const (
	launched = "launch"
	removed  = "remove"
	kept     = "keep"
	lost     = "lost"
	blocked  = "blocked"
)

// entry is one step. Launches are put into words only if someone reads them.
type entry struct {
	at     model.Time
	action string
	node   *cluster.Node // nil if blocked
	pick   decide.Pick
	cause  decide.Cause
	reason string
	limit  string
}

// journal records what an autoscaler did and what stopped it.
type journal struct {
	entries      []entry
	stamped      int // entries whose round has ended
	limits       []limit
	limitAt      map[string]int
	binding      []int // in limits
	requestUnmet bool
}

// limit is one thing that has kept nodes from being launched.
type limit struct {
	why, work   string
	first       model.Time
	since, last model.Time // the first and the latest round of its present period
	binds       bool
	total       model.Time // of its earlier periods
}

func (j *journal) noteLaunch(at model.Time, n *cluster.Node, p decide.Pick) {
	j.entries = append(j.entries, entry{at: at, action: launched, node: n, pick: p})
}

func (j *journal) noteRemoval(at model.Time, n *cluster.Node, cause decide.Cause, why string) {
	j.entries = append(j.entries, entry{at: at, action: removed, node: n, cause: cause, reason: why})
}

func (j *journal) noteHold(at model.Time, n *cluster.Node, purpose decide.Purpose) {
	j.entries = append(j.entries, entry{at: at, action: kept, node: n, reason: string(purpose)})
}

func (j *journal) noteLoss(at model.Time, n *cluster.Node, why string) {
	j.entries = append(j.entries, entry{at: at, action: lost, node: n, reason: why})
}

// bind notes that a limit binds in the present round.
func (j *journal) bind(now model.Time, why string, work func() string) {
	at, known := j.limitAt[why]
	if !known {
		if j.limitAt == nil {
			j.limitAt = map[string]int{}
		}
		at, j.limitAt[why] = len(j.limits), len(j.limits)
		j.limits = append(j.limits, limit{why: why, work: work(), first: now})
	}
	l := &j.limits[at]
	l.last = now
	if !l.binds {
		l.binds, l.since = true, now
		j.binding = append(j.binding, at)
		j.entries = append(j.entries, entry{at: now, action: blocked, reason: work(), limit: why})
	}
}

// endRound lifts the limits that did not bind in the round, and notes the rest
// against its launches.
func (j *journal) endRound(now model.Time) {
	j.binding = slices.DeleteFunc(j.binding, func(at int) bool {
		l := &j.limits[at]
		if l.last != now {
			l.binds, l.total = false, l.total+now-l.since
		}
		return !l.binds
	})
	fresh := j.entries[j.stamped:]
	j.stamped = len(j.entries)
	if len(fresh) == 0 {
		return
	}
	whys := make([]string, len(j.binding))
	for i, at := range j.binding {
		whys[i] = j.limits[at].why
	}
	all := strings.Join(whys, "; ")
	for i := range fresh {
		if fresh[i].action == launched {
			fresh[i].limit = all
		}
	}
}

// Report adds the autoscaler's account of the run so far to a result.
func (c *Controller) Report(v engine.View, res *result.Result) {
	s := &result.Scaling{Launches: []result.Launches{}, Removals: []result.Removals{}, Limits: []result.Limit{}, Remaining: c.remaining(v)}
	type key struct{ action, typ, why string }
	row := map[key]int{}
	for i := range c.entries {
		en := &c.entries[i]
		if en.action != launched && en.action != removed {
			continue
		}
		k, at := key{en.action, en.node.Group.Name, string(en.pick.Purpose) + string(en.cause)}, (en.at - v.Began()).Seconds()
		_, known := row[k]
		if en.action == launched {
			if !known {
				row[k] = len(s.Launches)
				s.Launches = append(s.Launches, result.Launches{
					Type: k.typ, Purpose: k.why, First: at, Demand: decide.Describe(en.pick.Demand), Choice: en.pick.Choice(c.Types),
				})
			}
			s.Launches[row[k]].Nodes++
			continue
		}
		if !known {
			row[k] = len(s.Removals)
			s.Removals = append(s.Removals, result.Removals{Type: k.typ, Cause: k.why, First: at, Why: en.reason})
		}
		s.Removals[row[k]].Nodes++
		s.Removals[row[k]].Last = at
	}
	for _, l := range c.limits {
		if l.binds {
			l.total += v.Now() - l.since
		}
		s.Limits = append(s.Limits, result.Limit{Why: l.why, Work: l.work, First: (l.first - v.Began()).Seconds(), Seconds: l.total.Seconds()})
	}
	slices.SortStableFunc(s.Limits, func(a, b result.Limit) int { return cmp.Compare(b.Seconds, a.Seconds) })
	res.Scaling = s

	entries, types := c.entries, c.Types
	res.Detail.ScalingLog = func(yield func(result.ScalingEvent) bool) {
		for i := range entries {
			if !yield(entries[i].inWords(types)) {
				return
			}
		}
	}
}

func (en *entry) inWords(types []decide.Type) result.ScalingEvent {
	ev := result.ScalingEvent{Time: en.at, Action: en.action, Reason: en.reason, Limit: en.limit}
	switch en.action {
	case blocked:
		ev.Reason, ev.Demand = "", en.reason
		return ev
	case launched:
		ev.Reason, ev.Demand, ev.Choice = string(en.pick.Purpose), decide.Describe(en.pick.Demand), strings.Join(en.pick.Choice(types), "; ")
	}
	ev.Type, ev.Node = en.node.Group.Name, en.node.Name()
	return ev
}

// remaining says what keeps each worker that is still there.
func (c *Controller) remaining(v engine.View) []result.Remaining {
	inGroup := map[cluster.NodeID]bool{}
	for _, j := range v.Running() {
		for _, s := range j.Slots() {
			inGroup[s.Node] = inGroup[s.Node] || j.Request().Group
		}
	}
	rows := []result.Remaining{}
	for _, n := range c.nodes {
		if n.State == cluster.Gone || n.Group.Max == 0 || n == c.head {
			continue
		}
		by := string(c.members[n.ID].keptFor)
		switch {
		case n.State == cluster.Starting:
			by = "still starting"
		case inGroup[n.ID]:
			by = "a placement group's bundle"
		case !n.Idle():
			by = "an actor or other running job"
		case by == "":
			by = "the idle timeout of " + c.Types[n.Group.ID].IdleTimeout.String()
		}
		at := slices.IndexFunc(rows, func(r result.Remaining) bool { return r.Type == n.Group.Name && r.HeldBy == by })
		if at < 0 {
			at, rows = len(rows), append(rows, result.Remaining{Type: n.Group.Name, HeldBy: by})
		}
		rows[at].Nodes++
	}
	return rows
}
