package scenario

import (
	"cmp"
	"context"
	"slices"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/place/drr"
	"github.com/rehearse/rehearse/internal/control/reschedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/read/source"
)

func drrPlacer(w *wiring) (*cluster.Placer, error) {
	type weightsIn config.Path
	weights, err := w.scenario.plugins.training, error(nil)
	if weights == nil {
		weights, err = remember(w.scenario.files, weightsIn(w.DRRWeights), func() (*drr.Weights, error) {
			if w.DRRWeights == "" {
				return drr.Default()
			}
			text, err := source.ReadAll(string(w.DRRWeights), nil)
			if err != nil {
				return nil, err
			}
			return drr.ParseWeights(string(w.DRRWeights), []byte(text))
		})
	}
	if err != nil {
		return nil, err
	}
	w.Notef("DRR is a reconstruction from its paper's outline; its features, network and training are Rehearse's own.")
	agent, placer := drr.NewAgent(w.cluster, weights)
	if w.engine != nil {
		w.engine.Watch(agent)
	}
	return placer, nil
}

func (w *wiring) reschedules() bool { return *cmp.Or(w.Rescheduler.On, new(w.policyName == "drr")) }

func wireRescheduler(w *wiring) error {
	if w.reschedules() {
		w.Notef("The rescheduler moves running jobs off lightly used nodes every %v; a move pauses a job for %v.", w.Rescheduler.Interval, w.Rescheduler.Pause)
		w.engine.Watch(reschedule.New(w.Rescheduler, w.world.Pass()))
	}
	return nil
}

// episodeJobs is the length of a training episode.
const episodeJobs = 2000

// Train trains the DRR agent on the scenario's cluster and workload, or on
// generated ones if it has neither.
func (s *Scenario) Train(ctx context.Context, progress func(done, total int)) (*drr.Weights, error) {
	setup, err := s.With(model.Setting{Key: "policy", Value: "drr"}, model.Setting{Key: "placement", Value: "drr"}).Resolve()
	if err != nil {
		return nil, err
	}
	generated := len(setup.Jobs) == 0 && len(setup.Nodes.Types) == 0
	if !generated {
		const fewest = 100
		if err := setup.checkInputs(); err != nil {
			return nil, err
		}
		if len(setup.Jobs) < fewest {
			return nil, input.Errorf("%d jobs are too few to train on", len(setup.Jobs)).Fix("give at least %d", fewest)
		}
	}
	env := func(ep drr.Episode, weights *drr.Weights) (*engine.Engine, *drr.Agent, error) {
		episode := *setup
		episode.scenario = setup.scenario.WithPlugins(Plugins{training: weights})
		seed := random.Seed(uint64(setup.Seed)<<32 + uint64(ep.Split)<<30 + uint64(ep.Number))
		if generated {
			episode.generateEpisode(seed)
		} else {
			episode.cutEpisode(ep.Split, seed)
		}
		run, err := episode.Start(Options{})
		if err != nil {
			return nil, nil, err
		}
		return run.Engine, run.wiring.placer.Chooser.(*drr.Agent), nil
	}
	return drr.Train(ctx, env, setup.DRR, setup.Seed, progress)
}

// generateEpisode makes the GPUs of 32 to 64 large nodes, at 70% to 110% load. In
// half the episodes some of them are in smaller nodes, with more or less CPU.
func (s *Setup) generateEpisode(seed random.Seed) {
	rng := seed.Stream("episode")
	nodes := 32 + rng.IntN(33)
	s.Nodes.Types = []model.NodeType{synth.Node(nodes)}
	if rng.IntN(2) == 0 {
		for i, gpus := range []int{2, 4} {
			replaced := 1 + rng.IntN(nodes/4)
			small := synth.Node(replaced * 8 / gpus)
			small.Name = []string{"small", "medium"}[i]
			small.Resources.GPU, small.Resources.CPU = model.Amount(gpus)*model.One, model.Amount(gpus*(8+8*rng.IntN(5)))*model.One
			s.Nodes.Types[0].Count -= replaced
			s.Nodes.Types = append(s.Nodes.Types, small)
		}
	}
	s.Jobs = slices.Collect(synth.Jobs(synth.Spec{Jobs: episodeJobs, GPUs: 8 * nodes, Load: 0.7 + 0.4*rng.Float64(), Seed: seed}))
}

// cutEpisode takes a stretch of the workload: from its first 60% for training,
// and from the next 20% and the last for validation and test.
func (s *Setup) cutEpisode(split drr.Split, seed random.Seed) {
	bounds := []int{0, len(s.Jobs) * 6 / 10, len(s.Jobs) * 8 / 10, len(s.Jobs)}
	part := s.Jobs[bounds[split]:bounds[split+1]]
	length := min(len(part), episodeJobs)
	first := seed.Stream("episode").IntN(len(part) - length + 1)
	s.Jobs = slices.Clone(part[first : first+length])
	for i := range s.Jobs { // the jobs that it waits for may be outside the stretch
		if extra := *cmp.Or(s.Jobs[i].Extra, &model.Extra{}); extra.After != nil {
			extra.After = nil
			s.Jobs[i].Extra = &extra
		}
	}
}
