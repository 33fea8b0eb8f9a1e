package kubernetes

import (
	"cmp"

	"github.com/rehearse/rehearse/internal/model"
)

const defaultScheduler = "default-scheduler"

// The plugins that score or filter, by their names in a configuration.
const (
	taintToleration   = "TaintToleration"
	nodeAffinity      = "NodeAffinity"
	nodePorts         = "NodePorts"
	nodeResourcesFit  = "NodeResourcesFit"
	balancedResources = "NodeResourcesBalancedAllocation"
	podTopologySpread = "PodTopologySpread"
	interPodAffinity  = "InterPodAffinity"
	defaultPreemption = "DefaultPreemption"
)

// defaultPlugins has every plugin that is on by default, with its weight if it scores.
// Those that are not named above have nothing to act on here.
var defaultPlugins = map[string]int64{
	taintToleration: 3, nodeAffinity: 2, podTopologySpread: 2, interPodAffinity: 2, nodeResourcesFit: 1,
	balancedResources: 1, nodePorts: 0, defaultPreemption: 0,

	"ImageLocality": 1, "SchedulingGates": 0, "PrioritySort": 0, "NodeUnschedulable": 0, "NodeName": 0,
	"VolumeRestrictions": 0, "NodeVolumeLimits": 0, "VolumeBinding": 0, "VolumeZone": 0, "DynamicResources": 0,
	"DefaultBinder": 0, "EBSLimits": 0, "GCEPDLimits": 0, "AzureDiskLimits": 0,
}

// profile is how the pods with one schedulerName are placed.
type profile struct {
	name    string
	weights weights
	// unchecked has the plugins whose filters are off.
	unchecked map[string]bool
	// percentage is percentageOfNodesToScore, or 0 to go by the size of the cluster.
	percentage int

	fit      fit
	balanced []resource
	// impliesSpread is set if the pods of a controller that have no constraints are spread all the same.
	impliesSpread bool
	// hardAffinity is the weight of a running pod's required affinity.
	hardAffinity int32
	// onlyOwnPreferences leaves running pods' terms out of the score of a pod that has no preferences.
	onlyOwnPreferences bool

	preempts bool
	// Preemption stops when it has found the larger of a number of candidates and a percentage of the nodes.
	leastCandidates, candidatePercentage int
}

// weights is those of the scores. A plugin that is off has 0.
type weights struct{ taints, nodeAffinity, spread, podAffinity, fit, balance int64 }

// profiles is not empty.
type profiles []*profile

func (all profiles) named(name string) *profile {
	for _, p := range all {
		if p.name == name {
			return p
		}
	}
	return nil
}

// of returns the profile that a pod names, or else the default one, or else the first.
func (all profiles) of(pod *model.Pod) *profile {
	if len(all) == 1 {
		return all[0]
	}
	var own *profile
	if pod != nil {
		own = all.named(pod.Scheduler)
	}
	return cmp.Or(own, all.named(defaultScheduler), all[0])
}

// sample returns how many nodes must pass the filters before the search stops.
func (p *profile) sample(nodes int) int {
	const least = 100
	if nodes < least {
		return nodes
	}
	percentage := cmp.Or(p.percentage, max(5, 50-nodes/125))
	return max(least, nodes*percentage/100)
}
