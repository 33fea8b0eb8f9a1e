package drr

import (
	"iter"

	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/engine/demand"
	"github.com/rehearse/rehearse/internal/model"
)

// The features of one choice of node and GPU for a bundle. Stored weights depend on what each means.
const (
	// The node, with amounts as shares of the largest node's.
	gpuLeft     = iota // after the bundle
	gpuLeftNear        // the same, on a scale that tells small amounts apart
	cpuLeft
	nodeSize
	nodeFree // the share of its own GPUs that is free
	nodeIdle
	nodeAge // of its oldest job: 0 if new, a half at the mean age of all jobs, and 1 at most

	// What the bundle takes from the typical workload, in GPUs.
	usableLost  // as FGD counts it, beyond the bundle's own
	unfedCPU    // more GPUs than the free CPU could feed, at the workload's mean ratio
	starvedCPU  // the same at half the ratio
	lowOnCPU    // and at twice the ratio
	unfedMemory // as unfedCPU
	unfedSliver // slivers, by the part of the shares that would fit them but for the free CPU
	groupPrice  // the bundle's GPUs, by the demand that can go to few other groups

	// The kinds of bundle that it keeps off the node.
	shutsOut        // those that fit now and then would not, by their pressure
	shutsOutLast    // the same, by how little other room they have now
	blocks          // those that would not fit beside it even if all else left, by their pressure
	blocksRare      // the same, by how few nodes could ever hold them
	blocksNeeded    // the same, by how little room they have now and how free the node is
	blocksYoung     // blocks, by how young the node is, and so how soon it might be empty
	blocksRareYoung // blocksRare, likewise

	// The GPU, if the bundle takes part of one.
	opensGPU
	sliverLeft
	sliverDead // the rise in sliver, by the part of the workload's shares that it is too small for
	sliverAge  // as nodeAge

	numFeatures
)

// featureNames are the keys of stored weights.
var featureNames = [numFeatures]string{
	gpuLeft: "gpu_left", gpuLeftNear: "gpu_left_near",
	cpuLeft: "cpu_left", nodeSize: "node_size", nodeFree: "node_free",
	nodeIdle: "node_idle", nodeAge: "node_age",
	usableLost: "usable_lost", unfedCPU: "unfed_cpu", starvedCPU: "starved_cpu", lowOnCPU: "low_on_cpu",
	unfedMemory: "unfed_memory", unfedSliver: "unfed_sliver", groupPrice: "group_price",
	shutsOut: "shuts_out", shutsOutLast: "shuts_out_last", blocks: "blocks", blocksRare: "blocks_rare",
	blocksNeeded: "blocks_needed", blocksYoung: "blocks_young", blocksRareYoung: "blocks_rare_young",
	opensGPU: "opens_gpu", sliverLeft: "sliver_left", sliverDead: "sliver_dead", sliverAge: "sliver_age",
}

// vector is a number for each feature.
type vector [numFeatures]float64

func (v *vector) dot(other *vector) (sum float64) {
	for f := range v {
		sum += float64(v[f] * other[f]) // the conversion forbids a fused add, which some processors lack
	}
	return sum
}

func (v *vector) addScaled(by float64, other *vector) {
	for f := range v {
		v[f] += float64(by * other[f])
	}
}

// describer gives the features of the choices for one bundle at a time.
type describer struct {
	c       *cluster.Cluster
	ages    *ages
	outlook *outlook
	// perGPU and perCPU turn amounts into shares of the largest node's.
	perGPU, perCPU float64

	need     *cluster.Need
	usualAge float64 // of all running jobs, in seconds
	features vector
}

// largestNode returns the most CPU and the most GPU that any node has. Neither is 0.
func largestNode(c *cluster.Cluster) model.Resources {
	largest := model.Resources{CPU: 1, GPU: model.One}
	for _, g := range c.Groups {
		largest.CPU = max(largest.CPU, g.Blank().SpareCPU())
		largest.GPU = max(largest.GPU, g.Resources.GPU)
	}
	return largest
}

func newDescriber(b *control.Builder) *describer {
	largest := largestNode(b.Cluster)
	return &describer{
		c: b.Cluster, ages: watchAges(b), outlook: newOutlook(b),
		perGPU: 1 / float64(largest.GPU), perCPU: 1 / float64(largest.CPU),
	}
}

// begin starts a decision. The cluster must not change until it is made.
func (d *describer) begin(need *cluster.Need) {
	d.need = need
	d.usualAge = d.ages.mean(d.ages.all)
	d.outlook.decision++
}

// choicesOn yields each GPU of a fitting node that could take the bundle's share, or else only
// Fresh. The features are overwritten by the next choice.
func (d *describer) choicesOn(n *cluster.Node) iter.Seq2[cluster.Device, *vector] {
	return func(yield func(cluster.Device, *vector) bool) {
		d.describeNode(n)
		share := d.need.Share
		if share > 0 && n.Sliver >= share {
			for i, free := range n.Shared {
				device := cluster.Device(i)
				if free >= share && free < model.One && !yield(device, d.describe(n, device)) {
					return
				}
			}
		}
		if share == 0 || n.Whole > 0 {
			yield(cluster.Fresh, d.describe(n, cluster.Fresh))
		}
	}
}

// describeNode fills in the features that are the same for all GPUs of a node.
func (d *describer) describeNode(n *cluster.Node) {
	f, need, group := &d.features, d.need, d.outlook.of(n.Group, d.need)
	before, after := n.GPU.Float(), (n.GPU - need.GPU).Float()
	f[gpuLeft] = float64(n.GPU-need.GPU) * d.perGPU
	f[gpuLeftNear] = after / (after + 1)
	f[cpuLeft] = float64(max(0, n.SpareCPU()-need.CPU)) * d.perCPU
	f[nodeSize] = float64(n.Group.Resources.GPU) * d.perGPU
	f[nodeFree] = float64(n.GPU) / float64(max(n.Group.Resources.GPU, 1))
	f[nodeIdle] = indicator(n.Idle())
	f[nodeAge] = d.relative(d.ages.oldestOn(n, cluster.Fresh))

	unfed := func(free, taken int64, gpusEach float64) float64 {
		if gpusEach == 0 {
			return 0
		}
		return max(0, after-float64(float64(free-taken)*gpusEach)) - max(0, before-float64(float64(free)*gpusEach))
	}
	f[unfedCPU] = unfed(int64(n.CPU), int64(need.CPU), group.gpusPerCPU)
	f[starvedCPU] = unfed(int64(n.CPU), int64(need.CPU), group.gpusPerCPU*2)
	f[lowOnCPU] = unfed(int64(n.CPU), int64(need.CPU), group.gpusPerCPU/2)
	f[unfedMemory] = unfed(int64(n.Memory), int64(need.Memory), group.gpusPerByte)
	f[groupPrice] = group.price * need.GPU.Float()

	f[blocks] = group.blocked.pressure
	f[blocksRare] = group.blocked.rarity
	f[blocksNeeded] = group.blocked.want * f[nodeFree] * f[nodeFree]
	f[blocksYoung] = f[blocks] * (1 - f[nodeAge])
	f[blocksRareYoung] = f[blocksRare] * (1 - f[nodeAge])
}

// describe fills in the rest, after describeNode.
func (d *describer) describe(n *cluster.Node, device cluster.Device) *vector {
	f, need, group := &d.features, d.need, &d.outlook.groups[n.Group.ID]
	f[opensGPU], f[sliverLeft], f[sliverDead], f[sliverAge] = 0, 0, 0, 0
	if need.Share > 0 {
		free := n.FreeOn(device)
		f[opensGPU] = indicator(device == cluster.Fresh)
		f[sliverLeft] = (free - need.Share).Float()
		f[sliverDead] = d.outlook.dead(free-need.Share) - d.outlook.dead(free)
	}
	if device != cluster.Fresh {
		f[sliverAge] = d.relative(d.ages.oldestOn(n, device))
	}
	was, then := group.table.Row(n.CPU), group.table.Row(n.CPU-need.CPU)
	left := roomAfter(n, need, device)
	sliversLost := sliverLoss(was, then, n, need, device)
	lost := sliversLost + was.Whole(n.Whole) - then.Whole(left.whole)
	f[usableLost] = float64(float64(lost)*group.perUsable) - need.GPU.Float()
	f[unfedSliver] = float64(sliversLost-sliverLoss(group.ample, group.ample, n, need, device)) * group.perShare
	f[shutsOut], f[shutsOutLast] = d.outlook.shutOut(n, left)
	return f
}

// sliverLoss returns the fall in a node's usable slivers, given the rows for its CPU before and after a bundle.
func sliverLoss(was, then *demand.Row, n *cluster.Node, need *cluster.Need, device cluster.Device) (lost int64) {
	if was != then {
		lost = was.Slivers(&n.Room) - then.Slivers(&n.Room)
	}
	if need.Share == 0 {
		return lost
	}
	free := n.FreeOn(device)
	if device != cluster.Fresh {
		lost += then.Sliver(free)
	}
	return lost - then.Sliver(free-need.Share)
}

// relative brings an age in seconds to between 0 and 1, whatever the workload's scale of time.
func (d *describer) relative(age float64) float64 { return age / (age + d.usualAge + 1) }

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
