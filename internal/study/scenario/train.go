package scenario

import (
	"cmp"
	"context"
	"slices"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/place/drr"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// episodeJobs is the length of a training episode.
const episodeJobs = 2000

// Train trains the DRR agent on the scenario's cluster and workload, or on
// generated ones if it has neither.
func (s Scenario) Train(ctx context.Context, progress func(done, total int)) (*drr.Weights, error) {
	setup, err := s.WithCustom(Custom{Policy: drr.Policy}).Resolve()
	if err != nil {
		return nil, err
	}
	generated := len(setup.Jobs) == 0 && len(setup.Nodes.Types) == 0
	if !generated {
		const fewest = 100
		if err := setup.Check(); err != nil {
			return nil, err
		}
		if len(setup.Jobs) < fewest {
			return nil, input.Errorf("%d jobs are too few to train on", len(setup.Jobs)).Fix("give at least %d", fewest)
		}
	}
	env := func(ep drr.Episode, weights *drr.Weights) (*engine.Engine, *drr.Agent, error) {
		episode := *setup
		episode.Placement = drr.PlacementWith(weights)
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
		return run.Engine, run.wiring.Placer.Chooser.(*drr.Agent), nil
	}
	return drr.Train(ctx, env, *config.Get[drr.Settings](setup.Values), setup.Seed, progress)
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
			small.Resources.GPU = model.Amount(gpus) * model.One
			small.Resources.CPU = model.Amount(gpus*(8+8*rng.IntN(5))) * model.One
			s.Nodes.Types[0].Count -= replaced
			s.Nodes.Types = append(s.Nodes.Types, small)
		}
	}
	load := 0.7 + 0.4*rng.Float64()
	s.Jobs = slices.Collect(synth.Jobs(synth.Spec{Jobs: episodeJobs, GPUs: 8 * nodes, Load: load, Seed: seed}))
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
		if extra := *cmp.Or(s.Jobs[i].Extra, &model.Extra{}); s.Jobs[i].Conditions() != nil {
			extra.After, extra.Conditions = nil, nil
			s.Jobs[i].Extra = &extra
		}
	}
}
