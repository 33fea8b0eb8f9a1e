package karpenter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/price"
)

// Market is what the pools choose from.
type Market struct {
	// Types is nil for the built-in list of AWS's machines.
	Types []InstanceType
	// Prices goes before the built-in list.
	Prices price.List
	// Selected lists, by label, the values by which jobs select nodes. Where a pool leaves
	// such a label open, as it may the zone, there is a type of node for each value.
	Selected map[string][]string
	// Overhead is taken off each node, for want of DaemonSets.
	Overhead model.Resources
}

// unlimitedNodes is the Max of a type that no limit bounds.
const unlimitedNodes = 100_000

// NodeTypes returns those that a pool can launch, named by their instance types and with the DaemonSets taken off.
// Max is as many as the limits would allow if the pool had no other nodes. It adds to the site's notes.
func (s *Site) NodeTypes(p *NodePool, market Market) ([]model.NodeType, error) {
	instances := market.Types
	if instances == nil && !p.class.isAWS() && p.class.kind != kwokClass {
		s.notef("NodePool %s launches nothing: the built-in machines are AWS's, and its class is a %s. "+
			"List its machines in karpenter.instance_types.", p.Name, p.class.kind)
		return nil, nil
	}
	if instances == nil {
		instances = p.class.instanceTypes(market.Prices)
	}
	known := p.knownLabels(instances)
	checked, variants, err := s.splitRequirements(p, known, market.Selected)
	if err != nil {
		return nil, err
	}
	var types []model.NodeType
	for i := range instances {
		for _, variant := range variants {
			types = append(types, p.typesOf(&instances[i], checked, variant, market.Selected)...)
		}
	}
	keepOneMakeOfGPU(types)
	roomy := types[:0]
	for _, t := range types {
		if s.deductDaemons(&t, market.Overhead) {
			t.Max = p.mostNodes(&t)
			roomy = append(roomy, t)
		}
	}
	s.noteMissing(p, instances, len(roomy))
	return roomy, nil
}

// mostNodes is at least 1, so that it is the limit that is blamed if a job waits for such a node.
func (p *NodePool) mostNodes(t *model.NodeType) int {
	most := int64(unlimitedNodes)
	for _, l := range p.Limits {
		if each := l.Of(t); each > 0 {
			most = min(most, l.Most/each)
		}
	}
	return int(max(most, 1))
}

// Exceeds reports whether one node of a type would be over a limit by itself.
func (p *NodePool) Exceeds(t *model.NodeType) bool {
	return slices.ContainsFunc(p.Limits, func(l Limit) bool { return l.Of(t) > l.Most })
}

// labelsOf returns those of a node, but for the pool's own.
func (p *NodePool) labelsOf(t *InstanceType, o *Offering) map[string]string {
	labels := map[string]string{osLabel: "linux", TypeLabel: t.Name, MarketLabel: OnDemand}
	if o.Spot {
		labels[MarketLabel] = Spot
	}
	maps.Copy(labels, t.Labels)
	maps.Copy(labels, o.Labels)
	if p.class.kind != autoModeClass {
		return labels
	}
	labels["eks.amazonaws.com/compute-type"] = "auto"
	for key, value := range t.Labels {
		if name, describes := strings.CutPrefix(key, awsPrefix); describes {
			labels[autoModePrefix+name] = value
		}
	}
	return labels
}

// knownLabels returns those that some machine has.
func (p *NodePool) knownLabels(instances []InstanceType) map[string]bool {
	known := map[string]bool{}
	for i := range instances {
		for _, o := range instances[i].Offerings {
			for key := range p.labelsOf(&instances[i], &o) {
				known[key] = true
			}
		}
	}
	return known
}

// splitRequirements returns the conditions that machines must meet, and the sets of labels that the others give a node.
func (s *Site) splitRequirements(p *NodePool, known map[string]bool, selected map[string][]string) (
	checked model.Selector, variants []map[string]string, err error,
) {
	const maxVariants = 64
	open := map[string]model.Selector{model.Zone: nil, "topology.kubernetes.io/region": nil}
	for _, m := range p.requirements {
		switch {
		case known[m.Key]:
			checked = append(checked, m)
		case strings.HasPrefix(m.Key, awsPrefix) || strings.HasPrefix(m.Key, autoModePrefix):
			s.notef("The list of instance types has no %s, so every type is taken to meet that requirement.", m.Key)
		default:
			open[m.Key] = append(open[m.Key], m)
		}
	}
	for key, value := range p.labels {
		if known[key] {
			checked = append(checked, model.Match{Key: key, Values: []string{value}})
		}
	}
	variants = []map[string]string{p.labels}
	for _, key := range slices.Sorted(maps.Keys(open)) {
		if _, fixed := p.labels[key]; !fixed && !known[key] {
			variants = withEach(variants, key, valuesFor(key, open[key], selected[key]))
		}
		if len(variants) > maxVariants {
			return nil, nil, input.Errorf("jobs select the nodes of NodePool %s by more than the limit of %d "+
				"combinations of labels", p.Name, maxVariants).Fix("narrow its requirement on %s", key)
		}
	}
	return checked, variants, nil
}

// valuesFor returns those that an open label takes: each that is allowed and selected, or else any one that is allowed.
func valuesFor(key string, required model.Selector, selected []string) []string {
	refused := func(value string) bool { return !required.Matches(map[string]string{key: value}) }
	if values := slices.DeleteFunc(slices.Clone(selected), refused); len(values) > 0 {
		return values
	}
	var values []string
	for _, m := range required {
		values = append(values, m.Values...)
	}
	values = slices.DeleteFunc(append(values, "any"), refused)
	return values[:min(1, len(values))]
}

func withEach(variants []map[string]string, key string, values []string) (more []map[string]string) {
	if len(values) == 0 {
		return variants
	}
	for _, variant := range variants {
		for _, value := range values {
			labels := maps.Clone(variant)
			labels[key] = value
			more = append(more, labels)
		}
	}
	return more
}

// typesOf returns a type for each market of a machine, at the price of its cheapest zone unless jobs select by zone.
func (p *NodePool) typesOf(
	instance *InstanceType, checked model.Selector, variant map[string]string, selected map[string][]string,
) (types []model.NodeType) {
	for _, o := range instance.Offerings {
		labels := p.labelsOf(instance, &o)
		if !checked.Matches(labels) {
			continue
		}
		maps.Copy(labels, variant)
		for old, key := range aliases { // which nodes still carry
			if value, has := labels[string(key)]; has {
				labels[string(old)] = value
			}
		}
		t := model.NodeType{
			Name: instance.Name, Resources: instance.Allocatable, Capacity: &instance.Capacity,
			GPUModel: instance.GPUModel, Labels: labels, Price: o.Price, Spot: o.Spot,
		}
		if o.Spot {
			t.Name += "-spot"
		}
		twin := slices.IndexFunc(types, func(other model.NodeType) bool {
			sameZone := other.Labels[model.Zone] == labels[model.Zone]
			return other.Spot == t.Spot && (sameZone || selected[model.Zone] == nil)
		})
		if twin < 0 {
			types = append(types, t)
		} else if t.Price.PerHour < types[twin].Price.PerHour {
			types[twin] = t
		}
	}
	return types
}

// keepOneMakeOfGPU hides AMD's GPUs in a pool that also has NVIDIA's, since a job does not say which it asks for.
func keepOneMakeOfGPU(types []model.NodeType) {
	makerOf := func(t *model.NodeType) string { return t.Labels[awsPrefix+"gpu-manufacturer"] }
	if !slices.ContainsFunc(types, func(t model.NodeType) bool { return makerOf(&t) == "nvidia" }) {
		return
	}
	for i := range types {
		if t := &types[i]; makerOf(t) == "amd" {
			capacity := *t.Capacity
			capacity.GPU = 0
			t.Resources.GPU, t.Capacity = 0, &capacity
		}
	}
}

// deductDaemons reports whether the type has the CPU, memory and slots for them.
func (s *Site) deductDaemons(t *model.NodeType, fallback model.Resources) bool {
	daemons := model.Request{Bundles: []model.Bundle{{Resources: fallback, Count: 1}}}
	for _, pod := range s.Daemons {
		if pod.AcceptsLabels(t.Labels) {
			pod.Resources = pod.WithNamed(model.Pods, model.One).WithNamed(model.Disk, DiskAmount(pod.Pod.Disk))
			daemons.Bundles = append(daemons.Bundles, pod)
		}
	}
	whole, taken := t.Resources, daemons.Sum()
	t.Resources = less(whole, taken)
	t.Overhead = less(whole, t.Resources)
	return taken.CPU <= whole.CPU && taken.Memory <= whole.Memory &&
		taken.NamedAmount(model.Pods) <= whole.NamedAmount(model.Pods)
}

// noteMissing says what a pool asks for by name that the list lacks.
func (s *Site) noteMissing(p *NodePool, instances []InstanceType, found int) {
	var missing []string
	for _, m := range p.requirements {
		isFamily := m.Key == awsPrefix+"family" || m.Key == autoModePrefix+"family"
		for _, name := range m.Values {
			listed := func(t InstanceType) bool {
				return len(t.Offerings) > 0 && (t.Name == name || t.Labels[awsPrefix+"family"] == name)
			}
			if m.Op == model.Is && (isFamily || m.Key == TypeLabel) && !slices.ContainsFunc(instances, listed) {
				missing = append(missing, name)
			}
			if m.Op == model.Is && m.Key == MarketLabel && name == "reserved" {
				s.notef("Capacity reservations are not modelled, so NodePool %s pays the market's price.", p.Name)
			}
		}
	}
	if len(missing) > 0 {
		s.notef("NodePool %s never launches %s, for want of a size and a price; see karpenter.instance_types.",
			p.Name, strings.Join(missing, ", "))
	}
	if found == 0 {
		s.notef("No instance type meets the requirements of NodePool %s and holds its DaemonSets.", p.Name)
	}
	if p.class.kind == autoModeClass {
		s.notef("The fee of EKS Auto Mode is not in the bill.")
	}
}

// NameApart gives types that share a name, with each other or with those of a cluster, the names of their pools too.
func NameApart(types, cluster []model.NodeType) {
	counts, numbers := map[string]int{}, map[string]int{}
	for _, t := range slices.Concat(types, cluster) {
		counts[t.Name]++
	}
	for i := range types {
		t := &types[i]
		if counts[t.Name] == 1 {
			continue
		}
		t.Name = t.Labels[PoolLabel] + "/" + t.Name
		numbers[t.Name]++
		if numbers[t.Name] > 1 {
			t.Name += fmt.Sprint("-", numbers[t.Name])
		}
	}
}

// Cheapest returns the type that a static pool would launch. There must be one.
func Cheapest(types []model.NodeType) model.NodeType {
	return slices.MinFunc(types, func(a, b model.NodeType) int { return cmp.Compare(a.Price.PerHour, b.Price.PerHour) })
}
