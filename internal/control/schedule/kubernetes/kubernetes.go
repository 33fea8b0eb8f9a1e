// Package kubernetes schedules as kube-scheduler does: by priority, passing over
// what does not fit, and preempting pods of lower priority. Gangs are placed whole.
package kubernetes

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// Config is the scheduler's profile. Package config explains the tags.
type Config struct {
	Scoring    string `key:"scoring" default:"LeastAllocated" oneof:"LeastAllocated,MostAllocated" doc:"the scoring strategy of NodeResourcesFit"`
	GPUWeight  int    `key:"gpu_weight" min:"0" max:"100" doc:"the weight of GPUs in that score, beside 1 each for CPU and memory"`
	Preemption bool   `key:"preemption" default:"true" doc:"a pod that does not fit evicts pods of lower priority, which start again from nothing"`
}

// New returns the policy.
func New(placer schedule.Placer, preempt bool) *schedule.Ordered {
	policy := schedule.NewOrdered(schedule.ByPriority, schedule.Skipping, placer)
	if preempt {
		policy.MakeRoom = func(p engine.Pass, j *engine.Job) []cluster.Slot { return evict(p, j, placer) }
	}
	return policy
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
