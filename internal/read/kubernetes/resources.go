package kubernetes

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/quantity"
)

// amounts is quantities by the name of their resource. A quantity may share its
// digits with its copies, so it is replaced and never changed in place.
type amounts map[string]resource.Quantity

// amounts reads lists of quantities, of which a later one overrides an earlier.
func (d *dump) amounts(lists ...map[string]text) amounts {
	quantities, a := map[string]text{}, amounts{}
	for _, list := range lists {
		maps.Copy(quantities, list)
	}
	for _, name := range slices.Sorted(maps.Keys(quantities)) {
		q, err := quantity.Parse(string(quantities[name]))
		if err != nil {
			d.fail(input.Errorf("%s: %v", name, err))
		}
		a[name] = q
	}
	d.noteMakesOfGPU(a)
	return a
}

// noteMakesOfGPU warns of a file that names more than one of the gpuResources.
func (d *dump) noteMakesOfGPU(a amounts) {
	for _, name := range gpuResources {
		switch {
		case !a.has(name) || name == d.gpuName:
		case d.gpuName == "":
			d.gpuName = name
		default:
			d.Note("%s count as one resource, so only selectors and taints keep a pod to its own make of GPU.",
				strings.Join(gpuResources, " and "))
		}
	}
}

func (a amounts) has(name string) bool { return !new(a[name]).IsZero() }

func (a amounts) add(b amounts) {
	for name, q := range b {
		a[name] = sum(a[name], q)
	}
}

// raise makes an amount at least q.
func (a amounts) raise(name string, q resource.Quantity) {
	if q.Cmp(a[name]) > 0 {
		a[name] = q
	}
}

func sum(a, b resource.Quantity) resource.Quantity {
	total := a.DeepCopy()
	total.Add(b)
	return total
}

// needs returns what the scheduler sets aside for a pod: for each resource the
// most that it uses at once, whether starting up or running, plus its overhead.
// A limit stands in for a request that is not given.
func (d *dump) needs(p *podSpec) amounts {
	running, peak := amounts{}, amounts{}
	for _, c := range p.InitContainers {
		own := d.amounts(c.Resources.Limits, c.Resources.Requests)
		if c.RestartPolicy == "Always" { // a sidecar, which stays
			running.add(own)
			continue
		}
		for name, q := range own {
			peak.raise(name, sum(q, running[name]))
		}
	}
	for _, c := range p.Containers {
		running.add(d.amounts(c.Resources.Limits, c.Resources.Requests))
	}
	for name, q := range peak {
		running.raise(name, q)
	}
	for name, q := range d.amounts(p.Resources.Limits) {
		if !running.has(name) {
			running[name] = q
		}
	}
	maps.Copy(running, d.amounts(p.Resources.Requests))
	running.add(d.amounts(p.Overhead))
	return running
}

var gpuResources = []string{"nvidia.com/gpu", "amd.com/gpu"}

// resources keeps CPU, memory, GPUs, pods and the extended resources, rounded up as
// the scheduler does. It also returns the names of the others that are not zero.
func (a amounts) resources() (r model.Resources, others []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		q := a[name]
		isGPU, isExtended := slices.Contains(gpuResources, name), name == model.Pods || strings.Contains(name, "/")
		amount, countable := quantity.ToAmount(q)
		switch {
		case q.IsZero():
		case name == "memory" && q.CmpInt64(int64(parse.MaxBytes)) <= 0:
			r.Memory = model.Bytes(q.Value())
		case name == "cpu" && countable:
			r.CPU = amount
		case isGPU && countable:
			r.GPU += amount
		case isExtended && countable:
			r.Named = append(r.Named, model.Named{Name: name, Amount: amount})
		case name == "memory" || name == "cpu" || isGPU:
			return r, nil, input.Errorf("%v of %s is too large", &q, name).Fix("check the unit")
		default:
			others = append(others, name)
		}
	}
	return r, others, collect.CheckGPU(r.GPU)
}
