package place

import "github.com/rehearse/rehearse/internal/engine/cluster"

// Allocated is kube-scheduler's NodeResourcesFit score: the weighted mean, in
// whole percent, of how much of each resource a node would have left or, with
// Most, would have in use. CPU and memory have a weight of 1.
type Allocated struct {
	Most      bool
	GPUWeight int64
}

// Score implements cluster.Rule.
func (a Allocated) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	var sum, weights int64
	count := func(left, size, weight int64) {
		if a.Most {
			left = size - left
		}
		if size > 0 {
			sum, weights = sum+left*100/size*weight, weights+weight
		}
	}
	size := n.Group.Resources
	if n.Group.LimitsCPU {
		count(int64(n.CPU-need.CPU), int64(size.CPU), 1)
	}
	if n.Group.LimitsMemory {
		count(int64(n.Memory-need.Memory), int64(size.Memory), 1)
	}
	if need.GPU > 0 { // an extended resource counts only for pods that ask for it
		count(int64(n.GPU-need.GPU), int64(size.GPU), a.GPUWeight)
	}
	if weights == 0 { // the node states neither CPU nor memory
		count(int64(n.GPU-need.GPU), int64(size.GPU), 1)
	}
	return sum / max(1, weights), n.Tightest(need.Share)
}
