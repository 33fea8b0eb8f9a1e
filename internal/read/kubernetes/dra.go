package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// This file reads the GPUs of Dynamic Resource Allocation, from resource.k8s.io v1beta1 to v1.

// devices is what DRA offers and what is claimed. Both outlive their objects, as the pods that used them do.
type devices struct {
	slices map[identity]slice
	claims map[identity]claim // claims and templates, by name
}

func newDevices() devices { return devices{map[identity]slice{}, map[identity]claim{}} }

// slice is the whole GPUs of one ResourceSlice.
type slice struct {
	pool       pool
	generation int
	gpus       []text
	product    string
}

type pool struct{ node, driver, name text }

type claim struct {
	gpus int
	// all is set if it asks for every GPU of a node, and allocated if gpus is what it was given.
	all, allocated bool
	sharers        int // the most pods that it was reserved for at once
}

// claimRef is an entry of a pod's resourceClaims or resourceClaimStatuses.
type claimRef struct{ Name, ResourceClaimName, ResourceClaimTemplateName text }

type claimUse struct {
	claimRef
	namespace text
}

// isGPU goes by the name of a driver or of its class, such as gpu.nvidia.com or gpu.amd.com.
func isGPU(name text) bool { return strings.HasPrefix(string(name), "gpu.") }

type attributes map[string]struct{ String text }

func (d *dump) addSlice(s state) {
	var given struct {
		Spec struct {
			Driver, NodeName text
			Pool             struct{ Name, Generation text }
			Devices          []struct {
				Name       text
				Attributes attributes
				Basic      struct{ Attributes attributes }
			}
		}
	}
	d.fail(input.DecodeJSON(s.object.raw, &given))
	spec := &given.Spec
	if !isGPU(spec.Driver) || spec.NodeName == "" {
		d.Note("DRA devices that are not GPUs of one node are not modelled.")
		return
	}
	one := slice{pool: pool{spec.NodeName, spec.Driver, spec.Pool.Name}}
	one.generation = value(d, cmp.Or(spec.Pool.Generation, "0"), parse.Count)
	for _, device := range spec.Devices {
		attribute := func(key string) text {
			return cmp.Or(device.Attributes[key].String, device.Basic.Attributes[key].String)
		}
		if kind := attribute("type"); kind != "" && !strings.HasSuffix(string(kind), "gpu") {
			d.Note("DRA devices that are not whole GPUs, such as MIG slices, are not modelled.")
			continue
		}
		one.gpus = append(one.gpus, device.Name)
		one.product = cmp.Or(one.product, string(attribute("productName")))
	}
	if s.latest && len(one.gpus) > 0 {
		d.devices.slices[s.identity] = one
	}
}

// offer is the GPUs of one node.
type offer struct {
	gpus    map[[2]text]bool // by pool and name
	product string
}

// byNode counts only the latest generation of each pool.
func (d devices) byNode() map[text]offer {
	latest := map[pool]int{}
	for _, s := range d.slices {
		latest[s.pool] = max(latest[s.pool], s.generation)
	}
	offers := map[text]offer{}
	for _, s := range d.slices {
		if s.generation < latest[s.pool] {
			continue
		}
		o := offers[s.pool.node]
		if o.gpus == nil {
			o.gpus = map[[2]text]bool{}
		}
		for _, name := range s.gpus {
			o.gpus[[2]text{s.pool.name, name}] = true
		}
		o.product = max(o.product, s.product) // whatever the order of the map
		offers[s.pool.node] = o
	}
	return offers
}

type deviceRequest struct{ DeviceClassName, AllocationMode, Count, AdminAccess text }

type claimSpec struct {
	Devices struct {
		Requests []struct {
			deviceRequest
			Exactly        *deviceRequest
			FirstAvailable []deviceRequest
		}
	}
}

func (d *dump) addClaim(s state) {
	var given struct {
		Spec struct {
			claimSpec
			Spec claimSpec // of a template
		}
		Status struct {
			ReservedFor []struct{}
			Allocation  struct {
				Devices struct {
					Results []struct{ Driver, Device, AdminAccess text }
				}
			}
		}
	}
	d.fail(input.DecodeJSON(s.object.raw, &given))
	c := d.asked(given.Spec.claimSpec)
	if s.kind == "ResourceClaimTemplate" {
		c = d.asked(given.Spec.Spec)
	}
	if results := given.Status.Allocation.Devices.Results; len(results) > 0 {
		c = claim{allocated: true}
		for _, r := range results {
			if isGPU(r.Driver) && !isTrue(r.AdminAccess) && !strings.Contains(string(r.Device), "-mig-") {
				c.gpus++
			}
		}
	}
	name := nameOf(s.kind, s.namespace, s.name)
	before := d.devices.claims[name]
	if before.allocated && !c.allocated { // it is released when its pods end
		c = before
	}
	c.sharers = max(before.sharers, len(given.Status.ReservedFor))
	d.devices.claims[name] = c
}

// asked takes the first of a request's alternatives.
func (d *dump) asked(spec claimSpec) (c claim) {
	for _, given := range spec.Devices.Requests {
		r := *cmp.Or(given.Exactly, &given.deviceRequest)
		if len(given.FirstAvailable) > 0 {
			r = given.FirstAvailable[0]
		}
		switch {
		case !isGPU(r.DeviceClassName) || isTrue(r.AdminAccess):
		case r.AllocationMode == "All":
			c.all = true
		default:
			c.gpus += d.deviceCount(r.Count)
		}
	}
	return c
}

// nameClaims notes the claims that were made for a pod from its templates.
func (g *otherGPUs) nameClaims(made []claimRef) {
	for i := range g.claims {
		use := &g.claims[i]
		if j := slices.IndexFunc(made, func(c claimRef) bool { return c.Name == use.Name }); j >= 0 {
			use.ResourceClaimName = made[j].ResourceClaimName
		}
	}
}

// claimed returns a pod's part of the GPUs of a claim. mostOnNode stands for all of a node's.
func (d *dump) claimed(use claimUse, mostOnNode int) model.Amount {
	c, known := d.devices.claims[nameOf("ResourceClaim", use.namespace, use.ResourceClaimName)]
	if !known {
		c, known = d.devices.claims[nameOf("ResourceClaimTemplate", use.namespace, use.ResourceClaimTemplateName)]
	}
	if c.all {
		c.gpus = max(1, mostOnNode)
	}
	switch {
	case !known:
		d.Note("Some pods' DRA claims are not in the file, so they get no GPUs from those; " +
			"add `resourceclaims,resourceclaimtemplates,resourceslices` to the dump.")
	case c.gpus == 0:
		d.Note("DRA claims for devices other than whole GPUs, of a class named gpu.VENDOR, are not modelled.")
	case c.sharers > 1:
		d.Note("Pods that share a DRA claim each take an equal part of its GPUs, on any node.")
	default:
		d.Note("A DRA claim takes any GPUs of a node: its selectors and constraints are not modelled.")
	}
	return model.Amount(c.gpus) * model.One / model.Amount(max(1, c.sharers))
}
