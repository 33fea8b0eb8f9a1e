package control

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
)

// Catalog lists the components. The first policy and the first autoscaler are the defaults.
type Catalog struct {
	Policies         List[*Policy]
	Placements       List[*Placement]
	Autoscalers      List[*Autoscaler]
	DefaultPlacement *Placement
	// Parts are wired in this order, which is also that of their notes.
	Parts []*Part
}

// List is components of one kind. Their names ignore case, hyphens and underscores.
type List[T interface{ names() (name, alias string) }] []T

func (p *Policy) names() (name, alias string)     { return p.Name, p.Alias }
func (p *Placement) names() (name, alias string)  { return p.Name, p.Alias }
func (a *Autoscaler) names() (name, alias string) { return a.Name, a.Alias }

// Names lists the names, without the aliases.
func (l List[T]) Names() []string {
	all := make([]string, len(l))
	for i, component := range l {
		all[i], _ = component.names()
	}
	return all
}

// Find returns the component with a name, or an error that calls it a kind.
func (l List[T]) Find(kind, asked string) (found T, err error) {
	for _, component := range l {
		name, alias := component.names()
		if sameName(name, asked) || alias != "" && sameName(alias, asked) {
			return component, nil
		}
	}
	return found, input.Unknown(kind, asked, l.Names())
}

// Where returns the components that pass a test.
func (l List[T]) Where(test func(T) bool) List[T] {
	return slices.DeleteFunc(slices.Clone(l), func(component T) bool { return !test(component) })
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func sameName(a, b string) bool {
	return strings.EqualFold(separators.Replace(a), separators.Replace(b))
}

// Names is the settings that choose among the components.
type Names struct {
	Policy, Placement, Autoscaler string

	catalog *Catalog
}

// Declare implements config.Section.
func (n *Names) Declare(k config.Keys) {
	c := n.catalog
	k.Add("policy", &n.Policy, "which job runs, and when").Suggest(c.Policies.Names()).Default(c.Policies[0].Name)
	k.Add("placement", &n.Placement,
		"which node and GPU a job gets; the default is the policy's own, or "+c.DefaultPlacement.Name).
		Suggest(c.Placements.Names())
	k.Add("autoscaler.name", &n.Autoscaler, "which nodes to buy and release; the default is "+c.defaultAutoscalers()).
		Suggest(c.Autoscalers.Names()).Main()
}

// defaultAutoscalers says which is the default when. The first of the list yields to any that the inputs imply.
func (c *Catalog) defaultAutoscalers() string {
	var cases []string
	for _, a := range c.Autoscalers {
		if a.ImpliedIf != "" {
			cases = append(cases, a.Name+" if "+a.ImpliedIf)
		}
	}
	return strings.Join(append(cases, c.Autoscalers[0].Name+" if a node type has a max, or else none"), ", ")
}

// NamesPolicy reports whether the settings name a policy, in any spelling that the catalog takes.
func (n *Names) NamesPolicy(p *Policy) bool {
	named, _ := n.catalog.Policies.Find("policy", n.Policy)
	return named == p
}

// NamesAutoscaler is NamesPolicy for an autoscaler. It is false for one that is only the default.
func (n *Names) NamesAutoscaler(a *Autoscaler) bool {
	named, _ := n.catalog.Autoscalers.Find("autoscaler", n.Autoscaler)
	return named == a
}

// Sections returns the settings of the inputs and of every component.
func (c *Catalog) Sections() []config.Section {
	all := append(slices.Clone(assemble.Sections), &Names{catalog: c})
	for _, p := range c.Policies {
		all = append(all, p.Settings...)
	}
	for _, p := range c.Placements {
		all = append(all, p.Settings...)
	}
	for _, p := range c.Parts {
		all = append(all, p.Settings...)
	}
	return all
}

// Choice is the components that a run has of those that exclude one another.
type Choice struct {
	Policy *Policy
	// Placement is nil for the policy's default.
	Placement  *Placement
	Autoscaler *Autoscaler

	catalog *Catalog
	// nodesBy is the policy that was named as the placement, as results name one that ChoosesNodes.
	nodesBy *Policy
}

// Choose finds the components that the settings name.
func (c *Catalog) Choose(values *config.Values) (Choice, error) {
	names, chosen := config.Get[Names](values), Choice{catalog: c}
	var policyErr, autoscalerErr, placementErr error
	chosen.Policy, policyErr = c.Policies.Find("policy", names.Policy)
	chosen.Autoscaler, autoscalerErr = c.Autoscalers.Find("autoscaler", cmp.Or(names.Autoscaler, c.Autoscalers[0].Name))
	if p, _ := c.Policies.Find("policy", names.Placement); p != nil && p.ChoosesNodes {
		chosen.nodesBy = p
	} else if names.Placement != "" {
		chosen.Placement, placementErr = c.Placements.Find("placement", names.Placement)
	}
	return chosen, cmp.Or(policyErr, autoscalerErr, placementErr)
}

// Amendments returns the components' changes to the inputs.
func (c Choice) Amendments() []assemble.Step {
	steps := []assemble.Step{c.Autoscaler.Amend}
	if c.Policy.ReservesNodes {
		steps = append(steps, assemble.SplitMachine)
	}
	for _, p := range c.catalog.Parts {
		steps = append(steps, p.Amend)
	}
	steps = append(steps, c.Policy.Amend)
	return slices.DeleteFunc(steps, func(s assemble.Step) bool { return s == nil })
}
