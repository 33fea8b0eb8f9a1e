// Package ray reads the two kinds of file that describe a Ray cluster: the
// cluster YAML of `ray up`, and KubeRay manifests. It derives node types and
// limits as Ray 2.54 does, and never runs a command that such a file holds.
package ray

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// reader builds a Document.
type reader struct {
	yamldoc.Reader
	collect.Notes
	doc   model.Document
	names map[string]bool // of the node types so far
	nodes int
}

func newReader(format string) *reader {
	return &reader{doc: model.Document{Format: format, Cluster: &model.Cluster{}}, names: map[string]bool{}}
}

func (r *reader) result() (*model.Document, error) {
	if r.Err != nil {
		return nil, r.Err
	}
	r.doc.Notes = r.Notes
	return &r.doc, nil
}

// set records a setting that the file implies at v.
func (r *reader) set(v yamldoc.Value, key string, value any) {
	setting := model.Setting{Key: key, Value: fmt.Sprint(value), File: v.File, Line: v.Line()}
	r.doc.Settings = append(r.doc.Settings, setting)
}

func (r *reader) labels(v yamldoc.Value) map[string]string {
	var labels map[string]string
	for _, f := range r.Fields(v) {
		if labels == nil {
			labels = map[string]string{}
		}
		labels[f.Key] = r.Text(f.Value)
	}
	return labels
}

// seconds reads an optional span in seconds.
func (r *reader) seconds(v yamldoc.Value) *model.Time {
	if !v.Exists() {
		return nil
	}
	return new(yamldoc.Read(r, v, parse.FiniteSpan, 0))
}

// Ray's names for the resources that have a field in model.Resources.
const cpu, gpu, memory = "CPU", "GPU", "memory"

// amounts is a Ray resource map: whole numbers, with memory in bytes.
type amounts map[string]int64

// maxUnits bounds a resource of one node, which keeps sums over a cluster from overflowing.
const maxUnits = 1_000_000_000_000

// resources converts amounts that were given at v.
func (r *reader) resources(v yamldoc.Value, a amounts) (res model.Resources) {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		n, most := a[name], int64(maxUnits)
		switch name {
		case cpu:
			res.CPU = model.Amount(n) * model.One
		case gpu:
			res.GPU, most = model.Amount(n)*model.One, input.MaxGPUsPerNode
		case memory:
			res.Memory, most = model.Bytes(n), int64(parse.MaxBytes)
		default:
			if n > 0 {
				res.Named = append(res.Named, model.Named{Name: name, Amount: model.Amount(n) * model.One})
			}
		}
		if n > most {
			r.Fail(v.Errorf("%d of %s is too much for one node", n, parse.Quote(name)).Fix("the most is %d", most))
		}
	}
	return res
}

// add appends a node type that was described at v.
func (r *reader) add(v yamldoc.Value, t model.NodeType) {
	r.nodes += min(max(t.Count, t.Min), input.MaxNodes+1)
	switch {
	case r.names[t.Name]:
		r.Fail(v.Errorf("the name %s is used twice", parse.Quote(t.Name)).Fix("give each group its own"))
	case t.Min > t.Max:
		r.Fail(v.Errorf("the minimum of %s is above the maximum of %d", plural.Of(t.Min, "worker"), t.Max).
			Fix("lower one or raise the other"))
	case r.nodes > input.MaxNodes:
		r.Fail(v.Errorf("the cluster would have more than %d nodes", input.MaxNodes).
			Fix("lower the minimum or the replicas"))
	}
	r.names[t.Name] = true
	r.doc.Cluster.Types = append(r.doc.Cluster.Types, t)
}

// wholeNumber reads an amount as Ray's schema has it.
func wholeNumber(s string) (int64, error) {
	n, err := parse.Number(s)
	if err == nil && (n != float64(int64(n)) || n > float64(parse.MaxBytes)) {
		err = input.Errorf("%s is not a whole number that a node can have", parse.Quote(s)).
			Fix("Ray takes only whole amounts here, with memory in bytes")
	}
	return int64(n), err
}

// chips returns the number of TPU chips in a topology such as 2x2x4.
func (r *reader) chips(topology yamldoc.Value) int {
	const maxChips = 1 << 20
	chips := 1
	for side := range strings.SplitSeq(r.Text(topology), "x") {
		n, err := strconv.Atoi(side)
		if err != nil || n < 1 || n > maxChips/chips {
			r.Fail(topology.Errorf("%s is not a TPU topology", parse.Quote(r.Text(topology))).
				Fix("write one such as 2x2x4"))
			return 1
		}
		chips *= n
	}
	return chips
}

// tpuHead names the resource that marks the first host of a TPU slice.
func tpuHead(generation string, chips int) string {
	if slices.Contains([]string{"v2", "v3", "v4", "v5p"}, generation) {
		chips *= 2 // these generations are named by their cores
	}
	return fmt.Sprintf("TPU-%s-%d-head", generation, chips)
}
