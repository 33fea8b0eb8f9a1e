// Package kubernetes schedules as kube-scheduler does: by priority, passing over
// what does not fit, and preempting pods of lower priority. Gangs are placed whole.
package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// Config is the scheduler's profile.
type Config struct {
	Scoring    string
	Preemption bool
}

// Declare implements config.Section.
func (c *Config) Declare(k config.Keys) {
	k = k.Under("kubernetes.")
	k.Add("scoring", &c.Scoring, "the scoring strategy of NodeResourcesFit").
		OneOf("LeastAllocated", "MostAllocated").Default("LeastAllocated")
	k.Add("preemption", &c.Preemption,
		"a pod that does not fit evicts pods of lower priority, which start again from nothing").Default("true")
}

// Policy is the component.
var Policy = &control.Policy{
	Name: "kubernetes", Deployed: true, Alias: "k8s", Settings: []config.Section{&Config{}},
	Placement: place.LeastAllocated, UsesPriority: true, Build: build,
}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	profile := config.Get[Config](b.Settings)
	if profile.Scoring == "MostAllocated" {
		if err := b.PreferPlacement(place.MostAllocated); err != nil {
			return nil, err
		}
	}
	b.Placer.OneByOne = true // each pod of a gang is scored on its own
	policy := schedule.NewOrdered(schedule.ByPriority, schedule.Skipping, b.Placer)
	if profile.Preemption && (b.Open || b.PrioritiesDiffer()) {
		policy.MakeRoom = func(p engine.Pass, j *engine.Job) []cluster.Slot { return evict(p, j, b.Placer) }
	}
	return policy, nil
}

// evict prefers victims of the lowest priority, and then those that started last.
func evict(p engine.Pass, j *engine.Job, placer schedule.Placer) []cluster.Slot {
	if j.Owner().NonPreempting {
		return nil
	}
	var candidates []*engine.Job
	for _, other := range p.Running() {
		if other.Owner().Priority < j.Owner().Priority {
			candidates = append(candidates, other)
		}
	}
	slices.SortFunc(candidates, func(a, b *engine.Job) int {
		return cmp.Or(
			cmp.Compare(a.Owner().Priority, b.Owner().Priority),
			cmp.Compare(b.Generation(), a.Generation()),
		)
	})
	victims, slots := schedule.Victims(p.Cluster(), j.Shape(), placer, candidates)
	for _, victim := range victims {
		p.Requeue(victim)
	}
	if len(victims) > 0 {
		p.Wake(p.Now()) // they may fit elsewhere
	}
	return slots
}
