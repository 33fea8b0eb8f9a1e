package drr

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// A choice is described by features of the job, then of the cluster, and then
// of the node.
const (
	contextFeatures = 9
	v1Features      = 20
	hidden          = 32
)

var scorerSizes = []int{v1Features, hidden, hidden, 1}

type v1Input [v1Features]float64

// The shortlist of choices for one bundle.
const (
	tightestChoices = 12
	spacedChoices   = 3
	maxChoices      = tightestChoices + 1 + spacedChoices
)

// v1Agent is the cluster.Chooser for weights of version 1: a network that scores a shortlist of
// nodes. Stored weights must decide as they always have, so nothing that it sees may change.
type v1Agent struct {
	*ages
	c      *cluster.Cluster
	placer *cluster.Placer
	scorer *network
	layers [][]float64

	fitting   []choice
	choices   []choice
	described [maxChoices]v1Input
	scores    [maxChoices]float64
	largest   model.Resources
	overview  overview
}

// overview is the cluster as a whole, taken while scanning it for choices.
type overview struct{ looseness, empty float64 }

// choice is one node and GPU. The first of a shortlist is the teacher's.
type choice struct {
	node      *cluster.Node
	device    cluster.Device
	tightness int64
}

// newV1Placer returns a placer that asks the network, one bundle at a time.
func newV1Placer(c *cluster.Cluster, seen *ages, scorer *network) *cluster.Placer {
	a := &v1Agent{ages: seen, c: c, scorer: scorer, layers: scorer.newLayers(), largest: largestNode(c)}
	a.placer = cluster.NewPlacer(c, a)
	a.placer.OneByOne = true
	return a.placer
}

// DeviceOn implements cluster.Chooser.
func (*v1Agent) DeviceOn(n *cluster.Node, need *cluster.Need) cluster.Device {
	return n.Tightest(need.Share)
}

// Choose implements cluster.Chooser.
func (a *v1Agent) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	if n, _ := a.c.FirstFit().Choose(need); n == nil {
		return nil, cluster.Fresh
	}
	choices := a.shortlist(need)
	if len(choices) == 1 {
		return choices[0].node, choices[0].device
	}
	context, best := a.context(need), 0
	described, scores := a.described[:len(choices)], a.scores[:len(choices)]
	for i := range choices {
		described[i] = context
		a.describe(&choices[i], need, described[i][contextFeatures:])
		scores[i] = a.scorer.forward(a.layers, described[i][:])[0]
		if scores[i] > scores[best] || scores[i] == scores[best] && choices[i].node.ID < choices[best].node.ID {
			best = i
		}
	}
	return choices[best].node, choices[best].device
}

// shortlist returns the tightest choices, the tightest empty node, and a few at
// even ranks among the rest. Choices that leave the same room count once.
func (a *v1Agent) shortlist(need *cluster.Need) []choice {
	a.fitting, a.overview = a.fitting[:0], overview{}
	var lastIdle *cluster.Group
	for _, n := range a.c.Nodes {
		if !n.Present() {
			continue
		}
		if n.Idle() {
			a.overview.empty++
			if n.Group == lastIdle {
				continue
			}
		}
		a.overview.looseness += place.Looseness(n).Float()
		if !n.Fits(need) {
			continue
		}
		if n.Idle() {
			lastIdle = n.Group
		}
		tightness, device := place.TightestRule{}.Score(n, need)
		a.fitting = append(a.fitting, choice{node: n, device: device, tightness: tightness})
	}
	slices.SortFunc(a.fitting, func(x, y choice) int {
		return cmp.Or(cmp.Compare(y.tightness, x.tightness), cmp.Compare(x.node.ID, y.node.ID))
	})
	alike := func(x, y choice) bool { return x.tightness == y.tightness && x.node.Group == y.node.Group }
	ranked := slices.CompactFunc(a.fitting, alike)
	a.choices = append(a.choices[:0], ranked[:min(len(ranked), tightestChoices)]...)
	rest := ranked[len(a.choices):]
	idle := func(c choice) bool { return c.node.Idle() }
	if i := slices.IndexFunc(rest, idle); i >= 0 && !slices.ContainsFunc(a.choices, idle) {
		a.choices = append(a.choices, rest[i])
		rest = slices.Delete(rest, i, i+1)
	}
	for i, spaced := 0, min(len(rest), spacedChoices); i < spaced; i++ {
		a.choices = append(a.choices, rest[(2*i+1)*len(rest)/(2*spaced)])
	}
	return a.choices
}

// squash brings a count or a time in seconds to about 0 to 1.
func squash(x, large float64) float64 { return math.Log1p(max(0, x)) / math.Log1p(large) }

const day = 86400

func (a *v1Agent) context(need *cluster.Need) v1Input {
	gang, left := a.placer.Progress()
	var wait, queued float64
	if a.view != nil {
		queued = float64(a.view.Admitted())
	}
	if a.view != nil && gang != nil {
		if class := a.view.ClassOf(gang); class != nil && class.Admitted() > 0 {
			wait = class.First().Waited(a.view.Now()).Seconds()
		}
	}
	gpus := max(a.c.GPU.Float(), 1)
	return v1Input{
		float64(need.GPU) / float64(a.largest.GPU), indicator(need.Share > 0),
		min(1, float64(need.CPU)/float64(a.largest.CPU)), squash(float64(left-1), 64), squash(wait, day),
		a.c.Allocated.Float() / gpus, 4 * a.overview.looseness / gpus,
		a.overview.empty / float64(a.c.Present), squash(queued, 1000),
	}
}

// describe fills in the features of the node.
func (a *v1Agent) describe(c *choice, need *cluster.Need, into []float64) {
	n := c.node
	size := max(n.Group.Resources.GPU, model.One).Float()
	gpuAfter, wholeAfter := n.GPU-need.GPU, n.Whole-need.Whole
	var onDevice model.Amount
	if need.Share > 0 {
		onDevice = n.FreeOn(c.device) - need.Share
		if c.device == cluster.Fresh {
			wholeAfter--
		}
	}
	cpuShare := 1.0
	if n.Group.LimitsCPU && n.Group.Resources.CPU > 0 {
		cpuShare = float64(n.CPU-need.CPU) / float64(n.Group.Resources.CPU)
	}
	before := place.Looseness(n).Float()
	change := gpuAfter.Float() - float64(wholeAfter)/2 - before
	copy(into, []float64{
		n.GPU.Float() / size, gpuAfter.Float() / size, cpuShare, float64(wholeAfter) / size, onDevice.Float(),
		indicator(n.Idle()), indicator(gpuAfter == 0), before / size, change / size,
		squash(float64(n.Bundles), 32), squash(a.meanOn(n), day),
	})
}
