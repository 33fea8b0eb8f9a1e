package calibrate

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/testkit"
)

var production = flag.Bool("production", false, "calibrate the long production logs, which takes minutes")

func fromSlurm(t *testing.T, log string, folder ...string) *scenario.Scenario {
	t.Helper()
	path := func(name string) string { return testkit.Data(t, append(slices.Clone(folder), name)...) }
	return with(scenario.New(nil), "cluster="+path("slurm.conf"), "workload="+path(log))
}

func TestTheRulesOfARealSlurmAreFoundWithoutItsQOSOrEvents(t *testing.T) {
	testkit.SkipUnderRace(t)
	for name, want := range map[string][]string{
		"open": nil,
		"limits": {
			"each user's jobs of QOS normal run at most 6 at a time",
			"each user's jobs run at most 32 GPUs at a time",
			"jobs of account interns run at most 32 GPUs at a time",
		},
		"outage": {"no job starts on a100-[02-04]", "no job starts on v100-[01-02]"},
	} {
		t.Run(name, func(t *testing.T) {
			found, _ := calibrate(t, fromSlurm(t, "sacct.txt", "recorded", "slurm-site", name))
			var rules []string
			for _, f := range found.Findings {
				if f.Kind != "setting" {
					undated, _, _ := strings.Cut(f.Says, " from ")
					rules = append(rules, undated)
				}
			}
			slices.Sort(rules)
			if !slices.Equal(rules, want) {
				t.Errorf("got %q, want %q", rules, want)
			}
		})
	}
}

func TestProductionLogsAreMatchedAndStillRespond(t *testing.T) {
	if !*production {
		t.Skip("needs -production")
	}
	var misses, gains []float64
	for _, name := range []string{"kth-sp2", "hpc2n", "cerit-2013", "theta-2022", "theta-2023-late", "thetagpu-2023"} {
		found, calibrated := calibrate(t, fromSlurm(t, "sacct.txt.gz", "production", name))
		off := func(w Waits) string {
			mean, p95 := w.After.Mean/w.Recorded.Mean-1, w.After.P95/w.Recorded.P95-1
			return fmt.Sprintf("%+.0f%% / %+.0f%%", 100*mean, 100*p95)
		}
		all := found.All
		gain := 1 - meanWait(t, withAQuarterMore(t, calibrated))/meanWait(t, calibrated)
		t.Logf("| %s | %+.0f%% | %s | %s | %s | %.0f%% | %d |", name, 100*(all.Before.Mean/all.Recorded.Mean-1),
			off(all), off(found.Fitted), off(found.HeldOut), 100*gain, found.Replays)
		misses, gains = append(misses, math.Abs(all.After.Mean/all.Recorded.Mean-1)), append(gains, gain)
	}
	miss, gain := median(misses), median(gains)
	t.Logf("the median error is %.1f%%, and the median gain %.0f%%", 100*miss, 100*gain)
	if miss > 0.15 || gain < 0.2 {
		t.Error("want an error of at most 15%, and a gain of at least 20%")
	}
}

func withAQuarterMore(t *testing.T, s *scenario.Scenario) *scenario.Scenario {
	t.Helper()
	setup, err := s.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range setup.Nodes.Types {
		s = with(s, fmt.Sprintf("nodes.%s.count=%.0f", n.Name, 1.25*float64(n.Count)))
	}
	return s
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
