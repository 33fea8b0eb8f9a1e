package kubernetes

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// traits is a model.Pod in the making. Which of its labels matter is known only when all pods have been read.
type traits struct {
	model.Pod
	labels     map[string]text
	namespace  text
	controller string // with its namespace and kind, or empty
}

// traitsOf reads those of a pod that asks for some resources.
func (d *dump) traitsOf(m, template *metadata, spec *podSpec, asked model.Resources) *traits {
	t := &traits{labels: template.Labels, namespace: m.namespace()}
	if template != m { // the pods of a Job are given its name
		t.labels = map[string]text{"job-name": m.Name, "batch.kubernetes.io/job-name": m.Name}
		maps.Copy(t.labels, template.Labels)
	}
	for _, kind := range []text{"ReplicaSet", "StatefulSet", "ReplicationController"} {
		if name := m.ownerOfKind(kind); name != "" {
			t.controller = m.qualify(string(kind) + "/" + name)
		}
	}
	if spec.SchedulerName != "default-scheduler" {
		t.Scheduler = string(spec.SchedulerName)
	}
	t.Ports = d.hostPorts(spec)
	for _, p := range spec.Affinity.NodeAffinity.Preferred {
		liked := model.Preference{Nodes: p.Preference.selector(), Weight: d.weight(p.Weight)}
		t.PreferredNodes = append(t.PreferredNodes, liked)
	}
	d.addRules(t, spec)
	if standIn := d.standIn(spec, asked); standIn != model.StandInFor(asked) {
		t.StandIn = &standIn
	}
	return t
}

// standIn returns how much more a pod would ask for if each container that leaves out CPU or memory asked for a little.
func (d *dump) standIn(spec *podSpec, asked model.Resources) model.StandIn {
	filled, lacking := *spec, false
	for _, list := range []*[]container{&filled.InitContainers, &filled.Containers} {
		*list = slices.Clone(*list)
		for i := range *list {
			r := &(*list)[i].Resources
			all := map[string]text{}
			maps.Copy(all, r.Limits)
			maps.Copy(all, r.Requests)
			lacking = lacking || all["cpu"] == "" || all["memory"] == ""
			r.Requests = map[string]text{"cpu": cmp.Or(all["cpu"], "100m"), "memory": cmp.Or(all["memory"], "200Mi")}
		}
	}
	if !lacking {
		return model.StandIn{}
	}
	more, _, err := d.needs(&filled).resources()
	d.fail(err)
	return model.StandIn{CPU: max(0, more.CPU-asked.CPU), Memory: max(0, more.Memory-asked.Memory)}
}

// addTraits puts each pod's traits in its request. A pod keeps only the labels that some term speaks of,
// so that those which differ in nothing else still share a request.
func (d *dump) addTraits() {
	var all, apart spoken
	for _, p := range d.pods {
		t := p.traits
		apart.add(t.Apart...)
		all.add(slices.Concat(t.Near, t.Apart, t.PreferredPods)...)
		for _, rule := range slices.Concat(t.Spread, t.PreferredSpread) {
			all.add(rule.PodTerm)
		}
	}
	shared := map[string]*model.Pod{"{}": nil}
	for i := range d.pods {
		p := &d.pods[i]
		pod := p.traits.Pod
		pod.Labels = all.among(p.traits)
		pod.Shunned = apart.among(p.traits) != nil
		p.traits = nil
		key, _ := json.Marshal(&pod) // it has nothing that cannot be
		if _, known := shared[string(key)]; !known {
			shared[string(key)] = &pod
		}
		if shared[string(key)] == nil {
			continue
		}
		r := *p.request
		r.Bundles = slices.Clone(r.Bundles)
		r.Bundles[0].Pod = shared[string(key)]
		p.request = d.Request(r)
	}
}

// spoken is the labels of pods that some terms speak of.
type spoken struct {
	values map[[2]string]bool // by key and value
	keys   map[string]bool    // those of which any value matters
	// broad is set if some term may select a pod that has none of them.
	broad bool
}

func (s *spoken) add(terms ...model.PodTerm) {
	if s.keys == nil {
		s.keys, s.values = map[string]bool{}, map[[2]string]bool{}
	}
	for _, term := range terms {
		for _, selector := range term.Pods {
			requiresLabel := func(m model.Match) bool { return m.Op == model.Is && m.Key != model.Namespace }
			s.broad = s.broad || !slices.ContainsFunc(selector, requiresLabel)
		}
		for _, m := range slices.Concat(term.Pods...) {
			s.keys[m.Key] = s.keys[m.Key] || len(m.Values) == 0
			for _, value := range m.Values {
				s.values[[2]string{m.Key, value}] = true
			}
		}
	}
}

// among returns those of a pod's labels that are spoken of, or nil if none of the terms can select it.
func (s *spoken) among(t *traits) map[string]string {
	kept := map[string]string{}
	keep := func(key, value string) {
		if s.keys[key] || s.values[[2]string{key, value}] {
			kept[key] = value
		}
	}
	for key, value := range t.labels {
		keep(key, string(value))
	}
	keep(controller, t.controller)
	if len(kept) == 0 && !s.broad {
		return nil
	}
	kept[model.Namespace] = string(t.namespace)
	return kept
}
