package raystate

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

var (
	// reserved matches the name that a resource has within a placement group, with or without a bundle's index.
	reserved = regexp.MustCompile(`^(.+)_group_(?:\d+_)?[0-9a-f]{8,}$`)
	labelSet = regexp.MustCompile(`(?i)^in\((.*)\)$`)
)

// amount reads a number as Ray does, which drops what is below 1/10,000.
func amount(text string) (model.Amount, error) {
	n, err := parse.Number(text)
	if err != nil {
		return 0, err
	}
	const slack = 1e-6 // for a number such as 0.57, which binary holds a little short
	whole := math.Floor(n*float64(model.One)+slack) / float64(model.One)
	return parse.Amount(strconv.FormatFloat(whole, 'f', 4, 64))
}

// resources reads one of Ray's maps. pinned reports that it names a node.
func (o object) resources(key string) (r model.Resources, pinned bool) {
	all := o.child(key)
	for _, field := range all.keys() {
		name := field
		if parts := reserved.FindStringSubmatch(field); parts != nil {
			name = parts[1]
		}
		switch {
		case name == "CPU":
			r.CPU = value(all, field, amount)
		case name == "GPU":
			r.GPU = value(all, field, amount)
		case name == "memory":
			r.Memory = value(all, field, parse.Bytes)
		case strings.HasPrefix(name, "node:"):
			pinned = true
		case name == "object_store_memory", name == "bundle" && name != field:
		case strings.Contains(name, "memory"): // `ray list` prints any such amount of a node as a size
			r = r.WithNamed(name, value(all, field, sizeAsAmount))
		case value(all, field, amount) > 0:
			r = r.WithNamed(name, value(all, field, amount))
		}
	}
	return r, pinned
}

func sizeAsAmount(text string) (model.Amount, error) {
	if !strings.HasSuffix(text, "B") {
		return amount(text)
	}
	size, err := parse.Bytes(text)
	if err != nil {
		return 0, err
	}
	return amount(strconv.FormatInt(int64(size), 10))
}

// bundle reads the resources under a key, and the object's label selector.
func (o object) bundle(key string) model.Bundle {
	r, pinned := o.resources(key)
	o.fail(key, collect.CheckGPU(r.GPU))
	selector, selectsNode := o.selector()
	if pinned || selectsNode {
		o.jobs.Note("Work that was tied to one node, by a node: resource or its id, may run on any here.")
	}
	b := model.Bundle{Resources: r, Count: 1}
	if len(selector) > 0 {
		b.Where = []model.Selector{selector}
	}
	return b
}

// selector reads conditions of the forms a, !a, in(a,b) and !in(a,b), but for one on the node's id.
func (o object) selector() (selector model.Selector, selectsNode bool) {
	all := o.child("label_selector")
	for _, key := range all.keys() {
		if isNodeID(key) {
			selectsNode = true
			continue
		}
		if _, isList := all.fields[key].([]any); isList {
			o.jobs.Note("Label selectors are in another form than Ray 2.54's, and are left out.")
			continue
		}
		values, negated := strings.CutPrefix(all.text(key), "!")
		if parts := labelSet.FindStringSubmatch(values); parts != nil {
			values = parts[1]
		}
		match := model.Match{Key: key, Values: strings.Split(strings.ReplaceAll(values, " ", ""), ",")}
		if negated {
			match.Op = model.IsNot
		}
		selector = append(selector, match)
	}
	return selector, selectsNode
}

func isNodeID(label string) bool { return label == "ray.io/node-id" || label == "ray.io/node_id" }

// demand reads the fields that tasks and actors have in common.
func (o object) demand() demand {
	d := demand{job: o.id("job_id"), group: o.id("placement_group_id"), node: o.id("node_id")}
	// An event may leave out an empty map, but a list does so only if it lacks --detail.
	if o.has("required_resources") || o.binary {
		b := o.bundle("required_resources")
		where := b.Where
		b.Where = nil
		d.request = o.jobs.Request(model.Request{Bundles: []model.Bundle{b}, Where: where})
	}
	return d
}

func holdsNothing(r *model.Request) bool {
	sum := r.Sum()
	return sum.CPU == 0 && sum.GPU == 0 && sum.Memory == 0 && len(sum.Named) == 0
}
