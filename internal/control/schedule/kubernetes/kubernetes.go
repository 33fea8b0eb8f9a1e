// Package kubernetes schedules as kube-scheduler 1.34 does with its default feature gates: its queue, its filters,
// its weighted scores over a sample of the nodes, and its preemption.
//
// It departs from it in three ways. Nothing takes time, so there is no back-off and no grace period. A tie goes to the
// first node, except in the timings that show what luck can do. A gang, of which kube-scheduler knows nothing, is
// placed or evicted whole.
package kubernetes

import (
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/base/plural"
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
	Timings: timings,
}

// timings bounds the work. On a few hundred jobs the luck of ties moves the mean
// wait by a tenth. A handful of jobs is read one by one, and is easier to follow with no luck.
func timings(settings *config.Values, jobs int) int {
	const fewestJobs, maxTimings, jobsInAll = 100, 15, 5_000
	if jobs < fewestJobs || config.Get[control.Names](settings).Placement != "" {
		return 1
	}
	return min(maxTimings, jobsInAll/jobs)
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
		chooser := newChooser(b.Cluster, profiles)
		chooser.contest.ties = randomTies(b)
		s.placer = cluster.NewPlacer(b.Cluster, chooser)
		s.placer.Unfiltered = true
	} else {
		b.Unread("with a placement, which takes the place of the scores", "kubernetes.scoring")
	}
	// An autoscaler buys room for all of a job's pods.
	s.splits = !slices.ContainsFunc(b.Cluster.Groups, func(g *cluster.Group) bool { return g.Max > 0 })
	s.placer.OneByOne = true // each pod of a gang is scored on its own
	if b.Open || b.PrioritiesDiffer() {
		s.evictor = newEvictor(b.Builder, s.placer)
	}
	return s, nil
}

// randomTies returns nil if ties are to go to the first node, as they do in a run's first timing.
func randomTies(b *control.PolicyBuilder) *rand.Rand {
	random, played := b.Timing()
	if played > 0 {
		b.Notef("kube-scheduler breaks ties between nodes at random. "+
			"Of %d timings, the one shown is nearest to their average.", played)
	}
	if b.IsFirstTiming() {
		return nil
	}
	return random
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
		b.PolicyNotef("has no profile for the schedulerName of %s, and places such jobs by %s.",
			plural.Of(strangers, "job"), all.of(nil).name)
	}
}
