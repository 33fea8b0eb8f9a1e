// Package place holds the placements, which pick a node, and a GPU on it, for one
// bundle. Each has a cluster.Rule, or a cluster.Chooser if no score describes it.
//
// best-fit, dot-product, gpu-packing, gpu-clustering and fgd follow Weng et al.
// (USENIX ATC 2023), whose scores are whole numbers from 0 to 100. The coarseness
// is part of each rule: ties go to the lowest node, which itself packs.
package place

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// FirstFit takes the lowest node that has room.
var FirstFit = &control.Placement{Name: "first-fit", Deployed: true, Rule: always(cluster.FirstFit{})}

// always is the Rule of a placement that needs to know nothing of the run.
func always(rule cluster.Rule) func(*control.Builder) cluster.Rule {
	return func(*control.Builder) cluster.Rule { return rule }
}

// scale is the CPU and GPU of the largest nodes, by which scores are normalised.
// A resource that no node limits has size 1 and is always 0 free.
type scale struct{ cpu, gpu float64 }

func scaleOf(c *cluster.Cluster) scale {
	s := scale{1, 1}
	for _, g := range c.Groups {
		s.cpu = max(s.cpu, float64(g.Blank().SpareCPU()))
		s.gpu = max(s.gpu, float64(g.Resources.GPU))
	}
	return s
}

// cpuAfter returns the CPU that a bundle leaves, or 0 where CPU is unlimited.
func cpuAfter(n *cluster.Node, need *cluster.Need) model.Amount {
	return max(0, n.SpareCPU()-need.CPU)
}
