package kubernetes

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// This file reads which nodes a pod accepts.

type nodeTerm struct{ MatchExpressions, MatchFields []expression }

type preferredNodes struct {
	Weight     text
	Preference nodeTerm
}

// operators has those of an expression. In and Exists are the zero value.
var operators = map[text]model.MatchOp{
	"NotIn": model.IsNot, "DoesNotExist": model.IsNot, "Gt": model.Above, "Lt": model.Below,
}

// nothing is met by no node and no pod, since it names a label that none can have.
var nothing = model.Match{Key: "(nothing)"}

func (e expression) match() model.Match {
	m := model.Match{Key: string(e.Key), Op: operators[e.Operator]}
	for _, value := range e.Values {
		m.Values = append(m.Values, string(value))
	}
	return m
}

// equalTo returns the selector of some exact labels.
func equalTo(labels map[string]text) (s model.Selector) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		s = append(s, model.Match{Key: key, Values: []string{string(labels[key])}})
	}
	return s
}

// selector returns the conditions of a term. In Kubernetes an empty term is met by no node.
func (t nodeTerm) selector() (s model.Selector) {
	for _, e := range slices.Concat(t.MatchExpressions, t.MatchFields) {
		if e.Key == "metadata.name" {
			e.Key = model.NodeName
		}
		s = append(s, e.match())
	}
	if s == nil {
		return model.Selector{nothing}
	}
	return s
}

// placing is a pod's selector, required affinity and tolerations.
type placing struct {
	selector    map[string]text
	affinity    []nodeTerm
	tolerations []taint
}

func (spec *podSpec) placing() placing {
	return placing{spec.NodeSelector, spec.Affinity.NodeAffinity.Required.NodeSelectorTerms, spec.Tolerations}
}

func (p placing) where() []model.Selector {
	tolerates := model.Match{Key: model.Taints, Op: model.Tolerates}
	for _, t := range p.tolerations {
		if t.Operator == "Exists" {
			t.Value = "*"
		}
		tolerates.Values = append(tolerates.Values, string(cmp.Or(t.Key, "*")+"="+t.Value+":"+cmp.Or(t.Effect, "*")))
	}
	slices.Sort(tolerates.Values)
	always := append(model.Selector{tolerates}, equalTo(p.selector)...)
	var where []model.Selector
	for _, term := range p.affinity {
		where = append(where, slices.Concat(always, term.selector()))
	}
	if where == nil {
		return []model.Selector{always}
	}
	return where
}

// gangOf returns the request for so many pods of each kind. If they accept different nodes, each bundle says which.
func gangOf(kinds []*model.Request, counts map[*model.Request]int) model.Request {
	gang := model.Request{Group: true}
	differs := func(r *model.Request) bool { return !reflect.DeepEqual(r.Where, kinds[0].Where) }
	alike := !slices.ContainsFunc(kinds, differs)
	if alike {
		gang.Where = kinds[0].Where
	}
	for _, r := range kinds {
		b := r.Bundles[0]
		b.Count = counts[r]
		if !alike {
			b.Where = r.Where
		}
		gang.Bundles = append(gang.Bundles, b)
	}
	return gang
}
