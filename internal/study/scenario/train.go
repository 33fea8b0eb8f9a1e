package scenario

import (
	"cmp"
	"context"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place/drr"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// episodeJobs is the most jobs in an episode that is cut from a workload.
const episodeJobs = 2000

// Train trains the DRR agent on the scenario's cluster and workload, or on
// generated ones if it has neither.
func (s Scenario) Train(ctx context.Context, progress func(done, total int)) (*drr.Weights, error) {
	setup, err := s.WithCustom(Custom{Policy: drr.TrainingPolicy}).Resolve()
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
			return nil, input.Errorf("there are too few jobs to train on (%d)", len(setup.Jobs)).
				Fix("give at least %d", fewest)
		}
	}
	env := func(ep drr.Episode) drr.Player {
		episode := *setup
		episode.Window = nil // it is a part of the whole workload's time
		seed := random.Seed(uint64(setup.Seed)<<32 + uint64(ep.Split)<<30 + uint64(ep.Number))
		if generated {
			episode.generateEpisode(seed)
		} else {
			episode.cutEpisode(ep.Split, seed)
		}
		return func(placement *control.Placement) (*result.Result, error) {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			episode.Placement = placement
			return episode.play(ctx, Options{})
		}
	}
	return drr.Train(env, *config.Get[drr.Settings](setup.Values), setup.Seed, progress)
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
