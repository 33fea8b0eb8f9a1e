package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

var rayWorkloads = []string{"tasks", "actors", "placement_groups"}

// rayPolicyTest is one of the workloads of Ray's autoscaling policy tests.
func rayPolicyTest(workload string) *Scenario {
	return with(New(nil), "cluster", "testdata/ray/policy_test_cluster.yaml",
		"workload", "testdata/ray/"+workload+".yaml",
		"autoscaler", "ray-v1", "placement", "first-fit")
}

func observed(t testing.TB, s *Scenario, observers ...engine.Observer) *result.Result {
	t.Helper()
	res, err := s.Simulate(context.Background(), Options{Observers: observers})
	if err != nil {
		t.Fatal(err)
	}
	return res
}

type nodesAt struct {
	T     float64
	Nodes map[string]int
}

func timeline(res *result.Result, action result.ScalingAction) (steps []nodesAt) {
	for ev := range res.Detail.ScalingLog {
		if ev.Action != action {
			continue
		}
		if len(steps) == 0 || steps[len(steps)-1].T != ev.Time.Seconds() {
			steps = append(steps, nodesAt{ev.Time.Seconds(), map[string]int{}})
		}
		steps[len(steps)-1].Nodes[ev.Type]++
	}
	return steps
}

func nodeSeconds(res *result.Result) map[string]float64 {
	seconds := map[string]float64{}
	for _, b := range res.CostByType {
		seconds[b.Type] = math.Round(b.NodeHours.Total * 3600)
	}
	return seconds
}

// queueLengths records the length of the queue each time that it changes.
type queueLengths [][2]float64

func (*queueLengths) Observe(engine.View, engine.Event) {}

func (q *queueLengths) Elapse(e engine.View, _ model.Time) { q.note(e.Now().Seconds(), e.Waiting()) }

func (q *queueLengths) note(at float64, length int) {
	if len(*q) == 0 || (*q)[len(*q)-1][1] != float64(length) {
		*q = append(*q, [2]float64{at, float64(length)})
	}
}

// The timelines were recorded from Ray 2.54.0's autoscaler v1, driven by the
// simulator of its own policy tests.
func TestRayTimelines(t *testing.T) {
	type account struct {
		Finish      float64 `json:"finish_time_s"`
		Launches    []nodesAt
		Queue       queueLengths       `json:"queue_length"`
		NodeSeconds map[string]float64 `json:"node_seconds_all"`
	}
	var recorded map[string]struct {
		account
		After *struct {
			Terminations []nodesAt
			NodeSeconds  map[string]float64 `json:"node_seconds_all"`
		} `json:"after_finish"`
	}
	text, err := os.ReadFile("testdata/ray/ray_2.54_timelines.json")
	if err != nil || json.Unmarshal(text, &recorded) != nil || recorded["tasks"].After == nil {
		t.Fatalf("cannot use the timelines: %v", err)
	}
	for _, name := range rayWorkloads {
		var queue queueLengths
		res := observed(t, rayPolicyTest(name), &queue)
		queue.note(res.Makespan, res.Jobs.Unschedulable)
		diff := gocmp.Diff(recorded[name].account, account{
			res.Makespan, timeline(res, "launch"), queue, nodeSeconds(res),
		})
		if diff != "" {
			t.Errorf("%s (-Ray +Rehearse):\n%s", name, diff)
		}
	}
	want, res := recorded["tasks"].After, observed(t, with(rayPolicyTest("tasks"), "run.until", "idle"))
	diff := gocmp.Diff(want.Terminations, timeline(res, "remove")) + gocmp.Diff(want.NodeSeconds, nodeSeconds(res))
	if diff != "" {
		t.Errorf("scale-down (-Ray +Rehearse):\n%s", diff)
	}
}

func withJobs(t testing.TB, s *Scenario, yaml string) *Scenario {
	path := filepath.Join(t.TempDir(), "jobs.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return with(s, "workload", path)
}

func twoBursts(t testing.TB, gap string) *Scenario {
	const burst = "{count: 1000, duration: 200s, resources: {CPU: 1}, submit: %s}"
	return withJobs(t, with(rayPolicyTest("tasks"), "nodes.m4.large.min", "2"),
		fmt.Sprintf("jobs: ["+burst+", "+burst+"]", "0", gap))
}

// instants counts the steps of a run.
type instants int

func (*instants) Observe(engine.View, engine.Event) {}
func (n *instants) Elapse(engine.View, model.Time)  { *n++ }

func TestAnIdleMonthTakesAsManyStepsAsAnIdleHour(t *testing.T) {
	for _, name := range []string{"ray-v1", "ray-v2", "cheapest"} {
		var hour, month instants
		settings := []string{"autoscaler", name, "nodes.*.price", "1"}
		observed(t, with(twoBursts(t, "1h"), settings...), &hour)
		observed(t, with(twoBursts(t, "30d"), settings...), &month)
		if hour != month {
			t.Errorf("%s: %d steps with an hour's gap and %d with a month's", name, hour, month)
		}
	}
}

func benchmarkRuns(b *testing.B, name string, s *Scenario) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			observed(b, New(nil).With(s.given...)) // reads the files each time
		}
	})
}

func BenchmarkRay(b *testing.B) {
	for _, name := range rayWorkloads {
		benchmarkRuns(b, name, rayPolicyTest(name))
	}
	for _, rules := range [][2]string{{"ray-v1", "first-fit"}, {"ray-v2", "ray-hybrid"}} {
		for _, tasks := range []int{5000, 50_000} {
			s := withJobs(b, rayPolicyTest("tasks"),
				fmt.Sprintf("jobs: [{count: %d, duration: 200s, resources: {CPU: 1}}]", tasks))
			benchmarkRuns(b, fmt.Sprintf("%s/tasks=%d", rules[0], tasks),
				with(s, "autoscaler", rules[0], "placement", rules[1]))
		}
	}
	benchmarkRuns(b, "ray-v2/placement_groups", with(rayPolicyTest("placement_groups"), "autoscaler", "ray-v2"))
	for _, gap := range []string{"1h", "30d"} {
		benchmarkRuns(b, "idle="+gap, twoBursts(b, gap))
	}
}
