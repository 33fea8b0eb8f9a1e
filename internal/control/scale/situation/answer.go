package situation

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/scale/decide"
)

// Rules is an autoscaler's decision, and the keys that only it fills in.
type Rules struct {
	decide      func(*decide.Situation) decide.Decision
	addOwnKeys  func(*Answer, *Case, *decide.Decision)
	needsPrices bool
}

// The rules of each autoscaler.
var (
	RayV2    = Rules{decide.RayV2, (*Answer).addV2Keys, false}
	RayV1    = Rules{decide.RayV1, (*Answer).addV1Keys, false}
	Cheapest = Rules{decide.Cheapest, (*Answer).addV2Keys, true}
)

// Answer is a decision as JSON. Keys that an autoscaler does not have are left out.
type Answer struct {
	Launch            map[string]int          `json:"launch"`
	Terminate         map[string]decide.Cause `json:"terminate,omitzero"`
	Unfulfilled       []shape                 `json:"unfulfilled"`
	Infeasible        []shape                 `json:"infeasible,omitzero"`
	UnfulfilledGroups []int                   `json:"unfulfilled_groups,omitzero"`
	RequestUnmet      *bool                   `json:"request_resources_unfulfilled,omitempty"`
	Why               []string                `json:"why,omitzero"`
}

// Answer returns the *Answer to a situation that is given as JSON. With why, it adds the reasons.
func (r Rules) Answer(situation []byte, why bool) (any, error) {
	c, err := Parse(situation)
	if err != nil {
		return nil, err
	}
	if r.needsPrices && !slices.ContainsFunc(c.Types, func(t decide.Type) bool { return t.Price != nil }) {
		return nil, input.Errorf("no type has a price").In("node_types").Fix("give each a `price` per hour")
	}
	d := r.decide(&c.Situation)
	if len(d.Launch)+len(d.Deferred)+len(c.Nodes) >= input.MaxNodes {
		return nil, input.Errorf("the answer needs %d nodes or more", input.MaxNodes).
			Fix("lower max_workers or the demand")
	}
	a := &Answer{Launch: map[string]int{}, Unfulfilled: merged(d.Unfulfilled)}
	for _, p := range d.Launch {
		a.Launch[c.Types[p.Type].Name]++
	}
	r.addOwnKeys(a, c, &d)
	if why {
		a.Why = c.reasons(&d)
	}
	return a, nil
}

func (a *Answer) addV1Keys(c *Case, d *decide.Decision) {
	feasible := func(s decide.Shape) bool { return c.Feasible(s.Bundle) }
	a.Infeasible = merged(slices.DeleteFunc(slices.Clone(d.Unfulfilled), feasible))
}

func (a *Answer) addV2Keys(c *Case, d *decide.Decision) {
	a.RequestUnmet = &d.RequestUnmet
	a.Terminate, a.UnfulfilledGroups = map[string]decide.Cause{}, []int{}
	for _, r := range d.Remove {
		a.Terminate[c.IDs[r.Node]] = r.Cause
	}
	for i, n := range d.Stuck {
		if n > 0 {
			a.UnfulfilledGroups = append(a.UnfulfilledGroups, i)
		}
	}
}

// merged sorts shapes and joins the equal ones.
func merged(list []decide.Shape) []shape {
	list = slices.Clone(list)
	slices.SortFunc(list, func(a, b decide.Shape) int { return decide.Compare(a.Bundle, b.Bundle) })
	shapes := []shape{}
	for i, s := range list {
		if i == 0 || decide.Compare(s.Bundle, list[i-1].Bundle) != 0 {
			shapes = append(shapes, shape{s.Resources(), new(int)})
		}
		*shapes[len(shapes)-1].Count += s.Count
	}
	return shapes
}
