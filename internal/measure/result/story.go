package result

import "github.com/rehearse/rehearse/internal/model"

// Story is what happened to one job. Times are seconds on the workload's axis.
type Story struct {
	Schema  int     `json:"schema"`
	ID      string  `json:"id"`
	Request string  `json:"request"`
	Queue   string  `json:"queue"`
	Policy  string  `json:"policy"`
	State   string  `json:"state"`
	Submit  float64 `json:"submit_s"`
	Dated   bool    `json:"dated"`
	Wait    float64 `json:"wait_s"`
	// WaitByCause is in seconds, and adds up to Wait.
	WaitByCause Causes    `json:"wait_s_by_cause"`
	Passages    []Passage `json:"timeline"`
	Notes       []string  `json:"notes"`
}

// Passage is a stretch of a job's life or, if From equals To, a moment in it.
type Passage struct {
	// What is "held", "waiting" or "running" for a stretch, and "started" (some pods, ahead of the rest),
	// "preempted", "failed", "moved", "completed", "unschedulable", "rejected" or "cancelled" for a moment.
	What string  `json:"what"`
	From float64 `json:"from_s"`
	To   float64 `json:"to_s"`
	// Cause, Ahead and Free describe waiting. Ahead lists the jobs that went
	// first in turn, and Free is as of the start of the stretch.
	Cause  string   `json:"cause,omitempty"`
	Ahead  []string `json:"ahead,omitempty"`
	Free   *Free    `json:"free,omitempty"`
	Detail string   `json:"detail,omitempty"`
	// Nodes and GPUs describe running.
	Nodes []string `json:"nodes,omitempty"`
	GPUs  float64  `json:"gpus,omitempty"`

	Why model.Cause `json:"-"`
}

// Free is what was on offer in a job's pool.
type Free struct {
	// GPUs is on the nodes that the job accepts, and OtherGPUs on the rest.
	GPUs      float64 `json:"gpus"`
	OtherGPUs float64 `json:"gpus_of_other_models"`
	// The rest describe the accepted node with the most free GPUs, then CPU.
	Node        string       `json:"best_node,omitempty"`
	NodeGPUs    int          `json:"best_node_whole_gpus"`
	NodeSliver  float64      `json:"best_node_largest_share"`
	NodeCPU     *float64     `json:"best_node_cpu"` // nil if unlimited
	NodeMemory  *model.Bytes `json:"best_node_memory_bytes"`
	JobsWaiting int          `json:"jobs_waiting"`
}
