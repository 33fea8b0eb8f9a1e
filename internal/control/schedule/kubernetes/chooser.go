package kubernetes

import (
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// chooser is one scheduling cycle: it filters nodes until it has enough, and scores those.
type chooser struct {
	cluster  *cluster.Cluster
	profiles profiles
	indexes  map[*profile]*cluster.Index
	ring     *ring
	contest  contest
}

func newChooser(c *cluster.Cluster, all profiles) *chooser {
	ch := &chooser{cluster: c, profiles: all, indexes: map[*profile]*cluster.Index{}, ring: newRing(c)}
	for _, p := range all {
		ch.indexes[p] = cluster.NewIndex(c, p.ruleFor(c))
	}
	return ch
}

// Choose implements cluster.Chooser, and applies the cluster.Filter itself.
func (ch *chooser) Choose(need *cluster.Need) (*cluster.Node, cluster.Device) {
	if need.Pod != nil && !ch.cluster.HasRoom(need) {
		return nil, cluster.Fresh
	}
	p := ch.profiles.of(need.Pod)
	filter, pulls := ch.cluster.Filter(need), p.pullsOn(ch.cluster, need.Pod)
	enough := p.sample(ch.cluster.Present)
	plain := filter == nil && pulls == nil && need.Likings == nil && ch.contest.ties == nil
	// A search that scores every node that passes ends where it began, so the index can stand in for it.
	if plain && (enough >= ch.cluster.Present || ch.cluster.FittingAtMost(need) <= enough) {
		return ch.indexes[p].Choose(need)
	}
	c := &ch.contest
	ch.ring.follow(ch.cluster)
	c.need, c.nodes = need, ch.ring.search(need, filter, enough)
	if len(c.nodes) == 0 {
		return nil, cluster.Fresh
	}
	ch.score(p, pulls)
	n := c.winner()
	return n, ch.DeviceOn(n, need)
}

func (ch *chooser) score(p *profile, pulls pulls) {
	c, rule := &ch.contest, ch.indexes[p].Rule
	c.totals = c.totals[:0]
	for _, n := range c.nodes {
		score, _ := rule.Score(n, c.need)
		c.totals = append(c.totals, score)
	}
	if c.need.Likings != nil {
		c.addTaints(p.weights.taints)
		c.addNodeAffinity(p.weights.nodeAffinity)
	}
	if rules := p.preferredSpread(c.need.Pod); len(rules) > 0 {
		c.addSpread(ch.cluster, rules, p.weights.spread)
	}
	if pulls != nil {
		c.addPodAffinity(pulls, p.weights.podAffinity)
	}
}

func (p *profile) preferredSpread(pod *model.Pod) []model.SpreadRule {
	if pod == nil || len(pod.PreferredSpread) == 0 || pod.PreferredSpread[0].Implied && !p.impliesSpread {
		return nil
	}
	return pod.PreferredSpread
}

// DeviceOn implements cluster.Chooser.
func (*chooser) DeviceOn(n *cluster.Node, need *cluster.Need) cluster.Device {
	return n.Tightest(need.Share)
}
