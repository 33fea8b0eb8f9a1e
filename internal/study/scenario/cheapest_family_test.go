package scenario

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
)

var (
	familyFrom  = flag.Uint64("family-from", 1000, "the first seed of TestCheapestOnAFamily")
	familyCases = flag.Uint64("family-cases", 3, "how many streams, and how many bursts, it plays")
)

var (
	cpuMachines = strings.Fields(`c5.xlarge c5.2xlarge c5.4xlarge c5.9xlarge m5.xlarge m5.2xlarge m5.8xlarge m5.16xlarge
		r5.2xlarge r5.4xlarge m5.4xlarge`)
	gpuMachines = strings.Fields(`g4dn.xlarge g4dn.2xlarge g5.xlarge g5.4xlarge p3.2xlarge g5.48xlarge
		p3.8xlarge g5.12xlarge g4dn.12xlarge`)
	// Requests are cpus,gpus,memory.
	cpuRequests = []string{"1,0,1Gi", "1,0,4Gi", "2,0,4Gi", "2,0,12Gi", "3,0,6Gi", "4,0,8Gi", "8,0,24Gi"}
	gpuRequests = []string{"2,1,8Gi", "3,1,12Gi", "6,1,24Gi", "8,2,32Gi", "16,4,64Gi"}
)

// cloudCase is a cluster and a workload that a seed has drawn.
type cloudCase struct {
	machines        []string
	jobs            string // a table
	placement       string
	startup, sketch string
}

func some[T any](rng *rand.Rand, list []T, least, most int) (chosen []T) {
	for _, i := range rng.Perm(len(list))[:least+rng.IntN(most-least+1)] {
		chosen = append(chosen, list[i])
	}
	return chosen
}

func drawCloudCase(seed uint64, burst bool) cloudCase {
	rng := rand.New(rand.NewPCG(seed, 7))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, rng.Float64()) }
	c := cloudCase{
		// The last machines of each list can hold any request.
		machines: slices.Concat(some(rng, cpuMachines[:9], 1, 4), some(rng, cpuMachines[9:], 1, 1),
			some(rng, gpuMachines[:6], 1, 3), some(rng, gpuMachines[6:], 1, 2)),
		placement: some(rng, []string{"best-fit", "ray-hybrid", "first-fit", "spread"}, 1, 1)[0],
		startup:   some(rng, []string{"45s", "2m", "5m"}, 1, 1)[0],
	}
	onCPUs, onGPUs := some(rng, cpuRequests, 1, 4), some(rng, gpuRequests, 1, 3)
	gpuShare := some(rng, []float64{0, 0.2, 0.5, 1}, 1, 1)[0]
	mean, sigma := between(300, 7200), some(rng, []float64{0, 0.4, 0.8, 1.2}, 1, 1)[0]
	atOnce, waves := between(10, 300), 1+rng.IntN(3)
	count := int(atOnce * between(6, 20))
	if burst {
		count = int(atOnce) * waves
	}
	var table strings.Builder
	table.WriteString("submit,duration,cpus,gpus,memory\n")
	at := 0.0
	for i := range count {
		if burst {
			at = float64(i/int(atOnce)) * 4 * mean
		} else {
			at += mean / atOnce * rng.ExpFloat64()
		}
		requests := onCPUs
		if rng.Float64() < gpuShare {
			requests = onGPUs
		}
		duration := mean * math.Exp(sigma*rng.NormFloat64()-sigma*sigma/2)
		fmt.Fprintf(&table, "%.0f,%.0f,%s\n", at, duration+1, requests[rng.IntN(len(requests))])
	}
	c.jobs = table.String()
	c.sketch = fmt.Sprintf("seed %d: %.0f jobs at once of %.0f s, sigma %g, %g on GPUs, %s, start-up %s",
		seed, atOnce, mean, sigma, gpuShare, c.placement, c.startup)
	return c
}

const familyPool = `apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: all}
spec:
  template:
    spec:
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [%s]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
`

// scenario gives the machines as a NodePool, so that every autoscaler has the same sizes and prices.
func (c *cloudCase) scenario(t testing.TB) *Scenario {
	path := filepath.Join(t.TempDir(), "pool.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, familyPool, strings.Join(c.machines, ", ")), 0o600); err != nil {
		t.Fatal(err)
	}
	return with(withJobs(t, New(nil), c.jobs), "kubernetes.manifests", path, "policy", "ray", "placement", c.placement,
		"autoscaler.startup_delay", c.startup, "run.until", "idle")
}

// TestCheapestOnAFamily logs the figures in docs/reference/cheapest.md.
func TestCheapestOnAFamily(t *testing.T) {
	for _, kind := range []string{"streams", "bursts"} {
		var saved, closed, slower, savedOnRay, slowerThanRay []float64
		met, dearer := 0, 0
		for seed := *familyFrom; seed < *familyFrom+*familyCases; seed++ {
			c := drawCloudCase(seed, kind == "bursts")
			under := func(name string) *result.Result { return observed(t, with(c.scenario(t), "autoscaler", name)) }
			ours, ray, rival := under("cheapest"), under("ray-v2"), under("karpenter")
			if ours.Jobs.Completed != ours.Jobs.Total || *ours.LeastCostUSD > *ours.CostUSD {
				t.Fatalf("%s: jobs %+v for $%v, with a bound of $%v",
					c.sketch, ours.Jobs, *ours.CostUSD, *ours.LeastCostUSD)
			}
			if rival.Jobs != ours.Jobs || *ray.CostUSD < *rival.CostUSD {
				rival = ray
			}
			gain, room := 1 - *ours.CostUSD / *rival.CostUSD, 1 - *ours.LeastCostUSD / *rival.CostUSD
			saved, closed = append(saved, gain), append(closed, gain/room)
			slower = append(slower, ours.JCT.Mean/rival.JCT.Mean-1)
			savedOnRay = append(savedOnRay, 1 - *ours.CostUSD / *ray.CostUSD)
			slowerThanRay = append(slowerThanRay, ours.JCT.Mean/ray.JCT.Mean-1)
			if gain >= min(0.2, room/2) {
				met++
			}
			if gain < 0 {
				dearer++
				t.Logf("%s: %.1f%% dearer than %s, JCT %+.1f%%", c.sketch, -100*gain, rival.Autoscaler,
					100*slower[len(slower)-1])
			}
		}
		t.Logf("| %s | %s | %s | %s | %s | %s | %d | %d |", kind, spreadOf(savedOnRay), spreadOf(slowerThanRay),
			spreadOf(saved), spreadOf(slower), spreadOf(closed), met, dearer)
		if median := saved[len(saved)/2]; median <= 0 {
			t.Errorf("on %s the median saving is %.1f%%", kind, 100*median)
		}
	}
}

// spreadOf sorts some shares, and words their median and range.
func spreadOf(list []float64) string {
	slices.Sort(list)
	return fmt.Sprintf("%.1f%% (%.1f to %.1f)", 100*list[len(list)/2], 100*list[0], 100*list[len(list)-1])
}
