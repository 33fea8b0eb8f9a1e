// Package kubernetes reads what `kubectl get nodes,pods,jobs` prints as JSON or YAML, and histories of the same.
package kubernetes

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/read/manifest"
)

// text is any scalar, since YAML does not say whether 4 is a string.
type text = manifest.Scalar

// object has the fields that are read of a Node, a Pod and a Job. JSON's names
// are these but for case.
type object struct {
	APIVersion, Kind text
	raw              []byte // the whole, unless it is one of those
	Metadata         metadata
	Spec             struct {
		podSpec
		Unschedulable text
		Taints        []taint

		jobSpec
		Suspend text
	}
	Status struct {
		Allocatable, Capacity            map[string]text
		Phase, StartTime, CompletionTime text
		Conditions                       []condition
		ContainerStatuses                []containerStatus
		InitContainerStatuses            []containerStatus
		ResourceClaimStatuses            []claimRef
	}
}

type metadata struct {
	Name, Namespace, CreationTimestamp text
	Labels, Annotations                map[string]text
	OwnerReferences                    []reference

	UID, ResourceVersion                          text
	DeletionTimestamp, DeletionGracePeriodSeconds text
}

type podSpec struct {
	Containers, InitContainers            []container
	Overhead                              map[string]text
	Resources                             requirements
	NodeName, Priority, PreemptionPolicy  text
	PriorityClassName                     text
	NodeSelector                          map[string]text
	Tolerations                           []taint
	SchedulerName, HostNetwork, Subdomain text
	Affinity                              struct {
		NodeAffinity struct {
			Required struct {
				NodeSelectorTerms []nodeTerm
			} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
			Preferred []preferredNodes `json:"preferredDuringSchedulingIgnoredDuringExecution"`
		}
		PodAffinity, PodAntiAffinity podAffinity
	}
	TopologySpreadConstraints []spreadConstraint
	ResourceClaims            []claimRef
	SchedulingGates           []gate
	// A gang is named by SchedulingGroup from Kubernetes 1.36, and by WorkloadRef in 1.35.
	SchedulingGroup struct{ PodGroupName text }
	WorkloadRef     struct{ Name, PodGroup, PodGroupReplicaKey text }
}

type gate struct{ Name text }

type container struct {
	RestartPolicy text
	Resources     requirements
	Ports         []port
}

type requirements struct{ Requests, Limits map[string]text }

type condition struct{ Type, Status, LastTransitionTime, LastHeartbeatTime text }

type containerStatus struct {
	State struct{ Terminated struct{ FinishedAt text } }
}

// taint is also a toleration.
type taint struct{ Key, Operator, Value, Effect text }

type expression struct {
	Key, Operator text
	Values        []text
}

// kind goes by the fields where the kind is left out, as in a NodeList's items.
func (o *object) kind() text {
	switch {
	case o.Kind != "":
		return o.Kind
	case o.Status.Allocatable != nil || o.Status.Capacity != nil:
		return "Node"
	case o.Spec.Containers != nil:
		return "Pod"
	case o.Spec.Template != nil:
		return "Job"
	}
	return "unknown"
}

// group returns the API group, or "" if the object does not say.
func (o *object) group() string {
	group, _, _ := strings.Cut(string(o.APIVersion), "/")
	return group
}

// isOf reports whether the object is of an API group, or may be.
func (o *object) isOf(group string) bool { return o.group() == group || o.group() == "" }

// isStub reports whether there is only its metadata, as there may be in the news of its deletion.
func (o *object) isStub() bool {
	if o.raw != nil {
		return !bytes.Contains(o.raw, []byte(`"spec"`))
	}
	return o.Status.Allocatable == nil && o.Status.Capacity == nil && o.Spec.Containers == nil && o.Spec.Template == nil
}

func isTrue(field text) bool { return strings.EqualFold(string(field), "true") }

// ended reports whether a pod or a Job is over.
func (o *object) ended() bool {
	return o.Status.Phase == "Succeeded" || o.Status.Phase == "Failed" || o.jobEnd() != ""
}

// jobEnd returns when a Job ended, or "" if it has not.
func (o *object) jobEnd() text {
	return cmp.Or(o.Status.CompletionTime, o.condition("Complete", "Failed"))
}

// condition returns when a condition became true, or "" if it is not.
func (o *object) condition(types ...text) text { return o.conditionOf("True", types...) }

func (o *object) conditionOf(status string, types ...text) text {
	for _, c := range o.Status.Conditions {
		if slices.Contains(types, c.Type) && strings.EqualFold(string(c.Status), status) {
			return cmp.Or(c.LastTransitionTime, o.Metadata.CreationTimestamp, "unknown")
		}
	}
	return ""
}

// label returns the first of some labels or annotations that has a value.
func (m *metadata) label(keys ...string) string {
	for _, key := range keys {
		if value := cmp.Or(m.Labels[key], m.Annotations[key]); value != "" {
			return string(value)
		}
	}
	return ""
}

func (m *metadata) qualify(name string) string {
	if name == "" {
		return ""
	}
	return string(m.namespace()) + "/" + name
}

func (m *metadata) namespace() text { return cmp.Or(m.Namespace, "default") }

func (m *metadata) ownerOfKind(kind text) string {
	for _, o := range m.OwnerReferences {
		if o.Kind == kind {
			return string(o.Name)
		}
	}
	return ""
}
