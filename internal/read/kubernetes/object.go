// Package kubernetes reads what `kubectl get nodes,pods,jobs` prints as JSON or YAML.
package kubernetes

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// text is any scalar, since YAML does not say whether 4 is a string.
type text string

func (t *text) UnmarshalJSON(b []byte) error {
	if b[0] == '"' || b[0] == '{' || b[0] == '[' || b[0] == 'n' {
		return json.Unmarshal(b, (*string)(t))
	}
	*t = text(b)
	return nil
}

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

		Parallelism, Completions, Suspend text
		Template                          *struct {
			Metadata metadata
			Spec     podSpec
		}
	}
	Status struct {
		Allocatable, Capacity            map[string]text
		Phase, StartTime, CompletionTime text
		Conditions                       []condition
		ContainerStatuses                []containerStatus
		InitContainerStatuses            []containerStatus
	}
}

type metadata struct {
	Name, Namespace, CreationTimestamp text
	Labels, Annotations                map[string]text
	OwnerReferences                    []struct{ Kind, Name text }
}

type podSpec struct {
	Containers, InitContainers           []container
	Overhead                             map[string]text
	Resources                            requirements
	NodeName, Priority, PreemptionPolicy text
	PriorityClassName                    text
	NodeSelector                         map[string]text
	Tolerations                          []taint
	SchedulerName, HostNetwork           text
	Affinity                             struct {
		NodeAffinity struct {
			Required struct {
				NodeSelectorTerms []nodeTerm
			} `json:"requiredDuringSchedulingIgnoredDuringExecution"`
			Preferred []preferredNodes `json:"preferredDuringSchedulingIgnoredDuringExecution"`
		}
		PodAffinity, PodAntiAffinity podAffinity
	}
	TopologySpreadConstraints       []spreadConstraint
	ResourceClaims, SchedulingGates []struct{}
}

type container struct {
	RestartPolicy text
	Resources     requirements
	Ports         []port
}

type requirements struct{ Requests, Limits map[string]text }

type condition struct{ Type, Status, LastTransitionTime text }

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

// ended reports whether a pod or a Job is over.
func (o *object) ended() bool {
	return o.Status.Phase == "Succeeded" || o.Status.Phase == "Failed" || o.jobEnd() != ""
}

// jobEnd returns when a Job ended, or "" if it has not.
func (o *object) jobEnd() text {
	return cmp.Or(o.Status.CompletionTime, o.condition("Complete", "Failed"))
}

// condition returns when a condition became true, or "" if it is not.
func (o *object) condition(types ...text) text {
	for _, c := range o.Status.Conditions {
		if slices.Contains(types, c.Type) && strings.EqualFold(string(c.Status), "true") {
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
	return string(cmp.Or(m.Namespace, "default")) + "/" + name
}

func (m *metadata) ownerOfKind(kind text) string {
	for _, o := range m.OwnerReferences {
		if o.Kind == kind {
			return string(o.Name)
		}
	}
	return ""
}
