package place

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// GPUPacking prefers a GPU that is already shared, then a node whose GPUs are
// already in use, and last an untouched node, the smaller the better.
var GPUPacking = &control.Placement{Name: "gpu-packing", Rule: always(gpuPacking{})}

type gpuPacking struct{}

func (gpuPacking) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	device, gpus := n.Tightest(need.Share), int64(n.Group.GPUs)
	switch {
	case need.GPU == 0:
		return 0, device
	case n.Whole == n.Group.GPUs:
		return min(max(33-gpus, gpus), 32), device // capped so that huge nodes stay last
	case device == cluster.Fresh:
		return max(50-int64(max(need.Whole, 1)), 33), device
	}
	return 100 - int64(n.FreeOn(device)*10/model.One), device
}
