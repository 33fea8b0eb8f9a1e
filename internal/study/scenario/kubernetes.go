package scenario

import (
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/schedule/kubernetes"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

func allocated(most bool) func(*wiring) cluster.Rule {
	return func(w *wiring) cluster.Rule {
		return place.Allocated{Most: most, GPUWeight: int64(w.Kubernetes.GPUWeight)}
	}
}

func buildKubernetes(w *wiring) (engine.Scheduler, error) {
	if w.Placement == "" && w.Kubernetes.Scoring == "MostAllocated" {
		if err := w.wirePlacement("most-allocated"); err != nil {
			return nil, err
		}
	}
	w.placer.OneByOne = true // each pod of a gang is scored on its own
	ranked := w.options.Open || w.prioritiesDiffer()
	return kubernetes.New(w.placer, ranked && w.Kubernetes.Preemption), nil
}

// deductOverhead takes from each type of node the most that DaemonSets use on
// any of its members, so that nodes added to the type have the same.
// They are those of the workload's file, or else of the cluster's.
func (s *Setup) deductOverhead() {
	var w *model.Workload
	for _, doc := range s.Documents {
		if doc.Workload != nil && len(doc.Workload.Overhead) > 0 {
			w = doc.Workload
		}
	}
	if w == nil {
		return
	}
	deducted := false
	for i := range s.Nodes.Types {
		t := &s.Nodes.Types[i]
		whole, left := t.Resources, &t.Resources
		for _, m := range t.Members {
			used, ok := w.Overhead[m.Name]
			deducted = deducted || ok
			left.CPU, left.Memory = min(left.CPU, max(0, whole.CPU-used.CPU)), min(left.Memory, max(0, whole.Memory-used.Memory))
			left.GPU = min(left.GPU, max(0, whole.GPU-used.GPU)/model.One*model.One)
			for _, n := range used.Named {
				*left = left.WithNamed(n.Name, min(left.NamedAmount(n.Name), max(0, whole.NamedAmount(n.Name)-n.Amount)))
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
		s.Notef("What DaemonSets ask for is taken off each node.")
	} else {
		s.Notef("The DaemonSets ran on none of this cluster's nodes, so nothing is set aside for them.")
	}
}

// singleOutNamedNodes gives each node that some job selects by name a type of
// its own, since labels belong to types.
func (s *Setup) singleOutNamedNodes() {
	named := map[string]bool{}
	for _, tally := range s.Typical {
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
	for i := range s.Nodes.Types {
		t := &s.Nodes.Types[i]
		t.Members = slices.DeleteFunc(slices.Clone(t.Members[:min(t.Count, len(t.Members))]), func(m model.Member) bool {
			name := m.Name
			if !named[name] {
				name, _, _ = strings.Cut(name, ".")
			}
			if named[name] {
				single := *t
				single.Name, single.Count, single.Min, single.Max, single.Members = t.Name+"/"+m.Name, 1, 0, 0, []model.Member{m}
				single.Labels = map[string]string{model.Hostname: name}
				maps.Copy(single.Labels, t.Labels)
				singles = append(singles, single)
				t.Count--
			}
			return named[name]
		})
	}
	s.Nodes.Types = append(s.Nodes.Types, singles...)
}

func countPods(w *Setup) {
	if !slices.ContainsFunc(w.Nodes.Types, func(t model.NodeType) bool { return t.Resources.NamedAmount(model.Pods) == 0 }) {
		w.rewriteRequests(func(r model.Request, _ string) (model.Request, bool) {
			r.Bundles = slices.Clone(r.Bundles)
			for i := range r.Bundles {
				r.Bundles[i].Resources = r.Bundles[i].WithNamed(model.Pods, model.One)
			}
			return r, !r.Total
		})
	}
}
