package model

import (
	"slices"
	"strconv"
	"strings"
)

// Match is one condition on a node's labels. Slurm features and Kubernetes
// taints are written as labels too.
type Match struct {
	Key string
	// Values lists what the label may be. Empty means that it need only exist.
	Values []string
	// A node without the label meets every IsNot and every Tolerates.
	Op MatchOp
}

// MatchOp says how a label is compared with the values.
type MatchOp string

// The kinds of Match.
const (
	Is    MatchOp = ""
	IsNot MatchOp = "not"
	// Above and Below compare whole numbers.
	Above MatchOp = "above"
	Below MatchOp = "below"
	// Tolerates holds if each taint in the label matches one of the values, in
	// which a key, value or effect may be "*".
	Tolerates MatchOp = "tolerates"
)

// Names that come from Kubernetes.
const (
	// Taints is the label that lists a node's taints: KEY=VALUE:EFFECT, with commas.
	Taints = "(taints)"
	// SoftTaints lists in the same way those that only count against the node in a score.
	SoftTaints = "(soft taints)"
	// Hostname is the label that holds a node's own name, unless its Member says otherwise.
	Hostname = "kubernetes.io/hostname"
	// NodeName is the label that always does.
	NodeName = "(name)"
	// Zone is the label that holds a node's.
	Zone = "topology.kubernetes.io/zone"
	// Namespace is the label that holds a pod's.
	Namespace = "(namespace)"
	// Pods is the named resource that limits how many bundles a node holds.
	Pods = "pods"
	// Disk is the named resource that stands for ephemeral storage, in GiB.
	Disk = "GiB of ephemeral storage"
)

// Selector is a list of conditions that must all hold.
type Selector []Match

// Matches reports whether a node with these labels meets every condition.
func (s Selector) Matches(labels map[string]string) bool {
	return !slices.ContainsFunc(s, func(m Match) bool { return !m.holds(labels) })
}

// MatchesLabels is Matches whatever the node's taints.
func (s Selector) MatchesLabels(labels map[string]string) bool {
	return !slices.ContainsFunc(s, func(m Match) bool { return m.Op != Tolerates && !m.holds(labels) })
}

// Untolerated counts those of a list of taints that repel the selector. One that does not speak of taints ignores them.
func (s Selector) Untolerated(taints string) (count int) {
	if taints == "" {
		return 0
	}
	for taint := range strings.SplitSeq(taints, ",") {
		if slices.ContainsFunc(s, func(m Match) bool { return m.Op == Tolerates && !m.tolerates(taint) }) {
			count++
		}
	}
	return count
}

func (m Match) holds(labels map[string]string) bool {
	value, has := labels[m.Key]
	switch m.Op {
	case Tolerates:
		repels := func(taint string) bool { return !m.tolerates(taint) }
		return !has || !slices.ContainsFunc(strings.Split(value, ","), repels)
	case Above, Below:
		n, err := strconv.Atoi(value)
		bound, boundErr := strconv.Atoi(strings.Join(m.Values, ","))
		return err == nil && boundErr == nil && n != bound && (n > bound) == (m.Op == Above)
	}
	return (has && (len(m.Values) == 0 || slices.Contains(m.Values, value))) != (m.Op == IsNot)
}

func (m Match) tolerates(taint string) bool {
	parts := func(s string) (key, value, effect string) {
		key, s, _ = strings.Cut(s, "=")
		value, effect, _ = strings.Cut(s, ":")
		return key, value, effect
	}
	key, value, effect := parts(taint)
	return slices.ContainsFunc(m.Values, func(toleration string) bool {
		k, v, e := parts(toleration)
		return (k == "*" || k == key) && (v == "*" || v == value) && (e == "*" || e == effect)
	})
}
