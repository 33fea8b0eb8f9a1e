package assemble

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
)

// SplitMachine is the Step that splits an SWF log's machine into nodes that no two jobs share. The settings
// come first, so nodes.machine.cpu is still the size of the machine, and its price that of the whole.
//
// Only a policy that reserves whole nodes can tell the difference. Any other
// gives the same waits either way, and is up to a hundred times as fast on one node.
func SplitMachine(in *Inputs) error {
	if len(in.Documents) == 0 || in.Documents[0].Format != "swf" || in.Documents[0].Cluster == nil {
		return nil
	}
	t := &in.Nodes.Types[0]
	if !in.isPoolOfProcessors(t) {
		return nil
	}
	unit := in.commonUnit(int(t.Resources.CPU / model.One))
	nodes := int(t.Resources.CPU/model.One) / unit
	if nodes*t.Count > input.MaxNodes {
		return nil
	}
	t.Count, t.Resources.CPU = t.Count*nodes, model.Amount(unit)*model.One
	if t.Price != nil {
		t.Price = &model.Price{PerHour: t.Price.PerHour / model.Dollars(nodes)}
	}
	t.Owned = t.Owned.Split(nodes)
	if unit == 1 {
		in.Notef("Backfill reserves whole nodes, so each of the machine's %d processors is a node.", t.Count)
		return nil
	}
	in.Notef("Backfill reserves whole nodes, and every job takes a multiple of %d processors, "+
		"so the machine is %s of that size.", unit, plural.Of(t.Count, "node"))
	in.askInUnits(unit)
	return nil
}

// commonUnit returns the most processors that divide the machine and every job. Nodes of that size give
// the same schedule as single processors, at a fraction of the cost. It is 1 if Slurm has a limit on nodes.
func (in *Inputs) commonUnit(processors int) int {
	countsNodes := func(e config.Entry) bool { return e.Matches("slurm.") && strings.Contains(e.Key, "node") }
	if len(in.Jobs) == 0 || slices.ContainsFunc(in.Values.Entries, countsNodes) {
		return 1
	}
	unit := processors
	for i := range in.Jobs {
		r := in.Jobs[i].Request
		if len(r.Bundles) != 1 || r.Bundles[0].CPU != model.One || r.Bundles[0].Memory > 0 || r.Total {
			return 1
		}
		for rest := r.Size(); rest > 0; {
			unit, rest = rest, unit%rest
		}
	}
	return unit
}

func (in *Inputs) askInUnits(unit int) {
	joined := map[*model.Request]*model.Request{}
	in.Jobs = slices.Clone(in.Jobs) // other runs share them
	for i := range in.Jobs {
		r := in.Jobs[i].Request
		if joined[r] == nil {
			whole := *r
			whole.Bundles = []model.Bundle{r.Bundles[0]}
			whole.Bundles[0].CPU, whole.Bundles[0].Count = model.Amount(unit)*model.One, r.Size()/unit
			joined[r] = &whole
		}
		in.Jobs[i].Request = joined[r]
	}
}

// isPoolOfProcessors reports false if the settings describe real nodes, or say what befalls a node.
func (in *Inputs) isPoolOfProcessors(t *model.NodeType) bool {
	r := t.Resources
	sized := slices.ContainsFunc(in.nodeSettings(), func(e config.Entry) bool { return e.Field == "cpu" })
	fails := slices.ContainsFunc(in.Values.Entries, func(e config.Entry) bool { return e.Matches("faults.") })
	onlyCPUs := r.GPU == 0 && r.Memory == model.Unlimited && len(r.Named) == 0
	canSplit := r.CPU > model.One && r.CPU%model.One == 0
	return onlyCPUs && canSplit && !fails && t.Max == 0 && (t.Count == 1 || !sized)
}
