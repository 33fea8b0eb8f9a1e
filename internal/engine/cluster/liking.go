package cluster

import (
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Liking is what a bundle makes of a group's labels and taints, apart from whether it may run there.
type Liking struct {
	// Selected is set if it accepts the labels, and Tolerated if it accepts the taints.
	Selected, Tolerated bool
	SoftTaints          int // that it does not tolerate
	Preference          int // the weights of its preferred terms that the labels meet
}

// likingsOf returns the one list, by Group.ID, of a bundle's likings. It is nil if nothing would read them.
func (c *Cluster) likingsOf(b *model.Bundle, r *model.Request) []Liking {
	pod := b.Pod
	cares := pod != nil && len(pod.PreferredNodes)+len(pod.Spread)+len(pod.PreferredSpread) > 0
	if !cares && !c.softTaints {
		return nil
	}
	likings := make([]Liking, len(c.Groups))
	for _, g := range c.Groups {
		likings[g.ID] = likingOf(b, r, g.Labels)
	}
	if !cares && !slices.ContainsFunc(likings, func(l Liking) bool { return l.SoftTaints > 0 }) {
		return nil
	}
	key := fmt.Sprint(likings)
	if c.likings[key] == nil {
		c.likings[key] = likings
	}
	return c.likings[key]
}

func likingOf(b *model.Bundle, r *model.Request, labels map[string]string) Liking {
	l := Liking{Selected: true, Tolerated: true}
	for _, where := range [][]model.Selector{r.Where, b.Where} {
		if len(where) == 0 {
			continue
		}
		selects := func(s model.Selector) bool { return s.MatchesLabels(labels) }
		l.Selected = l.Selected && slices.ContainsFunc(where, selects)
		// The alternatives of a pod all have the same tolerations.
		l.Tolerated = l.Tolerated && where[0].Untolerated(labels[model.Taints]) == 0
		l.SoftTaints = max(l.SoftTaints, where[0].Untolerated(labels[model.SoftTaints]))
	}
	if b.Pod == nil {
		return l
	}
	for _, p := range b.Pod.PreferredNodes {
		if p.Nodes.Matches(labels) {
			l.Preference += p.Weight
		}
	}
	return l
}
