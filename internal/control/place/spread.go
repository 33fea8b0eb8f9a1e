package place

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// Spread prefers the node with the largest share of its own GPUs left
// afterwards, and then of its CPU. A bundle without GPUs looks at CPU alone. A
// share opens a fresh GPU while there is one.
var Spread = &control.Placement{Name: "spread", Deployed: true, Rule: always(spread{})}

type spread struct{}

func (spread) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	const steps = 1 << 20
	size := n.Group.Resources
	var score int64
	if need.GPU > 0 {
		score = int64(n.GPU-need.GPU) * steps / int64(size.GPU) * (steps + 1)
	}
	if n.Group.LimitsCPU && size.CPU > 0 {
		score += int64(float64(n.CPU-need.CPU) / float64(size.CPU) * steps)
	} else {
		score += steps / int64(n.Bundles+1)
	}
	if n.Whole > 0 || need.Share == 0 {
		return score, cluster.Fresh
	}
	return score, n.Tightest(n.Sliver)
}
