package model

import "slices"

// Pod is what Kubernetes knows of a bundle besides its resources and the nodes that it accepts.
// Bundles with equal pods share one value, which is never changed afterwards.
type Pod struct {
	// Labels holds only those by which some pod selects others, with the Namespace as one more.
	Labels map[string]string `json:",omitzero"`
	// Shunned is set if the Apart of some pod may select this one.
	Shunned bool `json:",omitzero"`
	// Scheduler names the profile that places the pod. It is empty for the default one.
	Scheduler string `json:",omitzero"`

	Ports []Port `json:",omitzero"`
	// Near is the required affinity: a pod that meets all its terms must run in the domain of each.
	Near []PodTerm `json:",omitzero"`
	// Apart is the required anti-affinity, which also keeps later pods away.
	Apart  []PodTerm    `json:",omitzero"`
	Spread []SpreadRule `json:",omitzero"`
	// Waived lists the rules that are not checked when this pod is placed. They still bind other pods.
	Waived PodRules `json:",omitzero"`

	// Disk is the ephemeral storage that it asks for, which only the nodes of a NodePool limit.
	Disk Bytes `json:",omitzero"`
	// Protected is how long from its start Karpenter must not evict it, or Never.
	Protected Time `json:",omitzero"`

	// The rest only weigh in the scores of kube-scheduler.
	PreferredNodes  []Preference `json:",omitzero"`
	PreferredPods   []PodTerm    `json:",omitzero"`
	PreferredSpread []SpreadRule `json:",omitzero"`
	// StandIn is nil if StandInFor gives it.
	StandIn *StandIn `json:",omitzero"`
}

// PodRules is a set of the kinds of rule between pods.
type PodRules uint8

// The kinds of rule.
const (
	PortRules PodRules = 1 << iota
	SpreadRules
	NearRules
	ApartRules
)

// Ruled reports whether other pods can keep this one off a node that has room. A nil pod is not ruled.
func (p *Pod) Ruled() bool {
	return p != nil && (p.Shunned || len(p.Ports)+len(p.Near)+len(p.Apart)+len(p.Spread) > 0)
}

// Noticed reports whether the pod can bear on where others go, other than by the room that it takes.
func (p *Pod) Noticed() bool {
	return p != nil && len(p.Labels)+len(p.Ports)+len(p.Near)+len(p.Apart)+len(p.PreferredPods) > 0
}

// Draws reports whether another pod meets all of this one's required affinity, if it has any.
func (p *Pod) Draws(other *Pod) bool {
	return len(p.Near) > 0 && !slices.ContainsFunc(p.Near, func(t PodTerm) bool { return !t.Selects(other) })
}

// Shuns reports whether another pod meets any of this one's required anti-affinity.
func (p *Pod) Shuns(other *Pod) bool {
	return slices.ContainsFunc(p.Apart, func(t PodTerm) bool { return t.Selects(other) })
}

// SpreadsWith reports whether another pod counts in any of this one's Spread.
func (p *Pod) SpreadsWith(other *Pod) bool {
	return slices.ContainsFunc(p.Spread, func(r SpreadRule) bool { return r.Selects(other) })
}

// Clashes reports whether two pods want the same port of their node.
func (p *Pod) Clashes(other *Pod) bool {
	return slices.ContainsFunc(p.Ports, func(own Port) bool { return slices.ContainsFunc(other.Ports, own.clashes) })
}

// Port is a port of the node that a pod takes for itself.
type Port struct {
	Number   int
	Protocol string
	Address  string // empty for all of the node's
}

func (p Port) clashes(other Port) bool {
	return p.Number == other.Number && p.Protocol == other.Protocol &&
		(p.Address == other.Address || p.Address == "" || other.Address == "")
}

// PodTerm picks out some pods, and the domains that they run in. A domain is the nodes that have one value of a label.
type PodTerm struct {
	// Pods lists alternatives, of which a pod's labels must meet one. Empty means no pod.
	Pods     []Selector
	Topology string // the label
	// Weight is that of a preference, and negative for anti-affinity.
	Weight int `json:",omitzero"`
}

// Selects reports whether a pod is among those of the term.
func (t *PodTerm) Selects(p *Pod) bool {
	return len(p.Labels) > 0 && slices.ContainsFunc(t.Pods, func(s Selector) bool { return s.Matches(p.Labels) })
}

// SpreadRule bounds how many more of some pods one domain may hold than the emptiest.
type SpreadRule struct {
	PodTerm
	MaxSkew int
	// MinDomains is the number of domains below which the emptiest counts as holding none.
	MinDomains int `json:",omitzero"`
	// The nodes that count are those whose labels the pod accepts, whatever their taints, unless these say otherwise.
	AnyLabels, OnlyTolerated bool `json:",omitzero"`
	// Implied marks a rule that the scheduler adds by itself. A node that lacks its label loses nothing by that.
	Implied bool `json:",omitzero"`
}

// Preference is the weight that a pod gives to the nodes with some labels.
type Preference struct {
	Nodes  Selector
	Weight int
}

// StandIn is what kube-scheduler's NodeResourcesFit adds to a pod's requests in its score,
// for the containers that ask for no CPU or no memory.
type StandIn struct {
	CPU    Amount
	Memory Bytes
}

// StandInFor returns that of one container, which is taken to leave out what it has none of.
func StandInFor(r Resources) (s StandIn) {
	if r.CPU == 0 {
		s.CPU = One / 10
	}
	if r.Memory == 0 {
		s.Memory = 200 * MiB
	}
	return s
}
