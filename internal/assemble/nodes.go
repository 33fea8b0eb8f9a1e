package assemble

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/native"
)

// NodeSettings declares the keys nodes.NAME.FIELD, which are applied once the cluster is read.
type NodeSettings struct{}

const (
	// NodesKey is the prefix of those keys, under which a scenario file may list node types.
	NodesKey = "nodes"
	allTypes = "*"
)

// Declare implements config.Section.
func (*NodeSettings) Declare(k config.Keys) {
	k.Family(config.Family{
		Prefix: NodesKey, Pattern: "NAME.FIELD", Fields: native.NodeFields, Pairs: []string{"labels", "resources"},
		Doc:     "changes a node type, or all with * for NAME; FIELD is " + strings.Join(native.NodeFields, ", "),
		ListDoc: "a list of node types in place of a cluster file, or changes to the cluster's types by name",
		Remedy:  "write nodes.NAME.FIELD, as in nodes.a100.count",
	})
}

func (in *Inputs) nodeSettings() []config.Entry {
	return slices.DeleteFunc(slices.Clone(in.Values.Entries), func(e config.Entry) bool { return e.Family != NodesKey })
}

// takeNodes copies the cluster, which may be nil, and applies the nodes.NAME.FIELD settings.
func (in *Inputs) takeNodes(from *model.Cluster) error {
	if from != nil {
		in.Nodes, in.FiledTypes = *from, from.Types
		in.Nodes.Types, in.Nodes.Resizes = slices.Clone(from.Types), slices.Clone(from.Resizes)
	}
	in.addTypes(in.nodeSettings())
	if err := in.setNodeFields(0); err != nil {
		return err
	}
	if len(in.Manifests.OfKind("NodePool")) == 0 { // or else more types may come
		if err := in.checkNodeNames(); err != nil {
			return err
		}
	}
	if len(in.Nodes.Types) == 0 {
		return nil // an error only for a command that needs nodes
	}
	return collect.CheckSize(in.Nodes.Types, "")
}

// AddNodeTypes adds the types of NodePools, and applies the nodes.NAME.FIELD settings to them. It is for a Step.
func (in *Inputs) AddNodeTypes(types []model.NodeType) error {
	first := len(in.Nodes.Types)
	in.Nodes.Types = append(in.Nodes.Types, types...)
	return in.setNodeFields(first)
}

// checkNodeNames reports a setting that names no type.
func (in *Inputs) checkNodeNames() error {
	names := in.TypesWhere(func(*model.NodeType) bool { return true })
	for _, e := range in.nodeSettings() {
		if len(names) == 0 || e.Name != allTypes && !slices.Contains(names, e.Name) {
			return input.Unknown("node type", e.Name, names).At(e.File, e.Line).In(e.Key)
		}
	}
	return nil
}

// setNodeFields applies the settings to the types from a position on.
func (in *Inputs) setNodeFields(first int) error {
	types := in.Nodes.Types[first:]
	for _, e := range in.nodeSettings() {
		if err := in.setNodeField(types, e); err != nil {
			return input.From(err).At(e.File, e.Line).In(e.Key)
		}
	}
	for i, t := range types {
		if err := in.priceOwned(&types[i]); err != nil {
			return err
		}
		if t.Min > t.Max {
			return input.Errorf("node type %q has min %d but max %d", t.Name, t.Min, t.Max).
				Fix("set nodes.%s.max too", t.Name)
		}
	}
	return nil
}

// addTypes creates the types that the settings describe but the cluster lacks.
// A type needs both a count and a size, so that a mistyped name is not one.
func (in *Inputs) addTypes(settings []config.Entry) {
	counted, sized := map[string]bool{}, map[string]bool{}
	for _, e := range settings {
		exists := slices.ContainsFunc(in.Nodes.Types, func(t model.NodeType) bool { return t.Name == e.Name })
		counted[e.Name] = counted[e.Name] || e.Field == "count" || e.Field == "max"
		sized[e.Name] = sized[e.Name] || e.Field == "cpu" || e.Field == "gpu"
		if e.Name == allTypes || exists || !counted[e.Name] || !sized[e.Name] {
			continue
		}
		unlimited := model.Resources{CPU: model.Unlimited, Memory: model.Unlimited}
		in.Nodes.Types = append(in.Nodes.Types, model.NodeType{Name: e.Name, Resources: unlimited})
		if len(in.Documents) > 0 && in.Documents[0].Cluster != nil {
			in.Notef("The settings add the node type %q to the cluster.", e.Name)
		}
	}
}

func (in *Inputs) setNodeField(types []model.NodeType, e config.Entry) error {
	for i := range types {
		t := &types[i]
		if e.Name != allTypes && e.Name != t.Name {
			continue
		}
		wasSpot := t.Spot
		if err := native.SetNodeField(t, e.Field, strings.TrimSpace(e.Value)); err != nil {
			return err
		}
		if t.Spot != wasSpot {
			in.changeMarket(t)
		}
		if e.Field == "count" {
			in.fixSize(t.Name)
			if e.Name != allTypes {
				in.noteKin(t)
			}
		}
	}
	return nil
}

// changeMarket gives a type that has become spot, or ceased to be, the listed
// price for that. The only price that the user gave stays.
func (in *Inputs) changeMarket(t *model.NodeType) {
	switch was := t.Price; {
	case was == nil:
	case was.Source == "" && was.OtherMarket == nil:
		if !in.Values.IsSet("nodes." + t.Name + ".price") {
			in.Notef("Changing spot leaves the price of %s as its file has it; set nodes.%[1]s.price too.", t.Name)
		}
	case was.OtherMarket == nil:
		t.Price = nil
	default:
		t.Price = new(*was.OtherMarket)
		t.Price.OtherMarket = was
	}
}

// noteKin says so if a type's count leaves out nodes that are named like its own.
func (in *Inputs) noteKin(t *model.NodeType) {
	kin := in.TypesWhere(func(other *model.NodeType) bool {
		return len(t.Members) > 0 && len(other.Members) > 0 && strings.HasPrefix(other.Name, t.Name+"-")
	})
	if kin != nil {
		in.Notef("The file has %s of type %s. Those of %s, whose partitions, labels or sizes differ, "+
			"are not in its count.", plural.Of(len(t.Members), "node"), t.Name, strings.Join(kin, ", "))
	}
}

// fixSize drops a type's resizes, which would undo a count that the user set.
func (in *Inputs) fixSize(name string) {
	before := len(in.Nodes.Resizes)
	in.Nodes.Resizes = slices.DeleteFunc(in.Nodes.Resizes, func(r model.Resize) bool { return r.Type == name })
	if len(in.Nodes.Resizes) < before {
		in.Notef("Node type %q keeps the count that was set; "+
			"its changes of size in the cluster file are ignored.", name)
	}
}

// alignResizes puts the cluster's changes on the workload's time axis.
func (in *Inputs) alignResizes() {
	resizes := in.Nodes.Resizes
	if len(resizes) == 0 || len(in.Jobs) == 0 {
		return
	}
	var shift model.Time
	switch {
	case in.Nodes.Dated && !in.Dated:
		shift = -resizes[0].At
		in.Notef("The cluster file has dates and the workload does not, " +
			"so its time 0 is taken to be the cluster's first date.")
	case !in.Nodes.Dated && in.Dated:
		shift = in.Jobs[0].Submit
		in.Notef("The workload has dates and the cluster's resizes do not, so they count from the first submission.")
	}
	for i := range resizes {
		resizes[i].At += shift
	}
	if in.Workload.Retimed() {
		in.Notef("Arrivals were re-timed, but the cluster still changes size at its own times.")
	}
}

// noteUnlimited says when jobs ask for something that nodes do not limit.
func (in *Inputs) noteUnlimited() {
	var cpu, memory bool
	for _, t := range in.Typical {
		sum := t.Request.Sum()
		cpu, memory = cpu || sum.CPU > 0, memory || sum.Memory > 0
	}
	const enough = "Jobs ask for %s, but nodes that do not state theirs are taken to have enough."
	if cpu && in.TypesWhere(func(t *model.NodeType) bool { return t.Resources.CPU == model.Unlimited }) != nil {
		in.Notef(enough, "CPU")
	}
	if memory && in.TypesWhere(func(t *model.NodeType) bool { return t.Resources.Memory == model.Unlimited }) != nil {
		in.Notef(enough, "memory")
	}
}
