package calibrate

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/evidence"
)

// timesNoise is how much more waiting must speak for a rule in the record than in a replay.
const timesNoise = 2

// finder looks for one kind of rule in some waiting.
type finder func(evidence.Unexplained) []evidence.Rule

// noise is what passes for a rule in a replay, where there is none: the
// work of the scheduler's own order and reservations, and of fragmentation.
type noise struct {
	waiting evidence.Unexplained
	// seconds is the most waiting that such a rule explains, by the name of its finder.
	seconds map[string]float64
}

func newNoise(replay *evidence.Log) *noise {
	return &noise{replay.Unexplained(), map[string]float64{}}
}

// above returns the rules in some waiting that explain far more than any that the same finder sees in the replay.
func (n *noise) above(name string, find finder, waiting evidence.Unexplained) []evidence.Rule {
	if _, known := n.seconds[name]; !known {
		n.seconds[name] = 0
		for _, r := range find(n.waiting) {
			n.seconds[name] = max(n.seconds[name], r.Waiting)
		}
	}
	least := timesNoise * n.seconds[name]
	return slices.DeleteFunc(find(waiting), func(r evidence.Rule) bool { return r.Waiting < least })
}
