package native

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// Nodes reads a `nodes:` list from a tree that package yamldoc has parsed.
func Nodes(file string, list *yaml.Node) ([]model.NodeType, error) {
	var r reader
	types := r.nodeTypes(yamldoc.Value{File: file, Path: "nodes", Node: list})
	return types, r.Err
}

func (r *reader) nodeTypes(list yamldoc.Value) (types []model.NodeType) {
	names := map[string]bool{}
	for _, item := range r.List(list) {
		t := r.nodeType(item)
		r.Fail(item.Wrap(checkType(&t, names)))
		if r.Err != nil {
			return nil
		}
		types = append(types, t)
	}
	r.Fail(collect.CheckSize(types, list.File))
	return types
}

func newType(name string) model.NodeType {
	unlimited := model.Resources{CPU: model.Unlimited, Memory: model.Unlimited}
	return model.NodeType{Name: name, Count: -1, Resources: unlimited}
}

func (r *reader) nodeType(v yamldoc.Value) model.NodeType {
	r.Fail(v.Only(append([]string{"name"}, NodeFields...)...))
	t := newType(r.Text(v.Get("name")))
	for _, field := range NodeFields {
		switch f := v.Get(field); {
		case !f.Exists():
		case field == "queues" && f.IsList():
			t.Queues = r.Texts(f)
		case field == "labels" && f.IsMapping():
			t.Labels = map[string]string{}
			r.eachPair(f, setLabel(t.Labels))
		case field == "resources" && f.IsMapping():
			r.addResources(&t.Resources, v, "cpu", "gpu", "memory")
		default:
			r.Fail(f.Wrap(SetNodeField(&t, field, r.Text(f))))
		}
	}
	return t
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

func (r *reader) resizes(list yamldoc.Value, c *model.Cluster) {
	names := map[string]bool{}
	for i := range c.Types {
		names[c.Types[i].Name] = true
	}
	clock, keys := clock{calendar: r.calendar}, []string{"at", "name", "count"}
	for _, v := range r.List(list) {
		r.Fail(v.Only(keys...))
		for _, key := range keys {
			if !v.Get(key).Exists() {
				r.Fail(v.Errorf("%q is missing", key).Fix("give all of %s", strings.Join(keys, ", ")))
			}
		}
		resize := model.Resize{
			At:    yamldoc.Read(r, v.Get("at"), clock.instant, 0),
			Type:  r.Text(v.Get("name")),
			Count: yamldoc.Read(r, v.Get("count"), nodeCount, 0),
		}
		if !names[resize.Type] {
			r.Fail(v.Get("name").Wrap(input.Unknown("node type", resize.Type, slices.Sorted(maps.Keys(names)))))
			return
		}
		c.Resizes = append(c.Resizes, resize)
	}
	slices.SortStableFunc(c.Resizes, func(a, b model.Resize) int { return cmp.Compare(a.At, b.At) })
	c.Dated = clock.dated
	r.Fail(list.Wrap(clock.check()))
}

func tinyNodes(types []model.NodeType) []string {
	if slices.ContainsFunc(types, func(t model.NodeType) bool { return isTiny(t.Resources.Memory) }) {
		return []string{bareMemoryNote}
	}
	return nil
}
