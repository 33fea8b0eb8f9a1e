package kubernetes

import (
	"cmp"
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

func readAmounts(quantities map[string]text) (amounts, error) {
	a := amounts{}
	for _, name := range slices.Sorted(maps.Keys(quantities)) {
		q, err := quantity.Parse(string(quantities[name]))
		if err != nil {
			return nil, input.Errorf("%s: %v", name, err)
		}
		a[name] = q
	}
	return a, nil
}

func (a amounts) has(name string) bool { return !new(a[name]).IsZero() }

// asked returns the requests, for which a limit stands in where there is none.
func (r requirements) asked() (amounts, error) {
	merged := map[string]text{}
	maps.Copy(merged, r.Limits)
	maps.Copy(merged, r.Requests)
	return readAmounts(merged)
}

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
func (p *podSpec) needs() (amounts, error) {
	running, peak := amounts{}, amounts{}
	for _, c := range p.InitContainers {
		own, err := c.Resources.asked()
		if err != nil {
			return nil, err
		}
		if c.RestartPolicy == "Always" { // a sidecar, which stays
			running.add(own)
			continue
		}
		for name, q := range own {
			peak.raise(name, sum(q, running[name]))
		}
	}
	for _, c := range p.Containers {
		own, err := c.Resources.asked()
		if err != nil {
			return nil, err
		}
		running.add(own)
	}
	for name, q := range peak {
		running.raise(name, q)
	}
	limits, limitsErr := readAmounts(p.Resources.Limits)
	whole, wholeErr := readAmounts(p.Resources.Requests)
	overhead, overheadErr := readAmounts(p.Overhead)
	for name, q := range limits {
		if !running.has(name) {
			running[name] = q
		}
	}
	maps.Copy(running, whole)
	running.add(overhead)
	return running, cmp.Or(limitsErr, wholeErr, overheadErr)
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
