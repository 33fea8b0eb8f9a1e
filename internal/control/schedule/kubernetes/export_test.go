package kubernetes

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// Totals returns the weighted score of each node that passes the filters, by its name.
func Totals(policy engine.Scheduler, need *cluster.Need) map[string]int64 {
	s := policy.(*scheduler)
	ch, p := newChooser(s.cluster, s.profiles), s.profiles.of(need.Pod)
	ch.ring.follow(s.cluster)
	ch.contest.need = need
	ch.contest.nodes = ch.ring.search(need, s.cluster.Filter(need), len(s.cluster.Nodes))
	ch.score(p, p.pullsOn(s.cluster, need.Pod))
	totals := map[string]int64{}
	for i, n := range ch.contest.nodes {
		totals[n.Name()] = ch.contest.totals[i] + p.weights.taints*maxScore
	}
	return totals
}
