package scenario

import (
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/schedule/easy"
	"github.com/rehearse/rehearse/internal/control/schedule/elastic"
	"github.com/rehearse/rehearse/internal/control/schedule/srtf"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// policyPreset is one name that --policy takes.
type policyPreset struct {
	Named
	placement string // its own, if it has one
	// build runs once w.placer is set.
	build func(w *wiring) (engine.Scheduler, error)
	// usesPriority is set if it looks at a job's priority.
	usesPriority bool
}

var policies = []policyPreset{
	{Named: Named{Name: "fifo"}, build: ordered(schedule.ByArrival, schedule.Strict)},
	{Named: Named{Name: "priority"}, build: ordered(schedule.ByPriority, schedule.Strict), usesPriority: true},
	{Named: Named{Name: "sjf"}, build: func(w *wiring) (engine.Scheduler, error) {
		w.noteOracle()
		return schedule.NewOrdered(func(j *engine.Job) int64 { return int64(w.world.Oracle().Spec(j.Submission()).Duration) }, schedule.Strict, w.placer), nil
	}},
	{Named: Named{Name: "srtf"}, build: func(w *wiring) (engine.Scheduler, error) {
		w.noteOracle()
		return schedule.NewPreemptive(w.world.Clock(), srtf.Remaining{Oracle: w.world.Oracle()}, w.placer, w.restartCost(), 0), nil
	}},
	{Named: Named{Name: "tiresias"}, build: func(w *wiring) (engine.Scheduler, error) {
		return schedule.NewPreemptive(w.world.Clock(), w.Tiresias, w.placer, w.restartCost(), w.Tiresias.Interval), nil
	}},
	{Named: Named{Name: "ray"}, placement: "ray-hybrid", build: ordered(schedule.ByArrival, schedule.Skipping)},
	{Named: Named{Name: "easy"}, build: buildEasy},
	{Named: Named{Name: slurmPolicy}, placement: "first-fit", build: buildSlurm},
	{Named: Named{Name: "kubernetes", Alias: "k8s"}, placement: "least-allocated", build: buildKubernetes, usesPriority: true},
	{Named: Named{Name: recordedPolicy}, placement: "first-fit", build: buildRecorded, usesPriority: true},
	{Named: Named{Name: "fgd"}, placement: "fgd", build: ordered(schedule.ByArrival, schedule.Skipping)},
	{Named: Named{Name: "lookahead"}, placement: "lookahead", build: ordered(schedule.ByArrival, schedule.Skipping)},
	{Named: Named{Name: "elasticflow"}, placement: "tightest", build: buildElastic(elastic.ElasticFlow)},
	{Named: Named{Name: "edf"}, placement: "tightest", build: buildElastic(elastic.EDF)},
	{Named: Named{Name: "rp", Alias: "r&p"}, placement: "gpu-packing", build: buildRP},
	{Named: Named{Name: "hops"}, placement: "tightest", build: buildHops},
	{Named: Named{Name: "drr"}, placement: "drr", build: ordered(schedule.ByArrival, schedule.Skipping)},
}

// Policies lists the names that --policy takes.
func Policies() []string { return namesOf(policies) }

func findPolicy(name string) (*policyPreset, error) { return find("policy", name, policies) }

func wirePolicy(w *wiring) error {
	preset, err := findPolicy(w.Policy)
	if err != nil {
		return err
	}
	if order := w.scenario.plugins.Order; order != nil {
		preset = pluginPolicy(order)
	}
	w.policyName = preset.Name
	if err := w.wirePlacement(w.packFor(preset.placement)); err != nil {
		return err
	}
	if !preset.usesPriority && w.prioritiesDiffer() {
		w.Notef("Jobs have priorities, which policy %s ignores.", preset.Name)
	}
	w.engine.Stages.Scheduler, err = preset.build(w)
	if o, ok := w.engine.Stages.Scheduler.(engine.Observer); ok {
		w.engine.Watch(o)
	}
	w.engine.Stages.Admitter, _ = w.engine.Stages.Scheduler.(engine.Admitter)
	return err
}

func (w *wiring) prioritiesDiffer() bool {
	return w.anyJob(func(j model.Job) bool { return len(w.Jobs) > 0 && j.Owner.Priority != w.Jobs[0].Owner.Priority })
}

func ordered(rank schedule.Rank, blocking schedule.Blocking) func(*wiring) (engine.Scheduler, error) {
	return func(w *wiring) (engine.Scheduler, error) { return schedule.NewOrdered(rank, blocking, w.placer), nil }
}

func buildEasy(w *wiring) (engine.Scheduler, error) {
	unlimited := 0
	for i := range w.Jobs {
		if w.Jobs[i].TimeLimit == 0 {
			unlimited++
		}
	}
	if unlimited > 0 {
		w.policyNotef("used true run times for the %d jobs with no time limit; a real scheduler does not know them.", unlimited)
	}
	if w.trials != nil && w.trials.TimeLimit == 0 {
		w.policyNotef("used the trials' true run times; set trial.time_limit to what they would declare.")
	}
	return easy.New(w.placer, engine.NewEstimator(w.world.Oracle())), nil
}

func (w *wiring) noteOracle() {
	w.policyNotef("used true run times, which a real scheduler does not know.")
}

// restartCost returns the cost of a preemption, and says what it was if any happen.
func (w *wiring) restartCost() schedule.RestartCost {
	w.finish = append(w.finish, func(res *result.Result) {
		if res.Preemptions > 0 {
			w.Notef("A preempted job keeps its progress and pays %v (preemption.cost).", w.PreemptionCost)
		}
	})
	return w.PreemptionCost
}
