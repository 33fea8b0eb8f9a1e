package karpenter

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/manifest"
	"github.com/rehearse/rehearse/internal/read/quantity"
)

type tree = manifest.Tree

// editors has, for each field that a what-if can set, what writes it in a spec as the API server wants it.
var editors = map[string]func(spec tree, value string) error{
	"consolidation_policy": setPolicy,
	"consolidate_after":    setConsolidateAfter,
	"budget":               setBudget,
	"expire_after":         setExpireAfter,
	"weight":               setWeight,
	"capacity_type":        setMarkets,
	"cpu_limit":            limitSetter("cpu"),
	"memory_limit":         limitSetter("memory"),
	"gpu_limit":            limitSetter(nvidiaGPU),
}

// Fields lists what Edit can set.
func Fields() []string { return slices.Sorted(maps.Keys(editors)) }

// Edit returns the manifests with a field of a NodePool changed, or of all if the name is *.
func Edit(all model.Manifests, name, field, value string) (model.Manifests, error) {
	edit := editors[field]
	if edit == nil {
		return nil, input.Unknown("field", field, Fields())
	}
	return manifest.EditSpecs(all, "NodePool", name, func(m *model.Manifest, spec tree) error {
		if strings.HasSuffix(m.APIVersion, "v1beta1") {
			return input.Errorf("NodePool %s is of v1beta1, whose fields differ", m.Name).Fix("export it as v1")
		}
		return edit(spec, value)
	})
}

// disruptionOf fills in the field that the API requires once there is a disruption at all.
func disruptionOf(spec tree) tree {
	disruption := manifest.Descend(spec, "disruption")
	if disruption["consolidateAfter"] == nil {
		disruption["consolidateAfter"] = "0s"
	}
	return disruption
}

func setPolicy(spec tree, value string) (err error) {
	disruptionOf(spec)["consolidationPolicy"], err = readPolicy(value)
	return err
}

func setConsolidateAfter(spec tree, value string) error {
	span, err := readSpan(value)
	disruptionOf(spec)["consolidateAfter"] = spanText(span)
	return err
}

func setExpireAfter(spec tree, value string) error {
	span, err := readLifetime(value)
	manifest.Descend(spec, "template", "spec")["expireAfter"] = spanText(span)
	return err
}

// spanText uses one of the units that the API takes, which has no days and no fractions.
func spanText(span model.Time) string {
	switch {
	case span >= model.Never:
		return "Never"
	case span > 0 && span%model.Hour == 0:
		return fmt.Sprintf("%dh", span/model.Hour)
	case span > 0 && span%model.Minute == 0:
		return fmt.Sprintf("%dm", span/model.Minute)
	}
	return fmt.Sprintf("%ds", span.Ceil(model.Second)/model.Second)
}

// setBudget keeps the budgets that have a schedule or reasons.
func setBudget(spec tree, value string) error {
	b, err := readBudget(value)
	nodes := fmt.Sprint(b.nodes)
	if b.percent {
		nodes += "%"
	}
	disruption := disruptionOf(spec)
	isGeneral := func(b tree) bool { return b["schedule"] == nil && b["reasons"] == nil }
	kept := slices.DeleteFunc(manifest.ObjectsIn(disruption, "budgets"), isGeneral)
	disruption["budgets"] = append(kept, tree{"nodes": nodes})
	return err
}

// setWeight writes 0, which the API refuses, as no weight. A null makes kubectl apply remove a field.
func setWeight(spec tree, value string) error {
	if value == "none" {
		value = "0"
	}
	weight, err := readWeight(value)
	spec["weight"] = weight
	if weight == 0 {
		spec["weight"] = nil
	}
	return err
}

func setMarkets(spec tree, value string) error {
	markets, err := parse.ListBy(value, "+,")
	isUnknown := func(market string) bool { return market != Spot && market != OnDemand }
	if err != nil || len(markets) == 0 || slices.ContainsFunc(markets, isUnknown) {
		return input.Errorf("%s is not a capacity type", parse.Quote(value)).
			Fix("write on-demand, spot or spot+on-demand")
	}
	template := manifest.Descend(spec, "template", "spec")
	isOfMarket := func(r tree) bool { return r["key"] == MarketLabel }
	kept := slices.DeleteFunc(manifest.ObjectsIn(template, "requirements"), isOfMarket)
	template["requirements"] = append(kept, tree{"key": MarketLabel, "operator": "In", "values": markets})
	return nil
}

func limitSetter(resource string) func(tree, string) error {
	return func(spec tree, value string) error {
		limits := manifest.Descend(spec, "limits")
		if value == "none" {
			limits[resource] = nil
			return nil
		}
		q, err := quantity.ParseAny(value)
		limits[resource] = q.String()
		return err
	}
}

// StandIn returns the pool that stands for a cluster file's own types. It has Karpenter's defaults.
func StandIn() model.Manifest {
	const object = `{"apiVersion":"karpenter.sh/v1","kind":"NodePool","metadata":{"name":"default"}}`
	return model.Manifest{Kind: "NodePool", Name: "default", JSON: []byte(object)}
}

// Edited returns the NodePools that Edit has changed, as YAML for kubectl apply.
func Edited(all model.Manifests) (_ []byte, err error) {
	var text bytes.Buffer
	for _, m := range all.OfKind("NodePool") {
		if !m.Edited {
			continue
		}
		if isStandIn(&m) {
			text.WriteString("# No file has this NodePool, so add its template's nodeClassRef and requirements.\n")
		}
		err = errors.Join(err, manifest.Write(&text, &m))
	}
	return text.Bytes(), err
}

func isStandIn(m *model.Manifest) bool { return m.APIVersion == "" && m.File == "" }
