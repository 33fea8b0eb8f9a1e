package scenario

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

func simulate(t *testing.T, s *Scenario, pairs ...string) *result.Result {
	t.Helper()
	res, err := with(s, pairs...).Simulate(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// heliosReplay calls visit with each job that the Helios or Lucid simulator
// recorded under a policy, ours beside theirs.
func heliosReplay(
	t *testing.T, policy, cost string, visit func(j *model.Job, ours result.Record, start, end float64),
) int {
	t.Helper()
	path := func(name string) string { return testkit.Data(t, "recorded", "helios", name+".csv") }
	res := simulate(t, New(nil), "cluster", path("vcs"), "workload", path("jobs"), "placement", "consolidate",
		"policy", policy, "preemption.cost", cost)
	byID := map[string]int{}
	for i := range res.Detail.Records {
		byID[res.Detail.Spec(i).ID] = i
	}
	f, err := os.Open(path(policy))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil || f.Close() != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		i, ok := byID[row[0]]
		start, startErr := strconv.ParseFloat(row[1], 64)
		end, endErr := strconv.ParseFloat(row[2], 64)
		if !ok || startErr != nil || endErr != nil {
			t.Fatalf("cannot match the recorded row %v", row)
		}
		visit(res.Detail.Spec(i), res.Detail.Records[i], start, end)
	}
	return len(rows) - 1
}

func TestHeliosStartsMatchJobForJob(t *testing.T) {
	for _, policy := range []string{"fifo", "sjf"} {
		jobs := heliosReplay(t, policy, "0", func(j *model.Job, ours result.Record, start, _ float64) {
			if ours.Start.Seconds() != start {
				t.Fatalf("%s: job %s starts at %v s, recorded %v s", policy, j.ID, ours.Start.Seconds(), start)
			}
		})
		if jobs != 9791 {
			t.Errorf("%s: compared %d jobs, want 9791", policy, jobs)
		}
	}
}

func TestHeliosPreemptivePoliciesMatchInTheMean(t *testing.T) {
	for policy, cost := range map[string]string{"srtf": "7s/30s/60s", "tiresias": "40s/40s/60s"} {
		var ours, theirs float64
		preemptions := int32(0)
		jobs := heliosReplay(t, policy, cost, func(j *model.Job, rec result.Record, _, end float64) {
			ours += (rec.End - j.Submit).Seconds()
			theirs += end - j.Submit.Seconds()
			preemptions += rec.Preemptions
		})
		t.Logf("%s: mean JCT %.1f s, recorded %.1f s; %d preemptions", policy, ours/float64(jobs),
			theirs/float64(jobs), preemptions)
		if math.Abs(ours/theirs-1) > 0.01 {
			t.Errorf("%s: mean JCT is off by %.2f%%", policy, 100*(ours/theirs-1))
		}
	}
}
