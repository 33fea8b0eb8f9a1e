package place

import (
	"math/rand/v2"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Random picks uniformly among the nodes that fit, and among the GPUs that do.
var Random = &control.Placement{Name: "random", Placer: func(b *control.Builder) (*cluster.Placer, error) {
	b.Draws("the placements")
	placer := cluster.NewPlacer(b.Cluster, &random{b.Cluster, b.Seed.Stream("placement")})
	placer.Draws = true
	return placer, nil
}}

type random struct {
	c   *cluster.Cluster
	rng *rand.Rand
}

func (r *random) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	if n, _ := r.c.FirstFit().Choose(need); n == nil {
		return nil, cluster.Fresh
	}
	// Guessing is uniform too, and far quicker unless few nodes fit.
	for range len(r.c.Nodes)/8 + 1 {
		if n := r.c.Nodes[r.rng.IntN(len(r.c.Nodes))]; n.Fits(need) {
			return n, r.DeviceOn(n, need)
		}
	}
	var chosen *cluster.Node
	seen := 0
	for _, n := range r.c.Nodes {
		if n.Fits(need) {
			seen++
			if r.rng.IntN(seen) == 0 {
				chosen = n
			}
		}
	}
	return chosen, r.DeviceOn(chosen, need)
}

func (r *random) DeviceOn(n *cluster.Node, need *cluster.Need) cluster.Device {
	chosen, seen := cluster.Fresh, int(n.Whole)
	if need.Share == 0 {
		return chosen
	}
	for i, free := range n.Shared {
		if free >= need.Share && free < model.One {
			seen++
			if r.rng.IntN(seen) == 0 {
				chosen = cluster.Device(i)
			}
		}
	}
	return chosen
}
