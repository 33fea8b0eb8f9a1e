package kubernetes

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file has the two scores that depend on nothing but the node and the need, and so can be indexed.

// maxScore is the most that a plugin gives, before its weight.
const maxScore = 100

// The strategies of NodeResourcesFit.
const (
	leastAllocated  = "LeastAllocated"
	mostAllocated   = "MostAllocated"
	ratioToCapacity = "RequestedToCapacityRatio"
)

type resourceKind uint8

const (
	cpu resourceKind = iota
	memory
	gpu
	named
)

type resource struct {
	kind   resourceKind
	name   string
	weight int64
}

// usage returns how much of the resource a node would have in use with a pod, and how much it has.
// The size is 0 if the node states none, or if it is an extended resource that the pod does not ask for.
func (r *resource) usage(n *cluster.Node, need *cluster.Need) (used, size int64) {
	g := n.Group
	var left int64
	switch {
	case r.kind == cpu && g.LimitsCPU:
		size, left = int64(g.Resources.CPU+g.Overhead.CPU), int64(n.CPU-need.CPU)
	case r.kind == memory && g.LimitsMemory:
		size, left = int64(g.Resources.Memory+g.Overhead.Memory), int64(n.Memory-need.Memory)
	case r.kind == gpu && need.GPU > 0:
		size, left = int64(g.Resources.GPU+g.Overhead.GPU), int64(n.GPU-need.GPU)
	case r.kind == named && need.NamedAmount(r.name) > 0:
		i := slices.IndexFunc(g.Resources.Named, func(has model.Named) bool { return has.Name == r.name })
		size, left = int64(g.Resources.Named[i].Amount), int64(n.Named[i]-need.NamedAmount(r.name))
	}
	return size - left, size
}

func (r *resource) standIn(n *cluster.Node, need *cluster.Need) int64 {
	switch r.kind {
	case cpu:
		return int64(n.StandIn.CPU + need.StandIn.CPU)
	case memory:
		return int64(n.StandIn.Memory + need.StandIn.Memory)
	}
	return 0
}

// fit is the score of NodeResourcesFit.
type fit struct {
	strategy  string
	resources []resource
	shape     []point // for ratioToCapacity
}

// point gives a score from 0 to 10 to a percentage in use.
type point struct{ Utilization, Score number }

func (f *fit) check() error {
	strategies := []string{leastAllocated, mostAllocated, ratioToCapacity}
	if !slices.Contains(strategies, f.strategy) {
		return input.Unknown("scoring strategy", f.strategy, strategies)
	}
	if f.strategy == ratioToCapacity && len(f.shape) == 0 {
		return input.Errorf("the strategy %s has no shape", f.strategy)
	}
	for i, p := range f.shape {
		if p.Utilization > 100 || p.Score > 10 || i > 0 && p.Utilization <= f.shape[i-1].Utilization {
			return input.Errorf("the shape has the score %d at a utilization of %d", p.Score, p.Utilization).
				Fix("give scores from 0 to 10 at utilizations that rise from 0 to 100")
		}
	}
	return nil
}

// gpusAlone is for a node that states nothing else, which no node of Kubernetes does.
var gpusAlone = []resource{{kind: gpu, weight: 1}}

func (f *fit) score(n *cluster.Node, need *cluster.Need) int64 {
	resources := f.resources
	if !n.Group.LimitsCPU && !n.Group.LimitsMemory {
		resources = gpusAlone
	}
	var sum, weights int64
	for i := range resources {
		r := &resources[i]
		used, size := r.usage(n, need)
		if size == 0 {
			continue
		}
		score := f.rate(min(size, used+r.standIn(n, need)), size)
		if score > 0 || f.strategy != ratioToCapacity {
			sum += score * r.weight
			weights += r.weight
		}
	}
	switch {
	case weights == 0:
		return 0
	case f.strategy == ratioToCapacity:
		return int64(math.Round(float64(sum) / float64(weights)))
	}
	return sum / weights
}

func (f *fit) rate(used, size int64) int64 {
	switch f.strategy {
	case leastAllocated:
		return (size - used) * maxScore / size
	case mostAllocated:
		return used * maxScore / size
	}
	const scale = maxScore / 10
	at := number(used * 100 / size)
	next := slices.IndexFunc(f.shape, func(p point) bool { return at <= p.Utilization })
	switch {
	case next == 0:
		return int64(f.shape[0].Score * scale)
	case next < 0:
		return int64(f.shape[len(f.shape)-1].Score * scale)
	}
	from, to := f.shape[next-1], f.shape[next]
	rise := (to.Score - from.Score) * scale * (at - from.Utilization) / (to.Utilization - from.Utilization)
	return int64(from.Score*scale + rise)
}

// balance is the score of NodeResourcesBalancedAllocation. It falls with the standard deviation of the shares in use.
func balance(resources []resource, n *cluster.Node, need *cluster.Need) int64 {
	var few [4]float64
	shares, asks := few[:0], false
	for i := range resources {
		r := &resources[i]
		used, size := r.usage(n, need)
		if size > 0 {
			shares = append(shares, float64(used)/float64(size))
		}
		asks = asks || r.isAskedBy(need)
	}
	if !asks {
		return 0
	}
	return int64((1 - deviation(shares)) * maxScore)
}

func (r *resource) isAskedBy(need *cluster.Need) bool {
	switch r.kind {
	case cpu:
		return need.CPU > 0
	case memory:
		return need.Memory > 0
	case gpu:
		return need.GPU > 0
	}
	return need.NamedAmount(r.name) > 0
}

func deviation(shares []float64) float64 {
	switch len(shares) {
	case 0, 1:
		return 0
	case 2:
		return math.Abs(shares[0]-shares[1]) / 2
	}
	var sum, squares float64
	for _, share := range shares {
		sum += share
	}
	mean := sum / float64(len(shares))
	for _, share := range shares {
		squares += float64((share - mean) * (share - mean))
	}
	return math.Sqrt(squares / float64(len(shares)))
}
