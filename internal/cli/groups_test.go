package cli

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/measure/result"
)

const limitsSite = "testdata/golden/inputs/limits/site.yaml"

func resultOf(t *testing.T, args ...string) result.Result {
	t.Helper()
	return decoded[result.Result](t, []byte(execute(t, "", with("run --json", args...)...)))
}

func groupsOf(t *testing.T, res result.Result, by string) []result.Group {
	t.Helper()
	i := slices.IndexFunc(res.Breakdowns, func(b result.Breakdown) bool { return b.By == by })
	if i < 0 {
		t.Fatalf("there is no breakdown by %s", by)
	}
	return res.Breakdowns[i].Groups
}

func TestGroupsCausesAddUpBothWays(t *testing.T) {
	runs := [][]string{{limitsSite, "--set", "slurm.timings=1"}}
	for _, policy := range catalog.All.Policies.Names() {
		if policy != "recorded" {
			runs = append(runs, []string{"testdata/golden/inputs/mixed.yaml", "--policy", policy})
		}
	}
	for _, args := range runs {
		res := resultOf(t, args...)
		sums := map[string]float64{}
		for _, g := range groupsOf(t, res, "size") {
			if got, want := g.WaitByCause.Total(), g.Wait.Mean*float64(g.Jobs)/3600; math.Abs(got-want) > 1e-6 {
				t.Errorf("%v: %s waited %v hours, and its causes add up to %v", args, g.Name, want, got)
			}
			for _, cause := range g.WaitByCause {
				sums[cause.Key] += cause.Amount
			}
		}
		for _, cause := range res.WaitByCause {
			if res.Jobs.Ran() == res.Jobs.Total && math.Abs(sums[cause.Key]-cause.Amount) > 1e-6 {
				t.Errorf("%v: %s has %v hours, and %v over the groups", args, cause.Key, cause.Amount, sums[cause.Key])
			}
		}
	}
}

func TestEachUserHasTheirOwnCauses(t *testing.T) {
	// bob lacks room for an hour, and cy would fit but is behind him until he has run.
	jobs := inputFile(t, "j.csv", "user,submit,duration,gpus\nann,0,3600,4\nbob,0,7200,8\ncy,0,60,1\n")
	nodes := inputFile(t, "c.yaml", "nodes: [{name: n, count: 1, cpu: 8, gpu: 8}]")
	got := map[string]float64{}
	for _, g := range groupsOf(t, resultOf(t, "--cluster", nodes, "--workload", jobs, "--policy", "fifo"), "user") {
		for _, cause := range g.WaitByCause {
			got[g.Name+" "+cause.Key] = cause.Amount
		}
	}
	want := map[string]float64{"bob cluster_full": 1, "cy behind_job": 1, "cy cluster_full": 2}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRecordedWaitsByModelDoNotDependOnTheRun(t *testing.T) {
	type recorded struct {
		Jobs int
		Wait result.Summary
	}
	byModel := func(flags string) map[string]recorded {
		all := map[string]recorded{}
		for _, g := range groupsOf(t, resultOf(t, with(flags, limitsSite)...), "gpu_model") {
			all[g.Name] = recorded{g.RecordedJobs, *g.RecordedWait}
		}
		return all
	}
	want := byModel("--policy recorded")
	for _, g := range groupsOf(t, resultOf(t, limitsSite, "--policy", "recorded"), "gpu_model") {
		if g.Jobs != want[g.Name].Jobs {
			t.Errorf("the record's replay has %d jobs on %s, and the record %d", g.Jobs, g.Name, want[g.Name].Jobs)
		}
	}
	for _, flags := range []string{
		"--policy fifo", "--policy sjf --placement spread", "--policy easy",
		"--set slurm.max_gpus_per_job=2 --set slurm.over_limit=reject --set slurm.timings=1",
	} {
		if diff := cmp.Diff(want, byModel(flags)); diff != "" {
			t.Errorf("%s: %s", flags, diff)
		}
	}
}

func TestAnUnknownRecordedModelIsSaidToBe(t *testing.T) {
	nodes := inputFile(t, "c.yaml", "nodes: [{name: a, count: 1, cpu: 8, gpu: 1, gpu_model: a100}, "+
		"{name: b, count: 1, cpu: 8, gpu: 1, gpu_model: t4}]")
	jobs := inputFile(t, "j.csv", "submit,start,duration,gpus,gpu_model\n0,5,60,1,t4\n0,9,60,1,\n")
	args := []string{"--cluster", nodes, "--workload", jobs}
	for _, g := range groupsOf(t, resultOf(t, args...), "gpu_model") {
		if known := g.RecordedWait != nil; known != (g.Name == "t4") || known && g.RecordedWait.Mean != 5 {
			t.Errorf("%s has the recorded waits %+v", g.Name, g.RecordedWait)
		}
	}
	wantText(t, execute(t, "", with("run", args...)...), "really ran on, which is unknown for 1 job.")
}

const endedJobs = `JobID|User|State|Submit|Start|End|Timelimit|NNodes|AllocTRES
1|ann|COMPLETED|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T11:00:00|04:00:00|1|cpu=8,gres/gpu=8,node=1
2|ann|FAILED|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T10:30:00|04:00:00|1|cpu=2,gres/gpu=2,node=1
3|bob|TIMEOUT|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T12:00:00|02:00:00|1|cpu=2,gres/gpu=4,node=1
4|bob|CANCELLED by 7|2025-03-01T10:00:00|2025-03-01T10:00:00|2025-03-01T11:00:00|UNLIMITED|1|cpu=1,gres/gpu=3,node=1
5|bob|RUNNING|2025-03-01T10:00:00|2025-03-01T11:59:00|Unknown|09:00:00|1|cpu=1,gres/gpu=1,node=1
`

func TestFinalStatesAndTimeLimits(t *testing.T) {
	args := []string{"--cluster", inputFile(t, "c.yaml", fixedNodes), "--workload", inputFile(t, "j.txt", endedJobs)}
	type hours = result.HoursByState
	states := &result.FinalStates{
		GPUHours: hours{Total: 20, Failed: 1, TimedOut: 8, Cancelled: 3},
		CPUHours: hours{Total: 14, Failed: 1, TimedOut: 4, Cancelled: 1},
		Users: []result.UserFinalStates{
			{Name: "bob", GPUHours: hours{Total: 11, TimedOut: 8, Cancelled: 3},
				CPUHours: hours{Total: 5, TimedOut: 4, Cancelled: 1}},
			{Name: "ann", GPUHours: hours{Total: 9, Failed: 1}, CPUHours: hours{Total: 9, Failed: 1}},
		},
	}
	limits := &result.TimeLimits{
		Jobs: 3, OverRunTime: result.Ratios{P50: 4, P90: 7.2}, Unused: 0.65,
		Users: []result.UserTimeLimits{
			{Name: "ann", Jobs: 2, OverRunTime: result.Ratios{P50: 6, P90: 7.6}, Unused: 6.5 / 8},
			{Name: "bob", Jobs: 1, OverRunTime: result.Ratios{P50: 1, P90: 1}},
		},
	}
	for _, flags := range []string{"--policy fifo", "--policy srtf --set workload.load=2 --set nodes.a100.count=1"} {
		res, near := resultOf(t, with(flags, args...)...), cmpopts.EquateApprox(1e-9, 0)
		if diff := cmp.Diff(states, res.FinalStates, near) + cmp.Diff(limits, res.TimeLimits, near); diff != "" {
			t.Errorf("%s: %s", flags, diff)
		}
	}
	text := execute(t, "", with("run", args...)...)
	wantText(t, text, "12 of 20 GPU-hours (60.0%) are in jobs that, on record, failed, timed out or were cancelled")
	wantText(t, text, "most by bob (11), ann (1).")
	wantText(t, text, "time limit is 4 times the run time (p90 7.20); 65.0% of the time asked for")

	args[3] = inputFile(t, "j.csv", "submit,duration,gpus\n0,60,1\n")
	if res := resultOf(t, args...); res.FinalStates != nil || res.TimeLimits != nil {
		t.Errorf("a workload with neither has %+v and %+v", res.FinalStates, res.TimeLimits)
	}
}
