package model

import "slices"

// Match is one condition on a node's labels. Slurm features and Kubernetes
// taints are written as labels too.
type Match struct {
	Key string
	// Values lists what the label may be. Empty means that it need only exist.
	Values []string
	// Op is Is or IsNot. A node without the label meets every IsNot.
	Op MatchOp
}

// MatchOp says whether a Match must hold or must not.
type MatchOp string

// The two senses of a Match.
const (
	Is    MatchOp = ""
	IsNot MatchOp = "not"
)

// Selector is a list of conditions that must all hold.
type Selector []Match

// Matches reports whether a node with these labels meets every condition.
func (s Selector) Matches(labels map[string]string) bool {
	for _, m := range s {
		value, has := labels[m.Key]
		holds := has && (len(m.Values) == 0 || slices.Contains(m.Values, value))
		if holds == (m.Op == IsNot) {
			return false
		}
	}
	return true
}
