package result

// Summary describes a set of spans, in seconds. It is zero for an empty set.
// Percentiles interpolate between neighbours, as NumPy's default does.
type Summary struct {
	Mean float64 `json:"mean"`
	P50  float64 `json:"p50"`
	P95  float64 `json:"p95"`
	Max  float64 `json:"max"`
}

// Breakdown is the jobs that ran, divided by one trait.
type Breakdown struct {
	// By is "queue", "cluster_queue", "account", "user", "size" or "gpu_model", the model that a job got.
	By string `json:"by"`
	// Fairness is Jain's index of the groups' slowdowns: 1 if all are equal,
	// down to 1/n if one of n has all the delay.
	Fairness float64 `json:"fairness"`
	// Groups is in order of size, or else of most jobs.
	Groups []Group `json:"groups"`
}

// Group is the jobs that share a trait.
type Group struct {
	Name     string  `json:"name"`
	Jobs     int     `json:"jobs"`
	GPUHours float64 `json:"gpu_hours"` // held
	Wait     Summary `json:"wait_s"`
	// Slowdown is the group's waits and run times together over its run times.
	Slowdown float64 `json:"slowdown"`
	// WaitByCause is in job-hours, and leaves out the causes that have none.
	WaitByCause Causes `json:"wait_hours_by_cause,omitempty"`
	// RecordedWait is over the RecordedJobs that have a recorded start, and is nil if there are none.
	// Those of a GPU model are the jobs that really ran on it, so its Jobs may be others, or 0.
	RecordedJobs int      `json:"recorded_jobs,omitempty"`
	RecordedWait *Summary `json:"recorded_wait_s,omitempty"`
}

// Starved is a job that waited long.
type Starved struct {
	ID      string  `json:"id"`
	User    string  `json:"user"`
	Queue   string  `json:"queue"`
	Request string  `json:"request"`
	Wait    float64 `json:"wait_s"`
}

// Agreement sets simulated waits beside those of the real cluster, over the
// jobs that have both.
type Agreement struct {
	Jobs      int     `json:"jobs"`
	Recorded  Summary `json:"wait_s"`
	Simulated Summary `json:"simulated_wait_s"`
	// A delay is all the time from submission to the end but the run that finished. These are set if
	// some job really waited for other jobs or was requeued, which its wait does not fully show.
	RecordedDelay  *Summary `json:"delay_s,omitempty"`
	SimulatedDelay *Summary `json:"simulated_delay_s,omitempty"`
	// NotRun counts the jobs that really ran but did not run here.
	NotRun int `json:"jobs_not_run"`
	// Agrees is set if there is none, and the Judged means are within 10% or 3 s of each other.
	Agrees bool `json:"agrees"`
	// Changed is set if the run is a what-if, which agrees only by chance.
	Changed bool `json:"changed,omitempty"`
	// Reasons lists the likely causes if the run does not agree.
	Reasons []string `json:"reasons,omitempty"`
}

// Judged returns the means that Agrees goes by, in seconds, and their name.
func (a *Agreement) Judged() (name string, simulated, recorded float64) {
	if a.RecordedDelay != nil {
		return "delay", a.SimulatedDelay.Mean, a.RecordedDelay.Mean
	}
	return "wait", a.Simulated.Mean, a.Recorded.Mean
}

// Timings is the range of mean waits, in seconds, over runs that differ only in
// when the scheduler's loops tick.
type Timings struct {
	Count   int     `json:"count"`
	Lowest  float64 `json:"lowest_mean_wait_s"`
	Highest float64 `json:"highest_mean_wait_s"`
}
