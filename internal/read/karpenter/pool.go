package karpenter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/base/plural"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/manifest"
)

// Policy says which nodes a pool gives up to save money.
type Policy string

// The policies.
const (
	WhenEmpty         Policy = "WhenEmpty"
	WhenUnderutilized Policy = "WhenEmptyOrUnderutilized"
	Balanced          Policy = "Balanced"
)

// NodePool is one pool, with Karpenter's defaults filled in.
type NodePool struct {
	Name   string
	Weight int
	Limits []Limit
	// MinValues is how many different values of some labels a claim's types must have.
	MinValues map[string]int
	// Replicas is nil unless the pool is static, and so keeps that many nodes.
	Replicas *int
	// OnAWS is set if launches follow AWS's rules, and not price alone.
	OnAWS bool
	// StandIn is set for the pool that stands for a cluster file's own types.
	StandIn bool

	Policy  Policy
	Budgets []Budget
	// These may be Never. Grace bounds how long protected pods hold up an expired node.
	ConsolidateAfter, ExpireAfter, Grace model.Time

	requirements model.Selector
	labels       map[string]string // with the taints
	class        nodeClass
}

type requirement struct {
	Key, Operator, MinValues scalar
	Values                   []scalar
}

type poolObject struct {
	Spec struct {
		Weight, Replicas scalar
		Limits           map[string]scalar
		Disruption       struct {
			ConsolidationPolicy, ConsolidateAfter scalar
			ExpireAfter                           scalar // where v1beta1 has it
			Budgets                               []budgetObject
		}
		Template struct {
			Metadata struct{ Labels, Annotations map[string]scalar }
			Spec     struct {
				Requirements                        []requirement
				Taints                              []struct{ Key, Value, Effect scalar }
				NodeClassRef                        struct{ Kind, Name scalar }
				ExpireAfter, TerminationGracePeriod scalar
				Kubelet                             *kubeletObject // where v1beta1 has it
			}
		}
	}
}

func (s *Site) readPool(m *model.Manifest, all model.Manifests) (*NodePool, error) {
	var o poolObject
	f := &fields{of: m}
	f.decode(&o)
	if m.Name == "" {
		f.fail("", input.Errorf("it has no name").Fix("give it a metadata.name"))
	}
	template, disruption := &o.Spec.Template.Spec, &o.Spec.Disruption
	policy, expiry := disruption.ConsolidationPolicy, cmp.Or(template.ExpireAfter, disruption.ExpireAfter)
	p := &NodePool{
		Name: m.Name, StandIn: isStandIn(m), MinValues: map[string]int{},
		Weight:           value(f, "weight", o.Spec.Weight, readWeight, 0),
		Policy:           value(f, "consolidationPolicy", policy, readPolicy, WhenUnderutilized),
		ConsolidateAfter: value(f, "consolidateAfter", disruption.ConsolidateAfter, readSpan, 0),
		ExpireAfter:      value(f, "expireAfter", expiry, readLifetime, 720*model.Hour),
		Grace:            value(f, "terminationGracePeriod", template.TerminationGracePeriod, readSpan, model.Never),
		Budgets:          readBudgets(f, disruption.Budgets),
		Limits:           readLimits(f, o.Spec.Limits),
		labels:           manifest.Texts(o.Spec.Template.Metadata.Labels),
	}
	if o.Spec.Replicas != "" {
		p.Replicas = new(value(f, "replicas", o.Spec.Replicas, parse.Count, 0))
	}
	if o.Spec.Template.Metadata.Annotations["karpenter.sh/do-not-disrupt"] == "true" {
		p.ConsolidateAfter = model.Never
	}
	for _, r := range template.Requirements {
		p.addRequirement(f, r)
	}
	p.labels[PoolLabel] = p.Name
	for _, t := range template.Taints {
		p.addTaint(string(t.Key+"="+t.Value+":"+t.Effect), t.Effect == "PreferNoSchedule")
	}
	if f.err != nil {
		return nil, f.err
	}
	var err error
	p.class, err = s.readClass(all, string(template.NodeClassRef.Kind), string(template.NodeClassRef.Name))
	if template.Kubelet != nil {
		p.class.kubelet = readKubelet(f, template.Kubelet)
	}
	p.OnAWS = p.class.isAWS() && !p.StandIn
	return p, cmp.Or(err, f.err)
}

func (p *NodePool) addTaint(taint string, soft bool) {
	label := model.Taints
	if soft {
		label = model.SoftTaints
	}
	p.labels[label] = strings.TrimPrefix(p.labels[label]+","+taint, ",")
}

func (p *NodePool) addRequirement(f *fields, r requirement) {
	field := "the requirement on " + string(r.Key)
	match, err := r.match()
	f.fail(field, err)
	p.requirements = append(p.requirements, match)
	if least := value(f, field, r.MinValues, parse.Count, 0); least > 1 {
		p.MinValues[match.Key] = max(p.MinValues[match.Key], least) // as Karpenter joins requirements
	}
}

// aliases maps the labels of old releases to today's.
var aliases = map[scalar]scalar{
	"beta.kubernetes.io/instance-type": TypeLabel, "beta.kubernetes.io/arch": archLabel,
	"beta.kubernetes.io/os": osLabel, "failure-domain.beta.kubernetes.io/zone": model.Zone,
}

func (r requirement) match() (model.Match, error) {
	m := model.Match{Key: string(cmp.Or(aliases[r.Key], r.Key)), Values: texts(r.Values)}
	operators := []string{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"}
	switch op := string(r.Operator); {
	case !slices.Contains(operators, op):
		return m, input.Unknown("operator", op, operators)
	case op == "In" && len(m.Values) == 0:
		return m, input.Errorf("In has no values").Fix("list some, or write Exists")
	case op == "In":
	case op == "NotIn":
		m.Op = model.IsNot
		m.Values = append(m.Values, "(nothing)") // no values would mean any
	case op == "Exists":
		m.Values = nil
	case op == "DoesNotExist":
		m.Op, m.Values = model.IsNot, nil
	default:
		return compared(m, op)
	}
	return m, nil
}

// compared completes a match whose operator is Gt, Lt, Gte or Lte.
func compared(m model.Match, op string) (model.Match, error) {
	bound, err := parse.Int(strings.Join(m.Values, " "))
	if err != nil {
		return m, input.Errorf("%s needs one whole number", op).Fix(`write values: ["4"]`)
	}
	m.Op = model.Above
	if strings.HasPrefix(op, "L") {
		m.Op = model.Below
	}
	m.Values = []string{strconv.Itoa(bound + map[string]int{"Gte": -1, "Lte": 1}[op])}
	return m, nil
}

func readPolicy(written string) (Policy, error) {
	if written == "WhenUnderutilized" { // its name in v1beta1
		return WhenUnderutilized, nil
	}
	names := []string{string(WhenEmpty), string(WhenUnderutilized), string(Balanced)}
	for _, name := range names {
		if strings.EqualFold(name, written) {
			return Policy(name), nil
		}
	}
	return "", input.Unknown("consolidation policy", written, names)
}

func readWeight(written string) (int, error) {
	weight, err := parse.Count(written)
	if err != nil || weight > 100 {
		return 0, input.Errorf("%s is not a weight", parse.Quote(written)).Fix("write a whole number up to 100")
	}
	return weight, nil
}

func readSpan(written string) (model.Time, error) {
	if strings.EqualFold(written, "Never") {
		return model.Never, nil
	}
	return parse.FiniteSpan(written)
}

func readLifetime(written string) (model.Time, error) {
	span, err := readSpan(written)
	if err == nil && span < model.Minute {
		return 0, input.Errorf("a node that lasts %v could do no work", span).Fix("write 1m or more, or Never")
	}
	return span, err
}

// Describe sums the pool up in a sentence, given how many types it has.
func (p *NodePool) Describe(types int) string {
	text := fmt.Sprintf("NodePool %s can launch %d of the built-in types, counting each market", p.Name, types)
	if p.Replicas != nil {
		return fmt.Sprintf("%s, and keeps %s.", text, plural.Of(*p.Replicas, "node"))
	}
	for _, limit := range p.Limits {
		text += ", up to " + limit.String()
	}
	return fmt.Sprintf("%s. It consolidates %s after %v.", text, p.Policy, p.ConsolidateAfter)
}

// Limit bounds the capacity of all a pool's nodes together.
type Limit struct {
	Resource string
	// Most is in the units that Of returns, and Written is as the file has it.
	Most    int64
	Written string
}

func readLimits(f *fields, written map[string]scalar) (limits []Limit) {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if written[name] == "" {
			continue
		}
		most, err := readAmount(name, string(written[name]))
		f.fail("the limit on "+name, err)
		limits = append(limits, Limit{name, most, string(written[name])})
	}
	return limits
}

// Of returns what one node counts for.
func (l Limit) Of(t *model.NodeType) int64 {
	has := cmp.Or(t.Capacity, &t.Resources)
	switch l.Resource {
	case "nodes":
		return int64(model.One)
	case "cpu":
		return int64(has.CPU % model.Unlimited)
	case "memory":
		return int64(has.Memory % model.Unlimited)
	case nvidiaGPU, amdGPU:
		return int64(has.GPU)
	case ephemeralStorage:
		return int64(has.NamedAmount(model.Disk))
	}
	return int64(has.NamedAmount(l.Resource))
}

func (l Limit) String() string { return l.Written + " " + l.Resource }
