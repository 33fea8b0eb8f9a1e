package assemble

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// deductOverhead takes from each type of node the most that DaemonSets use on
// any of its members, so that nodes added to the type have the same.
// They are those of the workload's file, or else of the cluster's.
func (in *Inputs) deductOverhead() {
	var w *model.Workload
	for _, doc := range in.Documents {
		if doc.Workload != nil && len(doc.Workload.Overhead) > 0 {
			w = doc.Workload
		}
	}
	if w == nil {
		return
	}
	deducted := false
	for i := range in.Nodes.Types {
		t := &in.Nodes.Types[i]
		whole, left := t.Resources, &t.Resources
		for _, m := range t.Members {
			used, ok := w.Overhead[m.Name]
			deducted = deducted || ok
			left.CPU = min(left.CPU, max(0, whole.CPU-used.CPU))
			left.Memory = min(left.Memory, max(0, whole.Memory-used.Memory))
			left.GPU = min(left.GPU, max(0, whole.GPU-used.GPU)/model.One*model.One)
			for _, n := range used.Named {
				free := max(0, whole.NamedAmount(n.Name)-n.Amount)
				*left = left.WithNamed(n.Name, min(left.NamedAmount(n.Name), free))
			}
		}
		if whole.CPU == model.Unlimited {
			left.CPU = whole.CPU
		}
		if whole.Memory == model.Unlimited {
			left.Memory = whole.Memory
		}
		t.Overhead = model.Resources{
			CPU: whole.CPU - left.CPU, Memory: whole.Memory - left.Memory, GPU: whole.GPU - left.GPU,
		}
	}
	if deducted {
		in.Notef("What DaemonSets ask for is taken off each node.")
	} else {
		in.Notef("The DaemonSets ran on none of this cluster's nodes, so nothing is set aside for them.")
	}
}

// dropUnlisted takes out of all requests each resource that no node lists, but that a pod had on one of them.
// Something other than the scheduler's own count hands it out, as HAMi does nvidia.com/gpumem.
func (in *Inputs) dropUnlisted() {
	if !slices.ContainsFunc(in.Origins(), func(o model.Origin) bool { return o.Format == "kubernetes" }) {
		return
	}
	unlisted := in.unlistedButUsed()
	if len(unlisted) == 0 {
		return
	}
	in.Notef("Requests for %s are ignored: no node lists them, yet pods ran with them.",
		strings.Join(unlisted, " and "))
	isUnlisted := func(n model.Named) bool { return slices.Contains(unlisted, n.Name) }
	in.RewriteRequests(func(r model.Request, _ string) (model.Request, bool) {
		r.Bundles = slices.Clone(r.Bundles)
		for i := range r.Bundles {
			r.Bundles[i].Named = slices.DeleteFunc(slices.Clone(r.Bundles[i].Named), isUnlisted)
		}
		return r, true
	})
}

func (in *Inputs) unlistedButUsed() (names []string) {
	isNode, listed := map[string]bool{}, map[string]bool{}
	for _, t := range slices.Concat(in.FiledTypes, in.Nodes.Types) {
		for _, m := range t.Members {
			isNode[m.Name] = true
		}
		for _, n := range t.Resources.Named {
			listed[n.Name] = true
		}
	}
	for i := range in.Jobs {
		record := in.Jobs[i].Origin()
		if record == nil || len(record.Nodes) == 0 || !isNode[record.Nodes[0]] {
			continue
		}
		for _, b := range in.Jobs[i].Request.Bundles {
			for _, n := range b.Named {
				if !listed[n.Name] && !slices.Contains(names, n.Name) {
					names = append(names, n.Name)
				}
			}
		}
	}
	slices.Sort(names)
	return names
}

// countPods has each bundle take a pod, if every node has a limit on them.
func (in *Inputs) countPods() {
	if in.TypesWhere(func(t *model.NodeType) bool { return t.Resources.NamedAmount(model.Pods) == 0 }) != nil {
		return
	}
	in.RewriteRequests(func(r model.Request, _ string) (model.Request, bool) {
		r.Bundles = slices.Clone(r.Bundles)
		for i := range r.Bundles {
			r.Bundles[i].Resources = r.Bundles[i].WithNamed(model.Pods, model.One)
		}
		return r, !r.Total
	})
}
