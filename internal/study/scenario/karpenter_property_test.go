package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// drawCloud has so many types that the books follow only those with nodes, and few enough slots for pods to run out.
func drawCloud(t *rapid.T, dir string) (_ *Scenario, gpuLimit int) {
	gpuLimit = oneOf(t, "limit", 4, 8, 1000)
	disruption := fmt.Sprintf("disruption: {consolidationPolicy: %s, consolidateAfter: %s, budgets: [{nodes: '%s'}]},",
		oneOf(t, "policy", "WhenEmptyOrUnderutilized", "Balanced", "WhenEmpty"),
		oneOf(t, "after", "0s", "1m"), oneOf(t, "budget", "10%", "100%"))
	const pool = `---
{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: {%s template: {spec: {expireAfter: %s,
  nodeClassRef: {name: c}, requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [%s]}]}}}}
`
	expiry := oneOf(t, "expiry", "Never", "20m")
	manifests := fmt.Sprintf(pool, "gpu", fmt.Sprintf("limits: {nvidia.com/gpu: %d}, %s", gpuLimit, disruption),
		expiry, "g4dn, g5") + fmt.Sprintf(pool, "cpu", "weight: 1, "+disruption, expiry, "c6i") +
		"---\n{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: c},\n" +
		"  spec: {kubelet: {maxPods: 3}}}\n"
	if rapid.Bool().Draw(t, "kueue") {
		const reclaims = "cohortName: all, preemption: {reclaimWithinCohort: Any},"
		manifests += clusterQueue("a", 2, reclaims, "") + clusterQueue("b", 2, reclaims, "") +
			kueueConfiguration("resources: {excludeResourcePrefixes: [cpu]}")
	}
	table := "submit,duration,gpus,cpus,instances,queue\n"
	for range rapid.IntRange(1, 20).Draw(t, "jobs") {
		table += fmt.Sprintf("%d,%d,%d,%d,%d,%s\n",
			oneOf(t, "submit", 0, 1, 30, 200, 500), oneOf(t, "run", 20, 300, 900), oneOf(t, "gpus", 0, 1, 1, 2),
			oneOf(t, "cpus", 1, 3, 10), oneOf(t, "pods", 1, 1, 2), oneOf(t, "queue", "a", "b"))
	}
	return with(New(nil), "workload", fileIn(t, dir, "jobs.csv", table), "run.until", "idle", "faults.checkpoint", "1m",
		"kubernetes.manifests", fileIn(t, dir, "pools.yaml", manifests),
		"autoscaler.startup_delay", oneOf(t, "delay", "0", "45s")), gpuLimit
}

func fileIn(t *rapid.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNodePoolsServeEveryJobAndComeToRest(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		s, gpuLimit := drawCloud(t, dir)
		res, _ := audited(t, s)
		if res.Jobs.Completed != res.Jobs.Total && gpuLimit == 1000 {
			t.Fatalf("%+v", res.Dropped)
		}
		if len(res.Scaling.Remaining) > 0 {
			t.Fatalf("nodes remain: %+v", res.Scaling.Remaining)
		}
		// A node that is being removed no longer counts against a limit.
		isEarly := func(r result.Removals) bool { return !strings.Contains(r.Cause, "empty") }
		if !slices.ContainsFunc(res.Scaling.Removals, isEarly) {
			checkGPULimit(t, res.Detail.Lives, gpuLimit)
		}
	})
}

func checkGPULimit(t *rapid.T, lives []result.NodeLife, limit int) {
	const drain = 5 * model.Second
	for _, life := range lives {
		var gpus model.Amount
		for _, other := range lives {
			if other.Launched <= life.Launched && life.Launched < other.Left-drain {
				gpus += other.Type.Resources.GPU
			}
		}
		if gpus > model.Amount(limit)*model.One {
			t.Fatalf("at %v the pool has %v GPUs", life.Launched, gpus)
		}
	}
}
