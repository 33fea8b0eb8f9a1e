package scenario

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

const defaultPlacement = "best-fit"

// placementPreset is one name that --placement takes. It sets either rule, which
// must be safe to index (see cluster.Index), or chooser.
type placementPreset struct {
	Named
	rule    func(*wiring) cluster.Rule
	chooser func(*wiring) (cluster.Chooser, error)
	// groups, if set, is the rule for gangs and declared groups.
	groups cluster.Rule
	// placer stands in for all of those where a placement needs a Placer of its own.
	placer func(*wiring) (*cluster.Placer, error)
}

var placements = []placementPreset{
	{Named: Named{Name: "first-fit"}, rule: func(*wiring) cluster.Rule { return cluster.FirstFit{} }},
	{Named: Named{Name: "best-fit"}, rule: func(w *wiring) cluster.Rule { return place.BestFit(w.cluster) }},
	{Named: Named{Name: "spread"}, rule: func(*wiring) cluster.Rule { return place.Spread{} }},
	{Named: Named{Name: "random"}, chooser: func(w *wiring) (cluster.Chooser, error) {
		return place.Random(w.cluster, w.Seed.Stream("placement")), nil
	}},
	{Named: Named{Name: "dot-product", Alias: "dotprod"}, rule: func(w *wiring) cluster.Rule { return place.DotProduct(w.cluster) }},
	{Named: Named{Name: "gpu-packing"}, rule: func(*wiring) cluster.Rule { return place.GPUPacking{} }},
	{Named: Named{Name: "gpu-clustering"}, rule: func(w *wiring) cluster.Rule { return place.GPUClustering(w.cluster) }},
	{Named: Named{Name: "ray-hybrid"}, groups: place.Emptiest{}, chooser: func(w *wiring) (cluster.Chooser, error) {
		return place.RayHybrid(w.cluster, w.Seed.Stream("placement")), nil
	}},
	{Named: Named{Name: "least-allocated"}, rule: allocated(false)},
	{Named: Named{Name: "most-allocated"}, rule: allocated(true)},
	{Named: Named{Name: "consolidate"}, rule: func(*wiring) cluster.Rule { return place.Consolidate{} }},
	{Named: Named{Name: "fgd"}, rule: func(w *wiring) cluster.Rule { return place.FGD(w.waste) }},
	{Named: Named{Name: "lookahead"}, rule: func(w *wiring) cluster.Rule { return place.Lookahead(w.cluster, w.mix, w.waste) }},
	{Named: Named{Name: "tightest"}, rule: func(*wiring) cluster.Rule { return place.Tightest{} }},
	{Named: Named{Name: "drr"}, placer: drrPlacer},
}

// Placements lists the names that --placement takes.
func Placements() []string { return namesOf(placements) }

func (w *wiring) wirePlacement(fallback string) error {
	if plugin := w.scenario.plugins.Placement; plugin != nil {
		w.placementName = pluginName
		w.placer = cluster.NewPlacer(w.cluster, cluster.Scan{Cluster: w.cluster, Rule: pluginRule{plugin}})
		return nil
	}
	name := cmp.Or(w.Placement, fallback)
	if sameName(name, slurmPolicy) { // the policy chooses the nodes itself
		name = fallback
		if w.policyName != slurmPolicy {
			return input.Errorf("Slurm's choice of nodes is part of a replay under policy slurm").In("placement").Fix("give another placement, such as first-fit")
		}
	}
	preset, err := find("placement", name, placements)
	if err != nil {
		return err
	}
	w.placementName = preset.Name
	if preset.placer != nil {
		w.placer, err = preset.placer(w)
		return err
	}
	var chooser cluster.Chooser
	switch {
	case preset.rule == nil:
		chooser, err = preset.chooser(w)
	case w.scenario.plugins.plainScan:
		chooser = cluster.Scan{Cluster: w.cluster, Rule: preset.rule(w)}
	default:
		chooser = cluster.NewIndex(w.cluster, preset.rule(w))
	}
	w.placer = cluster.NewPlacer(w.cluster, chooser)
	if preset.groups != nil {
		w.placer.Gangs = cluster.NewPlacer(w.cluster, cluster.NewIndex(w.cluster, preset.groups))
	}
	return err
}
