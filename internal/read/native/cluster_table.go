package native

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/table"
)

// ClusterTable is the list of node types as a table, a field to a column.
var ClusterTable = &table.Layout{
	Format: "rehearse-cluster-csv", Cluster: true,
	Required: []string{"name", "count"},
	Optional: append([]string{"cpu|cpus", "memory", "gpu|gpus"}, NodeFields[4:]...),
	Lists:    []string{"queues"},
	Foreign:  []string{"submit", "duration"},
	Advice:   ". Rename its columns to these, with a count of 1 where a row is one node",
	Read: func(t *table.Table) (*model.Document, error) {
		var c model.Cluster
		names := map[string]bool{}
		for t.Next() {
			node := newType(t.Text(t.Column("name")))
			for _, field := range NodeFields {
				switch column := t.Column(field); {
				case t.Blank(column):
				case field == "memory" && !strings.EqualFold(t.Raw(column), "unlimited"):
					node.Resources.Memory = t.Bytes(column, 1)
				case field == "reported_memory":
					t.Fail(column, SetNodeField(&node, field, strconv.FormatInt(int64(t.Bytes(column, 1)), 10)))
				case field == "startup_delay":
					node.StartupDelay = new(t.Span(column))
				case field == "idle_timeout":
					node.IdleTimeout = new(t.Duration(column))
				case slices.Contains([]string{"count", "min", "max", "cpu", "gpu", "price", "speed", "weight"}, field):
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
