package karpenter

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/manifest"
)

// InstanceType is a machine that a cloud rents.
type InstanceType struct {
	Name, GPUModel        string
	Labels                map[string]string
	Capacity, Allocatable model.Resources
	Offerings             []Offering
}

// Offering is a machine's price in one market, and perhaps in one zone.
type Offering struct {
	Spot   bool
	Price  *model.Price
	Labels map[string]string
}

// typeObject has the fields of both forms of a list: Rehearse's, and that of Karpenter's kwok provider.
type typeObject struct {
	Name                                  string
	Labels, Capacity, Allocatable, Prices map[string]scalar

	Architecture string
	Resources    map[string]scalar
	Offerings    []offeringObject
	// OperatingSystems is passed over, since every node is taken to run Linux.
	OperatingSystems json.RawMessage
}

type offeringObject struct {
	Price, CapacityType, Zone scalar
	Requirements              []requirement
	// These are passed over: only nodes.NAME.sold_out makes a type run short.
	Available, ReservationCapacity json.RawMessage
	// kwok's generator writes these as null.
	CapacityOverride, OverheadOverride map[string]json.RawMessage
}

// typeKeys is offered in place of a key that neither form has.
var typeKeys = strings.Fields(`name labels capacity allocatable prices architecture operatingSystems resources
	offerings price capacityType zone requirements key operator values`)

// ReadInstanceTypes reads a JSON list of them.
func ReadInstanceTypes(file, text string) ([]InstanceType, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	decoder := json.NewDecoder(strings.NewReader(text))
	fail := func(offset int64, err *input.Error) ([]InstanceType, error) {
		start := len(text) - len(strings.TrimLeft(text[offset:], ", \t\r\n"))
		return nil, err.At(file, 1+strings.Count(text[:start], "\n"))
	}
	if open, _ := decoder.Token(); open != json.Delim('[') || !decoder.More() {
		return fail(0, input.Errorf("this is no JSON list of instance types").
			Fix("see docs/reference/karpenter.md for the form"))
	}
	var types []InstanceType
	seen := map[string]bool{}
	for decoder.More() {
		offset := decoder.InputOffset()
		t, err := nextType(decoder)
		switch {
		case err != nil:
			return fail(offset, input.From(err))
		case seen[t.Name]:
			return fail(offset, input.Errorf("%s is listed twice", t.Name).Fix("keep one"))
		case len(types) == MaxInstanceTypes:
			return fail(offset, input.Errorf("there are more instance types than the limit of %d", MaxInstanceTypes))
		}
		seen[t.Name] = true
		types = append(types, t)
	}
	_, endErr := decoder.Token()
	if _, err := decoder.Token(); endErr != nil || !errors.Is(err, io.EOF) {
		return fail(decoder.InputOffset(), input.Errorf("the file does not end with its list").Fix("export it again"))
	}
	return types, nil
}

func nextType(decoder *json.Decoder) (InstanceType, error) {
	var raw json.RawMessage
	if err := decoder.Decode(&raw); err != nil {
		return InstanceType{}, input.Errorf("this is not valid JSON: %v", err)
	}
	var o typeObject
	if err := input.DecodeKnownJSON(raw, &o, typeKeys); err != nil {
		return InstanceType{}, err
	}
	t, err := o.instanceType()
	if err != nil {
		return t, input.From(err).In(o.Name)
	}
	return t, nil
}

func (o *typeObject) instanceType() (t InstanceType, err error) {
	t = InstanceType{Name: o.Name, Labels: manifest.Texts(o.Labels)}
	t.Labels[archLabel] = cmp.Or(t.Labels[archLabel], o.Architecture, "amd64")
	sizeErr := o.readSizes(&t)
	for _, market := range slices.Sorted(maps.Keys(o.Prices)) {
		o.Offerings = append(o.Offerings, offeringObject{Price: o.Prices[market], CapacityType: scalar(market)})
	}
	for _, written := range o.Offerings {
		offering, offeringErr := written.offering()
		err = cmp.Or(err, offeringErr)
		t.Offerings = append(t.Offerings, offering)
		t.GPUModel = cmp.Or(t.GPUModel, offering.Labels[awsPrefix+"gpu-name"])
	}
	t.GPUModel = cmp.Or(t.Labels[awsPrefix+"gpu-name"], t.Labels["nvidia.com/gpu.product"], t.GPUModel)
	switch {
	case t.Name == "":
		return t, input.Errorf("an instance type has no name")
	case sizeErr != nil:
		return t, sizeErr
	case t.Capacity.CPU == 0 || t.Capacity.Memory == 0:
		return t, input.Errorf("it has no cpu or no memory").Fix("give both, under capacity")
	case len(t.Offerings) == 0:
		return t, input.Errorf("it has no price").Fix(`add "prices": {"on-demand": DOLLARS}`)
	}
	return t, err
}

func (o *typeObject) readSizes(t *InstanceType) (err error) {
	written := map[string]scalar{model.Pods: "110"}
	maps.Copy(written, o.Resources)
	maps.Copy(written, o.Capacity)
	t.Capacity, err = readResources(written)
	if err != nil {
		return err
	}
	maps.Copy(written, o.Allocatable)
	t.Allocatable, err = readResources(written)
	if o.Resources != nil { // what kwok holds back
		t.Allocatable = less(t.Allocatable, model.Resources{CPU: model.One / 10, Memory: 10 * model.MiB})
		family, size, _ := strings.Cut(strings.Replace(t.Name, "-", ".", 1), ".")
		const prefix = "karpenter.kwok.sh/instance-"
		t.Labels[prefix+"family"], t.Labels[prefix+"size"] = family, size
		t.Labels[prefix+"cpu"], t.Labels[prefix+"memory"] = string(written["cpu"]), string(written["memory"])
	}
	return err
}

func (o *offeringObject) offering() (Offering, error) {
	if len(o.CapacityOverride) > 0 || len(o.OverheadOverride) > 0 {
		return Offering{}, input.Errorf("an offering's own capacity or overhead is not modelled").
			Fix("make it an instance type of its own")
	}
	labels := map[string]string{MarketLabel: string(o.CapacityType)}
	if o.Zone != "" {
		labels[model.Zone] = string(o.Zone)
	}
	for _, r := range o.Requirements {
		if r.Operator == "In" && len(r.Values) > 0 {
			labels[string(r.Key)] = string(r.Values[0])
		}
	}
	market := labels[MarketLabel]
	if market != Spot && market != OnDemand {
		return Offering{}, input.Unknown("capacity type", market, []string{OnDemand, Spot})
	}
	dollars, err := parse.Number(string(o.Price))
	return Offering{Spot: market == Spot, Price: &model.Price{PerHour: model.Dollars(dollars)}, Labels: labels}, err
}
