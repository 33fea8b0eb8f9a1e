package result

import (
	"regexp"
	"strings"
	"sync"
)

// Unit is what a figure is counted in.
type Unit uint8

// The units.
const (
	NoFigure Unit = iota // the key names no number of a result
	Number               // a count, a ratio or a score
	Seconds
	Dollars
	Fraction // from 0 to 1
	GPUHours
	NodeHours
	Hours // of jobs, nodes or GPUs, where a report leaves it to the key to say which
)

// Quantity says how to read one of a result's Figures.
type Quantity struct {
	Unit Unit
	// Whole is the key of the figure that a count is a part of, if there is one.
	Whole string
	// ZeroIfAbsent is set if a result leaves the figure out when it is 0, as it
	// does for a type of node that it never had.
	ZeroIfAbsent bool
}

// The keys of a Summary, a Split and an HoursByState, for the patterns below.
const (
	summaryKeys = ".(mean|p50|p95|max)"
	splitKeys   = ".(total|starting|busy|idle)"
	stateKeys   = ".(total|failed|timed_out|cancelled)"
)

// quantities declares every figure, by a pattern of keys. A pattern is a regular
// expression, except that a dot is only a dot, and * stands for a position or a
// name, which may hold dots itself. No key matches two patterns.
var quantities = map[string]Quantity{
	"jobs.(total|completed|running|unschedulable|rejected)": {Unit: Number, Whole: "jobs.total"},
	"jobs.(cancelled|cut_short)":                            {Unit: Number, Whole: "jobs.total", ZeroIfAbsent: true},
	"partial.jobs_not_started":                              {Unit: Number, Whole: "jobs.total"},
	"window.jobs(_ran)?":                                    {Unit: Number, Whole: "jobs.total"},
	"window.(from|to)_s":                                    {Unit: Seconds},
	"partial.played_s":                                      {Unit: Seconds},
	"deadlines_met":                                         {Unit: Number, Whole: "deadlines"},
	"deadlines|preemptions|migrations":                      {Unit: Number},
	"(wait_s|jct_s)" + summaryKeys:                          {Unit: Seconds},
	"makespan_s|longest_waits.*.wait_s":                     {Unit: Seconds},

	"gpu_allocation|idle_on_busy_nodes":                        {Unit: Fraction},
	"fragmentation|fragmentation_fgd|fragmentation_by_cause.*": {Unit: Fraction},
	"(wait_hours_by_cause|idle_gpu_hours_by_cause).*":          {Unit: Hours},
	"capacity_gpu_hours":                                       {Unit: GPUHours},
	"node_hours":                                               {Unit: NodeHours},

	"cost_usd|cost_by_type.*.price_usd":           {Unit: Dollars},
	"cost_by_type.*.cost_usd(" + splitKeys + ")?": {Unit: Dollars, ZeroIfAbsent: true},
	"cost_by_type.*.node_hours" + splitKeys:       {Unit: Hours, ZeroIfAbsent: true},
	"cost_by_type.*.gpu_hours_on_cpu_work":        {Unit: Hours, ZeroIfAbsent: true},
	"cost_by_type.*.(nodes|peak|never_used)":      {Unit: Number, ZeroIfAbsent: true},
	"nodes_launched.*":                            {Unit: Number, ZeroIfAbsent: true},

	"cost_by_use_usd.(work|packing_loss|starting|idle|lost_work)|cost_lower_bound_usd": {Unit: Dollars},

	"cost_per_year_usd": {Unit: Dollars},
	"purchase_usd|cost_by_type.*.(cost_per_year_usd|owned.purchase_usd)": {Unit: Dollars, ZeroIfAbsent: true},
	"cost_by_type.*.owned.rent.(always|while_busy)_usd":                  {Unit: Dollars},
	"cost_by_type.*.owned.(busy|rent.break_even)":                        {Unit: Fraction},
	"cost_by_type.*.owned.life_s":                                        {Unit: Seconds},

	"autoscaling.*.nodes":                      {Unit: Number},
	"autoscaling.*.(first_s|last_s|seconds)":   {Unit: Seconds},
	"autoscaling.evictions.count":              {Unit: Number, ZeroIfAbsent: true},
	"autoscaling.evictions.lost_job_hours":     {Unit: Hours, ZeroIfAbsent: true},
	"autoscaling.evictions.lost_gpu_hours":     {Unit: GPUHours, ZeroIfAbsent: true},
	"faults.(reclaims|failures|interruptions)": {Unit: Number},
	"faults.lost_job_hours":                    {Unit: Hours},
	"faults.lost_gpu_hours":                    {Unit: GPUHours},

	"cluster_queues.*.(gpus|admissions|evictions)":    {Unit: Number},
	"cluster_queues.*.evictions_by_reason.*":          {Unit: Number, ZeroIfAbsent: true},
	"cluster_queues.*.(held|borrowed|lost)_gpu_hours": {Unit: GPUHours},

	"breakdowns.*.fairness":                                        {Unit: Fraction},
	"breakdowns.*.groups.*.(jobs|slowdown)":                        {Unit: Number},
	"breakdowns.*.groups.*.gpu_hours":                              {Unit: GPUHours},
	"breakdowns.*.groups.*.(wait_s|recorded_wait_s)" + summaryKeys: {Unit: Seconds},
	"recorded.(jobs|jobs_not_run)|timings.count":                   {Unit: Number},
	"recorded.(simulated_)?(wait|delay)_s" + summaryKeys:           {Unit: Seconds},
	"wait_range_s.*.(recorded|replayed|scales|stays)":              {Unit: Seconds},
	"timings.(lowest|highest)_mean_wait_s":                         {Unit: Seconds},

	"breakdowns.*.groups.*.recorded_jobs":                   {Unit: Number, ZeroIfAbsent: true},
	"breakdowns.*.groups.*.wait_hours_by_cause.*":           {Unit: Hours, ZeroIfAbsent: true},
	"final_states.(users.*.)?gpu_hours" + stateKeys:         {Unit: GPUHours},
	"final_states.(users.*.)?cpu_hours" + stateKeys:         {Unit: Hours},
	"time_limits.(users.*.)?(jobs|over_run_time.(p50|p90))": {Unit: Number},
	"time_limits.(users.*.)?unused":                         {Unit: Fraction},

	"experiment.trials.(total|succeeded|failed|stopped)":  {Unit: Number, Whole: "experiment.trials.total"},
	"experiment.(goal|best.(last_)?value|best.metrics.*)": {Unit: Number},
	"experiment.goal_reached":                             {Unit: Fraction},
	"experiment.(makespan_s|time_to_goal_s)":              {Unit: Seconds},
	"experiment.(cost_usd|cost_to_goal_usd)":              {Unit: Dollars},
	"experiment.(gpu_hours.*|gpu_hours_to_goal)":          {Unit: Hours},

	"experiment.(progress|best.schedule).*.(value|generation)":       {Unit: Number},
	"experiment.(progress|best.schedule).*.(time_s|suggest_s|end_s)": {Unit: Seconds},
	"experiment.(progress|best.schedule).*.gpu_hours":                {Unit: GPUHours},
	"experiment.progress.*.cost_usd":                                 {Unit: Dollars},
}

var compiledQuantities = sync.OnceValue(func() map[*regexp.Regexp]Quantity {
	compiled := map[*regexp.Regexp]Quantity{}
	for pattern, q := range quantities {
		expression := strings.NewReplacer(".", `\.`, "*", ".*").Replace(pattern)
		compiled[regexp.MustCompile("(?s)^("+expression+")$")] = q
	}
	return compiled
})

// QuantityOf returns what is declared of the figure with this key.
func QuantityOf(key string) Quantity {
	for pattern, q := range compiledQuantities() {
		if pattern.MatchString(key) {
			return q
		}
	}
	return Quantity{}
}
