// Package native reads Rehearse's own cluster and workload files.
package native

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// Nodes reads a `nodes:` list from a tree that package yamldoc has parsed.
func Nodes(file string, list *yaml.Node) ([]model.NodeType, error) {
	v := yamldoc.Value{File: file, Path: "nodes", Node: list}
	items, err := v.List()
	if err != nil {
		return nil, err
	}
	var types []model.NodeType
	names := map[string]bool{}
	for _, item := range items {
		t, err := nodeType(item)
		if err = cmp.Or(err, item.Wrap(checkType(&t, names))); err != nil {
			return nil, err
		}
		types = append(types, t)
	}
	return types, collect.CheckSize(types, file)
}

func newType(name string) model.NodeType {
	return model.NodeType{Name: name, Count: -1, Resources: model.Resources{CPU: model.Unlimited, Memory: model.Unlimited}}
}

func nodeType(v yamldoc.Value) (model.NodeType, error) {
	name, err := v.Get("name").Text()
	t := newType(name)
	if err = cmp.Or(v.Only(append([]string{"name"}, NodeFields...)...), err); err != nil {
		return t, err
	}
	for _, field := range NodeFields {
		switch f := v.Get(field); {
		case !f.Exists():
		case field == "queues" && f.IsList():
			t.Queues, err = f.Texts()
		case field == "labels" && f.IsMapping():
			t.Labels = map[string]string{}
			err = eachPair(f, setLabel(t.Labels))
		case field == "resources" && f.IsMapping():
			err = addResources(&t.Resources, v, "cpu", "gpu", "memory")
		default:
			_, err = yamldoc.As(f, func(s string) (bool, error) { return true, SetNodeField(&t, field, s) }, false)
		}
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

// checkType checks what no single field shows, and gives an omitted count its
// default: the minimum of an autoscaled type, or else one.
func checkType(t *model.NodeType, names map[string]bool) error {
	if t.Count < 0 {
		t.Count = t.Min
		if t.Max == 0 {
			t.Count = max(1, t.Min)
		}
	}
	switch {
	case t.Name == "":
		return input.Errorf("the node type has no name").Fix("add one, as in `name: a100`")
	case names[t.Name]:
		return input.Errorf("two node types are named %q", t.Name).Fix("rename one")
	case t.Min > t.Max:
		return input.Errorf("min is %d but max is %d", t.Min, t.Max).Fix("give a max of at least min")
	}
	names[t.Name] = true
	return collect.CheckNodeGPU(t.Resources.GPU)
}

func resizes(list yamldoc.Value, c *model.Cluster, calendar parse.Calendar) error {
	items, err := list.List()
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for i := range c.Types {
		names[c.Types[i].Name] = true
	}
	clock := clock{calendar: calendar}
	for _, v := range items {
		if err := cmp.Or(v.Only("at", "name", "count"), need(v, "at", "name", "count")); err != nil {
			return err
		}
		at, atErr := yamldoc.As(v.Get("at"), clock.instant, 0)
		name, nameErr := v.Get("name").Text()
		count, countErr := yamldoc.As(v.Get("count"), nodeCount, 0)
		if err := cmp.Or(atErr, nameErr, countErr); err != nil {
			return err
		}
		if !names[name] {
			return v.Get("name").Wrap(input.Unknown("node type", name, slices.Sorted(maps.Keys(names))))
		}
		c.Resizes = append(c.Resizes, model.Resize{At: at, Type: name, Count: count})
	}
	slices.SortStableFunc(c.Resizes, func(a, b model.Resize) int { return cmp.Compare(a.At, b.At) })
	c.Dated = clock.dated
	return clock.check(list)
}

func need(v yamldoc.Value, keys ...string) error {
	for _, key := range keys {
		if !v.Get(key).Exists() {
			return v.Errorf("%q is missing", key).Fix("give all of %s", strings.Join(keys, ", "))
		}
	}
	return nil
}

func tinyNodes(types []model.NodeType) []string {
	if slices.ContainsFunc(types, func(t model.NodeType) bool { return isTiny(t.Resources.Memory) }) {
		return []string{bareMemoryNote}
	}
	return nil
}
