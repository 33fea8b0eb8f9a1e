package kubernetes

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// configuration has the fields that are read of a KubeSchedulerConfiguration. JSON's names are these but for case.
type configuration struct {
	PercentageOfNodesToScore number
	Profiles                 []profileSpec
	Extenders                []struct{}
}

type profileSpec struct {
	SchedulerName            string
	PercentageOfNodesToScore *number
	Plugins                  map[string]pluginSet // by extension point
	PluginConfig             []struct {
		Name string
		Args arguments
	}
}

type pluginSet struct{ Enabled, Disabled []weighted }

type weighted struct {
	Name   string
	Weight number
}

// arguments has those of all the plugins.
type arguments struct {
	ScoringStrategy struct {
		Type                     string
		Resources                []weighted
		RequestedToCapacityRatio struct{ Shape []point }
	}
	Resources                                              []weighted
	HardPodAffinityWeight                                  *number
	IgnorePreferredTermsOfExistingPods                     toggle
	DefaultingType                                         string
	MinCandidateNodesPercentage, MinCandidateNodesAbsolute *number

	// These are not modelled.
	IgnoredResources, IgnoredResourceGroups []string
	DefaultConstraints                      []struct{}
	AddedAffinity                           *struct{}
}

// number is a whole number from 0 up, which a manifest may have as a string.
type number int64

func (n *number) UnmarshalJSON(b []byte) error {
	if string(b) == "null" {
		return nil
	}
	parsed, err := strconv.ParseUint(strings.Trim(string(b), `"`), 10, 31)
	if err != nil {
		return input.Errorf("%s is not a whole number from 0 up", b)
	}
	*n = number(parsed)
	return nil
}

func (n *number) or(preset int) int {
	if n == nil {
		return preset
	}
	return int(*n)
}

// toggle is a boolean, which a manifest may have as a string.
type toggle bool

func (t *toggle) UnmarshalJSON(b []byte) error {
	*t = toggle(strings.EqualFold(strings.Trim(string(b), `"`), "true"))
	return nil
}

// notef takes the rest of a sentence whose subject is the policy.
type notef func(format string, args ...any)

// readProfiles returns those of the site's configuration, or the default one.
func readProfiles(manifests model.Manifests, note notef) (profiles, error) {
	const kind = "KubeSchedulerConfiguration"
	m := model.Manifest{JSON: []byte("{}")}
	if found := manifests.OfKind(kind); len(found) > 0 {
		m = found[0]
	}
	all, err := parseProfiles(m.JSON, note)
	if err != nil {
		return nil, input.Within(kind, err).At(m.File, 0)
	}
	return all, nil
}

func parseProfiles(text []byte, note notef) (all profiles, _ error) {
	var c configuration
	err := input.DecodeJSON(text, &c)
	if err != nil {
		return nil, err
	}
	if len(c.Extenders) > 0 {
		note("does not call the scheduler's extenders.")
	}
	if len(c.Profiles) == 0 {
		c.Profiles = []profileSpec{{}}
	}
	for _, spec := range c.Profiles {
		p := spec.withPlugins(note)
		p.percentage = spec.PercentageOfNodesToScore.or(int(c.PercentageOfNodesToScore))
		if p.percentage > 100 {
			return nil, input.Errorf("percentageOfNodesToScore is %d, which is above 100", p.percentage)
		}
		if all.named(p.name) != nil {
			return nil, input.Errorf("two profiles have the schedulerName %s", p.name).Fix("give each its own")
		}
		if err := spec.configure(p, note); err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	return all, nil
}

// withPlugins returns a profile with its name, weights and filters.
func (spec *profileSpec) withPlugins(note notef) *profile {
	for _, point := range slices.Sorted(maps.Keys(spec.Plugins)) {
		for _, plugin := range spec.Plugins[point].Enabled {
			if _, known := defaultPlugins[plugin.Name]; !known {
				note("does not model the plugin %s.", plugin.Name)
			}
		}
	}
	everywhere := spec.Plugins["multiPoint"].over(defaultPlugins)
	scores, filters := spec.Plugins["score"].over(everywhere), spec.Plugins["filter"].over(everywhere)
	p := &profile{name: cmp.Or(spec.SchedulerName, defaultScheduler), unchecked: map[string]bool{}, weights: weights{
		taints: scores[taintToleration], nodeAffinity: scores[nodeAffinity], spread: scores[podTopologySpread],
		podAffinity: scores[interPodAffinity], fit: scores[nodeResourcesFit], balance: scores[balancedResources],
	}}
	for _, name := range []string{taintToleration, nodeAffinity, nodePorts, podTopologySpread, interPodAffinity} {
		if _, on := filters[name]; !on {
			p.unchecked[name] = true
		}
	}
	if _, on := filters[nodeResourcesFit]; !on {
		note("gives no node more than it has room for, though the filter of %s is off.", nodeResourcesFit)
	}
	_, p.preempts = spec.Plugins["postFilter"].over(everywhere)[defaultPreemption]
	return p
}

// over returns some plugins and their weights as the set changes them. One that is listed with no weight has 1.
func (s pluginSet) over(inherited map[string]int64) map[string]int64 {
	on := maps.Clone(inherited)
	for _, plugin := range s.Disabled {
		if plugin.Name == "*" {
			clear(on)
		}
		delete(on, plugin.Name)
	}
	for _, plugin := range s.Enabled {
		on[plugin.Name] = max(1, int64(plugin.Weight))
	}
	return on
}

// configure gives a profile its plugins' arguments.
func (spec *profileSpec) configure(p *profile, note notef) error {
	args := map[string]arguments{}
	for _, plugin := range spec.PluginConfig {
		args[plugin.Name] = plugin.Args
	}
	fitting, spread, evicting := args[nodeResourcesFit], args[podTopologySpread], args[defaultPreemption]
	if len(fitting.IgnoredResources)+len(fitting.IgnoredResourceGroups) > 0 {
		note("does not model the ignored resources of %s.", nodeResourcesFit)
	}
	if len(spread.DefaultConstraints) > 0 {
		note("does not model the defaultConstraints of %s.", podTopologySpread)
	}
	if args[nodeAffinity].AddedAffinity != nil {
		note("does not model the addedAffinity of %s.", nodeAffinity)
	}
	p.impliesSpread = spread.DefaultingType != "List"
	p.hardAffinity = int32(min(100, args[interPodAffinity].HardPodAffinityWeight.or(1)))
	p.onlyOwnPreferences = bool(args[interPodAffinity].IgnorePreferredTermsOfExistingPods)
	p.leastCandidates = evicting.MinCandidateNodesAbsolute.or(100)
	p.candidatePercentage = evicting.MinCandidateNodesPercentage.or(10)
	p.balanced = resourcesOf(args[balancedResources].Resources, note)
	strategy := fitting.ScoringStrategy
	p.fit = fit{
		strategy: cmp.Or(strategy.Type, leastAllocated), resources: resourcesOf(strategy.Resources, note),
		shape: strategy.RequestedToCapacityRatio.Shape,
	}
	return p.fit.check()
}

// resourcesOf reads a list whose default is CPU and memory.
func resourcesOf(listed []weighted, note notef) (resources []resource) {
	if len(listed) == 0 {
		listed = []weighted{{Name: "cpu"}, {Name: "memory"}}
	}
	for _, entry := range listed {
		r := resource{name: entry.Name, weight: max(1, int64(entry.Weight))}
		switch {
		case r.name == "cpu":
			r.kind = cpu
		case r.name == "memory":
			r.kind = memory
		case r.name == "nvidia.com/gpu" || r.name == "amd.com/gpu":
			r.kind = gpu
		case strings.Contains(r.name, "/"):
			r.kind = named
		default:
			note("leaves %s out of its scores.", r.name)
			continue
		}
		// The GPUs of both makers are one resource here, and a pod asks for only one maker's.
		if r.kind != gpu || !slices.ContainsFunc(resources, func(other resource) bool { return other.kind == gpu }) {
			resources = append(resources, r)
		}
	}
	return resources
}
