package cli

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
)

// The real controller and scheduler ran these jobs in real time; see testdata/karpenter/README.md.
func TestKarpenterAgainstTimedRuns(t *testing.T) {
	t.Chdir("testdata/karpenter")
	for _, setting := range []string{"when-empty", "underutilized", "protected"} {
		var real struct {
			Bill float64
			Wait float64 `json:"mean_wait_s"`
		}
		text, err := os.ReadFile(setting + "/summary.json")
		if err != nil || json.Unmarshal(text, &real) != nil {
			t.Fatalf("%s: cannot read its summary: %v", setting, err)
		}
		args := "run --json --workload jobs.csv --set karpenter.instance_types=instance_types.json" +
			" --set kubernetes.manifests=" + setting + "/nodepools.yaml,daemonsets.yaml" +
			" --set autoscaler.startup_delay=45s --set run.until=idle"
		var ours result.Result
		if err := json.Unmarshal([]byte(execute(t, "", strings.Fields(args)...)), &ours); err != nil {
			t.Fatal(err)
		}
		bill, wait := *ours.CostUSD, ours.Wait.Mean
		t.Logf("%s: $%.2f against $%.2f (%+.1f%%), a wait of %.1f s against %.1f s",
			setting, bill, real.Bill, 100*(bill/real.Bill-1), wait, real.Wait)
		isClose := math.Abs(bill/real.Bill-1) <= 0.1 && math.Abs(wait-real.Wait) <= max(3, 0.15*real.Wait)
		if ours.Jobs.Completed != 80 || !isClose {
			t.Errorf("%s: want all 80 jobs, the bill within 10%%, and the wait within 15%% or 3 s", setting)
		}
	}
}
