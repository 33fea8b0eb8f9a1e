package drr

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Split is one of three sets of episodes that share no jobs.
type Split int

// The agent learns on Training, its best weights are picked on Validation, and
// they are reported on Test.
const (
	Training Split = iota
	Validation
	Test
)

// Episode names one cluster and workload.
type Episode struct {
	Split  Split
	Number int
}

// Environment wires an episode to an agent with the given weights. It is called
// from several goroutines.
type Environment func(Episode, *Weights) (*engine.Engine, *Agent, error)

// Settings is the drr.* keys that concern training.
type Settings struct {
	Imitation, Rounds int
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k = k.Under("drr.")
	k.Add("imitation", &s.Imitation, "how many of best fit's decisions 'rehearse train' imitates").
		Default("50000").Min("100").Max("1000000")
	k.Add("rounds", &s.Rounds, "how many rounds of policy gradient follow").Default("75").Min("0").Max("100000")
}

// Outcome is how training went. A cost is the mean over time of the cluster's
// share of loose GPUs, plus a tenth of the share that waiting jobs ask for.
type Outcome struct {
	Seed random.Seed `json:"seed"`
	// Agreement is how often the agent chose as its teacher did after imitation,
	// on decisions that it had not seen.
	Agreement float64 `json:"agreement"`
	Rounds    int     `json:"rounds"`
	// KeptRound is the round whose weights did best on validation; 0 is imitation alone.
	KeptRound int `json:"kept_round"`
	// The costs are on the test episodes.
	TeacherCost float64 `json:"teacher_cost"`
	AgentCost   float64 `json:"agent_cost"`
}

const (
	// shards is fixed, and not the number of cores, so that sums are taken in
	// the same order everywhere.
	shards          = 2
	batchSize       = 256
	imitationEpochs = 5
	roundDecisions  = 4096
	roundEpochs     = 4
	validateEvery   = 5
	judgedEpisodes  = 8
)

type trainer struct {
	ctx      context.Context
	env      Environment
	seed     random.Seed
	rng      *rand.Rand
	weights  *Weights
	critic   *network
	workers  [shards]*worker
	episodes int // played for training so far
}

// Train returns a trained agent. The same seed gives the same weights on one
// kind of processor, at any number of cores.
func Train(
	ctx context.Context, env Environment, s Settings, seed random.Seed, progress func(done, total int),
) (*Weights, error) {
	t := &trainer{ctx: ctx, env: env, seed: seed, rng: seed.Stream("drr training")}
	t.weights = &Weights{Format: weightsFormat, Version: weightsVersion, Scorer: newNetwork(t.rng, scorerSizes...)}
	t.critic = newNetwork(t.rng, contextFeatures, hidden, numScales)
	for i := range t.workers {
		t.workers[i] = newWorker(t.weights.Scorer, t.critic)
	}
	outcome := &t.weights.Training
	*outcome = Outcome{Seed: seed, Rounds: s.Rounds}
	var err error
	outcome.Agreement, err = t.imitate(s.Imitation, func(epoch int) { progress(epoch, imitationEpochs+s.Rounds) })
	if err != nil {
		return nil, err
	}
	outcome.KeptRound, err = t.improve(s.Rounds, func(round int) {
		progress(imitationEpochs+round, imitationEpochs+s.Rounds)
	})
	if err != nil {
		return nil, err
	}
	for i, p := range t.weights.Scorer.Params { // halves the file
		t.weights.Scorer.Params[i] = math.Round(p*1e6) / 1e6
	}
	outcome.TeacherCost, err = t.judge(Test, teacher)
	if err != nil {
		return nil, err
	}
	outcome.AgentCost, err = t.judge(Test, nil)
	return t.weights, err
}

// playAll plays episodes at once and returns them in order.
func (t *trainer) playAll(split Split, first, count int, act func(number int) actor) ([]*rollout, error) {
	rollouts := make([]*rollout, count)
	var group errgroup.Group
	for i := range rollouts {
		group.Go(func() (err error) {
			rollouts[i], err = play(t.ctx, t.env, Episode{split, first + i}, t.weights, act(first+i))
			return err
		})
	}
	return rollouts, group.Wait()
}

// collect plays training episodes until they have given enough decisions.
func (t *trainer) collect(want int, act func(number int) actor) ([]decision, error) {
	var decisions []decision
	for barren := 0; len(decisions) < want; t.episodes += shards {
		rollouts, err := t.playAll(Training, t.episodes, shards, act)
		if err != nil {
			return nil, err
		}
		had := len(decisions)
		for _, r := range rollouts {
			r.estimateAdvantages(t.critic)
			decisions = append(decisions, r.decisions...)
		}
		const maxBarren = 20
		if len(decisions) == had {
			barren++
			if barren == maxBarren {
				return nil, input.Errorf("this workload leaves the agent nothing to choose between").
					Fix("train on one whose jobs overlap in time and fit several nodes, " +
						"or give none to train on generated ones")
			}
		}
	}
	return decisions, nil
}

func (t *trainer) judge(split Split, act actor) (float64, error) {
	rollouts, err := t.playAll(split, 0, judgedEpisodes, func(int) actor { return act })
	if err != nil {
		return 0, err
	}
	cost := 0.0
	for _, r := range rollouts {
		cost += r.cost / max(r.seconds, 1e-6) / judgedEpisodes
	}
	return cost, nil
}

// epoch takes one optimiser step for each batch of the shuffled decisions.
func (t *trainer) epoch(decisions []decision, o objective, scorer, critic *adam) {
	for batch := range slices.Chunk(t.rng.Perm(len(decisions)), batchSize) {
		var running sync.WaitGroup
		for shard, w := range t.workers {
			running.Go(func() {
				clear(w.scorerGrad)
				clear(w.criticGrad)
				for i := shard; i < len(batch); i += shards {
					w.scorerLoss(&decisions[batch[i]], o)
					w.criticLoss(&decisions[batch[i]])
				}
			})
		}
		running.Wait()
		sum := t.workers[0]
		for _, w := range t.workers[1:] {
			floats.Add(sum.scorerGrad, w.scorerGrad)
			floats.Add(sum.criticGrad, w.criticGrad)
		}
		scorer.step(t.weights.Scorer.Params, sum.scorerGrad) // Adam is blind to their scale
		critic.step(t.critic.Params, sum.criticGrad)
	}
}

func (t *trainer) imitate(count int, progress func(epoch int)) (agreement float64, err error) {
	byTeacher := func(int) actor { return teacher }
	decisions, err := t.collect(count, byTeacher)
	if err != nil {
		return 0, err
	}
	scorer, critic := newAdam(t.weights.Scorer, 3e-3), newAdam(t.critic, 1e-3)
	for epoch := range imitationEpochs {
		if err := t.ctx.Err(); err != nil {
			return 0, err
		}
		t.epoch(decisions[:count], objective{imitation: 1}, scorer, critic)
		progress(epoch + 1)
	}
	unseen, err := t.playAll(Validation, 0, shards, byTeacher)
	if err != nil {
		return 0, err
	}
	agreed, total := 0.0, 0.0
	for _, r := range unseen {
		for i := range r.decisions {
			agreed, total = agreed+indicator(floats.MaxIdx(t.workers[0].score(&r.decisions[i], nil)) == 0), total+1
		}
	}
	return agreed / max(total, 1), nil
}

// improve runs PPO and leaves the weights that did best on validation.
func (t *trainer) improve(rounds int, progress func(round int)) (kept int, err error) {
	params := t.weights.Scorer.Params
	best := slices.Clone(params)
	least, err := t.judge(Validation, nil)
	scorer, critic := newAdam(t.weights.Scorer, 3e-4), newAdam(t.critic, 1e-3)
	for round := 1; round <= rounds && err == nil; round++ {
		var decisions []decision
		decisions, err = t.collect(roundDecisions, func(number int) actor {
			return sampler(random.Seed(uint64(t.seed)<<32 + uint64(number)).Stream("drr exploration"))
		})
		if err != nil {
			break
		}
		standardise(decisions)
		// The teacher's pull is gone by half-way, so that the agent can leave it.
		fade := 1 - float64(round)/float64(rounds)
		for range roundEpochs {
			aim := objective{policy: 1, entropy: 0.02 * fade, imitation: 0.5 * max(0, 2*fade-1)}
			t.epoch(decisions, aim, scorer, critic)
		}
		if round%validateEvery == 0 || round == rounds {
			var cost float64
			cost, err = t.judge(Validation, nil)
			if cost < least {
				least, kept = cost, round
				copy(best, params)
			}
		}
		progress(round)
	}
	copy(params, best)
	return kept, err
}

func standardise(decisions []decision) {
	values := make([]float64, len(decisions))
	for s := range numScales {
		for i := range decisions {
			values[i] = decisions[i].advantage[s]
		}
		mean, deviation := stat.MeanStdDev(values, nil)
		for i := range decisions {
			decisions[i].advantage[s] = (values[i] - mean) / (deviation + 1e-9)
		}
	}
}
