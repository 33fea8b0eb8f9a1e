package scale

import (
	"cmp"
	"math"

	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// leastAdded is the cluster.Rule by which cheapest steers work to where it adds least to the bill. A bundle that
// joins k others is the last to end one time in k+1, and it also takes room that other work could have had. So
// nodes that are dear or nearly empty get work last, and empty.
type leastAdded struct{}

// Score implements cluster.Rule. It is minus the millionths of a dollar an hour that the bundle adds.
func (leastAdded) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	const strandingGPUs = 1 << 50 // work without GPUs takes what those need, so it goes there last
	g, score := n.Group, int64(0)
	if g.Max > 0 && g.Price != nil {
		all := &g.Resources
		part := max(float64(need.CPU)/float64(max(all.CPU, 1)), float64(need.GPU)/float64(max(all.GPU, 1)),
			float64(need.Memory)/float64(max(all.Memory, 1)))
		score = -int64(min(math.Round(1e6*priceFor(g, need)*(1/float64(n.Bundles+1)+part)), strandingGPUs))
		if need.GPU == 0 && n.Whole > 0 {
			score -= strandingGPUs
		}
	}
	return score, n.Tightest(need.Share)
}

// priceFor returns the dollars that a node of a priced group costs for an hour of some work at speed 1.
func priceFor(g *cluster.Group, need *cluster.Need) float64 {
	if g.GPUs > 0 && need.GPU == 0 {
		return float64(g.Price.PerHour)
	}
	return float64(g.Price.PerHour) / cmp.Or(g.Speed, 1)
}
