package drr

import (
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Split is one of three sets of episodes that share no jobs.
type Split int

// The agent learns on Training, what it learned is kept if it holds on
// Validation, and it is reported on Test.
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

// Environment makes an episode. It is called from several goroutines.
type Environment func(Episode) Player

// Player plays one episode to its end, afresh at each call.
type Player func(*control.Placement) (*result.Result, error)

// Settings is the drr.* keys that concern training.
type Settings struct {
	Imitation, Rounds int
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k = k.Under("drr.")
	k.Add("imitation", &s.Imitation, "how many of best fit's decisions 'rehearse train' imitates").
		Default("50000").Min("100").Max("1000000")
	k.Add("rounds", &s.Rounds, "how many rounds of improvement follow").Default("500").Min("0").Max("100000")
}

// Outcome is how training went. A cost is the share of GPU time that is idle in
// slivers, stranded or scattered. In weights of version 1 it is the share of loose
// GPUs, plus a tenth of the share that waiting jobs ask for.
type Outcome struct {
	Seed random.Seed `json:"seed"`
	// Agreement is how often the agent chose as its teacher did late in imitation,
	// on decisions that it had not seen.
	Agreement float64 `json:"agreement"`
	Rounds    int     `json:"rounds"`
	// KeptRound is the round whose weights were kept; 0 is imitation alone.
	KeptRound int `json:"kept_round"`
	// The costs are means over the test episodes.
	TeacherCost float64 `json:"teacher_cost"`
	AgentCost   float64 `json:"agent_cost"`
}

const judgedEpisodes = 32

// Train returns a trained agent. The same seed gives the same weights on one
// kind of processor, at any number of cores.
func Train(env Environment, s Settings, seed random.Seed, progress func(done, total int)) (*Weights, error) {
	taught, episodes, err := imitate(env, s.Imitation)
	if err != nil {
		return nil, err
	}
	outcome := Outcome{Seed: seed, Rounds: s.Rounds, Agreement: float64(taught.agreed) / float64(taught.examined)}
	walk := newSearch(taught, seed.Stream("drr training"))
	kept := walk.weights()
	for round := range s.Rounds {
		progress(round, s.Rounds)
		step := firstStep * float64(s.Rounds-round) / float64(s.Rounds)
		if err := walk.round(env, episodes+round*pairsARound, step); err != nil {
			return nil, err
		}
	}
	validated, err := judge(env, Validation, placementWith(walk.weights()), placementWith(kept))
	if err != nil {
		return nil, err
	}
	if validated.gain > 0 {
		kept, outcome.KeptRound = walk.weights(), s.Rounds
	}
	tested, err := judge(env, Test, placementWith(kept), place.Tightest)
	if err != nil {
		return nil, err
	}
	outcome.AgentCost, outcome.TeacherCost = tested.idle, tested.rivalIdle
	return newWeights(kept, outcome), nil
}

// imitate has the teacher play training episodes until a pupil has seen enough decisions.
func imitate(env Environment, decisions int) (_ *pupil, episodes int, _ error) {
	const maxBarren = 40 // episodes in a row
	p := &pupil{wanted: decisions}
	for barren := 0; p.lessons < p.wanted; episodes++ {
		had := p.lessons
		if _, err := env(Episode{Training, episodes})(p.placement()); err != nil {
			return nil, 0, err
		}
		barren++
		if p.lessons > had {
			barren = 0
		}
		if barren == maxBarren {
			return nil, 0, input.Errorf("this workload leaves the agent nothing to choose between").
				Fix("train on one whose jobs overlap in time and fit several nodes, " +
					"or give none to train on generated ones")
		}
	}
	return p, episodes, nil
}

// verdict is means over episodes: a placement's gain over a rival, and the idle share of each.
type verdict struct{ gain, idle, rivalIdle float64 }

func judge(env Environment, split Split, placement, rival *control.Placement) (v verdict, _ error) {
	var costs [judgedEpisodes][2]cost
	err := each(judgedEpisodes, func(i int) (err error) {
		costs[i], err = compare(env(Episode{split, i}), placement, rival)
		return err
	})
	for _, c := range costs {
		v.gain += c[0].gainOver(c[1]) / judgedEpisodes
		v.idle += c[0].idleShare() / judgedEpisodes
		v.rivalIdle += c[1].idleShare() / judgedEpisodes
	}
	return v, err
}

func placementWith(weights vector) *control.Placement {
	return placementOf(func(b *control.Builder) cluster.Chooser { return newAgent(b, weights) })
}

// each does count pieces of work, on all cores.
func each(count int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}
