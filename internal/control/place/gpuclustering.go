package place

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// GPUClustering keeps bundles of one class together. All shares are one class,
// and each whole number of GPUs is another.
var GPUClustering = &control.Placement{Name: "gpu-clustering", Rule: func(b *control.Builder) cluster.Rule {
	b.Cluster.CountSizes()
	return gpuClustering{scaleOf(b.Cluster)}
}}

type gpuClustering struct{ scale }

func (r gpuClustering) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	device := n.Tightest(need.Share)
	if need.GPU == 0 {
		return 0, device
	}
	shares := len(n.Shared) > 0
	wholes := n.Bundles - n.BundlesOfSize(0)
	own, others := shares, wholes > 0
	if need.Whole > 0 {
		alike := n.BundlesOfSize(need.Whole)
		own, others = alike > 0, shares || wholes > alike
	}
	var base int64
	switch {
	case own && !others:
		base = 75
	case own:
		base = 50
	case !others:
		base = 25
	}
	return base + 25*(int64(r.gpu)-int64(n.GPU))/int64(r.gpu), device
}
