package karpenter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/control/scale/karpenter/plan"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/karpenter"
)

// The purposes of a launch.
const (
	forPods    = "pending pods"
	forSavings = "a cheaper replacement"
	forMinimum = "the minimum"
)

// journal records what Karpenter did and what stopped it.
type journal struct {
	entries   []entry
	limits    []*limit // in the order in which they first bound
	binding   []*limit
	stops     map[obstacle]stop
	evictions result.Evictions
}

// entry is one step, which is put into words only if someone reads it.
type entry struct {
	at        model.Time
	action    result.ScalingAction
	node      *cluster.Node
	reason    string
	purchase  *purchase
	departure *departure
	limit     *limit
}

type purchase struct {
	plan.Launch
	pods  int
	asked model.Resources
}

// limit is one thing that has kept nodes from being launched.
type limit struct {
	why, work          string
	first, since, last model.Time // since is the start of its present period, and last the latest round in that
	total              model.Time // of its earlier periods
}

func (j *journal) note(e entry) { j.entries = append(j.entries, e) }

// bindLimit notes that a limit stops a class in the present round.
func (j *journal) bindLimit(now model.Time, why string, w waiting) {
	isIt := func(l *limit) bool { return l.why == why }
	if at := slices.IndexFunc(j.binding, isIt); at >= 0 {
		j.binding[at].last = now
		return
	}
	work := fmt.Sprintf("%d x (%v)", w.left, withoutSlot(w.kind.Resources))
	at := slices.IndexFunc(j.limits, isIt)
	if at < 0 {
		at = len(j.limits)
		j.limits = append(j.limits, &limit{why: why, work: work, first: now})
	}
	l := j.limits[at]
	l.since, l.last = now, now
	j.binding = append(j.binding, l)
	j.note(entry{at: now, action: result.LaunchBlocked, reason: work, limit: l})
}

func withoutSlot(r model.Resources) model.Resources { return r.WithNamed(model.Pods, 0) }

// endRound lifts the limits that did not bind in the round.
func (j *journal) endRound(now model.Time) {
	j.binding = slices.DeleteFunc(j.binding, func(l *limit) bool {
		if l.last != now {
			l.total += now - l.since
		}
		return l.last != now
	})
}

func priced(o *plan.Offer) string {
	if o.Price == nil {
		return o.Name + " with no price"
	}
	return fmt.Sprintf("%s at $%.4g", o.Name, o.Price.PerHour)
}

// words returns what a node was bought for, and how its type was chosen. p may be nil.
func (p *purchase) words() (demand string, choice []string) {
	if p == nil {
		return "", []string{}
	}
	demand = fmt.Sprintf("%s with %v in all", plural.Of(p.pods, "pod"), p.asked)
	among := "that NodePool " + p.Offer.Pool.Name + " could choose"
	if p.RunnerUp == nil {
		return demand, []string{priced(p.Offer) + ": the only type " + among}
	}
	winner := fmt.Sprintf("%s: the cheapest of %d %s", priced(p.Offer), p.Among, among)
	return demand, []string{winner, "next, " + priced(p.RunnerUp)}
}

func (e *entry) inWords() result.ScalingEvent {
	ev := result.ScalingEvent{Time: e.at, Action: e.action, Reason: e.reason}
	switch e.action {
	case result.LaunchBlocked:
		return result.ScalingEvent{Time: e.at, Action: result.LaunchBlocked, Demand: e.reason, Limit: e.limit.why}
	case result.NodeLaunched:
		demand, choice := e.purchase.words()
		ev.Demand, ev.Choice = demand, strings.Join(choice, "; ")
	case result.NodeRemoved:
		ev.Reason = e.departure.why()
	}
	ev.Type, ev.Node = e.node.Group.Name, e.node.Name()
	return ev
}

// report adds Karpenter's account of the run so far to a result.
func (c *controller) report(res *result.Result) {
	s, now := scale.NewSummary(c.world.Began()), c.world.Now()
	for _, e := range c.entries {
		switch e.action {
		case result.NodeLaunched:
			s.AddLaunch(e.at, e.node.Group.Name, e.reason, e.purchase.words)
		case result.NodeRemoved:
			s.AddRemoval(e.at, e.node.Group.Name, e.departure.cause, e.departure.why)
		}
	}
	for _, l := range c.limits {
		total := l.total
		if slices.Contains(c.binding, l) {
			total += now - l.since
		}
		s.AddLimit(l.why, l.work, l.first, total)
	}
	for _, n := range c.nodes {
		if n != nil && n.isWorker() {
			s.AddRemaining(n.Name, n.keptBy(now))
		}
	}
	res.Scaling = s.Result()
	res.Scaling.Evictions = new(c.evictions)

	entries := c.entries
	res.Detail.ScalingLog = func(yield func(result.ScalingEvent) bool) {
		for i := range entries {
			if !yield(entries[i].inWords()) {
				return
			}
		}
	}
}

func (n *node) keptBy(now model.Time) string {
	switch {
	case !n.Ready():
		return "still starting"
	case n.Protected(now):
		return "a pod that must not be disrupted"
	case n.Leaving():
		return "its drain"
	case n.Kept:
		return forMinimum
	case !n.real.Idle():
		return "a running job"
	case n.Pool.ConsolidateAfter >= model.Never:
		return "a consolidateAfter of Never"
	case n.lastEvent+n.Pool.ConsolidateAfter > now:
		return "the consolidateAfter of " + n.Pool.ConsolidateAfter.String()
	case n.Pool.Budget(now, spec.Empty) == 0:
		return "the budget of NodePool " + n.Pool.Name
	}
	return "the wait for Karpenter's next pass"
}

func (c *controller) noteEvictions(w *control.Wiring) {
	const backoffLimit = 6
	if c.evictions.Count > 0 && c.faults.Checkpoint == 0 {
		w.Notef("A job that Karpenter evicts starts again from nothing; set faults.checkpoint if it saves its work, " +
			"or karpenter.do_not_disrupt.")
	}
	doomed := 0
	for _, times := range c.evicted {
		if times > backoffLimit {
			doomed++
		}
	}
	if doomed > 0 && c.faults.Retries > backoffLimit {
		w.Notef("Jobs that were evicted more than %d times (%d) would have failed under a Job's usual backoffLimit; "+
			"set faults.retries to yours.", backoffLimit, doomed)
	}
}
