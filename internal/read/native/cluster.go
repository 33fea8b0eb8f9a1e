// Package native reads Rehearse's own cluster and workload files.
package native

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// NodeFields lists what SetNodeField can set.
var NodeFields = []string{
	"count", "cpu", "memory", "gpu", "gpu_model", "price", "queues", "labels", "resources",
	"min", "max", "spot", "startup_delay", "idle_timeout", "speed", "sold_out", "reported_memory", "weight",
}

// SetNodeField sets one field from text. Lists are written a,b or a|b, and
// labels and resources as k=v,k=v. It replaces t's maps and slices and never
// changes them, so t may be a shallow copy.
func SetNodeField(t *model.NodeType, field, value string) (err error) {
	switch field {
	case "count":
		t.Count, err = nodeCount(value)
	case "min":
		t.Min, err = nodeCount(value)
	case "max":
		t.Max, err = nodeCount(value)
	case "cpu":
		t.Resources.CPU, err = orUnlimited(value, parse.Amount)
	case "memory":
		t.Resources.Memory, err = orUnlimited(value, parse.Bytes)
	case "gpu":
		if t.Resources.GPU, err = parse.Amount(value); err == nil {
			err = collect.CheckNodeGPU(t.Resources.GPU)
		}
	case "gpu_model":
		t.GPUModel = value
	case "price":
		var dollars float64
		dollars, err = parse.Number(strings.TrimPrefix(value, "$"))
		if t.Price = (&model.Price{PerHour: model.Dollars(dollars)}); dollars > 1e9 {
			err = input.Errorf("%s is too large", parse.Quote(value)).Fix("write dollars for one node and hour")
		}
	case "queues":
		t.Queues = splitList(value)
	case "labels":
		t.Labels = map[string]string{}
		for _, pair := range splitList(value) {
			key, text, _ := strings.Cut(pair, "=")
			t.Labels[key] = text
		}
	case "resources":
		t.Resources.Named = nil
		for _, pair := range splitList(value) {
			name, amount, _ := strings.Cut(pair, "=")
			err = cmp.Or(err, setResource(&t.Resources, name, amount))
		}
		err = cmp.Or(err, collect.CheckNodeGPU(t.Resources.GPU))
	case "weight":
		t.Weight, err = parse.Count(value)
	case "spot":
		t.Spot, err = parse.Bool(value)
	case "startup_delay":
		t.StartupDelay = new(model.Time)
		*t.StartupDelay, err = parse.FiniteSpan(value)
	case "idle_timeout":
		t.IdleTimeout = new(model.Time)
		*t.IdleTimeout, err = parse.Span(value)
	case "speed":
		t.Speed, err = speedFactor(value)
	case "sold_out":
		t.SoldOut, err = periods(value)
	case "reported_memory":
		if t.Declared == nil {
			t.Declared = new(t.Resources)
		}
		t.Resources.Memory, err = parse.Bytes(value)
	default:
		return input.Unknown("node field", field, NodeFields)
	}
	declare(t, field)
	return err
}

func nodeCount(s string) (int, error) {
	n, err := parse.Count(s)
	if n > input.MaxNodes {
		return 0, collect.TooManyNodes()
	}
	return n, err
}

func orUnlimited[T ~int64](s string, read func(string) (T, error)) (T, error) {
	if strings.EqualFold(s, "unlimited") {
		return model.Unlimited, nil
	}
	return read(s)
}

func splitList(s string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || r == '|' || r == ';' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// setResource takes CPU, GPU and memory in any case. Other names are named resources.
func setResource(r *model.Resources, name, value string) (err error) {
	switch strings.ToLower(name) {
	case "cpu", "cpus":
		r.CPU, err = parse.Amount(value)
	case "memory":
		r.Memory, err = parse.Bytes(value)
	case "gpu", "gpus":
		if r.GPU, err = parse.Amount(value); err == nil {
			err = collect.CheckGPU(r.GPU)
		}
	default:
		var amount model.Amount
		amount, err = parse.Amount(value)
		*r = r.WithNamed(name, amount)
	}
	return err
}

// eachPair calls set with every key of a mapping and its scalar value.
func eachPair(v yamldoc.Value, set func(key, value string) error) error {
	const mostPairs = 1000
	fields, err := v.Fields()
	if len(fields) > mostPairs {
		return v.Errorf("more entries than the limit of %d", mostPairs)
	}
	for _, f := range fields {
		text, err := f.Text()
		if err = cmp.Or(err, f.Wrap(set(f.Key, text))); err != nil {
			return err
		}
	}
	return err
}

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
			err = eachPair(f, func(key, value string) error { t.Labels[key] = value; return nil })
		case field == "resources" && f.IsMapping():
			err = eachPair(f, func(name, amount string) error { return setResource(&t.Resources, name, amount) })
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
		if t.Count = t.Min; t.Max == 0 {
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
	var names []string
	for i := range c.Types {
		names = append(names, c.Types[i].Name)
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
		if !slices.Contains(names, name) {
			return v.Get("name").Wrap(input.Unknown("node type", name, names))
		}
		c.Resizes = append(c.Resizes, model.Resize{At: at, Type: name, Count: count})
	}
	slices.SortStableFunc(c.Resizes, func(a, b model.Resize) int { return cmp.Compare(a.At, b.At) })
	c.Dated = clock.dated
	return nil
}

func need(v yamldoc.Value, keys ...string) error {
	for _, key := range keys {
		if !v.Get(key).Exists() {
			return v.Errorf("%q is missing", key).Fix("give all of %s", strings.Join(keys, ", "))
		}
	}
	return nil
}

// ClusterTable is the list of node types as a table, a field to a column.
var ClusterTable = &table.Layout{
	Format: "rehearse-cluster-csv", Cluster: true,
	Required: []string{"name", "count"},
	Optional: append([]string{"cpu|cpus", "memory", "gpu|gpus"}, NodeFields[4:]...),
	Foreign:  []string{"submit", "duration"},
	Read: func(t *table.Table) (*model.Document, error) {
		var c model.Cluster
		names := map[string]bool{}
		for t.Next() {
			node := newType(t.Text(t.Column("name")))
			for _, field := range NodeFields {
				switch column := t.Column(field); {
				case t.Blank(column):
				case field == "memory":
					node.Resources.Memory = t.Bytes(column, 1)
				case field == "cpu" || field == "price":
					table.Value(t, column, func(s string) (bool, error) { return true, SetNodeField(&node, field, s) })
				default:
					t.Fail(column, SetNodeField(&node, field, t.Text(column)))
				}
			}
			t.Fail(t.Column("name"), checkType(&node, names))
			c.Types = append(c.Types, node)
		}
		noteIgnored(t, NodeFields)
		t.Notes = append(t.Notes, tinyNodes(c.Types)...)
		return t.Cluster(&c)
	},
}

const bareMemoryNote = "Some memory is below 1 MiB: a number with no unit is bytes, so write 64Gi for gibibytes."

func isTiny(memory model.Bytes) bool { return memory > 0 && memory < model.MiB }

func tinyNodes(types []model.NodeType) []string {
	if slices.ContainsFunc(types, func(t model.NodeType) bool { return isTiny(t.Resources.Memory) }) {
		return []string{bareMemoryNote}
	}
	return nil
}
