package kubernetes

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// amounts is quantities by the name of their resource.
type amounts map[string]float64

func readAmounts(quantities map[string]text) (amounts, error) {
	a := amounts{}
	for _, name := range slices.Sorted(maps.Keys(quantities)) {
		var err error
		a[name], err = parse.Quantity(string(quantities[name]))
		if err != nil {
			return nil, input.Errorf("%s: %v", name, err)
		}
	}
	return a, nil
}

// asked returns the requests, for which a limit stands in where there is none.
func (r requirements) asked() (amounts, error) {
	merged := map[string]text{}
	maps.Copy(merged, r.Limits)
	maps.Copy(merged, r.Requests)
	return readAmounts(merged)
}

func (a amounts) add(b amounts) {
	for name, n := range b {
		a[name] += n
	}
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
		for name, n := range own {
			peak[name] = max(peak[name], n+running[name])
		}
	}
	for _, c := range p.Containers {
		own, err := c.Resources.asked()
		if err != nil {
			return nil, err
		}
		running.add(own)
	}
	for name, n := range peak {
		running[name] = max(running[name], n)
	}
	limits, limitsErr := readAmounts(p.Resources.Limits)
	whole, wholeErr := readAmounts(p.Resources.Requests)
	overhead, overheadErr := readAmounts(p.Overhead)
	for name, n := range limits {
		running[name] = cmp.Or(running[name], n)
	}
	maps.Copy(running, whole)
	running.add(overhead)
	return running, cmp.Or(limitsErr, wholeErr, overheadErr)
}

var gpuResources = []string{"nvidia.com/gpu", "amd.com/gpu"}

// resources keeps CPU, memory, GPUs, pods and the extended resources. It also
// returns the names of the others that are not zero.
func (a amounts) resources() (r model.Resources, others []string, err error) {
	const most = 100_000_000
	for _, name := range slices.Sorted(maps.Keys(a)) {
		n := a[name]
		switch counted := name == "cpu" || name == model.Pods || strings.Contains(name, "/"); {
		case n == 0:
		case name == "memory":
			r.Memory = model.Bytes(math.Ceil(n))
		case !counted || n > most && name != "cpu" && !slices.Contains(gpuResources, name):
			others = append(others, name)
		case n > most:
			return r, nil, input.Errorf("%v of %s is too large", n, name)
		case name == "cpu":
			r.CPU = model.Units(n)
		case slices.Contains(gpuResources, name):
			r.GPU += model.Units(n)
		default:
			r = r.WithNamed(name, model.Units(n))
		}
	}
	return r, others, collect.CheckGPU(r.GPU)
}
