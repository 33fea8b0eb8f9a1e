package drr

import (
	"math"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
)

// outlook is what the typical workload means for a cluster. It knows nothing of the jobs to come.
type outlook struct {
	c      *cluster.Cluster
	groups []groupOutlook // by Group.ID
	// tooLarge is the part of the workload's shares that exceed each sliver, by its size in percent.
	tooLarge [100 + 1]float64
	// decision counts from 1. What depends on the cluster's state is worked out once for each.
	decision int
}

const percent = model.One / 100

type groupOutlook struct {
	kinds []*kind // those that its nodes can hold
	table *demand.Table
	ample *demand.Row // the table's row for any amount of CPU
	// perUsable turns the table's integers into GPUs, and perShare does so as if all bundles took shares.
	perUsable, perShare float64
	// gpusPerCPU and gpusPerByte are the mean ratios of the GPU bundles that it can hold, or 0 for no limit.
	gpusPerCPU, gpusPerByte float64
	price                   float64 // the pressure of its kinds that take GPUs

	blocked   blockage
	blockedAt int // the decision that blocked was taken for
}

// blockage sums over the kinds that cannot share a node with some bundle.
type blockage struct{ pressure, rarity, want float64 }

func newOutlook(b *control.Builder) *outlook {
	o := &outlook{c: b.Cluster, groups: make([]groupOutlook, len(b.Cluster.Groups))}
	for _, g := range b.Cluster.Groups {
		group := &o.groups[g.ID]
		group.table = b.Waste.Table(g)
		group.perUsable = 1 / float64(max(group.table.Bundles, 1)*int64(model.One))
		group.ample = group.table.Row(math.MaxInt64)
		group.perShare = 1 / float64(max(group.ample.Sliver(model.One), 1))
		group.learnRatios(g, b.Mix)
	}
	for _, k := range kindsOf(b.Cluster, b.Mix) {
		for _, g := range k.groups {
			group := &o.groups[g.ID]
			group.kinds = append(group.kinds, k)
			if k.need.GPU > 0 {
				group.price += k.pressure
			}
		}
	}
	o.learnShares(b.Mix)
	return o
}

func (o *groupOutlook) learnRatios(g *cluster.Group, mix demand.Mix) {
	var gpus, cpu, memory float64
	for _, class := range mix {
		if need, count := class.Need, float64(class.Bundles); need.GPU > 0 && g.Blank().Fits(need) {
			gpus += float64(count * need.GPU.Float())
			cpu += float64(count * float64(need.CPU))
			memory += float64(count * float64(need.Memory))
		}
	}
	if g.LimitsCPU && cpu > 0 {
		o.gpusPerCPU = gpus / cpu
	}
	if g.LimitsMemory && memory > 0 {
		o.gpusPerByte = gpus / memory
	}
}

func (o *outlook) learnShares(mix demand.Mix) {
	for _, class := range mix {
		for size := 0; model.Amount(size)*percent < class.Need.Share; size++ {
			o.tooLarge[size] += float64(class.Bundles)
		}
	}
	shares := max(o.tooLarge[0], 1)
	for size := range o.tooLarge {
		o.tooLarge[size] /= shares
	}
}

// dead returns the free part of a GPU, times the chance that the next share does not fit it.
func (o *outlook) dead(free model.Amount) float64 {
	return float64(free.Float() * o.tooLarge[free/percent])
}

// of returns a group's outlook, with what the bundle of this decision blocks there.
func (o *outlook) of(g *cluster.Group, need *cluster.Need) *groupOutlook {
	group := &o.groups[g.ID]
	if group.blockedAt == o.decision {
		return group
	}
	group.blocked, group.blockedAt = blockage{}, o.decision
	beside := roomAfter(g.Blank(), need, cluster.Fresh)
	for _, k := range group.kinds {
		if !beside.holds(k.need) {
			group.blocked.pressure += k.pressure
			group.blocked.rarity += k.rarity
			group.blocked.want += o.want(k)
		}
	}
	return group
}

// shutOut sums over the kinds that a node holds now and would not with only some room left.
func (o *outlook) shutOut(n *cluster.Node, left room) (pressure, want float64) {
	now := roomOf(n)
	for _, k := range o.groups[n.Group.ID].kinds {
		if now.holds(k.need) && !left.holds(k.need) {
			pressure += k.pressure
			want += o.want(k)
		}
	}
	return pressure, want
}

// want is a kind's weight if the cluster has room for at most one such bundle, and falls to 0 as it has plenty.
func (o *outlook) want(k *kind) float64 {
	const plenty = 6
	if k.wantedAt != o.decision {
		copies := min(max(o.c.CopiesUpTo(k.need, plenty), 1), plenty)
		k.want = k.weight * float64(plenty-copies) / float64(copies*(plenty-1))
		k.wantedAt = o.decision
	}
	return k.want
}
