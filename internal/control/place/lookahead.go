package place

import (
	"math"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
)

// The weights of a node's worth, each in GPUs of worth per GPU. They were found
// by coordinate search on the 17 openb traces with seeds 1 to 3, and one set
// serves all. The optimum is broad: a quarter more or less of any one changes
// the mean allocation by about 0.03 points.
const (
	// strandedWeight charges for free GPUs beyond what the free CPU could feed at
	// the workload's mean ratio. FGD sees only whether one more bundle fits.
	strandedWeight = 1.5
	// deadWeight charges for the part of each sliver that is expected to be left
	// once bundles have filled it as far as they can.
	deadWeight = 1.2
	// togetherWeight rewards keeping free GPUs together, for large bundles.
	togetherWeight = 0.15
	// modelWeight and sizeWeight price a group's GPUs by the demand that can go
	// nowhere else, because of its model or its size.
	modelWeight = 1.35
	sizeWeight  = 0.1
)

// Lookahead prefers the node and GPU that lose the least worth to the bundle.
// Worth starts from what FGD counts as usable, unrounded, and adds the terms
// above. Like FGD it knows the typical workload and never the coming jobs.
var Lookahead = &control.Placement{Name: "lookahead", Rule: newLookahead}

func newLookahead(b *control.Builder) cluster.Rule {
	c, mix := b.Cluster, b.Mix
	r := &lookahead{groups: make([]outlook, len(c.Groups))}
	largest := scaleOf(c).gpu / float64(model.One)
	for _, g := range c.Groups {
		t := b.Waste.Table(g)
		r.groups[g.ID] = outlook{
			table: t, perUsable: 1 / float64(max(t.Bundles, 1)*int64(model.One)),
			together: togetherWeight / (largest * largest),
		}
		r.groups[g.ID].learn(g, mix)
	}
	r.setPrices(c, mix)
	return r
}

type lookahead struct{ groups []outlook }

// outlook is what the typical workload means for one group of nodes.
type outlook struct {
	table     *demand.Table
	perUsable float64 // turns the table's integers into GPUs
	gpuPerCPU float64 // in GPUs for each Amount of CPU; 0 if CPU strands nothing
	together  float64
	price     float64
	dead      [percentSteps + 1]float64 // by a sliver's size in percent
}

const (
	percentSteps = 100
	percent      = model.One / percentSteps
)

func (o *outlook) learn(g *cluster.Group, mix demand.Mix) {
	var cpu, gpu, fractions float64
	var byShare [percentSteps + 1]float64
	for _, class := range mix {
		need, count := class.Need, float64(class.Bundles)
		if need.GPU == 0 || !g.Blank().Fits(need) {
			continue
		}
		cpu, gpu = cpu+float64(count*float64(need.CPU)), gpu+float64(count*need.GPU.Float())
		if need.Share > 0 {
			byShare[(need.Share+percent-1)/percent] += count
			fractions += count
		}
	}
	if cpu > 0 && g.LimitsCPU {
		o.gpuPerCPU = gpu / cpu
	}
	// A sliver is filled by one of the shares that fit, by popularity, and so on
	// down. With a small weight it is left as it is, so that a sliver that only a
	// rare share could use counts as mostly dead.
	leftAlone := float64(0.02*fractions) + 1e-9
	for free := 1; free < percentSteps; free++ {
		sum, weight := leftAlone*float64(free)/percentSteps, leftAlone
		for share := 1; share <= free; share++ {
			sum, weight = sum+float64(byShare[share]*o.dead[free-share]), weight+byShare[share]
		}
		o.dead[free] = sum / weight
	}
}

// setPrices spreads each class's share of the demand over the GPUs that it can
// use. Only differences between groups matter.
func (r *lookahead) setPrices(c *cluster.Cluster, mix demand.Mix) {
	gpus := func(g *cluster.Group) float64 { return float64(g.GPUs) * float64(max(g.Count, g.Max, 1)) }
	var capacity, asked float64
	for _, g := range c.Groups {
		capacity += gpus(g)
	}
	for _, class := range mix {
		asked += float64(float64(class.Bundles) * class.Need.GPU.Float())
	}
	for _, class := range mix {
		spread := func(weight float64, open func(*cluster.Group) bool) {
			share, within := weight*float64(class.Bundles)*class.Need.GPU.Float()/asked, 0.0
			for _, g := range c.Groups {
				if open(g) {
					within += gpus(g)
				}
			}
			for _, g := range c.Groups {
				if open(g) && within > 0 {
					r.groups[g.ID].price += share * capacity / within
				}
			}
		}
		if class.Need.GPU > 0 {
			spread(modelWeight, func(g *cluster.Group) bool { return class.Need.Allowed[g.ID] })
			spread(sizeWeight, func(g *cluster.Group) bool { return g.Blank().Fits(class.Need) })
		}
	}
}

// bulk is the terms of worth that do not depend on how the free GPU is split.
func (o *outlook) bulk(cpu, gpu model.Amount) float64 {
	free := gpu.Float()
	worth := float64(free * (o.price + float64(o.together*free)))
	if unfed := free - float64(float64(cpu)*o.gpuPerCPU); o.gpuPerCPU > 0 && unfed > 0 {
		worth -= float64(strandedWeight * unfed)
	}
	return worth
}

func (r *lookahead) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	const steps = 1e4 // to a GPU of worth; nearer scores tie, and the first node wins
	o := &r.groups[n.Group.ID]
	before, after := o.table.Row(n.CPU), o.table.Row(n.CPU-need.CPU)
	usable := -before.Whole(n.Whole)
	if before != after {
		usable += after.Slivers(&n.Room) - before.Slivers(&n.Room)
	}
	change := o.bulk(n.CPU-need.CPU, n.GPU-need.GPU) - o.bulk(n.CPU, n.GPU)
	if need.Share == 0 {
		usable += after.Whole(n.Whole - need.Whole)
		return int64(steps * (change + float64(float64(usable)*o.perUsable))), cluster.Fresh
	}
	best, device := math.Inf(-1), cluster.Fresh
	consider := func(d cluster.Device, gain int64, free model.Amount) {
		dying := o.dead[(free-need.Share)/percent] - o.dead[free/percent]
		gain += usable + after.Sliver(free-need.Share)
		worth := float64(float64(gain)*o.perUsable) - float64(deadWeight*dying)
		if worth > best {
			best, device = worth, d
		}
	}
	for i, free := range n.Shared {
		if free >= need.Share && free < model.One {
			consider(cluster.Device(i), after.Whole(n.Whole)-after.Sliver(free), free)
		}
	}
	if n.Whole > 0 {
		consider(cluster.Fresh, after.Whole(n.Whole-1), model.One)
	}
	return int64(steps * (change + best)), device
}
