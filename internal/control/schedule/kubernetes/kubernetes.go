// Package kubernetes schedules as kube-scheduler 1.34 does with its default feature gates: its queue, its filters,
// its weighted scores over a sample of the nodes, and its preemption.
//
// It departs from it in three ways. Nothing takes time, so there is no back-off and no grace period. A tie goes to the
// first node and not to a random one. A gang, of which kube-scheduler knows nothing, is placed or evicted whole.
package kubernetes

import (
	"slices"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

// Config is the settings that override every profile of the site's configuration, if they are given.
type Config struct {
	Scoring    string
	Preemption bool
}

// Declare implements config.Section.
func (c *Config) Declare(k config.Keys) {
	k = k.Under("kubernetes.")
	k.Add("scoring", &c.Scoring, "the scoring strategy of NodeResourcesFit").
		OneOf(leastAllocated, mostAllocated).Default(leastAllocated)
	k.Add("preemption", &c.Preemption,
		"a pod that does not fit evicts pods of lower priority, which start again from nothing").Default("true")
}

// Policy is the component.
var Policy = &control.Policy{
	Name: "kubernetes", Alias: "k8s", StandsFor: "Kubernetes", Deployed: true, Settings: []config.Section{&Config{}},
	Placement: place.LeastAllocated, ChoosesNodes: true, UsesPriority: true, Amend: waiveDisabledFilters, Build: build,
}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	profiles, err := readProfiles(b.Manifests(), b.PolicyNotef)
	if err != nil {
		return nil, err
	}
	profiles.override(b.Settings)
	noteStrangers(b, profiles)
	s := &scheduler{cluster: b.Cluster, profiles: profiles, placer: b.Placer, queue: newQueue()}
	if s.placer == nil {
		s.placer = cluster.NewPlacer(b.Cluster, newChooser(b.Cluster, profiles))
		s.placer.Unfiltered = true
	} else {
		b.Unread("with a placement, which takes the place of the scores", "kubernetes.scoring")
	}
	s.placer.OneByOne = true // each pod of a gang is scored on its own
	if b.Open || b.PrioritiesDiffer() {
		s.evictor = newEvictor(b.Builder, s.placer)
	}
	return s, nil
}

// override applies the settings that the user gave.
func (all profiles) override(values *config.Values) {
	given := config.Get[Config](values)
	for _, p := range all {
		if values.IsSet("kubernetes.scoring") {
			p.fit.strategy = given.Scoring
		}
		if values.IsSet("kubernetes.preemption") {
			p.preempts = given.Preemption
		}
		if values.IsSet("kubernetes.gpu_weight") {
			p.fit.resources = slices.DeleteFunc(p.fit.resources, func(r resource) bool { return r.kind == gpu })
			p.fit.resources = append(p.fit.resources, resource{kind: gpu, weight: int64(place.GPUWeight(values))})
		}
	}
}

func noteStrangers(b *control.PolicyBuilder, all profiles) {
	strangers := b.Count(func(j engine.Submission) bool {
		pod := j.Request().Bundles[0].Pod
		return pod != nil && pod.Scheduler != "" && all.named(pod.Scheduler) == nil
	})
	if strangers > 0 {
		b.PolicyNotef("has no profile for the schedulerName of %d jobs, and places them by %s.",
			strangers, all.of(nil).name)
	}
}
