package drr

import "github.com/rehearse/rehearse/internal/engine/cluster"

// The situations of a decision. Each holds to a degree from 0 to 1, and adds weights of its own by that degree.
const (
	always     = iota
	takesShare // the bundle takes part of a GPU
	takesNoGPU
	busy    // the share of the cluster's GPUs that is allocated, squared
	backlog // 0 if no other job waits, and a half if 8 do

	numSituations
)

// situationNames are the keys of stored weights.
var situationNames = [numSituations]string{
	always: "always", takesShare: "takes_share", takesNoGPU: "takes_no_gpu", busy: "busy", backlog: "backlog",
}

// matrix is all that an agent learns: a weight for each feature in each situation.
type matrix [numSituations]vector

// weightsFor returns the weights that hold for a bundle now.
func (a *agent) weightsFor(need *cluster.Need) (weights vector) {
	allocated, others := float64(a.c.Allocated)/float64(max(a.c.GPU, 1)), 0.0
	if a.ages.view != nil {
		others = float64(max(0, a.ages.view.Admitted()-1))
	}
	degrees := [numSituations]float64{
		always: 1, takesShare: indicator(need.Share > 0), takesNoGPU: indicator(need.GPU == 0),
		busy: allocated * allocated, backlog: others / (others + 8),
	}
	for s, degree := range degrees {
		weights.addScaled(degree, &a.learned[s])
	}
	return weights
}
