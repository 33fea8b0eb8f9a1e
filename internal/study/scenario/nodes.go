package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/native"
)

const nodesPrefix = "nodes."

// takeNodes copies the cluster and applies the nodes.NAME.FIELD settings.
func (s *Setup) takeNodes(from *model.Cluster, all []model.Setting) error {
	if from != nil {
		s.Nodes = model.Cluster{Types: slices.Clone(from.Types), Resizes: slices.Clone(from.Resizes), Outages: from.Outages, Dated: from.Dated}
	}
	s.addTypes(all)
	for _, setting := range all {
		if strings.HasPrefix(setting.Key, nodesPrefix) {
			if err := s.setNodeField(setting); err != nil {
				return input.From(err).At(setting.File, setting.Line).In(setting.Key)
			}
		}
	}
	for i := range s.Nodes.Types {
		if t := &s.Nodes.Types[i]; t.Min > t.Max {
			return input.Errorf("node type %q has min %d but max %d", t.Name, t.Min, t.Max).Fix("set nodes.%s.max too", t.Name)
		}
	}
	if len(s.Nodes.Types) == 0 {
		return nil // an error only for a command that needs nodes
	}
	return collect.CheckSize(s.Nodes.Types, "")
}

// splitNodeKey cuts nodes.NAME.FIELD. The name may hold dots.
func splitNodeKey(key string) (name, field string, ok bool) {
	rest, isNodes := strings.CutPrefix(key, nodesPrefix)
	dot := strings.LastIndexByte(rest, '.')
	if !isNodes || dot <= 0 {
		return "", "", false
	}
	return rest[:dot], rest[dot+1:], true
}

// addTypes creates the types that the settings describe but the cluster lacks.
// A type needs both a count and a size, so that a mistyped name is not one.
func (s *Setup) addTypes(all []model.Setting) {
	counted, sized := map[string]bool{}, map[string]bool{}
	for _, setting := range all {
		name, field, ok := splitNodeKey(setting.Key)
		if !ok || name == "*" || s.nodeType(name) != nil {
			continue
		}
		counted[name] = counted[name] || field == "count" || field == "max"
		sized[name] = sized[name] || field == "cpu" || field == "gpu"
		if counted[name] && sized[name] {
			s.Nodes.Types = append(s.Nodes.Types, model.NodeType{Name: name, Resources: model.Resources{CPU: model.Unlimited, Memory: model.Unlimited}})
			if len(s.Documents) > 0 && s.Documents[0].Cluster != nil {
				s.Notef("The settings add the node type %q to the cluster.", name)
			}
		}
	}
}

func (s *Setup) nodeType(name string) *model.NodeType {
	if i := slices.IndexFunc(s.Nodes.Types, func(t model.NodeType) bool { return t.Name == name }); i >= 0 {
		return &s.Nodes.Types[i]
	}
	return nil
}

func (s *Setup) setNodeField(setting model.Setting) error {
	name, field, ok := splitNodeKey(setting.Key)
	if !ok {
		return input.Errorf("this is not a key").Fix("write nodes.NAME.FIELD, as in nodes.a100.count")
	}
	var names []string
	found := false
	for i := range s.Nodes.Types {
		t := &s.Nodes.Types[i]
		names = append(names, t.Name)
		if name != "*" && name != t.Name {
			continue
		}
		found = true
		wasSpot := t.Spot
		if err := native.SetNodeField(t, field, strings.TrimSpace(setting.Value)); err != nil {
			return err
		}
		if t.Spot != wasSpot {
			s.changeMarket(t)
		}
		if field == "count" {
			s.fixSize(t.Name)
			if name != "*" {
				s.noteKin(t)
			}
		}
	}
	if !found {
		return input.Unknown("node type", name, names)
	}
	return nil
}

// changeMarket gives a type that has become spot, or ceased to be, the built-in
// price for that. A price that the user gave stays.
func (s *Setup) changeMarket(t *model.NodeType) {
	switch was := t.Price; {
	case was == nil:
	case was.Source == "":
		if !slices.ContainsFunc(s.given, func(g model.Setting) bool { return g.Key == nodesPrefix+t.Name+".price" }) {
			s.Notef("Changing spot leaves the price of %s as its file has it; set nodes.%[1]s.price too.", t.Name)
		}
	case was.OtherMarket == nil:
		t.Price = nil
	default:
		t.Price = new(*was.OtherMarket)
		t.Price.OtherMarket = was
	}
}

// noteKin says so if a type's count leaves out nodes that are named like its own.
func (s *Setup) noteKin(t *model.NodeType) {
	kin := s.typesWhere(func(other *model.NodeType) bool {
		return len(t.Members) > 0 && len(other.Members) > 0 && strings.HasPrefix(other.Name, t.Name+"-")
	})
	if kin != nil {
		s.Notef("The file has %d nodes of type %s. Those of %s, whose partitions, labels or sizes differ, are not in its count.",
			len(t.Members), t.Name, strings.Join(kin, ", "))
	}
}

// fixSize drops a type's resizes, which would undo a count that the user set.
func (s *Setup) fixSize(name string) {
	before := len(s.Nodes.Resizes)
	s.Nodes.Resizes = slices.DeleteFunc(s.Nodes.Resizes, func(r model.Resize) bool { return r.Type == name })
	if len(s.Nodes.Resizes) < before {
		s.Notef("Node type %q keeps the count that was set; its changes of size in the cluster file are ignored.", name)
	}
}

// alignResizes puts the cluster's changes on the workload's time axis.
func (s *Setup) alignResizes() {
	resizes := s.Nodes.Resizes
	if len(resizes) == 0 || len(s.Jobs) == 0 {
		return
	}
	var shift model.Time
	switch {
	case s.Nodes.Dated && !s.Dated:
		shift = -resizes[0].At
		s.Notef("The cluster file has dates and the workload does not, so its time 0 is taken to be the cluster's first date.")
	case !s.Nodes.Dated && s.Dated:
		shift = s.Jobs[0].Submit
		s.Notef("The workload has dates and the cluster's resizes do not, so they count from the first submission.")
	}
	for i := range resizes {
		resizes[i].At += shift
	}
	if s.Workload.Load != 1 || s.Workload.Interarrival > 0 {
		s.Notef("Arrivals were re-timed, but the cluster still changes size at its own times.")
	}
}

// noteUnlimited says when jobs ask for something that nodes do not limit.
func (s *Setup) noteUnlimited() {
	var cpu, memory bool
	for _, t := range s.Typical {
		sum := t.Request.Sum()
		cpu, memory = cpu || sum.CPU > 0, memory || sum.Memory > 0
	}
	for _, r := range []struct {
		name      string
		asked     bool
		unlimited func(model.NodeType) bool
	}{
		{"CPU", cpu, func(t model.NodeType) bool { return t.Resources.CPU == model.Unlimited }},
		{"memory", memory, func(t model.NodeType) bool { return t.Resources.Memory == model.Unlimited }},
	} {
		if r.asked && slices.ContainsFunc(s.Nodes.Types, r.unlimited) {
			s.Notef("Jobs ask for %s, but nodes that do not state theirs are taken to have enough.", r.name)
		}
	}
}

// Notef tells the user of an assumption, once.
func (s *Setup) Notef(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

// shuffled returns the types with their nodes ranked at random.
func shuffled(types []model.NodeType, seed random.Seed) []model.NodeType {
	types = slices.Clone(types)
	total, _ := (&model.Cluster{Types: types}).Size()
	ranks := seed.Stream("node order").Perm(total)
	for i := range types {
		t := &types[i]
		t.Members = make([]model.Member, t.Count)
		for m := range t.Members {
			t.Members[m].Rank, ranks = ranks[0], ranks[1:]
		}
	}
	return types
}
