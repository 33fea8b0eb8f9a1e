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
	Placement = PlacementWith(nil)
	// Policy is the whole of DRR: the agent and the rescheduler.
	Policy = &control.Policy{
		Name: "drr", Placement: Placement, Reschedules: true,
		Build: schedule.InOrder(schedule.ByArrival, schedule.Skipping),
	}
	// Part declares the keys of Train.
	Part = &control.Part{Settings: []config.Section{&Settings{}}}
)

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

// PlacementWith returns the placement of an agent in training. Its Placer's Chooser is the *Agent.
func PlacementWith(training *Weights) *control.Placement {
	placer := func(b *control.Builder) (_ *cluster.Placer, err error) {
		weights := training
		if weights == nil {
			weights, err = namedWeights(b)
		}
		if err != nil {
			return nil, err
		}
		b.Notef("DRR is a reconstruction from its paper's outline; " +
			"its features, network and training are Rehearse's own.")
		agent, placer := NewAgent(b.Cluster, weights)
		b.Watch(agent)
		return placer, nil
	}
	return &control.Placement{
		Name: "drr", Settings: []config.Section{&weightsFile{}}, Reads: []string{"drr."}, Placer: placer,
	}
}
