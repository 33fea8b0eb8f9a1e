package experiment

import (
	"cmp"
	"iter"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Result is what an experiment found and what that took. Times count from its start.
type Result struct {
	Name      string         `json:"name"`
	Algorithm string         `json:"algorithm"`
	Stopping  string         `json:"early_stopping"` // "none" if there is no rule
	Metric    string         `json:"metric"`
	Direction tune.Direction `json:"direction"`
	Ending    Ending         `json:"ending"`
	Trials    Counts         `json:"trials"`
	Best      *Best          `json:"best"` // nil if no trial had a score
	Makespan  float64        `json:"makespan_s"`
	GPUHours  GPUHours       `json:"gpu_hours"`
	// Cost is nil for a real run or an unpriced cluster.
	Cost *float64 `json:"cost_usd"`

	Goal *float64 `json:"goal"`
	// Reached is 1 if the goal was reached and otherwise 0, so that its mean over
	// seeds is the chance of reaching it.
	Reached int `json:"goal_reached"`
	// These three are nil unless the goal was reached.
	TimeToGoal     *float64 `json:"time_to_goal_s"`
	CostToGoal     *float64 `json:"cost_to_goal_usd"`
	GPUHoursToGoal *float64 `json:"gpu_hours_to_goal"`

	// Progress has an entry for each new best value.
	Progress []Improvement `json:"progress"`
	// Model says where a simulated run's scores came from.
	Model string `json:"trial_model,omitempty"`

	// Parameters names the search's parameters, in the order declared.
	Parameters []string `json:"parameter_names"`
	// History returns every trial, and so the whole family tree. It is nil in a
	// result that was read back from JSON.
	History iter.Seq[TrialDetail] `json:"-"`
	// Space describes the parameters. It too is absent from JSON.
	Space []tune.ParameterSpec `json:"-"`
}

// Method names the search and its stopping rule, as in "random with asha".
func (r *Result) Method() string { return method(r.Algorithm, r.Stopping) }

// Counts sorts trials by how they ended. Stopped includes those that were still running
// when the experiment ended.
type Counts struct {
	Total     int `json:"total"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Stopped   int `json:"stopped"`
}

// Finished leaves out the trials that are running.
func (c Counts) Finished() int { return c.Succeeded + c.Failed + c.Stopped }

// GPUHours is the time for which trials held GPUs.
type GPUHours struct {
	Total float64 `json:"total"`
	// Discarded is the part that is not in the best trial's weights.
	Discarded float64 `json:"discarded"`
}

// Best is the trial with the best score.
type Best struct {
	Trial      string            `json:"trial"`
	Value      float64           `json:"value"`
	Parameters map[string]string `json:"parameters"`
	// Metrics and Checkpoint are set by a real run.
	Metrics    map[string]float64 `json:"metrics,omitempty"`
	Checkpoint string             `json:"checkpoint,omitempty"`
	// Last is set beside a checkpoint if the trial's last report was a number other than its score.
	Last *float64 `json:"last_value,omitempty"`
	// Schedule is the trial's ancestors, oldest first, and then the trial.
	Schedule []TrialRecord `json:"schedule"`
}

// TrialRecord is one trial's story.
type TrialRecord struct {
	Name       string            `json:"trial"`
	Parent     string            `json:"parent,omitempty"`
	Generation int               `json:"generation"`
	Move       tune.Move         `json:"move"`
	State      tune.State        `json:"state"`
	Value      *float64          `json:"value"`
	Parameters map[string]string `json:"parameters"`
	Issued     float64           `json:"suggest_s"`
	Ended      float64           `json:"end_s"`
	GPUHours   float64           `json:"gpu_hours"`
}

// TrialDetail adds what is too long to repeat in a schedule.
type TrialDetail struct {
	TrialRecord
	Reason string `json:"reason,omitempty"` // for its failure
	Log    string `json:"log,omitempty"`    // the path of a real trial's output
	// LastLines ends the log of a real trial that has no score.
	LastLines []string `json:"-"`
	Curve     Curve    `json:"-"`
}

// Status is how a real experiment stands, as another process sees it.
type Status struct {
	// Active is set while a runner has the directory.
	Active    bool `json:"active"`
	MaxTrials *int `json:"max_trials"` // nil if there is no limit, or none is known
	// Trials has them all. A running trial's value is its latest report, and its end is now.
	Trials []TrialDetail `json:"trials"`
}

// Interrupted is the state, in a Status, of a trial that a resumed run will start again.
const Interrupted tune.State = "interrupted"

// Improvement is a new best value and what had been spent by then.
type Improvement struct {
	Trial    string   `json:"trial"`
	Value    float64  `json:"value"`
	Seconds  float64  `json:"time_s"`
	GPUHours float64  `json:"gpu_hours"`
	Dollars  *float64 `json:"cost_usd"`
}

// Result sums up the run, given its length and its bill, which may be nil.
func (r *Run) Result(length model.Time, dollars *float64) *Result {
	res := &Result{
		Name: r.Spec.Name, Algorithm: r.Spec.Search.Algorithm.Name, Stopping: cmp.Or(r.Spec.Stopping.Name, none),
		Metric: r.Spec.Objective.Name, Direction: r.Search.Direction,
		Ending: r.Ending(), Trials: r.counts, Makespan: length.Seconds(), Cost: dollars, Goal: r.Spec.Goal,
		Progress: append([]Improvement{}, r.progress...), Parameters: r.Search.Space.Names(),
		History: r.history, Space: r.Spec.Search.Parameters,
	}
	if dollars == nil {
		for i := range res.Progress {
			res.Progress[i].Dollars = nil
		}
	}
	best := r.Search.Best()
	kept := make([]bool, len(r.trials))
	for id := best; id != tune.None; id = r.Search.Trial(id).Donor() {
		kept[id] = true
	}
	for id := range r.trials {
		res.GPUHours.Total += r.trials[id].gpuHours
		if !kept[id] {
			res.GPUHours.Discarded += r.trials[id].gpuHours
		}
	}
	if best == tune.None {
		return res
	}
	record := r.describe(best)
	res.Best = &Best{Trial: record.Name, Value: *record.Value, Parameters: record.Parameters}
	for id := best; id != tune.None; id = r.Search.Trial(id).Parent {
		res.Best.Schedule = append(res.Best.Schedule, r.describe(id))
	}
	slices.Reverse(res.Best.Schedule)
	if r.reached(best) {
		atGoal := func(i Improvement) bool { return !res.Direction.Better(*res.Goal, i.Value) }
		first := &res.Progress[slices.IndexFunc(res.Progress, atGoal)]
		res.Reached = 1
		res.TimeToGoal, res.CostToGoal, res.GPUHoursToGoal = &first.Seconds, first.Dollars, &first.GPUHours
	}
	return res
}

func (r *Run) history(yield func(TrialDetail) bool) {
	for id := range tune.ID(len(r.trials)) {
		d := TrialDetail{TrialRecord: r.describe(id), Reason: r.trials[id].reason, Curve: r.trials[id].curve}
		if !yield(d) {
			return
		}
	}
}

func (r *Run) describe(id tune.ID) TrialRecord {
	t, own := r.Search.Trial(id), &r.trials[id]
	d := TrialRecord{
		Name: r.Name(id), Generation: t.Generation, Move: t.Move, State: t.State,
		Parameters: r.Search.Space.FormatByName(t.Point),
		Issued:     own.issued.Seconds(), Ended: own.ended.Seconds(), GPUHours: own.gpuHours,
	}
	if t.Parent != tune.None {
		d.Parent = r.Name(t.Parent)
	}
	if t.Scored() {
		d.Value = new(t.Score)
	}
	return d
}
