package cluster

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// SpreadsOver returns the nodes whose pods and domains count in one of a need's rules, by NodeID.
// Such a node has the label of each of the rules.
func (c *Cluster) SpreadsOver(need *Need, rule *model.SpreadRule, rules []model.SpreadRule) []bool {
	counted := make([]bool, len(c.Nodes))
	for _, n := range c.Nodes {
		liking := need.Likings[n.Group.ID]
		counted[n.ID] = n.Present() && (liking.Selected || rule.AnyLabels) && (liking.Tolerated || !rule.OnlyTolerated)
	}
	for _, other := range rules {
		if other.Implied {
			continue
		}
		for id, domain := range c.Topology(other.Topology).byNode {
			counted[id] = counted[id] && domain >= 0
		}
	}
	return counted
}

// spread is the pods of one model.SpreadRule, by domain.
type spread struct {
	*Counts
	rule    *model.SpreadRule
	counted []bool // by node
	own     int32  // 1 if the pod itself would count
	domains int    // those with a node that counts
	// holding counts those domains by their number of pods, so that the emptiest is known as pods come and go.
	holding []int32
}

func (c *Cluster) spreadsOf(need *Need) (spreads []*spread) {
	rules := need.Pod.Spread
	for i := range rules {
		rule := &rules[i]
		s := &spread{Counts: c.NewCounts(rule.Topology), rule: rule, counted: c.SpreadsOver(need, rule, rules)}
		s.own = oneIf(rule.Selects(need.Pod))
		seen := make([]bool, len(s.byDomain))
		for id, domain := range s.byNode {
			if s.counted[id] && !seen[domain] {
				seen[domain] = true
				s.domains++
			}
		}
		s.holding = []int32{int32(s.domains)}
		spreads = append(spreads, s)
	}
	return spreads
}

// Add counts some pods, if their node counts.
func (s *spread) Add(id NodeID, pods int32) {
	if !s.counted[id] {
		return
	}
	s.holding[s.At(id)]--
	s.Counts.Add(id, pods)
	for int(s.At(id)) >= len(s.holding) {
		s.holding = append(s.holding, 0)
	}
	s.holding[s.At(id)]++
}

func (s *spread) refusal(id NodeID) Refusal {
	if s.Domain(id) < 0 {
		return NoDomain
	}
	least := 0
	if s.domains >= max(1, s.rule.MinDomains) {
		least = slices.IndexFunc(s.holding, func(domains int32) bool { return domains > 0 })
	}
	if int(s.At(id)+s.own)-least > s.rule.MaxSkew {
		return Skewed
	}
	return NotRefused
}
