package scenario

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

// streamOfJobs is 3,000 Poisson arrivals, 8 s apart, with log-normal durations
// of about 19 minutes. A fifth of them use GPUs.
func streamOfJobs() string {
	rng := rand.New(rand.NewPCG(1, 1))
	var b strings.Builder
	b.WriteString("submit,duration,cpus,gpus,memory\n")
	at := 0.0
	for range 3000 {
		at += 8 * rng.ExpFloat64()
		request := "1,0,1Gi"
		switch n := rng.IntN(100); {
		case n < 2:
			request = "8,2,32Gi"
		case n < 11:
			request = "2,1,8Gi"
		case n < 20:
			request = "1,0.5,4Gi"
		case n < 40:
			request = "4,0,8Gi"
		}
		fmt.Fprintf(&b, "%.0f,%.0f,%s\n", at, math.Exp(6.7+0.8*rng.NormFloat64()), request)
	}
	return b.String()
}

// TestCheapestAgainstRay logs the table in docs/reference/cheapest.md.
func TestCheapestAgainstRay(t *testing.T) {
	example := func(name string) string { return filepath.Join(testkit.Root(), "examples", "cheapest", name+".yaml") }
	for _, nodes := range []string{"mixed-gpus", "one-gpu", "one-family"} {
		for _, work := range []string{"burst", "stream", "pipeline"} {
			s := with(New(nil), "cluster", example(nodes), "workload", example(work))
			if work == "stream" {
				s = withJobs(t, s, streamOfJobs())
			}
			ray, cheapest := observed(t, s), observed(t, with(s, "autoscaler", "cheapest"))
			samePlacement := observed(t, with(s, "autoscaler", "cheapest", "placement", "ray-hybrid"))
			rayPacked := observed(t, with(s, "placement", "best-fit"))
			saved, slower := 1 - *cheapest.CostUSD / *ray.CostUSD, cheapest.JCT.Mean/ray.JCT.Mean-1
			t.Logf("| %s | %s | $%.2f | $%.2f | %+.1f%% | %+.1f%% | %+.1f%% | %+.1f%% |", nodes, work, *ray.CostUSD,
				*cheapest.CostUSD,
				-100*saved, 100*slower,
				100*(*samePlacement.CostUSD / *ray.CostUSD - 1), 100*(*cheapest.CostUSD / *rayPacked.CostUSD - 1))

			least := 0.2
			if work == "pipeline" {
				least = 0
			}
			if saved < least || slower > 0.05 || cheapest.Jobs.Completed != cheapest.Jobs.Total ||
				ray.Jobs != cheapest.Jobs {
				t.Errorf("%s, %s: %.1f%% cheaper and %.1f%% slower, with jobs %+v", nodes, work, 100*saved,
					100*slower, cheapest.Jobs)
			}
		}
	}
}
