package place

import (
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// Consolidate is the placement of the Helios simulator (Hu et al., SC 2021):
// the node with the fewest free GPUs, except that the remainder of a job larger
// than a node takes the one with the most.
var Consolidate = &control.Placement{Name: "consolidate", Rule: always(consolidate{})}

type consolidate struct{}

func (consolidate) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	if need.Remainder {
		return int64(n.GPU), n.Tightest(need.Share)
	}
	return -int64(n.GPU), n.Tightest(need.Share)
}
