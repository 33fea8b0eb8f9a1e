package kubernetes

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// This file has the scores that rate a node against the others that passed the filters.

// contest is the nodes that passed for one pod, and their weighted scores so far.
type contest struct {
	ties   *rand.Rand // nil if a tie goes to the first node
	need   *cluster.Need
	nodes  []*cluster.Node
	totals []int64
	raw    []int64 // a plugin's scores before they are scaled
}

// rate fills in raw, and returns its least and most.
func (c *contest) rate(score func(*cluster.Node) int64) (least, most int64) {
	c.raw = c.raw[:0]
	for _, n := range c.nodes {
		c.raw = append(c.raw, score(n))
	}
	return slices.Min(c.raw), slices.Max(c.raw)
}

func (c *contest) liking(n *cluster.Node) cluster.Liking { return c.need.Likings[n.Group.ID] }

// addTaints adds the score of TaintToleration, less the part that is the same for all.
func (c *contest) addTaints(weight int64) {
	_, most := c.rate(func(n *cluster.Node) int64 { return int64(c.liking(n).SoftTaints) })
	for i, taints := range c.raw {
		c.totals[i] -= weight * (maxScore * taints / max(1, most))
	}
}

func (c *contest) addNodeAffinity(weight int64) {
	_, most := c.rate(func(n *cluster.Node) int64 { return int64(c.liking(n).Preference) })
	for i, preference := range c.raw {
		c.totals[i] += weight * (maxScore * preference / max(1, most))
	}
}

// addSpread adds the score of PodTopologySpread. A node that lacks the label of a rule gets nothing.
func (c *contest) addSpread(books *cluster.Cluster, rules []model.SpreadRule, weight int64) {
	scored := slices.Clone(c.nodes)
	for _, rule := range rules {
		t := books.Topology(rule.Topology)
		scored = slices.DeleteFunc(scored, func(n *cluster.Node) bool { return !rule.Implied && t.Domain(n.ID) < 0 })
	}
	if len(scored) == 0 {
		return
	}
	sums := make([]float64, len(scored))
	for i := range rules {
		rule := &rules[i]
		counts := countSpread(books, c.need, rule, rules)
		domains := map[int32]bool{}
		for _, n := range scored {
			domains[counts.Domain(n.ID)] = true
		}
		each := math.Log(float64(len(domains) + 2))
		for k, n := range scored {
			if counts.Domain(n.ID) >= 0 {
				sums[k] += float64(float64(counts.At(n.ID))*each) + float64(rule.MaxSkew-1)
			}
		}
	}
	least, most := int64(math.Round(slices.Min(sums))), int64(math.Round(slices.Max(sums)))
	k := 0
	for i, n := range c.nodes {
		if k == len(scored) || scored[k] != n {
			continue
		}
		score := int64(maxScore)
		if most > 0 {
			score = maxScore * (most + least - int64(math.Round(sums[k]))) / most
		}
		c.totals[i] += weight * score
		k++
	}
}

func countSpread(
	books *cluster.Cluster, need *cluster.Need, rule *model.SpreadRule, rules []model.SpreadRule,
) *cluster.Counts {
	counts, counted := books.NewCounts(rule.Topology), books.SpreadsOver(need, rule, rules)
	for pod, homes := range books.Residents() {
		if !rule.Selects(pod) {
			continue
		}
		for id, pods := range homes {
			if counted[id] {
				counts.Add(id, pods)
			}
		}
	}
	return counts
}

// pulls is how much the running pods draw a newcomer to each domain, by the domains' label.
type pulls map[string]*cluster.Counts

// pullsOn returns nil if no running pod draws or repels a pod, which may be nil.
func (p *profile) pullsOn(books *cluster.Cluster, pod *model.Pod) (all pulls) {
	if !pod.Noticed() || p.weights.podAffinity == 0 || p.onlyOwnPreferences && len(pod.PreferredPods) == 0 {
		return nil
	}
	add := func(term *model.PodTerm, weight int32, selected *model.Pod, homes cluster.Homes) {
		if !term.Selects(selected) {
			return
		}
		if all == nil {
			all = pulls{}
		}
		if all[term.Topology] == nil {
			all[term.Topology] = books.NewCounts(term.Topology)
		}
		all[term.Topology].AddEach(homes, weight)
	}
	for other, homes := range books.Residents() {
		for _, term := range pod.PreferredPods {
			add(&term, int32(term.Weight), other, homes)
		}
		for _, term := range other.PreferredPods {
			add(&term, int32(term.Weight), pod, homes)
		}
		for _, term := range other.Near {
			add(&term, p.hardAffinity, pod, homes)
		}
	}
	return all
}

func (c *contest) addPodAffinity(all pulls, weight int64) {
	least, most := c.rate(func(n *cluster.Node) (sum int64) {
		for _, counts := range all {
			sum += int64(counts.At(n.ID))
		}
		return sum
	})
	if least == most {
		return
	}
	for i, pull := range c.raw {
		c.totals[i] += weight * int64(maxScore*(float64(pull-least)/float64(most-least)))
	}
}

// winner returns a node with the highest total.
func (c *contest) winner() *cluster.Node {
	best, tied := 0, 0
	for i, total := range c.totals {
		if total < c.totals[best] {
			continue
		}
		if total > c.totals[best] {
			best, tied = i, 0
		}
		tied++
		if c.ties == nil && c.nodes[i].ID < c.nodes[best].ID || c.ties != nil && c.ties.IntN(tied) == 0 {
			best = i
		}
	}
	return c.nodes[best]
}
