package place

import (
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// The two strategies of kube-scheduler's NodeResourcesFit.
var (
	LeastAllocated = byAllocation("least-allocated", false)
	MostAllocated  = byAllocation("most-allocated", true)
)

func byAllocation(name string, most bool) *control.Placement {
	rule := func(b *control.Builder) cluster.Rule {
		return allocated{most, GPUWeight(b.Settings)}
	}
	return &control.Placement{Name: name, Settings: []config.Section{&allocated{}}, Rule: rule}
}

// allocated is the weighted mean, in whole percent, of how much of each resource a node
// would have left or, with most, would have in use. CPU and memory have a weight of 1.
type allocated struct {
	most      bool
	gpuWeight int
}

func (a *allocated) Declare(k config.Keys) {
	k.Add("kubernetes.gpu_weight", &a.gpuWeight, "the weight of GPUs in that score, beside 1 each for CPU and memory").
		Min("0").Max("100")
}

// GPUWeight returns the setting kubernetes.gpu_weight.
func GPUWeight(values *config.Values) int { return config.Get[allocated](values).gpuWeight }

func (a allocated) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	var sum, weights int64
	count := func(left, size, weight int64) {
		if a.most {
			left = size - left
		}
		if size > 0 {
			sum, weights = sum+left*100/size*weight, weights+weight
		}
	}
	size := &n.Group.Resources
	if n.Group.LimitsCPU {
		count(int64(n.CPU-need.CPU), int64(size.CPU), 1)
	}
	if n.Group.LimitsMemory {
		count(int64(n.Memory-need.Memory), int64(size.Memory), 1)
	}
	if need.GPU > 0 { // an extended resource counts only for pods that ask for it
		count(int64(n.GPU-need.GPU), int64(size.GPU), int64(a.gpuWeight))
	}
	if weights == 0 { // the node states neither CPU nor memory
		count(int64(n.GPU-need.GPU), int64(size.GPU), 1)
	}
	return sum / max(1, weights), n.Tightest(need.Share)
}
