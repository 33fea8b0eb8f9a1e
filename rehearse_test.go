package rehearse_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/rehearse/rehearse"
	"github.com/rehearse/rehearse/policy"
)

// result_v1.json is what scenario_v1.yaml gave when both formats were version 1.
func TestVersion1ScenariosAndResultsOpen(t *testing.T) {
	text, err := os.ReadFile("testdata/result_v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var stored rehearse.Result
	if err := json.Unmarshal(text, &stored); err != nil {
		t.Fatal(err)
	}
	s, err := rehearse.Load("testdata/scenario_v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	fresh, err := s.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if stored.Jobs.Completed != 300 || stored.Jobs != fresh.Jobs || stored.Preemptions != fresh.Preemptions ||
		stored.Makespan != fresh.Makespan {
		t.Errorf("stored: %+v\nfresh: %+v", stored, *fresh)
	}
	if hours, ok := stored.Figure("wait_hours_by_cause.next_round"); !ok || hours <= 0 {
		t.Errorf("the stored waiting for rounds is %v, %v", hours, ok)
	}
	for _, other := range []string{`{"schema": 2, "policy": "fifo"}`, `{"schema": 1, "runs": []}`} {
		if err := json.Unmarshal([]byte(other), new(rehearse.Result)); !rehearse.IsBadInput(err) {
			t.Errorf("%s: got %v, want a refusal", other, err)
		}
	}
}

func TestTheLaterOfAPluginAndAPolicyWins(t *testing.T) {
	var zero rehearse.Scenario
	if _, err := zero.Run(t.Context()); !rehearse.IsBadInput(err) {
		t.Errorf("a scenario with no settings: got %v, want bad input", err)
	}
	base := zero.Set("cluster", "examples/cluster/cluster.yaml").Set("workload", "examples/cluster/jobs.csv")
	byArrival := policy.OrderFunc(func(j policy.Job) float64 { return j.Submit })
	own := base.WithSkippingOrder(byArrival)
	_, err := own.Compare(t.Context(), []rehearse.Vary{{Key: "policy", Values: []string{"fifo", "easy"}}})
	if !rehearse.IsBadInput(err) {
		t.Errorf("varying a policy that is replaced: got %v, want a refusal", err)
	}
	wait := func(s *rehearse.Scenario) float64 {
		r, err := s.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return r.Wait.Mean
	}
	if got, want := wait(own), wait(base.Set("policy", "fgd").Set("placement", "best-fit")); got != want {
		t.Errorf("skipping in order of arrival waits %v s, but the built-in policy that does so waits %v s", got, want)
	}
	if got, want := wait(own.Set("policy", "sjf")), wait(base.Set("policy", "sjf")); got != want {
		t.Errorf("sjf waits %v s after a plugin, and %v s without", got, want)
	}
}
