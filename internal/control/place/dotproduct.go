package place

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// DotProduct prefers the node whose free CPU and GPU have the smallest product
// with the request, as the FGD authors' baseline does.
var DotProduct = &control.Placement{Name: "dot-product", Alias: "dotprod", Rule: func(b *control.Builder) cluster.Rule {
	return dotProduct{scaleOf(b.Cluster)}
}}

type dotProduct struct{ scale }

func (r dotProduct) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	// The conversions keep a multiply from being fused with the add, which
	// would round differently on some processors.
	cpu := float64(float64(n.SpareCPU()) / r.cpu * (float64(need.CPU) / r.cpu))
	gpu := float64(float64(n.GPU) / r.gpu * (float64(need.GPU) / r.gpu))
	return int64(100 * (1 - (cpu+gpu)/2)), n.Tightest(need.Share)
}
