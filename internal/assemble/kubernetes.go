package assemble

import (
	"maps"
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
	}
	if deducted {
		in.Notef("What DaemonSets ask for is taken off each node.")
	} else {
		in.Notef("The DaemonSets ran on none of this cluster's nodes, so nothing is set aside for them.")
	}
}

// singleOutNamedNodes gives each node that some job selects by name a type of
// its own, since labels belong to types.
func (in *Inputs) singleOutNamedNodes() {
	named := map[string]bool{}
	for _, tally := range in.Typical {
		for _, match := range slices.Concat(tally.Request.Where...) {
			for _, name := range match.Values {
				if match.Key == model.Hostname {
					named[name] = true
				}
			}
		}
	}
	if len(named) == 0 {
		return
	}
	var singles []model.NodeType
	for i := range in.Nodes.Types {
		t := &in.Nodes.Types[i]
		members := t.Members[:min(t.Count, len(t.Members))]
		t.Members = members[:0:0]
		for _, m := range members {
			name := m.Name
			if !named[name] {
				name, _, _ = strings.Cut(name, ".")
			}
			if named[name] {
				singles = append(singles, singleNode(*t, m, name))
				t.Count--
			} else {
				t.Members = append(t.Members, m)
			}
		}
	}
	in.Nodes.Types = append(in.Nodes.Types, singles...)
}

func singleNode(t model.NodeType, m model.Member, hostname string) model.NodeType {
	labels := map[string]string{model.Hostname: hostname}
	maps.Copy(labels, t.Labels)
	t.Name, t.Labels, t.Members = t.Name+"/"+m.Name, labels, []model.Member{m}
	t.Count, t.Min, t.Max = 1, 0, 0
	return t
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
