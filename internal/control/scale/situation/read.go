// Package situation is the JSON form of one autoscaler round: a situation in,
// a decision out, a line each.
package situation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/scale/decide"
	"github.com/rehearse/rehearse/internal/model"
)

type resources = map[string]float64

type shape struct {
	Resources resources `json:"resources"`
	Count     *int      `json:"count"` // 1 if absent
}

type nodeType struct {
	Name        string         `json:"name"`
	Resources   resources      `json:"resources"`
	MinWorkers  int            `json:"min_workers"`
	MaxWorkers  *int           `json:"max_workers"`
	IdleTimeout *float64       `json:"idle_timeout_s"`
	Price       *model.Dollars `json:"price"`
	SoldOut     bool           `json:"sold_out"`
}

type node struct {
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	State     string    `json:"state"`
	Head      bool      `json:"head"`
	Available resources `json:"available"`
	Total     resources `json:"total"`
	Idle      float64   `json:"idle_s"`
}

type document struct {
	NodeTypes      []nodeType `json:"node_types"`
	HeadType       string     `json:"head_type"`
	MaxWorkers     int        `json:"max_workers"`
	UpscalingSpeed float64    `json:"upscaling_speed"`
	IdleTimeout    float64    `json:"idle_timeout_s"`
	Nodes          []node     `json:"nodes"`
	Launching      []struct {
		Type  string `json:"type"`
		Count int    `json:"count"`
	} `json:"launching"`
	Demands []shape `json:"demands"`
	Groups  []struct {
		Strategy string  `json:"strategy"`
		Bundles  []shape `json:"bundles"`
	} `json:"placement_groups"`
	Requested []shape `json:"request_resources"`
}

var knownKeys = strings.Fields(`node_types head_type max_workers upscaling_speed idle_timeout_s nodes launching
	demands placement_groups request_resources name resources min_workers price sold_out id type state head available
	total idle_s count strategy bundles`)

// Bounds on one situation, beside those of package input.
const (
	maxTypes      = 10_000
	maxResources  = 1000
	largestAmount = 1e15
	leastAmount   = 1e-4 // Ray refuses smaller requests
)

// Case is a situation and the ids of its nodes.
type Case struct {
	decide.Situation
	IDs []string
}

// Parse reads one situation, or the `input` of an object that wraps one.
// Omitted limits take the defaults of a Ray cluster file.
func Parse(line []byte) (*Case, error) {
	var wrapper struct{ Input json.RawMessage }
	if err := input.DecodeJSON(line, &wrapper); err != nil {
		return nil, jsonError(err)
	}
	if wrapper.Input != nil {
		line = wrapper.Input
	}
	doc := document{MaxWorkers: 2, UpscalingSpeed: 1, IdleTimeout: 300}
	if err := input.DecodeKnownJSON(line, &doc, knownKeys); err != nil {
		return nil, jsonError(err)
	}
	b := &builder{typeAt: map[string]int{}}
	b.types(&doc)
	if b.err == nil {
		b.nodes(&doc)
		b.work(&doc)
	}
	if b.err != nil {
		return nil, b.err
	}
	return &b.Case, nil
}

func jsonError(err error) error {
	if input.IsBad(err) {
		return err
	}
	return input.Errorf("not a JSON object (%v)", err).Fix("write each situation on one line, as `jq -c` does")
}

// builder checks a document as it converts it, and keeps the first fault.
type builder struct {
	Case
	typeAt  map[string]int
	bundles int // of all shapes so far
	err     *input.Error
}

func (b *builder) fail(key string, e *input.Error) {
	if b.err == nil {
		b.err = e.In(key)
	}
}

// within fails unless n is from 0 to most.
func (b *builder) within(key string, n, most float64) {
	if n < 0 || n > most {
		b.fail(key, input.Errorf("%g is out of range", n).Fix("use 0 to %.0f", most))
	}
}

func (b *builder) span(key string, seconds float64) model.Time {
	b.within(key, seconds, model.MaxTime.Seconds())
	return model.Seconds(seconds)
}

func (b *builder) vector(key string, r resources) decide.Vector {
	for _, name := range slices.Sorted(maps.Keys(r)) {
		b.within(key+"."+name, r[name], largestAmount)
	}
	b.within(key+"."+decide.GPU, r[decide.GPU], input.MaxGPUsPerNode)
	return b.Space.Vector(r)
}

func (b *builder) typeOf(key, name string) int {
	typ, ok := b.typeAt[name]
	if !ok {
		b.fail(key, input.Unknown("node type", name, slices.Sorted(maps.Keys(b.typeAt))))
	}
	return typ
}

func (b *builder) types(doc *document) {
	var all []resources
	for _, t := range doc.NodeTypes {
		all = append(all, t.Resources)
	}
	for _, n := range doc.Nodes {
		all = append(all, n.Total, n.Available)
	}
	b.Space = decide.NewSpace(all...)
	if len(b.Space) > maxResources || len(doc.NodeTypes) > maxTypes {
		b.fail("node_types", input.Errorf("more than %d types or %d resource names", maxTypes, maxResources))
		return
	}
	if len(doc.NodeTypes) == 0 {
		b.fail("node_types", input.Errorf("there are none").Fix("list at least one {name, resources, max_workers}"))
	}
	b.within("max_workers", float64(doc.MaxWorkers), math.MaxInt64)
	b.within("upscaling_speed", doc.UpscalingSpeed, largestAmount)
	b.MaxWorkers, b.UpscalingSpeed = min(doc.MaxWorkers, input.MaxNodes), doc.UpscalingSpeed
	minimums := 0.0
	for i, t := range doc.NodeTypes {
		key := fmt.Sprintf("node_types[%d]", i)
		if _, taken := b.typeAt[t.Name]; taken || t.Name == "" {
			b.fail(key, input.Errorf("the name %q is empty or taken", t.Name).Fix("give each type its own name"))
		}
		b.typeAt[t.Name] = i
		most := *cmp.Or(t.MaxWorkers, &doc.MaxWorkers)
		if t.MaxWorkers == nil && t.Name == doc.HeadType {
			most = 0
		}
		if t.Price != nil {
			b.within(key+".price", float64(*t.Price), largestAmount)
		}
		b.within(key+".max_workers", float64(most), math.MaxInt64)
		b.within(key+".min_workers", float64(t.MinWorkers), input.MaxNodes-minimums)
		minimums += float64(t.MinWorkers)
		b.Types = append(b.Types, decide.Type{
			Name: t.Name, Resources: b.vector(key+".resources", t.Resources), Price: t.Price, SoldOut: t.SoldOut,
			Min: t.MinWorkers, Max: min(most, 2*input.MaxNodes),
			IdleTimeout: b.span("idle_timeout_s", *cmp.Or(t.IdleTimeout, &doc.IdleTimeout)),
		})
	}
	b.HeadType = decide.NoHead
	if doc.HeadType != "" {
		b.HeadType = b.typeOf("head_type", doc.HeadType)
	}
}

func (b *builder) nodes(doc *document) {
	taken, heads := map[string]bool{}, 0
	for i, n := range doc.Nodes {
		key := fmt.Sprintf("nodes[%d]", i)
		if taken[n.ID] || n.ID == "" {
			b.fail(key, input.Errorf("the id %q is empty or taken", n.ID).Fix("give each node its own id"))
		}
		taken[n.ID] = true
		made := decide.Node{Type: b.typeOf(key+".type", n.Type), Head: n.Head, Running: n.State == "running"}
		if n.Head {
			heads++
			if heads > 1 || made.Type != b.HeadType {
				b.fail(key, input.Errorf("only one node, of head_type, can be the head"))
			}
		}
		switch {
		case made.Running:
			made.Total, made.Available = b.Types[made.Type].Resources, b.vector(key+".available", n.Available)
			if n.Total != nil {
				made.Total = b.vector(key+".total", n.Total)
			}
			for at, name := range b.Space {
				b.within(key+".available."+name, max(made.Available[at], 0), max(made.Total[at], 0))
			}
			made.Idle = b.span(key+".idle_s", n.Idle)
		case n.State != "pending":
			b.fail(key, input.Unknown("state", n.State, []string{"running", "pending"}))
		}
		b.Nodes, b.IDs = append(b.Nodes, made), append(b.IDs, n.ID)
	}
	for i, l := range doc.Launching {
		key := fmt.Sprintf("launching[%d]", i)
		typ := b.typeOf(key+".type", l.Type)
		b.within(key+".count", float64(l.Count), float64(input.MaxNodes-len(b.Nodes)))
		if b.err != nil {
			return
		}
		for range l.Count {
			b.IDs = append(b.IDs, fmt.Sprintf("launching-%d", len(b.Nodes)-len(doc.Nodes)))
			b.Nodes = append(b.Nodes, decide.Node{Type: typ})
		}
	}
}

func (b *builder) work(doc *document) {
	b.Demands = b.shapes("demands", doc.Demands, input.MaxJobs)
	b.Requested = b.shapes("request_resources", doc.Requested, input.MaxJobs)
	for i, g := range doc.Groups {
		key := fmt.Sprintf("placement_groups[%d]", i)
		strategy := slices.Index(model.StrategyNames, g.Strategy)
		if strategy < 0 && g.Strategy != "" {
			b.fail(key, input.Unknown("strategy", g.Strategy, model.StrategyNames))
		}
		bundles := b.shapes(key+".bundles", g.Bundles, input.MaxBundles)
		if len(bundles) == 0 {
			b.fail(key, input.Errorf("the group has no bundles").Fix("list at least one {resources, count}"))
		}
		if b.err != nil {
			return
		}
		b.Groups = append(b.Groups, b.Space.Group(model.Strategy(max(strategy, 0)), bundles))
	}
}

func (b *builder) shapes(key string, list []shape, most int) (shapes []decide.Shape) {
	for i, s := range list {
		key := fmt.Sprintf("%s[%d]", key, i)
		count := *cmp.Or(s.Count, new(1))
		b.within(key+".count", float64(count), float64(min(most, input.MaxJobs-b.bundles)))
		most -= count
		b.bundles += count
		bundle := b.Space.Bundle(s.Resources)
		for _, n := range bundle.Needs {
			key := key + ".resources." + n.Name
			b.within(key, n.Amount, largestAmount)
			if n.Amount > 0 && n.Amount < leastAmount {
				b.fail(key, input.Errorf("%g is too small", n.Amount).Fix("ask for 0 or at least %g", leastAmount))
			}
		}
		if count > 0 {
			shapes = append(shapes, decide.Shape{Bundle: bundle, Count: count})
		}
	}
	return shapes
}
