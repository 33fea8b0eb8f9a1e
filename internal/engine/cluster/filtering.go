package cluster

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// This file is the filter step of a placement, and keeps the filters that it uses up to date.

// IgnorePodRules turns every Filter off. Call it before placing anything.
func (c *Cluster) IgnorePodRules() { c.unfiltered = true }

// Filters reports whether a shape's placement depends on other pods.
func (c *Cluster) Filters(s *Shape) bool { return s.ruled && !c.unfiltered }

// BearsOnOthers reports whether a job's start or end may let a waiting one pass its Filter.
func (c *Cluster) BearsOnOthers(s *Shape) bool { return s.noticed && c.anyRuled && !c.unfiltered }

// keptFilters is those that were asked for lately, and what they may have yet to count.
type keptFilters struct {
	byKey   map[filterKey]*Filter
	changes []Slot // to the census
	states  int    // the cluster's StateChanges, when they were made
}

// filterKey is what a Filter depends on of a need.
type filterKey struct {
	pod     *model.Pod
	likings *Liking // the first of a shared list
}

// All are made afresh when either bound is passed, which keeps their memory small.
const (
	maxKeptFilters   = 2048
	maxFilterChanges = 8192
)

func (k *keptFilters) note(s Slot) {
	if len(k.changes) == maxFilterChanges {
		k.drop()
	}
	if len(k.byKey) > 0 {
		k.changes = append(k.changes, s)
	}
}

func (k *keptFilters) drop() { k.byKey, k.changes = map[filterKey]*Filter{}, k.changes[:0] }

// Filter returns that of a need as pods run now, or nil if no rule bears on it. It is good until a pod comes or goes.
// Its cost follows those that have done so since it was last asked for.
func (c *Cluster) Filter(need *Need) *Filter {
	if !need.Pod.Ruled() || c.unfiltered {
		return nil
	}
	kept, key := &c.filters, filterKey{pod: need.Pod}
	if len(need.Pod.Spread) > 0 {
		key.likings = &need.Likings[0]
	}
	if kept.byKey == nil || kept.states != c.StateChanges || len(kept.byKey) > maxKeptFilters {
		kept.drop()
		kept.states = c.StateChanges
	}
	f := kept.byKey[key]
	if f == nil {
		f = c.newFilter(need)
		kept.byKey[key] = f
	} else {
		f.Take(kept.changes[f.read:])
	}
	f.read = len(kept.changes)
	return f
}

// passesSomewhere reports whether a node fits a need and passes its Filter.
func (c *Cluster) passesSomewhere(need *Need) bool {
	if !c.HasRoom(need) {
		return false
	}
	f := c.Filter(need)
	passes := func(n *Node) bool { return n.Fits(need) && f.Allows(n.ID) }
	for n := range c.Fitting(need) {
		// An idle node stands for the others of its group, which may be in other domains.
		if f.Allows(n.ID) || n.Idle() && slices.ContainsFunc(n.Group.Nodes, passes) {
			return true
		}
	}
	return false
}

// choose is the filter step: it asks the Chooser for a node, and hides those that the rules refuse until it names
// another. So a Chooser, and any index behind it, need know nothing of them.
func (p *Placer) choose(need *Need) (*Node, Device) {
	if !need.Pod.Ruled() || p.Unfiltered || p.c.unfiltered {
		return p.steered(need)
	}
	if !p.c.passesSomewhere(need) {
		return nil, Fresh
	}
	f := p.c.Filter(need)
	if p == p.c.firstFit {
		first := slices.IndexFunc(p.c.Nodes, func(n *Node) bool { return n.Fits(need) && f.Allows(n.ID) })
		return p.c.Nodes[first], p.c.Nodes[first].Tightest(need.Share)
	}
	t := p.c.Try()
	defer t.Undo()
	for {
		n, device := p.Choose(need)
		if n == nil || f.Allows(n.ID) {
			return n, device
		}
		t.Hide(n.ID)
	}
}

// mayJoin reports whether one more bundle may go on a node that its gang has already been given.
func (p *Placer) mayJoin(n *Node, need *Need) bool {
	return need.Allowed[n.Group.ID] && n.HasRoom(need) && (p.Unfiltered || p.c.Filter(need).Allows(n.ID))
}
