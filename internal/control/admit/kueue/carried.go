package kueue

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// adopt gives quota to a job that was running before the run began, even if that is more than its queue may have.
func (k *kueue) adopt(j *engine.Job) {
	t := k.terms(j.Owner())
	if t.queue == nil {
		return
	}
	w := k.newWorkload(j, t)
	var claims []claim
	for _, c := range w.kind.choices {
		for _, more := range k.likeliest(w, c).claims {
			claims = added(claims, more)
		}
	}
	k.reserve(w, claims)
	k.markStarted(w)
}

// likeliest returns the first flavor that has the labels of a running workload's nodes, and best one that has quota.
func (k *kueue) likeliest(w *workload, c choice) (best option) {
	bestScore := 0
	for _, o := range c.options {
		if o.claims == nil {
			continue
		}
		labels := selecting([]model.Selector{nil}, o.flavor.Labels)[0]
		hasLabels := func(s cluster.Slot) bool { return labels.Matches(k.world.Inventory().Nodes[s.Node].Group.Labels) }
		score := 1
		if slices.ContainsFunc(w.job.Slots(), hasLabels) {
			score += 2
		}
		if (&attempt{workload: w, wants: o.claims}).fits(true) {
			score++
		}
		if score > bestScore {
			best, bestScore = o, score
		}
	}
	return best
}
