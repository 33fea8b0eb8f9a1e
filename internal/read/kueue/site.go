// Package kueue reads Kueue's objects and its configuration, of v1beta1 and v1beta2, and changes them for a what-if.
package kueue

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Site is all that Kueue has been told.
type Site struct {
	Queues, Cohorts []*Member
	Flavors         map[string]*Flavor
	// LocalQueues gives each one's ClusterQueue.
	LocalQueues map[LocalQueue]string
	// Priorities gives the value of each WorkloadPriorityClass.
	Priorities map[string]int
	// Namespaces gives the labels of those that are known.
	Namespaces map[string]map[string]string
	Config
	// Notes tell the user, a sentence each, what is not modelled.
	Notes []string
	// Refused tells of what Kueue itself would not accept.
	Refused []string
}

// LocalQueue names one.
type LocalQueue struct{ Namespace, Name string }

// Member is a ClusterQueue or a Cohort.
type Member struct {
	Name, Parent, File string
	Groups             []ResourceGroup
	Weight             float64 // under fair sharing
	Policies                   // of a ClusterQueue
}

// ResourceGroup is resources that a pod set takes from one flavor.
type ResourceGroup struct {
	Resources []string
	Flavors   []FlavorQuotas // in the order in which they are tried
}

// FlavorQuotas is a flavor's quotas, by resource.
type FlavorQuotas struct {
	Name   string
	Quotas map[string]Quota
}

// Units is an amount of a resource: bytes of memory, or a model.Amount of any other.
type Units int64

// Unbounded is more than any cluster has, and yet thousands of it can be added. It stands for any larger quota.
const Unbounded Units = 1 << 50

// Quota is a member's share of one resource in one flavor. A limit is Unbounded if there is none.
type Quota struct{ Nominal, BorrowingLimit, LendingLimit Units }

// The resources that have fields of their own in model.Resources. GPU stands for AMD's and DRA's too.
const (
	CPU    = "cpu"
	Memory = "memory"
	GPU    = "nvidia.com/gpu"
)

// Preemption says whose jobs may be evicted.
type Preemption string

// The kinds of Preemption, as Kueue spells them.
const (
	Never                     Preemption = "Never"
	LowerPriority             Preemption = "LowerPriority"
	LowerOrNewerEqualPriority Preemption = "LowerOrNewerEqualPriority"
	Any                       Preemption = "Any"
)

// Policies is how a ClusterQueue treats its jobs.
type Policies struct {
	Strict bool // StrictFIFO
	// Stopped is set if it admits nothing.
	Stopped bool
	// Admits selects namespaces by their labels. It is nil if it admits none.
	Admits *model.Selector

	WithinQueue, Reclaim Preemption
	// BorrowToPreempt is borrowWithinCohort, whose victims have a priority of at most Threshold.
	BorrowToPreempt bool
	Threshold       int

	NextIfBorrowing, NextIfPreempting bool
	// PrefersOwnQuota is PreemptionOverBorrowing.
	PrefersOwnQuota bool
}

// Flavor is a ResourceFlavor.
type Flavor struct {
	Name   string
	Labels map[string]string
	// Taints and Tolerations are written as for model.Taints and model.Tolerates.
	Taints, Tolerations []string
	// Levels is the node labels of its Topology from the top down, or nil.
	Levels []string
}

// Config is Kueue's Configuration.
type Config struct {
	// FairStrategies is nil unless fair sharing is on.
	FairStrategies []string
	// Uncounted is the prefixes of the resources that need no quota. With OnlyCovered, nor do those that a queue omits.
	Uncounted   []string
	OnlyCovered bool
	// DeviceGPUs is the resources that stand for GPUs claimed through DRA.
	DeviceGPUs []string
	// PodsReady is nil if waitForPodsReady is off.
	PodsReady *PodsReady
}

// resourceName gives GPUs one name.
func (c *Config) resourceName(written string) string {
	if written == "amd.com/gpu" || slices.Contains(c.DeviceGPUs, written) {
		return GPU
	}
	return written
}

// The strategies of fair sharing.
const (
	FinalShare   = "LessThanOrEqualToFinalShare"
	InitialShare = "LessThanInitialShare"
)

// PodsReady is waitForPodsReady.
type PodsReady struct {
	Timeout, Backoff, MaxBackoff model.Time
	MaxRetries                   int
	Blocks, KeepsAge             bool
}
