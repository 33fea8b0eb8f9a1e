package scale

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/dense"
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
	stamped      int      // entries whose round has ended
	limits       []*limit // in the order in which they first bound
	limitByWhy   map[string]*limit
	binding      []*limit
	requestUnmet bool
}

// limit is one thing that has kept nodes from being launched.
type limit struct {
	why, work   string
	first       model.Time
	since, last model.Time // the first round of its present period, and the latest call of bind
	binds       bool
	classes     int        // how many waiting classes it stops; while there are any it binds without a call of bind
	total       model.Time // of its earlier periods
}

func (j *journal) note(e entry) { j.entries = append(j.entries, e) }

// bind notes that a limit binds in the present round.
func (j *journal) bind(now model.Time, why string, work func() string) *limit {
	l := j.limitByWhy[why]
	if l == nil {
		l = &limit{why: why, work: work(), first: now}
		j.limitByWhy[why] = l
		j.limits = append(j.limits, l)
	}
	l.last = now
	if !l.binds {
		l.binds, l.since = true, now
		j.binding = append(j.binding, l)
		j.note(entry{at: now, action: blocked, reason: work(), limit: why})
	}
	return l
}

// endRound lifts the limits that did not bind in the round, and notes the rest
// against its launches.
func (j *journal) endRound(now model.Time) {
	for _, l := range j.binding {
		if l.last != now && l.classes == 0 {
			l.binds = false
			l.total += now - l.since
		}
	}
	j.binding = slices.DeleteFunc(j.binding, func(l *limit) bool { return !l.binds })
	if j.stamped == len(j.entries) {
		return
	}
	var whys []string
	for _, l := range j.binding {
		whys = append(whys, l.why)
	}
	for all := strings.Join(whys, "; "); j.stamped < len(j.entries); j.stamped++ {
		if e := &j.entries[j.stamped]; e.action == launched {
			e.limit = all
		}
	}
}

// Report adds the autoscaler's account of the run so far to a result.
func (c *Controller) Report(v engine.View, res *result.Result) {
	s := &result.Scaling{Launches: []result.Launches{}, Removals: []result.Removals{}, Limits: []result.Limit{}}
	s.Remaining = c.remaining(v)
	type key struct{ typ, why string }
	launches, removals := map[key]int{}, map[key]int{}
	for _, en := range c.entries {
		switch at := (en.at - v.Began()).Seconds(); en.action {
		case launched:
			k := key{en.node.Group.Name, string(en.pick.Purpose)}
			row := rowOf(&s.Launches, launches, k)
			if row.Nodes == 0 {
				*row = result.Launches{Type: k.typ, Purpose: k.why, First: at}
				row.Demand, row.Choice = decide.Describe(en.pick.Demand), en.pick.Choice(c.Types)
			}
			row.Nodes++
		case removed:
			k := key{en.node.Group.Name, string(en.cause)}
			row := rowOf(&s.Removals, removals, k)
			if row.Nodes == 0 {
				*row = result.Removals{Type: k.typ, Cause: k.why, First: at, Why: en.reason}
			}
			row.Nodes++
			row.Last = at
		}
	}
	for _, l := range c.limits {
		total, first := l.total, l.first-v.Began()
		if l.binds {
			total += v.Now() - l.since
		}
		row := result.Limit{Why: l.why, Work: l.work, First: first.Seconds(), Seconds: total.Seconds()}
		s.Limits = append(s.Limits, row)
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

// rowOf returns the row that has a key, and adds an empty one if none has.
func rowOf[Row any, Key comparable](rows *[]Row, positions map[Key]int, k Key) *Row {
	if _, known := positions[k]; !known {
		positions[k] = len(*rows)
	}
	return dense.At(rows, positions[k])
}

func (en *entry) inWords(types []decide.Type) result.ScalingEvent {
	ev := result.ScalingEvent{Time: en.at, Action: en.action, Reason: en.reason, Limit: en.limit}
	switch en.action {
	case blocked:
		ev.Reason, ev.Demand = "", en.reason
		return ev
	case launched:
		ev.Reason, ev.Demand = string(en.pick.Purpose), decide.Describe(en.pick.Demand)
		ev.Choice = strings.Join(en.pick.Choice(types), "; ")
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
	rows, positions := []result.Remaining{}, map[[2]string]int{}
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
		case by == "" && c.members[n.ID].early > 0:
			by = "a short wait for more work"
		case by == "":
			by = "the idle timeout of " + c.Types[n.Group.ID].IdleTimeout.String()
		}
		row := rowOf(&rows, positions, [2]string{n.Group.Name, by})
		*row = result.Remaining{Type: n.Group.Name, HeldBy: by, Nodes: row.Nodes + 1}
	}
	return rows
}
