package scenario

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/testkit"
	"github.com/rehearse/rehearse/internal/tuning/experiment"
	"github.com/rehearse/rehearse/internal/tuning/local"
)

// tuning is four trials of two GPUs and 600 s, two at a time.
func tuning(pairs ...string) *Scenario {
	return with(with(New(nil), "experiment", "testdata/experiment.yaml"), pairs...)
}

func textFile(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// fourCurves writes curves of four reports, 100 s apart, for the grid's first four points.
func fourCurves(t *testing.T, scores ...float64) string {
	dir, configs, curves := t.TempDir(), "config,x,epochs\n", "config,step,seconds,score\n"
	for i, score := range scores {
		configs += fmt.Sprintf("%d,1,%d\n", i, i+1)
		for step := 1; step <= 4; step++ {
			curves += fmt.Sprintf("%d,%d,%d,%v\n", i, step, 100*step, score)
		}
	}
	textFile(t, dir, "t_configs.csv", configs)
	return textFile(t, dir, "t_curves.csv", curves)
}

func TestTrialsAreOrdinaryJobs(t *testing.T) {
	oneNode := []string{"nodes.n.count", "1", "nodes.n.gpu", "2", "nodes.n.price", "36"} // a cent a second
	jobs := func(rows string) string { return textFile(t, t.TempDir(), "jobs.csv", "submit,duration,gpus\n"+rows) }
	curves := fourCurves(t, 5, 1, 2, 9)
	for name, c := range map[string]struct {
		settings               []string
		seconds, held, dollars float64 // held is the time for which trials had their GPUs
		stopped                int
	}{
		"a slot each": {[]string{"nodes.slot.price", "36"}, 1200, 2400, 24, 0},
		"overheads": {
			[]string{"nodes.slot.price", "36", "trial.suggest_delay", "10s", "trial.startup", "40s"}, 1300, 2560, 26, 0,
		},
		"checkpoint copies": {
			[]string{
				"nodes.slot.price", "36", "tune.algorithm", "pbt", "tune.population", "5", "tune.parallel", "5",
				"tune.max_trials", "10", "trial.checkpoint_copy", "100s",
			},
			1300, 6000, 65, 0,
		},
		"too few GPUs": {oneNode, 2400, 2400, 24, 0},
		"behind other jobs": {
			append([]string{"workload", jobs("0,1000,1\n"), "trial.begin", "100s"}, oneNode...), 3300, 2400, 33, 0,
		},
		"an autoscaler": {
			[]string{"nodes.n.max", "9", "nodes.n.gpu", "4", "nodes.n.price", "36",
				"autoscaler.startup_delay", "100s"}, 1300, 2400, 13, 0,
		},
		"stopped at once": {
			append([]string{"trial.model", curves, "tune.early_stopping", "asha", "tune.parallel", "1"},
				oneNode...), 1000, 1000, 10, 2,
		},
		"stopped after a preemption": {
			append([]string{"trial.model", curves, "tune.early_stopping", "asha", "tune.parallel", "1",
				"policy", "srtf", "preemption.cost", "10s", "workload", jobs("0,1,0\n450,30,2\n")}, oneNode...),
			1040, 1010, 10.4, 2,
		},
		"the goal cancels the rest": {
			append([]string{"trial.model", curves, "tune.goal", "5", "tune.parallel", "3"}, oneNode...), 400, 400, 4, 2,
		},
	} {
		res := simulate(t, tuning(c.settings...))
		e := res.Experiment
		near := func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }
		if !near(e.Makespan, c.seconds) ||
			!near(e.GPUHours.Total, c.held*2/3600) ||
			!near(*e.Cost, c.dollars) || e.Trials.Stopped != c.stopped ||
			e.Trials.Succeeded != e.Trials.Total-c.stopped || res.Jobs.Running > 0 {
			t.Errorf("%s: took %v s, %v GPU-hours and $%v, with trials %+v", name, e.Makespan, e.GPUHours.Total,
				*e.Cost, e.Trials)
		}
	}
}

func TestEveryPolicyRunsTrials(t *testing.T) {
	jobs := textFile(t, t.TempDir(), "jobs.csv", "submit,duration,gpus\n0,5000,4\n")
	for _, policy := range simulatedPolicies() {
		s := tuning("policy", policy, "nodes.n.count", "1", "nodes.n.gpu", "4", "tune.early_stopping", "asha",
			"trial.priority", "9", "trial.begin", "1m")
		alone, behind := simulate(t, s).Experiment, simulate(t, s, "workload", jobs).Experiment
		if alone.Ending != experiment.AllTrialsRun || behind.Ending != experiment.AllTrialsRun ||
			policy == "kubernetes" && behind.Makespan > 4000 {
			t.Errorf("%s: alone %q, and behind a job of lower priority %q after %v s", policy, alone.Ending,
				behind.Ending, behind.Makespan)
		}
	}
}

func TestTimeAndCostToTheGoal(t *testing.T) {
	e := simulate(t, tuning("trial.model", fourCurves(t, 5, 1, 7, 9), "tune.goal", "6", "tune.parallel", "1",
		"nodes.slot.price", "9")).Experiment
	got := fmt.Sprintf("%s %.0f $%.2f %.2f %.2f", e.Ending, *e.TimeToGoal, *e.CostToGoal, *e.GPUHoursToGoal,
		e.GPUHours.Discarded)
	for _, p := range e.Progress {
		got += fmt.Sprintf(" %v@%v/$%.2f", p.Value, p.Seconds, *p.Dollars)
	}
	if want := "goal_reached 1200 $3.00 0.67 0.44 5@400/$1.00 7@1200/$3.00"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if e := simulate(t, tuning("tune.goal", "2")).Experiment; e.TimeToGoal != nil || e.Reached != 0 || e.Cost != nil {
		t.Errorf("an unreachable goal on unpriced slots gave %+v", e)
	}
}

// Whatever befalls the jobs, every trial gets one fate and the books agree. The
// cluster's are shorter if the last trial was dropped, which is not an end.
func TestExperimentsSurviveFaults(t *testing.T) {
	lost := 0
	for seed, algorithm := range []string{"pbt", "asha", "hyperband", "tpe", "cmaes", "sobol", "pbt", "asha"} {
		s := tuning("seed", fmt.Sprint(seed), "tune.algorithm", algorithm, "tune.hyperband.resource_name", "epochs",
			"tune.hyperband.r_l", "9",
			"tune.max_trials", "150", "tune.parallel", "13", "trial.failure_rate", "0.1",
			"trial.duration_spread", "0.5", "trial.startup", "20s",
			"nodes.n.max", "3", "nodes.n.gpu", "8", "nodes.n.spot", "true", "nodes.n.price", "1",
			"faults.reclaim_rate", "2", "faults.retries", "1")
		res := simulate(t, s)
		e, n := res.Experiment, res.Experiment.Trials
		lost += res.Preemptions
		if n.Total != 150 || n.Succeeded+n.Failed+n.Stopped != 150 || n.Failed == 0 || res.Jobs.Total != 150 ||
			res.Makespan == e.Makespan && math.Abs(e.GPUHours.Total/(res.GPUAllocation*res.GPUHours)-1) > 1e-6 {
			t.Errorf("%s: trials %+v, jobs %+v, %v GPU-hours against the cluster's %v", algorithm, n, res.Jobs,
				e.GPUHours.Total, res.GPUAllocation*res.GPUHours)
		}
		again := simulate(t, s).Experiment
		if !reflect.DeepEqual(slices.Collect(again.History), slices.Collect(e.History)) {
			t.Errorf("%s: a second run differs", algorithm)
		}
	}
	if lost == 0 {
		t.Error("no trial lost its node")
	}
}

func TestSimulatedAndRealRunsSuggestTheSameTrials(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the trial is a shell script")
	}
	story := func(r *experiment.Result) (lines []string) {
		for trial := range r.History {
			lines = append(lines, fmt.Sprint(trial.Name, trial.Parent, trial.Move, trial.State,
				trial.Parameters, *trial.Value))
		}
		return lines
	}
	// The script's curves, for every x.
	dir, configs, curves := t.TempDir(), "config,x,epochs\n", "config,step,score\n"
	for i := range 40 * 9 {
		configs += fmt.Sprintf("%d,%d,%d\n", i, i/9+1, i%9+1)
		for step := 1; step <= 4; step++ {
			curves += fmt.Sprintf("%d,%d,%d\n", i, step, step*((i/9+1)*7%40))
		}
	}
	textFile(t, dir, "s_configs.csv", configs)
	table := textFile(t, dir, "s_curves.csv", curves)
	for _, algorithm := range []string{"pbt", "tpe", "cmaes", "asha", "sobol"} {
		s := tuning("tune.algorithm", algorithm, "tune.parallel", "1", "tune.max_trials", "30", "seed", "7")
		state := testkit.Scratch(t)
		spec, err := s.Experiment()
		if err != nil {
			t.Fatal(err)
		}
		real, err := local.Run(t.Context(), *spec, local.Options{
			Dir: state, GPUs: []string{"0", "1"}, Say: func(string) {},
		})
		if err != nil {
			t.Fatal(err)
		}
		models := []string{table, state}
		if algorithm == "asha" {
			models = models[:1] // the run's own record lacks the trials that it stopped
		}
		for _, model := range models {
			res := simulate(t, s, "trial.model", model)
			if got, want := story(res.Experiment), story(real); !slices.Equal(got, want) {
				t.Errorf("%s from %s:\nsimulated %v\nreal      %v", algorithm, model, got, want)
			}
			warned := strings.Contains(strings.Join(res.Notes, " "), "cannot judge PBT")
			if warned != (algorithm == "pbt") {
				t.Errorf("%s has the notes %v", algorithm, res.Notes)
			}
		}
	}
}

func TestASHAReachesAGoodLossInFewerGPUHoursThanRandom(t *testing.T) {
	for _, task := range []string{"gru128", "irnn64"} {
		s := with(New(nil), "experiment", "../../../examples/curves/taskset.yaml",
			"trial.model", testkit.Data(t, "curves", "taskset_"+task+"_curves.csv"))
		hours := map[string]float64{}
		for seed := 1; seed <= 20; seed++ {
			for _, algorithm := range []string{"random", "asha"} {
				e := simulate(t, s, "tune.algorithm", algorithm, "seed", fmt.Sprint(seed)).Experiment
				if e.GPUHoursToGoal == nil {
					t.Fatalf("%s, %s, seed %d: the goal was missed", task, algorithm, seed)
				}
				hours[algorithm] += *e.GPUHoursToGoal / 20
			}
		}
		if hours["asha"] > hours["random"]/2 {
			t.Errorf("%s: mean GPU-hours are %v", task, hours)
		}
	}
}

// With drift no fixed values reach what a schedule can, however long they train.
func TestTheSyntheticModelRewardsASchedule(t *testing.T) {
	best := func(drift string, settings ...string) float64 {
		sum := 0.0
		for seed := range 5 {
			s := with(New(nil), "experiment", "../../../examples/pbt/experiment.yaml", "tune.max_trials", "200",
				"trial.drift", drift, "trial.noise", "0", "seed", fmt.Sprint(seed))
			sum += simulate(t, s, settings...).Experiment.Best.Value
		}
		return sum / 5
	}
	still, drifting, scheduled := best("0", "tune.algorithm", "tpe"), best("0.8", "tune.algorithm", "tpe"), best("0.8")
	if drifting < 1.5*still || scheduled > drifting/2 {
		t.Errorf("fixed values reach %v, or %v with drift, where PBT reaches %v", still, drifting, scheduled)
	}
}

func TestExperimentFaults(t *testing.T) {
	for mention, s := range map[string]*Scenario{
		"no experiment for this setting": with(New(nil), "tune.parallel", "2"),
		"unknown pbt setting":            tuning("tune.algorithm", "pbt", "tune.pbt.size", "9"),
		"neither a model's name":         tuning("trial.model", "synthetik"),
		"is not the --dir of a run":      tuning("trial.model", t.TempDir()),
	} {
		if _, err := s.Simulate(t.Context(), Options{}); !input.IsBad(err) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want %s", err, mention)
		}
	}
	res := simulate(t, tuning("nodes.n.count", "4", "nodes.n.gpu", "1"))
	if res.Experiment.Ending != experiment.NoRoom || !strings.Contains(strings.Join(res.Notes, " "), "can never run") {
		t.Errorf("trials too large for any node gave %q and %v", res.Experiment.Ending, res.Notes)
	}
}

func BenchmarkSimulatedPBT(b *testing.B) {
	for _, trials := range []string{"10000", "100000"} {
		b.Run(trials, func(b *testing.B) {
			s := with(New(nil), "experiment", "../../../examples/pbt/experiment.yaml", "tune.max_trials", trials,
				"tune.population", "40", "tune.parallel", "40", "trial.duration_spread", "0.2", "nodes.slot.price", "1")
			for b.Loop() {
				if _, err := s.Simulate(b.Context(), Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
