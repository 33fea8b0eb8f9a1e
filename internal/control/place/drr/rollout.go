package drr

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// The two scales on which the agent is rewarded.
const (
	nodeScale    = iota // minus the change in the chosen node's looseness
	clusterScale        // minus the cluster's looseness and backlog until the next decision
	numScales
)

var discounts = [numScales]float64{nodeScale: 0.9, clusterScale: 0.995}

// decision is one choice that the agent made, and what came of it.
type decision struct {
	choices []features // the teacher's first
	chosen  int
	logProb float64 // of the chosen one, at the time

	reward, advantage, target [numScales]float64
}

// rollout watches one episode. It keeps the decisions of gangs that started,
// since those of a gang that was undone had no effect.
type rollout struct {
	pending, decisions []decision
	// cost sums the cluster-scale cost over seconds, in all and since the last decision.
	cost, seconds, recentCost, recentSeconds float64
}

// actor makes an episode's choices, given the probability that the agent gives each.
type actor func(p []float64) int

func teacher([]float64) int { return 0 }

func sampler(rng *rand.Rand) actor {
	return func(p []float64) int {
		left := rng.Float64()
		for i := range p {
			left -= p[i]
			if left < 0 {
				return i
			}
		}
		return len(p) - 1
	}
}

// softmax turns scores into probabilities, in place.
func softmax(p []float64) []float64 {
	top, sum := slices.Max(p), 0.0
	for i := range p {
		p[i] = math.Exp(p[i] - top)
		sum += p[i]
	}
	for i := range p {
		p[i] = max(p[i]/sum, 1e-300) // its logarithm is taken
	}
	return p
}

// play runs an episode until its last arrival, since an emptying cluster teaches
// nothing. With a nil actor the agent takes its best score and nothing is recorded.
func play(ctx context.Context, env Environment, ep Episode, w *Weights, act actor) (*rollout, error) {
	e, agent, err := env(ep, w)
	if err != nil {
		return nil, err
	}
	r := &rollout{}
	e.Watch(r)
	if act != nil {
		agent.placer.Begin = func() { r.pending = r.pending[:0] }
		agent.pick = func(choices []choice, described []features, scores []float64) int {
			p := softmax(scores)
			d := decision{chosen: act(p), choices: slices.Clone(described)}
			d.logProb = math.Log(p[d.chosen])
			d.reward[nodeScale] = -choices[d.chosen].change
			r.pending = append(r.pending, d)
			return d.chosen
		}
	}
	for e.MoreToCome() && e.Step() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	r.rewardLast(e.World().View())
	return r, e.World().Err()
}

func (r *rollout) Observe(v engine.View, ev engine.Event) {
	if ev.Kind != engine.Started {
		return
	}
	for _, d := range r.pending {
		r.rewardLast(v)
		r.decisions = append(r.decisions, d)
	}
	r.pending = r.pending[:0]
}

func (r *rollout) rewardLast(v engine.View) {
	if len(r.decisions) > 0 {
		mean := clusterCost(v)
		if r.recentSeconds > 0 {
			mean = r.recentCost / r.recentSeconds
		}
		r.decisions[len(r.decisions)-1].reward[clusterScale] = -mean
	}
	r.recentCost, r.recentSeconds = 0, 0
}

func (r *rollout) Elapse(v engine.View, to model.Time) {
	seconds := (to - v.Now()).Seconds()
	cost := clusterCost(v) * seconds
	r.cost += cost
	r.seconds += seconds
	r.recentCost += cost
	r.recentSeconds += seconds
}

// clusterCost is the share of GPUs that are loose, plus a tenth of the share
// that waiting jobs ask for.
func clusterCost(v engine.View) float64 {
	var loose, queued model.Amount
	for _, n := range v.Inventory().Nodes {
		loose += place.Looseness(n)
	}
	for _, q := range v.Queues() {
		for class := range q.Classes {
			queued += class.Shape().Sum.GPU * model.Amount(class.Admitted())
		}
	}
	gpus := max(v.Inventory().GPU.Float(), 1)
	return loose.Float()/gpus + 0.1*min(1, queued.Float()/gpus)
}

// estimateAdvantages fills in generalised advantage estimates and the critic's
// targets. The critic predicts a return times one minus its discount, so that
// both scales are of the size of a reward.
func (r *rollout) estimateAdvantages(critic *network) {
	const lambda = 0.95
	t := critic.newTape()
	var next, running [numScales]float64
	for i := len(r.decisions) - 1; i >= 0; i-- {
		d := &r.decisions[i]
		predicted := critic.forward(t, d.choices[0][:contextFeatures])
		for s, discount := range discounts {
			value := predicted[s] / (1 - discount)
			if i == len(r.decisions)-1 { // the episode was cut short, not ended
				next[s] = value
			}
			running[s] = d.reward[s] + discount*next[s] - value + discount*lambda*running[s]
			d.advantage[s] = running[s]
			d.target[s] = (value + running[s]) * (1 - discount)
			next[s] = value
		}
	}
}
