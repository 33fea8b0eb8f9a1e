package kueue

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// kind is what the workloads of a queue that ask for the same have in common.
type kind struct {
	kindKey
	// choices has one for each pod set and each resource group that it uses.
	choices []choice
	// never says why no such workload can be admitted, if none can.
	never  string
	widest *model.Request // see kueue.widest
}

type kindKey struct {
	request  *model.Request
	topology model.Topology
}

// choice is the flavors that one pod set may take for one resource group.
type choice struct {
	podSet  int
	options []option // in the queue's order
}

// option is a flavor, and what a pod set would take of it. It has no claims if the flavor does not suit the pods.
type option struct {
	flavor *spec.Flavor
	claims []claim
}

func (s *site) kindOf(q *queue, key kindKey) *kind {
	k := q.kinds[key]
	if k != nil {
		return k
	}
	k = &kind{kindKey: key}
	q.kinds[key] = k
	for podSet, b := range key.request.Bundles {
		asked := s.askedBy(q, b)
		for _, g := range q.groups {
			s.addChoice(q, k, podSet, g, asked)
		}
		uncovered := slices.Sorted(maps.Keys(asked))
		if len(uncovered) > 0 && !s.OnlyCovered {
			k.never = fmt.Sprintf("ClusterQueue %s has no quota for %s", q.name, strings.Join(uncovered, " or "))
		}
	}
	return k
}

// askedBy returns what a pod set needs quota for.
func (s *site) askedBy(q *queue, b model.Bundle) map[string]units {
	asked := map[string]units{spec.CPU: units(b.CPU), spec.Memory: units(b.Memory), spec.GPU: units(b.GPU)}
	for _, named := range b.Named {
		asked[named.Name] = units(named.Amount)
	}
	delete(asked, model.Disk)
	asked[model.Pods] = 0 // they count only in a queue that covers them
	if slices.ContainsFunc(q.groups, func(g group) bool { return slices.Contains(g.resources, model.Pods) }) {
		asked[model.Pods] = units(model.One)
	}
	for name, each := range asked {
		asked[name] = units(min(float64(each)*float64(b.Count), float64(spec.Unbounded)))
		begins := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if asked[name] == 0 || slices.ContainsFunc(s.Uncounted, begins) {
			delete(asked, name)
		}
	}
	return asked
}

// addChoice takes the group's resources out of asked.
func (s *site) addChoice(q *queue, k *kind, podSet int, g group, asked map[string]units) {
	c := choice{podSet: podSet}
	suited := false
	for _, flavor := range g.flavors {
		o := option{flavor: flavor}
		for _, resource := range g.resources {
			if asked[resource] > 0 && q.suits(flavor, k, podSet) {
				o.claims = append(o.claims, claim{s.cellOf(flavor.Name, resource), asked[resource]})
			}
		}
		c.options, suited = append(c.options, o), suited || o.claims != nil
	}
	if !slices.ContainsFunc(g.resources, func(resource string) bool { return asked[resource] > 0 }) {
		return
	}
	if !suited {
		k.never = fmt.Sprintf("no flavor of ClusterQueue %s suits its selectors, tolerations and topology", q.name)
	}
	for _, resource := range g.resources {
		delete(asked, resource)
	}
	k.choices = append(k.choices, c)
}

func (q *queue) suits(f *spec.Flavor, k *kind, podSet int) bool {
	level := k.topology.Level
	switch {
	case level != "" && !slices.Contains(f.Levels, level):
		return false
	case k.topology == (model.Topology{}) && f.Levels != nil && !q.allHaveTopology():
		return false
	}
	return mayUse(k.request.Where, f) && mayUse(k.request.Bundles[podSet].Where, f)
}

func mayUse(where []model.Selector, f *spec.Flavor) bool {
	return len(where) == 0 || slices.ContainsFunc(where, func(s model.Selector) bool { return allows(s, f) })
}

func (q *queue) allHaveTopology() bool {
	lacks := func(f *spec.Flavor) bool { return f.Levels == nil }
	return !slices.ContainsFunc(q.groups, func(g group) bool { return slices.ContainsFunc(g.flavors, lacks) })
}

// allows goes by the flavor's taints, and by those of the selector's keys for which the flavor has a label.
func allows(s model.Selector, f *spec.Flavor) bool {
	for _, m := range s {
		labels := f.Labels
		_, decides := labels[m.Key]
		if m.Op == model.Tolerates && len(f.Taints) > 0 {
			m.Values = slices.Concat(m.Values, f.Tolerations)
			labels, decides = map[string]string{model.Taints: strings.Join(f.Taints, ",")}, true
		}
		if decides && !(model.Selector{m}).Matches(labels) {
			return false
		}
	}
	return true
}

// tolerating returns selectors with more tolerations. Those that do not speak of taints need none.
func tolerating(where []model.Selector, tolerations []string) (more []model.Selector) {
	for _, s := range where {
		s = slices.Clone(s)
		for i := range s {
			if s[i].Op == model.Tolerates {
				s[i].Values = slices.Concat(s[i].Values, tolerations)
			}
		}
		more = append(more, s)
	}
	return more
}

// withTolerations returns a request with more of them for all its pods.
func withTolerations(r model.Request, tolerations []string) model.Request {
	r.Where, r.Bundles = tolerating(r.Where, tolerations), slices.Clone(r.Bundles)
	for i := range r.Bundles {
		r.Bundles[i].Where = tolerating(r.Bundles[i].Where, tolerations)
	}
	return r
}

// selecting returns selectors that also want some labels.
func selecting(where []model.Selector, labels map[string]string) (narrowed []model.Selector) {
	if len(labels) == 0 {
		return where
	}
	if len(where) == 0 {
		where = []model.Selector{nil}
	}
	for _, s := range where {
		s = slices.Clone(s)
		for _, key := range slices.Sorted(maps.Keys(labels)) {
			s = append(s, model.Match{Key: key, Values: []string{labels[key]}})
		}
		narrowed = append(narrowed, s)
	}
	return narrowed
}
