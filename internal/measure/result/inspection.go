package result

import "github.com/rehearse/rehearse/internal/model"

// Inspection is what was understood of one file. Its JSON keys are promised.
type Inspection struct {
	Schema int `json:"schema"`
	// Kind is "workload" for a file that has jobs, even if it also has nodes;
	// "cluster" for one that has only nodes; and otherwise "settings".
	Kind   string `json:"kind"`
	Format string `json:"format"`
	// GPUs is the sum over the jobs of a workload, over the nodes of a cluster, or else over the quotas.
	GPUs float64 `json:"gpus"`
	*JobTotals
	*NodeTotals
	// Objects counts the standing Kubernetes objects by kind. Understood says, a sentence each, what some amount to.
	Objects         map[string]int    `json:"objects,omitempty"`
	Understood      []string          `json:"understood,omitempty"`
	Quotas          []Quota           `json:"quotas,omitempty"`
	Skipped         int               `json:"skipped"` // rows
	SkippedByReason []model.Skip      `json:"skipped_by_reason"`
	Settings        map[string]string `json:"settings"`
	Notes           []string          `json:"notes"`
}

// JobTotals sums a workload.
type JobTotals struct {
	Jobs int `json:"jobs"`
	// GPUSeconds and Duration leave out the jobs that never end.
	GPUSeconds  float64        `json:"gpu_seconds"`
	Duration    Summary        `json:"duration_s"`
	Endless     int            `json:"endless"`
	FirstSubmit float64        `json:"first_submit_s"`
	LastSubmit  float64        `json:"last_submit_s"`
	Dated       bool           `json:"dated"`
	Untimed     bool           `json:"untimed"`
	Requests    int            `json:"distinct_requests"`
	Commonest   []RequestCount `json:"commonest_requests"`
}

// RequestCount is how many jobs make one request.
type RequestCount struct {
	Request string `json:"request"`
	Jobs    int    `json:"jobs"`
}

// NodeTotals sums a cluster.
type NodeTotals struct {
	Nodes   int        `json:"nodes"`
	Resizes int        `json:"resizes"`
	Types   []TypeInfo `json:"node_types"`
}

// TypeInfo describes a node type. CPU and Memory are nil where unlimited.
type TypeInfo struct {
	Name      string             `json:"name"`
	Count     int                `json:"count"`
	Min       int                `json:"min"`
	Max       int                `json:"max"`
	CPU       *float64           `json:"cpu"`
	Memory    *model.Bytes       `json:"memory_bytes"`
	GPU       float64            `json:"gpu"`
	GPUModel  string             `json:"gpu_model"`
	Resources map[string]float64 `json:"resources"`
	Queues    []string           `json:"queues"`
	Price     *model.Dollars     `json:"price_usd"`
}
