package scale

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// entry is one step. Launches are put into words only if someone reads them.
type entry struct {
	at     model.Time
	action result.ScalingAction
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
		j.note(entry{at: now, action: result.LaunchBlocked, reason: work(), limit: why})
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
		if e := &j.entries[j.stamped]; e.action == result.NodeLaunched {
			e.limit = all
		}
	}
}

// Report adds the autoscaler's account of the run so far to a result.
func (c *Controller) Report(v engine.View, res *result.Result) {
	s := NewSummary(v.Began())
	for i := range c.entries {
		switch en := &c.entries[i]; en.action {
		case result.NodeLaunched:
			s.AddLaunch(en.at, en.node.Group.Name, string(en.pick.Purpose), func() (string, []string) {
				return decide.Describe(en.pick.Demand), en.pick.Choice(c.Types)
			})
		case result.NodeRemoved:
			s.AddRemoval(en.at, en.node.Group.Name, string(en.cause), func() string { return en.reason })
		}
	}
	for _, l := range c.limits {
		total := l.total
		if l.binds {
			total += v.Now() - l.since
		}
		s.AddLimit(l.why, l.work, l.first, total)
	}
	c.addRemaining(v, s)
	res.Scaling = s.Result()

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
	case result.LaunchBlocked:
		ev.Reason, ev.Demand = "", en.reason
		return ev
	case result.NodeLaunched:
		ev.Reason, ev.Demand = string(en.pick.Purpose), decide.Describe(en.pick.Demand)
		ev.Choice = strings.Join(en.pick.Choice(types), "; ")
	}
	ev.Type, ev.Node = en.node.Group.Name, en.node.Name()
	return ev
}

// addRemaining says what keeps each worker that is still there.
func (c *Controller) addRemaining(v engine.View, summary *Summary) {
	inGroup := map[cluster.NodeID]bool{}
	for _, j := range v.Running() {
		for _, s := range j.Slots() {
			inGroup[s.Node] = inGroup[s.Node] || j.Request().Group
		}
	}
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
		summary.AddRemaining(n.Group.Name, by)
	}
}
