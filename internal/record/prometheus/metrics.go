package prometheus

import (
	"fmt"
	"strings"

	"github.com/prometheus/common/model"
)

// reading says what is taken from a series over a window.
type reading int

const (
	largest   reading = iota // its largest value
	lastSeen                 // the time of its last sample
	firstTrue                // the first time that it was 1
)

// metric is one question to kube-state-metrics.
type metric struct {
	name     string
	matchers []string
	reading  reading
	labels   []string // those that matter, beside the object's name
	prefix   string   // of more that matter, which lose it
}

// subject is a kind of object, and what is asked about it.
type subject struct {
	labels  name // those that hold each part of an object's name
	created *metric
	seen    *metric
	others  []*metric
}

var (
	containerLabels = []string{"container", "resource", "unit"}

	podCreated   = &metric{name: "kube_pod_created"}
	podSeen      = &metric{name: "kube_pod_created", reading: lastSeen}
	podScheduled = &metric{name: "kube_pod_status_scheduled_time"}
	podStarted   = &metric{name: "kube_pod_start_time"}
	podCompleted = &metric{name: "kube_pod_completion_time"}
	podEnded     = &metric{
		name: "kube_pod_status_phase", matchers: []string{`phase=~"Succeeded|Failed"`}, reading: firstTrue,
		labels: []string{"phase"},
	}
	podInfo         = &metric{name: "kube_pod_info", labels: []string{"node", "priority_class"}}
	podOwner        = &metric{name: "kube_pod_owner", labels: []string{"owner_kind", "owner_name"}}
	podRequests     = &metric{name: "kube_pod_container_resource_requests", labels: containerLabels}
	podInitRequests = &metric{name: "kube_pod_init_container_resource_requests", labels: containerLabels}
	podSidecars     = &metric{
		name: "kube_pod_init_container_info", matchers: []string{`restart_policy="Always"`},
		labels: []string{"container"},
	}
	podOverheadCPU    = &metric{name: "kube_pod_overhead_cpu_cores"}
	podOverheadMemory = &metric{name: "kube_pod_overhead_memory_bytes"}
	podTolerations    = &metric{name: "kube_pod_tolerations", labels: []string{"key", "operator", "value", "effect"}}
	podSelectors      = &metric{name: "kube_pod_nodeselectors", prefix: "nodeselector_"}
	podLabels         = &metric{name: "kube_pod_labels", prefix: "label_"}
	podAnnotations    = &metric{name: "kube_pod_annotations", prefix: "annotation_"}

	jobCreated   = &metric{name: "kube_job_created"}
	jobSeen      = &metric{name: "kube_job_created", reading: lastSeen}
	jobStarted   = &metric{name: "kube_job_status_start_time"}
	jobCompleted = &metric{name: "kube_job_status_completion_time"}
	jobFailed    = &metric{name: "kube_job_failed", matchers: []string{`condition="true"`}, reading: firstTrue}
	jobWidth     = &metric{name: "kube_job_spec_parallelism"}
	jobTotal     = &metric{name: "kube_job_spec_completions"}
	jobOwner     = &metric{name: "kube_job_owner", labels: []string{"owner_kind", "owner_name"}}
	jobLabels    = &metric{name: "kube_job_labels", prefix: "label_"}

	nodeCreated     = &metric{name: "kube_node_created"}
	nodeSeen        = &metric{name: "kube_node_created", reading: lastSeen}
	nodeAllocatable = &metric{name: "kube_node_status_allocatable", labels: []string{"resource", "unit"}}
	nodeTaints      = &metric{name: "kube_node_spec_taint", labels: []string{"key", "value", "effect"}}
	nodeLabels      = &metric{name: "kube_node_labels", prefix: "label_"}

	podSubject = subject{name{"namespace", "pod", "uid"}, podCreated, podSeen, []*metric{
		podScheduled, podStarted, podCompleted, podEnded, podInfo, podOwner, podRequests, podInitRequests, podSidecars,
		podOverheadCPU, podOverheadMemory, podTolerations, podSelectors, podLabels, podAnnotations,
	}}
	jobSubject = subject{name{"namespace", "job_name", ""}, jobCreated, jobSeen, []*metric{
		jobStarted, jobCompleted, jobFailed, jobWidth, jobTotal, jobOwner, jobLabels,
	}}
	nodeSubject = subject{name{"", "node", ""}, nodeCreated, nodeSeen, []*metric{
		nodeAllocatable, nodeTaints, nodeLabels,
	}}
)

// query is an instant query at the end of a window. Unlike a range query, it cannot step over a short life.
func (m *metric) query(s *server, w window) string {
	series := s.selector(m.name, m.matchers...)
	switch m.reading {
	case lastSeen:
		return fmt.Sprintf("max_over_time(timestamp(%s)[%s:%s])", series, w.length(), model.Duration(step))
	case firstTrue:
		return fmt.Sprintf("min_over_time(timestamp(%s == 1)[%s:%s])", series, w.length(), model.Duration(step))
	}
	return fmt.Sprintf("max_over_time(%s[%s])", series, w.length())
}

// label prefers the name that a label gets when the scraper has one of its own by the same name.
func label(all model.Metric, name string) string {
	exported, found := all[model.LabelName("exported_"+name)]
	if found {
		return string(exported)
	}
	return string(all[model.LabelName(name)])
}

// relevant returns the labels that matter. They leave out which copy of kube-state-metrics was scraped.
func (m *metric) relevant(all model.Metric) map[string]string {
	labels := map[string]string{}
	for _, name := range m.labels {
		value := label(all, name)
		if value != "" && value != "<none>" {
			labels[name] = value
		}
	}
	for name, value := range all {
		key, found := strings.CutPrefix(string(name), m.prefix)
		if found && m.prefix != "" {
			labels[originalKey(key)] = string(value)
		}
	}
	return labels
}
