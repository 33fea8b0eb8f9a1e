// Package result holds what a run leaves behind: the JSON documents that the
// commands print, and the detail that tables and charts are made from. It knows
// nothing of the engine.
package result

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
)

// Schema is the version of every JSON document that the commands print. Keys
// may be added within a version, but never removed or changed.
const Schema = 1

// Result is the outcome of one run. Its JSON keys are promised for good.
type Result struct {
	Schema     int    `json:"schema"`
	Policy     string `json:"policy"`
	Placement  string `json:"placement"`
	Autoscaler string `json:"autoscaler,omitempty"`
	// KnowsRunTimes is set if the policy used true run times, which a real scheduler does not know.
	KnowsRunTimes bool `json:"knows_run_times,omitempty"`
	// Random names what the seed decided. Without any, another seed gives the same, but for the luck of Timings.
	Random []string `json:"random,omitempty"`

	// Partial is nil unless the run was interrupted.
	Partial *Partial `json:"partial,omitempty"`

	// Window is nil if all of the run was measured.
	Window *Window `json:"window,omitempty"`

	Jobs JobCounts `json:"jobs"`
	// Wait is over the completed and running jobs, and JCT over the completed.
	Wait Summary `json:"wait_s"`
	JCT  Summary `json:"jct_s"`
	// Makespan runs from the first submission to the last start or end.
	Makespan float64 `json:"makespan_s"`

	// These are shares, from 0 to 1, of the GPU time present during the makespan.
	GPUAllocation        float64        `json:"gpu_allocation"`
	Fragmentation        float64        `json:"fragmentation"` // the sum of its causes
	FragmentationByCause FragmentCauses `json:"fragmentation_by_cause"`
	FragmentationFGD     float64        `json:"fragmentation_fgd"`
	IdleOnBusyNodes      float64        `json:"idle_on_busy_nodes"`

	// GPUHours is the capacity present during the makespan.
	GPUHours float64 `json:"capacity_gpu_hours"`
	// NodeHours counts every node from its launch to its removal or the run's end.
	NodeHours float64 `json:"node_hours"`
	// WaitByCause is in job-hours and IdleByCause in GPU-hours.
	WaitByCause Causes `json:"wait_hours_by_cause"`
	IdleByCause Causes `json:"idle_gpu_hours_by_cause"`

	Preemptions  int `json:"preemptions"`
	Migrations   int `json:"migrations"`
	Deadlines    int `json:"deadlines"` // jobs that have one
	DeadlinesMet int `json:"deadlines_met"`

	// CostUSD is nil unless every node that was ever there has a price.
	CostUSD       *float64       `json:"cost_usd"`
	NodesLaunched map[string]int `json:"nodes_launched"`
	CostByType    []TypeBill     `json:"cost_by_type"`
	// CostByUse is nil if CostUSD is.
	CostByUse *CostByUse `json:"cost_by_use_usd,omitempty"`
	// LeastCostUSD is a bill that no autoscaler or schedule could go below, for the work that the
	// run got done and on the same node types. It is nil without an autoscaler, or if CostUSD is.
	LeastCostUSD *float64 `json:"cost_lower_bound_usd,omitempty"`
	// PerYearUSD is the cost of a year of such demand, and is nil if CostUSD is. It
	// includes a year's part of PurchaseUSD, which is paid at the start.
	PerYearUSD  *float64 `json:"cost_per_year_usd,omitempty"`
	PurchaseUSD float64  `json:"purchase_usd,omitempty"`
	// Scaling is nil without an autoscaler, and Faults if no node could fail.
	Scaling *Scaling `json:"autoscaling,omitempty"`
	Faults  *Faults  `json:"faults,omitempty"`

	// ClusterQueues is empty without Kueue.
	ClusterQueues []ClusterQueue `json:"cluster_queues,omitempty"`

	// Experiment is nil unless a tuning run was simulated.
	Experiment *experiment.Result `json:"experiment,omitempty"`

	// Breakdowns has one for each trait in which jobs differ, and Starved the jobs
	// that waited longest. Recorded is nil unless the workload has real starts.
	Breakdowns []Breakdown `json:"breakdowns"`
	Starved    []Starved   `json:"longest_waits"`
	Recorded   *Agreement  `json:"recorded,omitempty"`
	// FinalStates and TimeLimits are nil unless the workload has them.
	FinalStates *FinalStates `json:"final_states,omitempty"`
	TimeLimits  *TimeLimits  `json:"time_limits,omitempty"`
	// Timings is nil unless the run was chosen from several.
	Timings *Timings `json:"timings,omitempty"`
	// WaitRange is by the JSON keys of Wait, and has at least the mean. It is nil
	// unless the scenario is calibrated and some job ran.
	WaitRange map[string]Range `json:"wait_range_s,omitempty"`

	// Dropped says why jobs were unschedulable or rejected, commonest first.
	Dropped []Drop `json:"dropped"`
	// Skipped and Notes say what input was left out and what was assumed.
	Skipped []model.Skip `json:"skipped"`
	Notes   []string     `json:"notes"`
	// PolicyNotes is those of Notes that name the run's policy, so that a
	// comparison need not say which row they are about.
	PolicyNotes []string `json:"-"`

	// Detail is what the tables and charts are made from.
	Detail *Detail `json:"-"`
}

// HasOwnedNodes reports whether some nodes are bought, so that the cost to go by is that of a year.
func (r *Result) HasOwnedNodes() bool {
	return slices.ContainsFunc(r.CostByType, func(t TypeBill) bool { return t.Owned != nil })
}

// JobCounts counts jobs. Those from Completed to Cancelled add up to the Total, unless the run is Partial.
type JobCounts struct {
	Total         int `json:"total"`
	Completed     int `json:"completed"`
	Running       int `json:"running"` // jobs that never end
	Unschedulable int `json:"unschedulable"`
	Rejected      int `json:"rejected"`
	// Cancelled counts those that were still waiting when, on record, their owners cancelled them.
	Cancelled int `json:"cancelled,omitempty"`
	// CutShort counts those of the completed that a what-if's limit ended before their work was done.
	CutShort int `json:"cut_short,omitempty"`
}

// Ran counts the jobs that completed or are still running.
func (c JobCounts) Ran() int { return c.Completed + c.Running }

// NotRun counts the jobs that were given up.
func (c JobCounts) NotRun() int { return c.Unschedulable + c.Rejected }

// FragmentCauses splits fragmentation.
type FragmentCauses struct {
	Slivers    float64 `json:"slivers"`
	Stranded   float64 `json:"stranded"`
	Scattered  float64 `json:"scattered"`
	WrongModel float64 `json:"wrong_model"`
}

// Drop is the jobs that were given up for one reason.
type Drop struct {
	State   string `json:"fate"`
	Reason  string `json:"reason"`
	Jobs    int    `json:"jobs"`
	Example string `json:"example"` // the id of the first
}

// Window is the part of a run that was measured, in seconds since the first submission. The figures for jobs
// are of those submitted in it, and those for the cluster of its time. Counts of jobs, the makespan,
// faults and the autoscaler's steps are still of the whole run.
type Window struct {
	From float64 `json:"from_s"`
	To   float64 `json:"to_s"`
	Jobs int     `json:"jobs"`
	// Ran counts those of the Jobs that have a wait.
	Ran int `json:"jobs_ran"`
}

// HasWaits reports whether Wait is over any job.
func (r *Result) HasWaits() bool { return r.Jobs.Ran() > 0 && (r.Window == nil || r.Window.Ran > 0) }

// HasCompletionTimes reports whether JCT is over any job.
func (r *Result) HasCompletionTimes() bool {
	return r.Jobs.Completed > 0 && (r.Window == nil || r.JCT.Max > 0)
}

// Partial is how far an interrupted run came. Its figures are of the jobs that had started, and of the time until then.
type Partial struct {
	// Played is the seconds since the first submission.
	Played float64 `json:"played_s"`
	// NotStarted counts the jobs that were waiting, or had yet to come.
	NotStarted int `json:"jobs_not_started"`
}
