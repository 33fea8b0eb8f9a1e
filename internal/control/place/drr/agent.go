// Package drr is a learned placement, after the outline of DRR (Wu, Chen and
// Wang, SoCC 2025): an agent that imitates best fit and then improves by policy
// gradient. That outline gives no features, network or reward, so all of those
// are this package's own.
package drr

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// A choice is described by features of the job, then of the cluster, and then
// of the node. The critic sees only the first two.
const (
	contextFeatures = 9
	numFeatures     = 20
	hidden          = 32
)

var scorerSizes = []int{numFeatures, hidden, hidden, 1}

type features [numFeatures]float64

// The shortlist of choices for one bundle.
const (
	tightestChoices = 12
	spacedChoices   = 3
	maxChoices      = tightestChoices + 1 + spacedChoices
)

// Agent is a cluster.Chooser. As an engine.Observer it also learns of waits and
// ages; until its first event it takes them to be 0.
type Agent struct {
	c      *cluster.Cluster
	placer *cluster.Placer
	scorer *network
	tape   *tape
	view   *engine.View
	ages   []residents // by node
	// pick, if set, chooses among the scored choices in place of the highest.
	pick func(choices []choice, described []features, scores []float64) int

	fitting   []choice
	choices   []choice
	described [maxChoices]features
	scores    [maxChoices]float64
	largest   model.Resources
	overview  overview
}

// residents sums the start times of a node's jobs, to give their mean age.
type residents struct {
	count   int
	started float64
}

// overview is the cluster as a whole, taken while scanning it for choices.
type overview struct{ looseness, empty float64 }

// choice is one node and GPU. The first of a shortlist is the teacher's.
type choice struct {
	node      *cluster.Node
	device    cluster.Device
	tightness int64
	change    float64 // in the node's looseness, in GPUs
}

// NewAgent returns an agent and the placer that asks it, one bundle at a time.
func NewAgent(c *cluster.Cluster, w *Weights) (*Agent, *cluster.Placer) {
	a := &Agent{c: c, scorer: w.Scorer, tape: w.Scorer.newTape(), largest: model.Resources{CPU: 1, GPU: model.One}}
	for _, g := range c.Groups {
		a.largest.CPU, a.largest.GPU = max(a.largest.CPU, g.Blank().SpareCPU()), max(a.largest.GPU, g.Resources.GPU)
	}
	a.placer = cluster.NewPlacer(c, a)
	a.placer.OneByOne = true
	return a, a.placer
}

// Observe keeps the ages of each node's jobs.
func (a *Agent) Observe(v engine.View, ev engine.Event) {
	if a.view == nil {
		a.view = new(v)
	}
	if ev.Kind != engine.Started && !ev.Kind.Stopped() {
		return
	}
	sign := 1
	if ev.Kind.Stopped() {
		sign = -1
	}
	for _, s := range ev.Job.Slots() {
		on := dense.At(&a.ages, s.Node)
		on.count += sign
		on.started += float64(sign) * (ev.Job.Since() - v.Began()).Seconds()
	}
}

// DeviceOn implements cluster.Chooser.
func (*Agent) DeviceOn(n *cluster.Node, need *cluster.Need) cluster.Device {
	return n.Tightest(need.Share)
}

// Choose implements cluster.Chooser.
func (a *Agent) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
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
		scores[i] = a.scorer.forward(a.tape, described[i][:])[0]
		if scores[i] > scores[best] || scores[i] == scores[best] && choices[i].node.ID < choices[best].node.ID {
			best = i
		}
	}
	if a.pick != nil {
		best = a.pick(choices, described, scores)
	}
	return choices[best].node, choices[best].device
}

// shortlist returns the tightest choices, the tightest empty node, and a few at
// even ranks among the rest. Choices that leave the same room count once.
func (a *Agent) shortlist(need *cluster.Need) []choice {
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

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

const day = 86400

func (a *Agent) context(need *cluster.Need) features {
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
	return features{
		float64(need.GPU) / float64(a.largest.GPU), indicator(need.Share > 0),
		min(1, float64(need.CPU)/float64(a.largest.CPU)), squash(float64(left-1), 64), squash(wait, day),
		a.c.Allocated.Float() / gpus, 4 * a.overview.looseness / gpus,
		a.overview.empty / float64(a.c.Present), squash(queued, 1000),
	}
}

// describe fills in the features of the node.
func (a *Agent) describe(c *choice, need *cluster.Need, into []float64) {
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
	c.change = gpuAfter.Float() - float64(wholeAfter)/2 - before
	age := 0.0
	if a.view != nil && int(n.ID) < len(a.ages) && a.ages[n.ID].count > 0 {
		age = (a.view.Now() - a.view.Began()).Seconds() - a.ages[n.ID].started/float64(a.ages[n.ID].count)
	}
	copy(into, []float64{
		n.GPU.Float() / size, gpuAfter.Float() / size, cpuShare, float64(wholeAfter) / size, onDevice.Float(),
		indicator(n.Idle()), indicator(gpuAfter == 0), before / size, c.change / size,
		squash(float64(n.Bundles), 32), squash(age, day),
	})
}
