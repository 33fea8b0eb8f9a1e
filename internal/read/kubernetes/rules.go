package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// This file reads the rules between pods.

type podAffinity struct {
	Required  []podTerm `json:"requiredDuringSchedulingIgnoredDuringExecution"`
	Preferred []struct {
		Weight          text
		PodAffinityTerm podTerm
	} `json:"preferredDuringSchedulingIgnoredDuringExecution"`
}

type podTerm struct {
	LabelSelector, NamespaceSelector              *labelSelector
	Namespaces, MatchLabelKeys, MismatchLabelKeys []text
	TopologyKey                                   text
}

type labelSelector struct {
	MatchLabels      map[string]text
	MatchExpressions []expression
}

type spreadConstraint struct {
	podTerm
	MaxSkew, MinDomains, WhenUnsatisfiable text
	NodeAffinityPolicy, NodeTaintsPolicy   text
}

type port struct{ ContainerPort, HostPort, Protocol, HostIP text }

// controller is the label that the pods of one ReplicaSet or StatefulSet are given.
const controller = "(controller)"

func (l *labelSelector) selector() model.Selector {
	s := equalTo(l.MatchLabels)
	for _, e := range l.MatchExpressions {
		s = append(s, e.match())
	}
	return s
}

// addRules reads a pod's affinity to other pods, and its spread.
func (d *dump) addRules(t *traits, spec *podSpec) {
	near, apart := &spec.Affinity.PodAffinity, &spec.Affinity.PodAntiAffinity
	for _, term := range near.Required {
		t.Near = append(t.Near, d.podTerm(t, term, 0))
	}
	for _, term := range apart.Required {
		t.Apart = append(t.Apart, d.podTerm(t, term, 0))
	}
	for _, p := range near.Preferred {
		t.PreferredPods = append(t.PreferredPods, d.podTerm(t, p.PodAffinityTerm, d.weight(p.Weight)))
	}
	for _, p := range apart.Preferred {
		t.PreferredPods = append(t.PreferredPods, d.podTerm(t, p.PodAffinityTerm, -d.weight(p.Weight)))
	}
	for _, c := range spec.TopologySpreadConstraints {
		rule := model.SpreadRule{
			PodTerm:    d.podTerm(t, c.podTerm, 0),
			MaxSkew:    d.between("maxSkew", cmp.Or(c.MaxSkew, "1"), 1, 1<<31-1),
			MinDomains: value(d, cmp.Or(c.MinDomains, "0"), parse.Count),
			AnyLabels:  c.NodeAffinityPolicy == "Ignore", OnlyTolerated: c.NodeTaintsPolicy == "Honor",
		}
		if c.WhenUnsatisfiable == "ScheduleAnyway" {
			t.PreferredSpread = append(t.PreferredSpread, rule)
		} else {
			t.Spread = append(t.Spread, rule)
		}
	}
	if t.controller != "" && len(spec.TopologySpreadConstraints) == 0 {
		t.PreferredSpread = t.impliedSpread()
	}
}

func (d *dump) weight(field text) int { return d.between("weight", field, 1, 100) }

func (d *dump) between(name string, field text, least, most int) int {
	n, err := parse.Int(string(field))
	if err != nil || n < least || n > most {
		d.fail(input.Errorf("%s is %q, and not a whole number from %d to %d", name, field, least, most))
	}
	return n
}

// impliedSpread returns the constraints that kube-scheduler gives the pods of a controller that have none.
func (t *traits) impliedSpread() []model.SpreadRule {
	siblings := []model.Selector{{{Key: controller, Values: []string{t.controller}}}}
	return []model.SpreadRule{
		{PodTerm: model.PodTerm{Pods: siblings, Topology: model.Hostname}, MaxSkew: 3, Implied: true},
		{PodTerm: model.PodTerm{Pods: siblings, Topology: model.Zone}, MaxSkew: 5, Implied: true},
	}
}

func (d *dump) podTerm(t *traits, term podTerm, weight int) model.PodTerm {
	read := model.PodTerm{Topology: string(term.TopologyKey), Weight: weight}
	if term.TopologyKey == "" {
		d.fail(input.Errorf("a term of pod affinity or topology spread has no topologyKey"))
	}
	if term.LabelSelector == nil {
		return read
	}
	labels := term.LabelSelector.selector()
	likeOwn := func(keys []text, op model.MatchOp) {
		for _, key := range keys {
			if own, has := t.labels[string(key)]; has {
				labels = append(labels, model.Match{Key: string(key), Values: []string{string(own)}, Op: op})
			}
		}
	}
	likeOwn(term.MatchLabelKeys, model.Is)
	likeOwn(term.MismatchLabelKeys, model.IsNot)
	for _, namespaces := range d.namespacesOf(term, t.namespace) {
		read.Pods = append(read.Pods, slices.Concat(labels, namespaces))
	}
	return read
}

// namespacesOf returns the alternatives that a pod's namespace must meet for a term to select it.
func (d *dump) namespacesOf(term podTerm, own text) (alternatives []model.Selector) {
	if term.NamespaceSelector == nil && len(term.Namespaces) == 0 {
		term.Namespaces = []text{own}
	}
	if len(term.Namespaces) > 0 {
		listed := expression{Key: model.Namespace, Values: term.Namespaces}
		alternatives = append(alternatives, model.Selector{listed.match()})
	}
	if term.NamespaceSelector == nil {
		return alternatives
	}
	var byName model.Selector
	for _, m := range term.NamespaceSelector.selector() {
		if m.Key != "kubernetes.io/metadata.name" {
			d.Note("The labels of namespaces are not read, so a namespaceSelector is met by all but for their names.")
			continue
		}
		m.Key = model.Namespace
		byName = append(byName, m)
	}
	return append(alternatives, byName)
}

// hostPorts returns those of a pod's containers and sidecars. On the host's network, every port is one.
func (d *dump) hostPorts(spec *podSpec) (ports []model.Port) {
	onHost, _ := parse.Bool(string(spec.HostNetwork)) // false if it is absent
	ends := func(c container) bool { return c.RestartPolicy != "Always" }
	sidecars := slices.DeleteFunc(slices.Clone(spec.InitContainers), ends)
	for _, c := range slices.Concat(sidecars, spec.Containers) {
		for _, p := range c.Ports {
			number := d.between("hostPort", cmp.Or(p.HostPort, "0"), 0, 65535)
			if number == 0 && onHost {
				number = d.between("containerPort", cmp.Or(p.ContainerPort, "0"), 0, 65535)
			}
			if p.HostIP == "0.0.0.0" {
				p.HostIP = ""
			}
			if number > 0 {
				protocol := string(cmp.Or(p.Protocol, "TCP"))
				ports = append(ports, model.Port{Number: number, Protocol: protocol, Address: string(p.HostIP)})
			}
		}
	}
	return ports
}
