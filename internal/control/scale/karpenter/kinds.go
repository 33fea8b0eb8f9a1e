package karpenter

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/control/scale/karpenter/plan"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// kinds turns the engine's needs into kinds of pod.
type kinds struct {
	books   *plan.Cluster
	cluster *cluster.Cluster
	terms   map[*bool]*plan.Term // by the first of a shared Need.Allowed
	byNeed  []*plan.Kind
	// byShape has those that depend on the rest of the request.
	byShape map[shapePart]*plan.Kind
}

type shapePart struct {
	shape *cluster.Shape
	need  *cluster.Need // nil for the whole
}

func newKinds(books *plan.Cluster, c *cluster.Cluster) *kinds {
	return &kinds{books: books, cluster: c, terms: map[*bool]*plan.Term{}, byShape: map[shapePart]*plan.Kind{}}
}

func (k *kinds) termOf(need *cluster.Need) *plan.Term {
	key := &need.Allowed[0]
	if k.terms[key] == nil {
		k.terms[key] = k.books.NewTerm(need.Allowed)
	}
	return k.terms[key]
}

// isOnePod reports whether a gang must be planned as one, since it must be on one node.
func isOnePod(s *cluster.Shape) bool { return s.Size > 1 && s.Request.Strategy == model.StrictPack }

// whole returns the kind of such a gang.
func (k *kinds) whole(s *cluster.Shape) *plan.Kind {
	key := shapePart{shape: s}
	if k.byShape[key] == nil {
		everyPart := k.cluster.Within(s.Parts[0].Need, func(g *cluster.Group) bool {
			return !slices.ContainsFunc(s.Parts, func(p cluster.Part) bool { return !p.Need.Allowed[g.ID] })
		})
		k.byShape[key] = k.books.NewKind(plan.Kind{Resources: s.Sum, Any: k.termOf(everyPart)})
	}
	return k.byShape[key]
}

// of returns the kind of one part of a shape.
func (k *kinds) of(s *cluster.Shape, need *cluster.Need) *plan.Kind {
	apart, choosy := keepsApart(s, need), len(s.Request.Where) > 1 || need.Likings != nil
	if !apart && !choosy {
		kind := dense.At(&k.byNeed, need.ID)
		if *kind == nil {
			*kind = k.books.NewKind(plan.Kind{Resources: need.Resources, Any: k.termOf(need)})
		}
		return *kind
	}
	key := shapePart{s, need}
	if k.byShape[key] == nil {
		kind := plan.Kind{Resources: need.Resources, Any: k.termOf(need)}
		if apart {
			kind.Apart = 1 + s.ID
		}
		if choosy {
			kind.Terms = k.relaxations(need, s.Request.Where)
		}
		k.byShape[key] = k.books.NewKind(kind)
	}
	return k.byShape[key]
}

// keepsApart reports whether two such pods cannot share a node.
func keepsApart(s *cluster.Shape, need *cluster.Need) bool {
	pod := need.Pod
	return need.Exclusive || s.Size > 1 && s.Request.Strategy == model.StrictSpread ||
		pod != nil && (len(pod.Ports) > 0 || pod.Shuns(pod))
}

// relaxations returns what Karpenter tries for a pod, in turn. It takes the heaviest preference and soft taints for
// rules. It then drops the required terms one by one down to the last, then the preferences, and then those taints.
func (k *kinds) relaxations(need *cluster.Need, required []model.Selector) (terms []*plan.Term) {
	var preferred []model.Preference
	if need.Pod != nil {
		preferred = slices.Clone(need.Pod.PreferredNodes)
		slices.SortStableFunc(preferred, func(a, b model.Preference) int { return cmp.Compare(b.Weight, a.Weight) })
	}
	preferred = append(preferred, model.Preference{})
	if len(required) == 0 {
		required = []model.Selector{nil}
	}
	add := func(term, liked model.Selector, avoidsSoftTaints bool) {
		terms = append(terms, k.termOf(k.cluster.Within(need, func(g *cluster.Group) bool {
			avoided := avoidsSoftTaints && term.Untolerated(g.Labels[model.SoftTaints]) > 0
			return !avoided && term.Matches(g.Labels) && liked.Matches(g.Labels)
		})))
	}
	for _, term := range required {
		add(term, preferred[0].Nodes, true)
	}
	last := required[len(required)-1]
	for _, p := range preferred[1:] {
		add(last, p.Nodes, true)
	}
	add(last, nil, false)
	return slices.Compact(terms)
}

// appendPods adds the pods of so many jobs of a shape, as copies of a batch.
func (k *kinds) appendPods(pods []plan.Batch, s *cluster.Shape, jobs int, b plan.Batch) []plan.Batch {
	if isOnePod(s) {
		b.Kind, b.Count = k.whole(s), jobs
		return append(pods, b)
	}
	for _, part := range s.Parts {
		b.Kind, b.Count = k.of(s, part.Need), jobs*part.Count
		pods = append(pods, b)
	}
	return pods
}
