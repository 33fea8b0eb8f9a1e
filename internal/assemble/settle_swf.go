package assemble

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
)

// SplitMachine is the Step that gives each processor of an SWF log's machine a node of its own. The settings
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
	processors := int(t.Resources.CPU / model.One)
	t.Count, t.Resources.CPU = t.Count*processors, model.One
	if t.Price != nil {
		t.Price = &model.Price{PerHour: t.Price.PerHour / model.Dollars(processors)}
	}
	in.Notef("Backfill reserves whole nodes, so each of the machine's %d processors is a node.", t.Count)
	return nil
}

// isPoolOfProcessors reports false if the settings describe real nodes, or say what befalls a node.
func (in *Inputs) isPoolOfProcessors(t *model.NodeType) bool {
	r := t.Resources
	sized := slices.ContainsFunc(in.nodeSettings(), func(e config.Entry) bool { return e.Field == "cpu" })
	fails := slices.ContainsFunc(in.Values.Entries, func(e config.Entry) bool { return e.Matches("faults.") })
	onlyCPUs := r.GPU == 0 && r.Memory == model.Unlimited && len(r.Named) == 0
	canSplit := r.CPU > model.One && r.CPU%model.One == 0 && r.CPU.Float()*float64(t.Count) <= input.MaxNodes
	return onlyCPUs && canSplit && !fails && t.Max == 0 && (t.Count == 1 || !sized)
}
