package place

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// BestFit prefers the node with the least CPU and GPU left afterwards.
var BestFit = &control.Placement{Name: "best-fit", Deployed: true, Rule: func(b *control.Builder) cluster.Rule {
	return bestFit{scaleOf(b.Cluster)}
}}

type bestFit struct{ scale }

func (r bestFit) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	left := (float64(cpuAfter(n, need))/r.cpu + float64(n.GPU-need.GPU)/r.gpu) / 2
	return int64(100 * (1 - left)), n.Tightest(need.Share)
}
