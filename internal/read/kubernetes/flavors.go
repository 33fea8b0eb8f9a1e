package kubernetes

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// This file takes off a pod set what Kueue put on it at admission, so that a what-if may give it another flavor.

// flavors is the ResourceFlavors of a file.
type flavors struct {
	all []flavor
	// levels has the node labels of every Topology.
	levels []string
	// applied is set if there are queues too, so that a run adds a flavor's tolerations again.
	applied bool
}

type flavor struct {
	name        text
	NodeLabels  map[string]text
	Tolerations []taint
}

// flavors leaves a faulty manifest to the Kueue component, which reports it.
func (d *dump) flavors() (f flavors) {
	for _, m := range d.manifests.OfKind("ResourceFlavor") {
		var one struct{ Spec flavor }
		if json.Unmarshal(m.JSON, &one) == nil {
			one.Spec.name = text(m.Name)
			f.all = append(f.all, one.Spec)
		}
	}
	for _, m := range d.manifests.OfKind("Topology") {
		var one struct {
			Spec struct{ Levels []struct{ NodeLabel string } }
		}
		if json.Unmarshal(m.JSON, &one) != nil {
			continue
		}
		for _, level := range one.Spec.Levels {
			f.levels = append(f.levels, level.NodeLabel)
		}
	}
	f.applied = len(f.all) > 0 && len(d.manifests.OfKind("ClusterQueue")) > 0
	return f
}

// isOn reports whether a pod has all that the flavor adds.
func (f flavor) isOn(p placing) bool {
	for key, value := range f.NodeLabels {
		if given, has := p.selector[key]; !has || given != value {
			return false
		}
	}
	lacks := func(t taint) bool { return !slices.ContainsFunc(p.tolerations, t.equal) }
	return !slices.ContainsFunc(f.Tolerations, lacks)
}

func (f flavor) size() int { return len(f.NodeLabels) + len(f.Tolerations) }

func (t taint) equal(other taint) bool {
	t.Operator, other.Operator = cmp.Or(t.Operator, "Equal"), cmp.Or(other.Operator, "Equal")
	return t == other
}

// addedTo returns the named flavors that are on a pod or, with no names, the largest that is.
func (f flavors) addedTo(p placing, names []text) (added []flavor) {
	for _, one := range f.all {
		if one.size() > 0 && one.isOn(p) && (names == nil || slices.Contains(names, one.name)) {
			added = append(added, one)
		}
	}
	if names == nil && added != nil {
		return []flavor{slices.MaxFunc(added, func(a, b flavor) int { return cmp.Compare(a.size(), b.size()) })}
	}
	return added
}

// withoutAdmission is for a pod or a template that was not seen before Kueue changed it.
func (d *dump) withoutAdmission(p pod, f flavors, admittedTo []text) placing {
	bare := p.placing
	bare.selector, bare.tolerations = maps.Clone(p.selector), slices.Clone(p.tolerations)
	for _, added := range f.addedTo(p.placing, admittedTo) {
		for key := range added.NodeLabels {
			delete(bare.selector, key)
		}
		for _, t := range added.Tolerations {
			bare.tolerations = slices.DeleteFunc(bare.tolerations, t.equal)
		}
		d.Note("Some jobs were seen only after Kueue had admitted them, so their flavor's labels and tolerations " +
			"are taken off, even where the job itself asked for those. Add `workloads` to the dump to be exact.")
	}
	if p.set == 0 && p.topology != (model.Topology{}) { // Kueue pins each real pod to its domain
		delete(bare.selector, model.Hostname)
		for _, level := range f.levels {
			delete(bare.selector, level)
		}
	}
	if len(f.all) == 0 && len(bare.selector) > 0 {
		d.Note("Some admitted jobs keep selectors that Kueue may have added, which tie them to their flavor. " +
			"Add `workloads` or `resourceflavors` to the dump to have those taken off.")
	}
	return bare
}

// alsoTolerating adds the tolerations of some pods, but for those that the API server gives to all.
func (p placing) alsoTolerating(pods []pod) placing {
	p.tolerations = slices.Clone(p.tolerations)
	for _, other := range pods {
		for _, t := range other.tolerations {
			isDefault := t.Key == "node.kubernetes.io/not-ready" || t.Key == "node.kubernetes.io/unreachable"
			if !isDefault && !slices.ContainsFunc(p.tolerations, t.equal) {
				p.tolerations = append(p.tolerations, t)
			}
		}
	}
	return p
}
