package kubernetes

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// Score implements cluster.Rule with the two weighted scores that can be indexed.
func (p *profile) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	score := p.weights.fit*p.fit.score(n, need) + p.weights.balance*balance(p.balanced, n, need)
	return score, n.Tightest(need.Share)
}

// ruleFor returns the fastest rule that scores a cluster's nodes as the profile does.
func (p *profile) ruleFor(c *cluster.Cluster) cluster.Rule {
	isUsual := func(resources []resource) bool {
		return slices.EqualFunc(resources, []resourceKind{cpu, memory}, func(r resource, kind resourceKind) bool {
			return r.kind == kind && r.weight == 1
		})
	}
	if p.fit.strategy == ratioToCapacity || !isUsual(p.fit.resources) || !isUsual(p.balanced) {
		return p
	}
	u := &usual{weights: p.weights, most: p.fit.strategy == mostAllocated}
	for _, g := range c.Groups {
		size := sizes{float64(g.Resources.CPU + g.Overhead.CPU), float64(g.Resources.Memory + g.Overhead.Memory)}
		if min(size.cpu, size.memory) == 0 || max(size.cpu, size.memory)*maxScore >= 1<<53 {
			return p
		}
		u.sizes = append(u.sizes, size)
	}
	return u
}

// usual is the rule of a profile that scores CPU and memory alike and nothing else. A run spends most of its time
// on scores, and this one has no loop and no division of integers. Its amounts are small enough to be exact.
type usual struct {
	weights weights
	most    bool
	sizes   []sizes // by Group.ID
}

type sizes struct{ cpu, memory float64 }

// Score implements cluster.Rule.
func (u *usual) Score(n *cluster.Node, need *cluster.Need) (int64, cluster.Device) {
	size := u.sizes[n.Group.ID]
	cpuLeft, memoryLeft := n.CPU-need.CPU, n.Memory-need.Memory
	cpu := float64(max(0, cpuLeft-n.StandIn.CPU-need.StandIn.CPU))
	memory := float64(max(0, memoryLeft-n.StandIn.Memory-need.StandIn.Memory))
	if u.most {
		cpu, memory = size.cpu-cpu, size.memory-memory
	}
	score := u.weights.fit * ((int64(cpu*maxScore/size.cpu) + int64(memory*maxScore/size.memory)) / 2)
	if need.CPU > 0 || need.Memory > 0 {
		gap := (size.cpu-float64(cpuLeft))/size.cpu - (size.memory-float64(memoryLeft))/size.memory
		score += u.weights.balance * int64((1-math.Abs(gap)/2)*maxScore)
	}
	if need.Share == 0 {
		return score, cluster.Fresh
	}
	return score, n.Tightest(need.Share)
}
