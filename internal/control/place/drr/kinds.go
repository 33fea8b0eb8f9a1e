package drr

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
)

// maxKinds bounds the cost of a decision. The kinds with least demand are left out.
const maxKinds = 48

// kind is the typical bundles that take as many whole GPUs, or a share, or none, and that the same groups
// can hold. Rare kinds count too, unlike in FGD's measure: one wide job that waits keeps many GPUs idle.
type kind struct {
	need   *cluster.Need // the commonest
	groups []*cluster.Group
	demand float64 // its share of all
	// pressure is its share of the demand over its groups' share of the GPUs.
	pressure float64
	// weight grows with its GPUs and hardly with its demand, and rarity is that over its number of nodes.
	weight, rarity float64

	want     float64 // see outlook.want
	wantedAt int     // the decision that want was taken for
}

// kindsOf returns the kinds that the cluster can hold, by falling demand.
func kindsOf(c *cluster.Cluster, mix demand.Mix) []*kind {
	type key struct {
		whole  int32
		shares bool
		holds  string // a byte for each group
	}
	var kinds []*kind
	byKey := map[key]*kind{}
	holds := make([]byte, len(c.Groups))
	total := 0.0
	for _, class := range mix {
		var groups []*cluster.Group
		clear(holds)
		for _, g := range c.Groups {
			if g.Blank().Fits(class.Need) {
				holds[g.ID] = 1
				groups = append(groups, g)
			}
		}
		if len(groups) == 0 {
			continue
		}
		at := key{class.Need.Whole, class.Need.Share > 0, string(holds)}
		if byKey[at] == nil {
			byKey[at] = &kind{need: class.Need, groups: groups}
			kinds = append(kinds, byKey[at])
		}
		const least = model.One / 4 // so that bundles with no GPU count for something
		asked := float64(float64(class.Bundles) * max(class.Need.GPU, least).Float())
		byKey[at].demand += asked
		total += asked
	}
	slices.SortStableFunc(kinds, func(a, b *kind) int { return cmp.Compare(b.demand, a.demand) })
	kinds = kinds[:min(len(kinds), maxKinds)]
	_, allGPUs := sizeOf(c.Groups)
	for _, k := range kinds {
		nodes, gpus := sizeOf(k.groups)
		k.demand /= total
		k.pressure = k.demand * allGPUs / gpus
		k.weight = math.Sqrt(math.Sqrt(k.demand) * max(k.need.GPU.Float(), 1) / 8)
		k.rarity = k.weight / nodes
	}
	return kinds
}

// sizeOf counts groups at their largest, and a node with no GPU as having one.
func sizeOf(groups []*cluster.Group) (nodes, gpus float64) {
	for _, g := range groups {
		count := max(g.Count, g.Max, 1)
		nodes += float64(count)
		gpus += float64(count * int(max(g.GPUs, 1)))
	}
	return nodes, gpus
}

// room is what decides whether a node holds a kind.
type room struct {
	cpu    model.Amount
	memory model.Bytes
	whole  int32
	sliver model.Amount // the largest
}

func roomOf(n *cluster.Node) room { return room{n.CPU, n.Memory, n.Whole, n.Sliver} }

// roomAfter returns the room that a bundle would leave.
func roomAfter(n *cluster.Node, need *cluster.Need, device cluster.Device) room {
	left := room{n.CPU - need.CPU, n.Memory - need.Memory, n.Whole - need.Whole, n.Sliver}
	if need.Share == 0 {
		return left
	}
	if device == cluster.Fresh {
		left.whole--
	}
	left.sliver = n.FreeOn(device) - need.Share
	for i, free := range n.Shared {
		if cluster.Device(i) != device && free < model.One {
			left.sliver = max(left.sliver, free)
		}
	}
	return left
}

func (r room) holds(need *cluster.Need) bool {
	return r.whole >= need.Whole && r.cpu >= need.CPU && r.memory >= need.Memory &&
		(r.whole > 0 || r.sliver >= need.Share)
}
