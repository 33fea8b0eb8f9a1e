package study

import (
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/karpenter"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// karpenterSpace varies how each NodePool that had a node gives its nodes up. It leaves alone what may stand for
// more than money: limits, budgets, expiry, weights and the choice of spot.
func karpenterSpace(setup *scenario.Setup, present *result.Result) (*space, error) {
	site, err := karpenter.Read(setup.Manifests)
	if err != nil {
		return nil, err
	}
	policies := []karpenter.Policy{karpenter.WhenEmpty, karpenter.WhenUnderutilized}
	delays := append([]model.Time{0}, idleTimeouts...)
	s := &space{}
	for _, pool := range site.Pools {
		if pool.Replicas != nil || !wasUsed(pool, setup.Nodes.Types, present) {
			continue
		}
		key := "karpenter.nodepool." + pool.Name + "."
		addAxis(s, key+"consolidate_after", pool.ConsolidateAfter, delays, writtenDelay)
		addAxis(s, key+"consolidation_policy", pool.Policy, policies,
			func(p karpenter.Policy) string { return string(p) })
	}
	return s, nil
}

func wasUsed(pool *karpenter.NodePool, types []model.NodeType, present *result.Result) bool {
	for _, t := range types {
		if (pool.StandIn || t.Labels[karpenter.PoolLabel] == pool.Name) && peakOf(present, t.Name) > 0 {
			return true
		}
	}
	return false
}

func writtenDelay(t model.Time) string {
	if t >= model.Never {
		return "Never"
	}
	return t.String()
}
