package place

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Tightest is best fit without rounding: the least GPU left on the node, then on
// the device, then the least CPU. It is the DRR agent's teacher.
var Tightest = &control.Placement{Name: "tightest", Rule: always(TightestRule{})}

// TightestRule is the rule of Tightest.
type TightestRule struct{}

// Score implements cluster.Rule.
func (TightestRule) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	const deviceBits, cpuBits = 14, 24
	device := n.Tightest(need.Share)
	var onDevice model.Amount
	if need.Share > 0 {
		onDevice = n.FreeOn(device) - need.Share
	}
	gpu, cpu := min(n.GPU-need.GPU, 1<<(62-deviceBits-cpuBits)), min(cpuAfter(n, need)/10, 1<<cpuBits-1)
	return -int64(gpu<<(deviceBits+cpuBits) | onDevice<<cpuBits | cpu), device
}

// Looseness is the fragmentation of a node that DRR works against, which needs
// no knowledge of the workload: the mean of its slivers and, if it holds
// anything, all its free GPU.
func Looseness(n *cluster.Node) model.Amount {
	if n.Idle() {
		return 0
	}
	return (n.Slivers() + n.GPU) / 2
}
