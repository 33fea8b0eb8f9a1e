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

// Filter is the rules between pods as they bear on one pod. They are checked as it is placed
// and never afterwards. A nil Filter refuses no node.
type Filter struct {
	c   *Cluster
	pod *model.Pod

	clashes *Counts // by node, the pods that hold one of its ports; nil if it checks none
	spreads []*spread
	near    []*Counts // by term, the pods that meet all of its affinity
	repels  []*Counts // by label, the pods that it shuns or is shunned by

	countersOf map[*model.Pod][]counter // those of the above that each kind of pod adds to
	read       int                      // how far it has followed the census
}

type counter interface{ Add(id NodeID, pods int32) }

func (c *Cluster) newFilter(need *Need) *Filter {
	f := &Filter{c: c, pod: need.Pod, countersOf: map[*model.Pod][]counter{}}
	if f.checks(model.PortRules) && len(f.pod.Ports) > 0 {
		f.clashes = c.NewCounts(model.NodeName)
	}
	if f.checks(model.SpreadRules) {
		f.spreads = c.spreadsOf(need)
	}
	if f.checks(model.NearRules) {
		for _, term := range f.pod.Near {
			f.near = append(f.near, c.NewCounts(term.Topology))
		}
	}
	for pod, homes := range c.Residents() {
		for _, counter := range f.counters(pod) {
			for id, pods := range homes {
				counter.Add(id, pods)
			}
		}
	}
	return f
}

func (f *Filter) checks(rules model.PodRules) bool { return (f.pod.Waived|f.c.waived)&rules == 0 }

// Release has the filter forget the pods of some slots. It must Take them again before the cluster is used.
func (f *Filter) Release(slots []Slot) {
	for _, s := range slots {
		f.count(s.negated())
	}
}

// Take has the filter count the pods of some slots.
func (f *Filter) Take(slots []Slot) {
	for _, s := range slots {
		f.count(s)
	}
}

// Minds reports whether any of the pods of some slots counts in the filter.
func (f *Filter) Minds(slots []Slot) bool {
	return slices.ContainsFunc(slots, func(s Slot) bool { return len(f.counters(s.Need.Pod)) > 0 })
}

func (f *Filter) count(s Slot) {
	for _, counter := range f.counters(s.Need.Pod) {
		counter.Add(s.Node, s.Count)
	}
}

func (f *Filter) counters(other *model.Pod) []counter {
	if f == nil || !other.Noticed() {
		return nil
	}
	counters, known := f.countersOf[other]
	if known {
		return counters
	}
	if f.clashes != nil && f.pod.Clashes(other) {
		counters = append(counters, f.clashes)
	}
	for _, s := range f.spreads {
		if s.rule.Selects(other) {
			counters = append(counters, s)
		}
	}
	if f.pod.Draws(other) {
		for _, counts := range f.near {
			counters = append(counters, counts)
		}
	}
	if f.checks(model.ApartRules) {
		counters = slices.Concat(counters, f.repelling(f.pod.Apart, other), f.repelling(other.Apart, f.pod))
	}
	f.countersOf[other] = counters
	return counters
}

// repelling returns the counter of each of some terms that selects a pod.
func (f *Filter) repelling(terms []model.PodTerm, pod *model.Pod) (counters []counter) {
	for _, term := range terms {
		if !term.Selects(pod) {
			continue
		}
		topology := f.c.Topology(term.Topology)
		at := slices.IndexFunc(f.repels, func(c *Counts) bool { return c.Topology == topology })
		if at < 0 {
			at = len(f.repels)
			f.repels = append(f.repels, f.c.NewCounts(term.Topology))
		}
		counters = append(counters, f.repels[at])
	}
	return counters
}

// Allows reports whether the rules let the pod on a node. It does not look at room.
func (f *Filter) Allows(id NodeID) bool { return f == nil || f.Refusal(id) == NotRefused }

// Refusal returns the first rule that keeps the pod off a node.
func (f *Filter) Refusal(id NodeID) Refusal {
	if f == nil {
		return NotRefused
	}
	if f.clashes != nil && f.clashes.At(id) > 0 {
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
	return !someRun && f.pod.Draws(f.pod)
}
