package place

import (
	"math"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
)

// FGD is fragmentation gradient descent: it prefers the node and GPU where the
// bundle adds the least to demand.Waste.
var FGD = &control.Placement{Name: "fgd", Rule: func(b *control.Builder) cluster.Rule { return &fgd{waste: b.Waste} }}

// recentBits is the width of a position in fgd.recent.
const recentBits = 10

type fgd struct {
	waste *demand.Waste
	// recent spares most calls of math.Exp, since the same few falls come again and again.
	recent [1 << recentBits]struct {
		fall float64
		rise int64 // of the score, from that of no change
	}
}

func (r *fgd) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	t := r.waste.Table(n.Group)
	if t.Bundles == 0 { // nothing is known of what comes here
		return r.sigmoid(0), n.Tightest(need.Share)
	}
	before, after := t.Row(n.CPU), t.Row(n.CPU-need.CPU)
	// The fall in waste is the GPU taken, less the fall in what is usable.
	fall := int64(need.GPU)*t.Bundles - before.Whole(n.Whole)
	if before != after {
		fall += after.Slivers(&n.Room) - before.Slivers(&n.Room)
	}
	perGPU := float64(t.Bundles * int64(model.One))
	if need.Share == 0 {
		return r.sigmoid(float64(fall+after.Whole(n.Whole-need.Whole)) / perGPU), cluster.Fresh
	}
	best, device := int64(-1), cluster.Fresh
	for i, free := range n.Shared {
		if free >= need.Share && free < model.One {
			change := after.Whole(n.Whole) + after.Sliver(free-need.Share) - after.Sliver(free)
			if score := r.sigmoid(float64(fall+change) / perGPU); score > best {
				best, device = score, cluster.Device(i)
			}
		}
	}
	if n.Whole > 0 {
		change := after.Whole(n.Whole-1) + after.Sliver(model.One-need.Share)
		if score := r.sigmoid(float64(fall+change) / perGPU); score > best {
			best, device = score, cluster.Fresh
		}
	}
	return best, device
}

// sigmoid turns a fall in waste, in GPUs, into a score; no change gives 50.
func (r *fgd) sigmoid(fall float64) int64 {
	const noChange, scramble = 50, 0x9e3779b97f4a7c15
	known := &r.recent[math.Float64bits(fall)*scramble>>(64-recentBits)]
	if known.fall != fall {
		known.fall, known.rise = fall, int64(100/(1+math.Exp(-fall)))-noChange
	}
	return noChange + known.rise
}
