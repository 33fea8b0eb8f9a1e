package kubernetes

import (
	"slices"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/model"
)

// waiveDisabledFilters takes out of each request what its profile would not check,
// so that the engine's own idea of what fits agrees with the scheduler's.
func waiveDisabledFilters(in *assemble.Inputs) error {
	all, err := readProfiles(in.Manifests, func(string, ...any) {}) // Build gives the notes
	if err != nil || !slices.ContainsFunc(all, func(p *profile) bool { return len(p.unchecked) > 0 }) {
		return err
	}
	waived := map[*model.Pod]*model.Pod{nil: nil}
	in.RewriteRequests(func(r model.Request, _ string) (model.Request, bool) {
		r.Where = all.of(r.Bundles[0].Pod).checkedOf(r.Where)
		r.Bundles = slices.Clone(r.Bundles)
		for i := range r.Bundles {
			b := &r.Bundles[i]
			p := all.of(b.Pod)
			if _, known := waived[b.Pod]; !known {
				waived[b.Pod] = p.waiving(*b.Pod)
			}
			b.Where, b.Pod = p.checkedOf(b.Where), waived[b.Pod]
		}
		return r, true
	})
	return nil
}

func (p *profile) waiving(pod model.Pod) *model.Pod {
	for plugin, rules := range map[string]model.PodRules{
		nodePorts: model.PortRules, podTopologySpread: model.SpreadRules,
		interPodAffinity: model.NearRules | model.ApartRules,
	} {
		if p.unchecked[plugin] {
			pod.Waived |= rules
		}
	}
	return &pod
}

// checkedOf returns the conditions on nodes that the profile has a filter for.
func (p *profile) checkedOf(where []model.Selector) (checked []model.Selector) {
	for _, selector := range where {
		var kept model.Selector
		for _, m := range selector {
			if m.Op == model.Tolerates && p.unchecked[taintToleration] {
				m.Values = slices.Concat(m.Values, []string{"*=*:NoSchedule", "*=*:NoExecute"})
			}
			if m.Op == model.Tolerates || !p.unchecked[nodeAffinity] {
				kept = append(kept, m)
			}
		}
		checked = append(checked, kept)
	}
	return checked
}
