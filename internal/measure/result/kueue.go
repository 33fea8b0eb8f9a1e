package result

// ClusterQueue is what one of Kueue's did in the whole run. Its waits are in the Breakdown by "cluster_queue".
type ClusterQueue struct {
	Name   string `json:"name"`
	Cohort string `json:"cohort,omitempty"`
	// GPUs is its nominal quota, over all flavors.
	GPUs float64 `json:"gpus"`
	// GPUHours is the quota that its admitted jobs held, and BorrowedGPUHours the part beyond its own.
	GPUHours         float64 `json:"held_gpu_hours"`
	BorrowedGPUHours float64 `json:"borrowed_gpu_hours"`
	Admissions       int     `json:"admissions"`
	// Evictions counts those of its own jobs, and LostGPUHours the work that they had to do again.
	Evictions         int            `json:"evictions"`
	EvictionsByReason map[string]int `json:"evictions_by_reason,omitempty"`
	LostGPUHours      float64        `json:"lost_gpu_hours"`
}

// Quota is the GPUs of one flavor that a ClusterQueue or a Cohort has. A limit is nil if there is none.
type Quota struct {
	Kind           string   `json:"kind"`
	Name           string   `json:"name"`
	Cohort         string   `json:"cohort,omitempty"`
	Flavor         string   `json:"flavor,omitempty"`
	GPUs           float64  `json:"gpus"`
	BorrowingLimit *float64 `json:"borrowing_limit_gpus,omitempty"`
	LendingLimit   *float64 `json:"lending_limit_gpus,omitempty"`
}
