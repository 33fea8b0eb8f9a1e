package cluster

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Refusal is the rule by which other pods keep one off a node.
type Refusal uint8

// The refusals, in the order in which they are looked for. That is kube-scheduler's.
const (
	NotRefused Refusal = iota
	PortTaken
	NoDomain // the node lacks a label over which the pod is to be spread
	Skewed
	Alone // the node is near no pod that this one requires
	Repelled
)

// Filter is the rules between pods as they bear on one need, given where pods ran when it was made.
// They are checked as a pod is placed and never afterwards. A nil Filter refuses no node.
type Filter struct {
	c    *Cluster
	need *Need

	clashes Homes // the pods that hold one of its ports
	spreads []*spread
	near    []*Counts          // by term, the pods that meet all of its affinity
	repels  map[string]*Counts // by label, the pods that it shuns or is shunned by
}

// IgnorePodRules turns every Filter off. Call it before placing anything.
func (c *Cluster) IgnorePodRules() { c.unfiltered = true }

// Filters reports whether a shape's placement depends on other pods.
func (c *Cluster) Filters(s *Shape) bool { return s.ruled && !c.unfiltered }

// BearsOnOthers reports whether a job's start or end may let a waiting one pass its Filter.
func (c *Cluster) BearsOnOthers(s *Shape) bool { return s.noticed && c.anyRuled && !c.unfiltered }

// Filter returns that of a need, or nil if no rule bears on it. Its cost follows the kinds of running pod and,
// for a pod that is to be spread, the nodes.
func (c *Cluster) Filter(need *Need) *Filter {
	if !need.Pod.Ruled() || c.unfiltered {
		return nil
	}
	f := &Filter{c: c, need: need, clashes: Homes{}, repels: map[string]*Counts{}}
	if f.checks(model.SpreadRules) {
		f.spreads = c.spreadsOf(need)
	}
	if f.checks(model.NearRules) {
		for _, term := range need.Pod.Near {
			f.near = append(f.near, c.NewCounts(term.Topology))
		}
	}
	for pod, homes := range c.census {
		f.count(pod, homes)
	}
	return f
}

func (f *Filter) checks(rules model.PodRules) bool { return (f.need.Pod.Waived|f.c.waived)&rules == 0 }

// Release has the filter forget the pods of some slots.
func (f *Filter) Release(slots []Slot) { f.countSlots(slots, -1) }

// Take has the filter count the pods of some slots.
func (f *Filter) Take(slots []Slot) { f.countSlots(slots, 1) }

func (f *Filter) countSlots(slots []Slot, sign int32) {
	if f == nil {
		return
	}
	for _, s := range slots {
		if s.Need.Pod.Noticed() {
			f.count(s.Need.Pod, Homes{s.Node: sign * s.Count})
		}
	}
}

func (f *Filter) count(other *model.Pod, homes Homes) {
	pod := f.need.Pod
	if f.checks(model.PortRules) && pod.Clashes(other) {
		for id, count := range homes {
			f.clashes[id] += count
		}
	}
	for _, s := range f.spreads {
		if s.rule.Selects(other) {
			s.add(homes)
		}
	}
	if pod.Draws(other) {
		for _, counts := range f.near {
			counts.AddEach(homes, 1)
		}
	}
	if f.checks(model.ApartRules) {
		f.repel(pod.Apart, other, homes)
		f.repel(other.Apart, pod, homes)
	}
}

// repel closes the domains of some nodes, by each of the terms that selects a pod.
func (f *Filter) repel(terms []model.PodTerm, pod *model.Pod, homes Homes) {
	for i := range terms {
		term := &terms[i]
		if !term.Selects(pod) {
			continue
		}
		if f.repels[term.Topology] == nil {
			f.repels[term.Topology] = f.c.NewCounts(term.Topology)
		}
		f.repels[term.Topology].AddEach(homes, 1)
	}
}

// Allows reports whether the rules let the pod on a node. It does not look at room.
func (f *Filter) Allows(id NodeID) bool { return f == nil || f.Refusal(id) == NotRefused }

// Refusal returns the first rule that keeps the pod off a node.
func (f *Filter) Refusal(id NodeID) Refusal {
	if f == nil {
		return NotRefused
	}
	if f.clashes[id] > 0 {
		return PortTaken
	}
	for _, s := range f.spreads {
		if why := s.refusal(id); why != NotRefused {
			return why
		}
	}
	if !f.hasCompany(id) {
		return Alone
	}
	for _, counts := range f.repels {
		if counts.At(id) > 0 {
			return Repelled
		}
	}
	return NotRefused
}

// hasCompany lets the first of some pods that require one another go to any node that has the labels.
func (f *Filter) hasCompany(id NodeID) bool {
	if slices.ContainsFunc(f.near, func(c *Counts) bool { return c.Domain(id) < 0 }) {
		return false
	}
	if !slices.ContainsFunc(f.near, func(c *Counts) bool { return c.At(id) == 0 }) {
		return true
	}
	someRun := slices.ContainsFunc(f.near, func(c *Counts) bool { return c.total > 0 })
	return !someRun && f.need.Pod.Draws(f.need.Pod)
}

// choose is the filter step: it asks the Chooser for a node, and hides those that the rules refuse until it names
// another. So a Chooser, and any index behind it, need know nothing of them.
func (p *Placer) choose(need *Need) (*Node, Device) {
	if need.Pod == nil || p.Unfiltered {
		return p.Choose(need)
	}
	f := p.c.Filter(need)
	if f == nil {
		return p.Choose(need)
	}
	first := slices.IndexFunc(p.c.Nodes, func(n *Node) bool { return n.Fits(need) && f.Allows(n.ID) })
	if first < 0 {
		return nil, Fresh
	}
	if p == p.c.firstFit {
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
