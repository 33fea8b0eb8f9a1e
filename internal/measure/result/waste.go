package result

// FinalStates divides what jobs held by how they ended on record. It is over the
// jobs that have a final state, at the sizes and run times that the workload gives.
type FinalStates struct {
	GPUHours HoursByState `json:"gpu_hours"`
	CPUHours HoursByState `json:"cpu_hours"`
	// Users has the most Unsuccessful GPU-hours first, and then CPU-hours. It is empty if no job names one.
	Users []UserFinalStates `json:"users,omitempty"`
}

// UserFinalStates is one user's part of FinalStates.
type UserFinalStates struct {
	Name     string       `json:"name"`
	GPUHours HoursByState `json:"gpu_hours"`
	CPUHours HoursByState `json:"cpu_hours"`
}

// HoursByState is a total and three parts of it. The rest is of jobs that succeeded.
type HoursByState struct {
	Total     float64 `json:"total"`
	Failed    float64 `json:"failed"`
	TimedOut  float64 `json:"timed_out"`
	Cancelled float64 `json:"cancelled"`
}

// Unsuccessful returns the three parts together.
func (h HoursByState) Unsuccessful() float64 { return h.Failed + h.TimedOut + h.Cancelled }

// TimeLimits sets time limits beside the workload's run times, over the jobs that have a limit and an end.
type TimeLimits struct {
	Jobs        int    `json:"jobs"`
	OverRunTime Ratios `json:"over_run_time"`
	// Unused is the share of the limits' sum that jobs did not run for.
	Unused float64 `json:"unused"`
	// Users has the most unused time first. It is empty if no job names one.
	Users []UserTimeLimits `json:"users,omitempty"`
}

// UserTimeLimits is one user's part of TimeLimits.
type UserTimeLimits struct {
	Name        string  `json:"name"`
	Jobs        int     `json:"jobs"`
	OverRunTime Ratios  `json:"over_run_time"`
	Unused      float64 `json:"unused"`
}

// Ratios describes jobs' limits divided by their run times, each of which counts as at least a second.
type Ratios struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
}
