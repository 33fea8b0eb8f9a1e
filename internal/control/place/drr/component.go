package drr

import (
	"sync"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine/cluster"
)

var (
	// Placement is the agent, with the weights that the settings name.
	Placement = &control.Placement{
		Name: "drr", Settings: []config.Section{&weightsFile{}}, Reads: []string{"drr."}, Placer: namedPlacer,
	}
	// Policy is the whole of DRR: the agent and the rescheduler.
	Policy = &control.Policy{Name: "drr", Placement: Placement, Reschedules: true, Build: queueing}
	// TrainingPolicy is Policy without the rescheduler, which would mend the agent's mistakes and so hide them.
	TrainingPolicy = &control.Policy{Name: "drr", Placement: Placement, Build: queueing}
	// Part declares the keys of Train.
	Part = &control.Part{Settings: []config.Section{&Settings{}}}
)

var queueing = schedule.InOrder(schedule.ByArrival, schedule.Skipping)

// weightsFile is the setting that names an agent.
type weightsFile struct{ path config.Path }

func (f *weightsFile) Declare(k config.Keys) {
	k.Add("drr.weights", &f.path, "a file from 'rehearse train'; the default is the built-in agent")
}

var builtIn = sync.OnceValues(Default)

// namedWeights returns the weights that the settings name.
func namedWeights(b *control.Builder) (*Weights, error) {
	path := config.Get[weightsFile](b.Settings).path
	if path == "" {
		return builtIn()
	}
	text, err := b.Text(path)
	if err != nil {
		return nil, err
	}
	return ParseWeights(string(path), []byte(text))
}

func namedPlacer(b *control.Builder) (*cluster.Placer, error) {
	weights, err := namedWeights(b)
	if err != nil {
		return nil, err
	}
	b.Notef("DRR is a reconstruction from its paper's outline; " +
		"its features, scoring and training are Rehearse's own.")
	if weights.Version == 1 {
		return newV1Placer(b.Cluster, watchAges(b), weights.Scorer), nil
	}
	return cluster.NewPlacer(b.Cluster, newAgent(b, weights.vector())), nil
}

// placementOf returns a placement that asks a new chooser in each run.
func placementOf(chooser func(*control.Builder) cluster.Chooser) *control.Placement {
	return &control.Placement{Name: "drr", Placer: func(b *control.Builder) (*cluster.Placer, error) {
		return cluster.NewPlacer(b.Cluster, chooser(b)), nil
	}}
}
