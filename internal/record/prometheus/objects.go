package prometheus

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// object has the fields of a Node, a Pod and a Job that the metrics can fill.
type object struct {
	Metadata metadata `json:"metadata"`
	Spec     spec     `json:"spec"`
	Status   status   `json:"status,omitzero"`
}

type metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	UID         string            `json:"uid,omitempty"`
	Created     time.Time         `json:"creationTimestamp,omitzero"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Owners      []owner           `json:"ownerReferences,omitempty"`
}

type owner struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	UID  string `json:"uid,omitempty"`
}

type spec struct {
	Containers     []container         `json:"containers,omitempty"`
	InitContainers []container         `json:"initContainers,omitempty"`
	Overhead       map[string]string   `json:"overhead,omitempty"`
	NodeName       string              `json:"nodeName,omitempty"`
	NodeSelector   map[string]string   `json:"nodeSelector,omitempty"`
	PriorityClass  string              `json:"priorityClassName,omitempty"`
	Tolerations    []map[string]string `json:"tolerations,omitempty"`
	Taints         []map[string]string `json:"taints,omitempty"`
	Parallelism    int                 `json:"parallelism,omitempty"`
	Completions    int                 `json:"completions,omitempty"`
	Template       *object             `json:"template,omitempty"`
}

type container struct {
	Name          string `json:"name"`
	RestartPolicy string `json:"restartPolicy,omitempty"`
	Resources     struct {
		Requests map[string]string `json:"requests,omitempty"`
	} `json:"resources"`
}

type status struct {
	Allocatable map[string]string `json:"allocatable,omitempty"`
	Phase       string            `json:"phase,omitempty"`
	Started     time.Time         `json:"startTime,omitzero"`
	Completed   time.Time         `json:"completionTime,omitzero"`
	Conditions  []condition       `json:"conditions,omitempty"`
	Containers  []containerStatus `json:"containerStatuses,omitempty"`
}

type condition struct {
	Type   string    `json:"type"`
	Status string    `json:"status"`
	Since  time.Time `json:"lastTransitionTime"`
}

type containerStatus struct {
	Name  string `json:"name"`
	State struct {
		Terminated struct {
			Finished time.Time `json:"finishedAt"`
		} `json:"terminated"`
	} `json:"state"`
}

// addCondition does nothing if the time is unknown.
func (s *status) addCondition(kind string, since time.Time) {
	if !since.IsZero() {
		s.Conditions = append(s.Conditions, condition{kind, "True", since})
	}
}

func (f *facts) metadata(labels *metric) metadata {
	return metadata{
		Name: f.name.name, Namespace: f.namespace, UID: f.id(), Created: f.created, Labels: f.labels(labels),
	}
}

func (f *facts) owners(m *metric) []owner {
	var owners []owner
	for _, s := range f.samples[m] {
		if s.labels["owner_kind"] != "" {
			owners = append(owners, owner{Kind: s.labels["owner_kind"], Name: s.labels["owner_name"]})
		}
	}
	return owners
}

func quantity(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func (s sample) resource() string { return resourceName(s.labels["resource"], s.labels["unit"]) }

func (f *facts) containers(requests *metric) []container {
	byName := map[string]map[string]string{}
	for _, s := range f.samples[requests] {
		name := s.labels["container"]
		if byName[name] == nil {
			byName[name] = map[string]string{}
		}
		byName[name][s.resource()] = quantity(s.value)
	}
	var containers []container
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c := container{Name: name}
		c.Resources.Requests = byName[name]
		if slices.ContainsFunc(f.samples[podSidecars], func(s sample) bool { return s.labels["container"] == name }) {
			c.RestartPolicy = "Always"
		}
		containers = append(containers, c)
	}
	return containers
}

func newPod(f *facts) *object {
	info := f.labels(podInfo)
	pod := &object{Metadata: f.metadata(podLabels), Spec: spec{
		Containers: f.containers(podRequests), InitContainers: f.containers(podInitRequests),
		NodeName: info["node"], PriorityClass: info["priority_class"], NodeSelector: f.labels(podSelectors),
		Overhead: map[string]string{},
	}}
	pod.Metadata.Annotations = f.labels(podAnnotations)
	pod.Metadata.Owners = f.owners(podOwner)
	if pod.Spec.Containers == nil {
		pod.Spec.Containers = []container{{Name: "main"}}
	}
	for resource, m := range map[string]*metric{"cpu": podOverheadCPU, "memory": podOverheadMemory} {
		if f.value(m) > 0 {
			pod.Spec.Overhead[resource] = quantity(f.value(m))
		}
	}
	for _, s := range f.samples[podTolerations] {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, s.labels)
	}

	pod.Status = status{Phase: "Pending", Started: f.time(podStarted)}
	pod.Status.addCondition("PodScheduled", f.time(podScheduled))
	if !pod.Status.Started.IsZero() {
		pod.Status.Phase = "Running"
	}
	// A completion time appears when any container ends, so only the phase shows that the pod has.
	if !f.time(podEnded).IsZero() {
		pod.Status.Phase = f.labels(podEnded)["phase"]
		ended := containerStatus{Name: pod.Spec.Containers[0].Name}
		ended.State.Terminated.Finished = cmp.Or(f.time(podCompleted), f.time(podEnded))
		pod.Status.Containers = []containerStatus{ended}
	}
	return pod
}

// newJob takes the template, which no metric has, from one of the Job's pods.
func newJob(f *facts, pod *object) *object {
	template := &object{Spec: pod.Spec}
	template.Spec.NodeName = ""
	template.Metadata.Labels = pod.Metadata.Labels
	template.Metadata.Annotations = pod.Metadata.Annotations
	job := &object{
		Metadata: f.metadata(jobLabels),
		Spec:     spec{Parallelism: int(f.value(jobWidth)), Completions: int(f.value(jobTotal)), Template: template},
		Status:   status{Started: f.time(jobStarted), Completed: f.time(jobCompleted)},
	}
	job.Metadata.Owners = f.owners(jobOwner)
	job.Status.addCondition("Complete", job.Status.Completed)
	job.Status.addCondition("Failed", f.time(jobFailed))
	return job
}

// passingTaints start the keys of those that a node has only while it starts, ails or leaves.
var passingTaints = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/",
	"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
}

// newNode leaves out a taint that some pod on the node did not tolerate, since it cannot have been there throughout.
func newNode(f *facts, pods []*object) *object {
	node := &object{Metadata: f.metadata(nodeLabels), Status: status{Allocatable: map[string]string{}}}
	for _, s := range f.samples[nodeAllocatable] {
		node.Status.Allocatable[s.resource()] = quantity(s.value)
	}
	for _, s := range f.samples[nodeTaints] {
		taint := s.labels
		passing := slices.ContainsFunc(passingTaints, func(key string) bool {
			return strings.HasPrefix(taint["key"], key)
		})
		defied := slices.ContainsFunc(pods, func(pod *object) bool { return !pod.tolerates(taint) })
		if !passing && (!defied || taint["effect"] == "PreferNoSchedule") {
			node.Spec.Taints = append(node.Spec.Taints, taint)
		}
	}
	return node
}

func (o *object) tolerates(taint map[string]string) bool {
	return slices.ContainsFunc(o.Spec.Tolerations, func(t map[string]string) bool {
		return (t["key"] == "" || t["key"] == taint["key"]) &&
			(t["effect"] == "" || t["effect"] == taint["effect"]) &&
			(t["operator"] == "Exists" || t["value"] == taint["value"])
	})
}
