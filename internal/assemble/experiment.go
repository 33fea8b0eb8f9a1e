package assemble

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// ExperimentSettings name an experiment and change it.
type ExperimentSettings struct {
	File  config.Path
	Tune  experiment.Overrides
	Trial TrialSettings
}

// Declare implements config.Section.
func (s *ExperimentSettings) Declare(k config.Keys) {
	k.Add("experiment", &s.File, "a Katib Experiment whose trials are submitted as jobs")
	s.Tune.Declare(k)
	s.Trial.declare(k.Under("trial."))
}

// PrepareExperiment returns the experiment under its tune.* settings and seed, or
// nil if there is none. Real and simulated runs both get theirs here.
func (s Sources) PrepareExperiment(values *config.Values) (_ *experiment.Spec, err error) {
	asked, file := config.Get[ExperimentSettings](values), s.Experiment
	if asked.File != "" {
		type experimentAt config.Path
		file, err = Memoise(s.Files, experimentAt(asked.File), func() (*katib.File, error) {
			return katib.Load(string(asked.File), s.Files.Stdin)
		})
	}
	if file == nil {
		return nil, err
	}
	return file.Prepare(asked.Tune, config.Get[Settings](values).Seed)
}

// cutOff is the number of trials to simulate of an experiment that has no limit on them.
func cutOff(spec *experiment.Spec) int {
	const usual, bayesian = 10_000, 200 // each of the latter's trials costs a Gaussian process
	if spec.Search.Algorithm.Name == tune.Default && spec.MaxTime == 0 {
		return bayesian
	}
	return usual
}

// takeExperiment plans the trials, if there are any. It returns the cluster, which
// for an experiment on its own is a slot for each parallel trial.
func (in *Inputs) takeExperiment(d *Documents) (*model.Cluster, error) {
	spec, err := d.sources.PrepareExperiment(in.Values)
	if spec == nil {
		return d.nodes, cmp.Or(err, in.refuseTrialSettings())
	}
	search, err := tune.New(spec.Search)
	if err != nil {
		return nil, err
	}
	in.Notes = append(in.Notes, spec.Notes...)
	if spec.MaxTrials == 0 && search.Size() > experiment.MaxTrials {
		spec.MaxTrials = cutOff(spec)
		in.Notef("The experiment has no maxTrialCount, so it is cut off at %d trials; set tune.max_trials.",
			spec.MaxTrials)
	}
	if _, fixed := spec.Search.Algorithm.Settings[tune.SettingSeed]; fixed {
		in.Notef("The experiment sets random_state, so the seed changes the trials' luck but not the algorithm's.")
	}
	in.Trials = &Trials{TrialSettings: config.Get[ExperimentSettings](in.Values).Trial, Spec: spec}
	if err := cmp.Or(in.takeTrialRequest(&spec.Template), in.takeTrialModel(search)); err != nil {
		return nil, err
	}
	ownNodes := slices.ContainsFunc(in.nodeSettings(), func(e config.Entry) bool {
		return e.Name != allTypes && !strings.HasPrefix(e.Name, slotType)
	})
	if d.nodes == nil && d.jobs == nil && !ownNodes {
		in.Notef("With no cluster, each parallel trial has a slot of its own; " +
			"nodes.slot.price gives a slot's price an hour.")
		return slots(in.Trials.Request, spec.Parallel), nil
	}
	if d.jobs != nil {
		in.Notef("The experiment's cost is the whole cluster's bill while it runs, other jobs' nodes included.")
	}
	return d.nodes, nil
}

// refuseTrialSettings is for a scenario without an experiment.
func (in *Inputs) refuseTrialSettings() error {
	for _, e := range in.Values.Given {
		if e.Matches("tune.", "trial.") {
			return input.Errorf("there is no experiment for this setting to change").At(e.File, e.Line).In(e.Key).
				Fix("give one with --set experiment=FILE")
		}
	}
	return nil
}

const slotType = "slot"

func slots(r *model.Request, parallel int) *model.Cluster {
	c := &model.Cluster{}
	for i, b := range r.Bundles {
		t := model.NodeType{Name: slotType, Resources: b.Resources, Count: parallel * b.Count}
		if i > 0 {
			t.Name = fmt.Sprint(slotType, i+1)
		}
		t.Resources.GPU = model.Units(math.Ceil(b.GPU.Float()))
		if len(r.Models) > 0 {
			t.GPUModel = r.Models[0]
		}
		c.Types = append(c.Types, t)
	}
	return c
}
