package scenario

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

// nodePool has some instance types on demand. spec and template are more fields, each with a comma after it.
func nodePool(name, types, spec, template string) string {
	return fmt.Sprintf(`---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: %s}
spec: {%s template: {spec: {%s requirements: [
  {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]},
  {key: node.kubernetes.io/instance-type, operator: In, values: [%s]}]}}}
`, name, spec, template, types)
}

// inCloud plays rows of id,submit,duration,gpus,cpus,queue on nodes that start in a minute.
func inCloud(t *testing.T, manifests, rows string, pairs ...string) *Scenario {
	t.Helper()
	dir := t.TempDir()
	table := "id,submit,duration,gpus,cpus,queue\n" + strings.ReplaceAll(rows, " ", "\n")
	s := with(New(nil), "workload", textFile(t, dir, "jobs.csv", table), "autoscaler.startup_delay", "1m",
		"kubernetes.manifests", textFile(t, dir, "pools.yaml", manifests), "run.until", "idle")
	return with(s, pairs...)
}

// comingsAndGoings lists the launches as +TYPE@SECONDS and the removals as -TYPE@SECONDS.
func comingsAndGoings(res *result.Result) string {
	var steps []string
	for ev := range res.Detail.ScalingLog {
		if sign := map[result.ScalingAction]string{"launch": "+", "remove": "-"}[ev.Action]; sign != "" {
			steps = append(steps, fmt.Sprintf("%s%s@%v", sign, ev.Type, (ev.Time-res.Detail.Began).Seconds()))
		}
	}
	return strings.Join(steps, " ")
}

func TestKarpenterStepByStep(t *testing.T) {
	const small, both = "g5.xlarge", "g5.xlarge, g5.12xlarge"
	const taint = "taints: [{key: gpu, effect: NoSchedule}],"
	const nights = "disruption: {consolidateAfter: 0s, budgets: [{nodes: '0', schedule: '@daily', duration: 2h}]},"
	const daemon = "---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d}, " +
		"spec: {template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}}\n"
	set := func(field, value string) []string { return []string{"karpenter.nodepool.*." + field, value} }
	// A removal takes a pass of the loop, which comes every 10 s, then 15 s to check again and 5 s to drain.
	for _, c := range []struct {
		name, manifests, rows string
		pairs                 []string
		want                  string
		evictions             int
	}{
		{name: "one job", manifests: nodePool("p", small, "", ""), rows: "a,0,100,1,1,",
			want: "+g5.xlarge@1 -g5.xlarge@190"},
		{name: "consolidate after", manifests: nodePool("p", small, "", ""), rows: "a,0,100,1,1,",
			pairs: set("consolidate_after", "5m"), want: "+g5.xlarge@1 -g5.xlarge@490"},
		{name: "never", manifests: nodePool("p", small, "", ""), rows: "a,0,100,1,1,",
			pairs: set("consolidate_after", "Never"), want: "+g5.xlarge@1"},
		{name: "a second apart is one batch", manifests: nodePool("p", both, "", ""), rows: "a,0,100,1,1, b,1,100,1,1,",
			want: "+g5.12xlarge@2 -g5.12xlarge@190"},
		{name: "the default budget is one node", manifests: nodePool("p", small, "", ""),
			rows: "a,0,100,1,1, b,0,100,1,1,", want: "+g5.xlarge@1 +g5.xlarge@1 -g5.xlarge@190 -g5.xlarge@215"},
		{name: "a wider budget", manifests: nodePool("p", small, "", ""), rows: "a,0,100,1,1, b,0,100,1,1,",
			pairs: set("budget", "100%"), want: "+g5.xlarge@1 +g5.xlarge@1 -g5.xlarge@190 -g5.xlarge@190"},
		{name: "a budget with a schedule", manifests: nodePool("p", small, nights, ""), rows: "a,0,100,1,1,",
			want: "+g5.xlarge@1 -g5.xlarge@7220"},
		// The pod that ends does not wake consolidation, which sleeps for five minutes from 61 s.
		{name: "a cheaper node replaces a large one", manifests: nodePool("p", both, "", ""),
			rows: "a,0,100,1,1, b,0,1000,1,1,", evictions: 1,
			want: "+g5.12xlarge@1 +g5.xlarge@385 -g5.12xlarge@450 -g5.xlarge@1475"},
		{name: "do not disrupt", manifests: nodePool("p", both, "", ""), rows: "a,0,100,1,1, b,0,1000,1,1,",
			pairs: []string{"karpenter.do_not_disrupt", "gpu"}, want: "+g5.12xlarge@1 -g5.12xlarge@1090"},
		{name: "only when empty", manifests: nodePool("p", both, "", ""), rows: "a,0,100,1,1, b,0,1000,1,1,",
			pairs: set("consolidation_policy", "WhenEmpty"), want: "+g5.12xlarge@1 -g5.12xlarge@1090"},
		{name: "expiry costs the work since a checkpoint", manifests: nodePool("p", small, "", "expireAfter: 10m,"),
			rows: "a,0,700,1,1,", pairs: []string{"faults.checkpoint", "500"}, evictions: 1,
			want: "+g5.xlarge@1 -g5.xlarge@606 +g5.xlarge@612 -g5.xlarge@900"},
		{name: "a protected pod holds up expiry", manifests: nodePool("p", small, "", "expireAfter: 10m,"),
			rows: "a,0,700,1,1,", pairs: []string{"karpenter.do_not_disrupt", "all"},
			want: "+g5.xlarge@1 -g5.xlarge@766"},
		{name: "but only for the grace period", rows: "a,0,700,1,1,", evictions: 1,
			manifests: nodePool("p", small, "", "expireAfter: 10m, terminationGracePeriod: 1m,"),
			pairs:     []string{"karpenter.do_not_disrupt", "all", "faults.retries", "0"},
			want:      "+g5.xlarge@1 -g5.xlarge@666"},
		{name: "weight goes before price", rows: "a,0,100,1,1,", want: "+g5.2xlarge@1 -g5.2xlarge@190",
			manifests: nodePool("dear", "g5.2xlarge", "weight: 1,", "") + nodePool("p", small, "", "")},
		{name: "four CPUs do not fit four vCPUs", manifests: nodePool("p", "g5.xlarge, g5.2xlarge", "", ""),
			rows: "a,0,100,1,4,", want: "+g5.2xlarge@1 -g5.2xlarge@190"},
		{name: "a DaemonSet takes room", manifests: nodePool("p", "g5.xlarge, g5.2xlarge", "", "") + daemon,
			rows: "a,0,100,1,3,", want: "+g5.2xlarge@1 -g5.2xlarge@190"},
		{name: "only GPU jobs tolerate a taint", rows: "a,0,100,0,1,", want: "+m5.large@1 -m5.large@190",
			manifests: nodePool("gpu", small, "weight: 1,", taint) + nodePool("cpu", "m5.large", "", "")},
		{name: "spot where it is allowed", manifests: nodePool("p", small, "", ""), rows: "a,0,100,1,1,",
			pairs: set("capacity_type", "spot+on-demand"), want: "+g5.xlarge-spot@1 -g5.xlarge-spot@190"},
		{name: "a sold-out type", manifests: nodePool("p", small, "", ""), rows: "a,0,100,1,1,",
			pairs: []string{"nodes.g5.xlarge.sold_out", "0..1m"}, want: "+g5.xlarge@61 -g5.xlarge@250"},
		{name: "sold-out periods that touch", manifests: nodePool("p", small, "", ""), rows: "a,0,100,1,1,",
			pairs: []string{"nodes.g5.xlarge.sold_out", "0..25s,25s..1m"}, want: "+g5.xlarge@61 -g5.xlarge@250"},
		{name: "nothing is bought for a job that Kueue holds", rows: "a,0,100,1,0,q b,0,100,1,0,q",
			manifests: nodePool("p", small, "", "") + clusterQueue("q", 1, "", ""),
			want:      "+g5.xlarge@1 -g5.xlarge@290"},
	} {
		t.Run(c.name, func(t *testing.T) {
			res, _ := watched(t, inCloud(t, c.manifests, c.rows, c.pairs...))
			if got := comingsAndGoings(res); got != c.want || res.Scaling.Evictions.Count != c.evictions {
				t.Errorf("got  %s, %d evictions\nwant %s, %d", got, res.Scaling.Evictions.Count, c.want, c.evictions)
			}
		})
	}
}

func TestKarpenterCountsLostWork(t *testing.T) {
	res := played(t, inCloud(t, nodePool("p", "g5.xlarge, g5.12xlarge", "", ""), "a,0,100,1,1, b,0,1000,1,1,"))
	const lost = 445 - 61 // from its start until the replacement is ready
	if e := res.Scaling.Evictions; !near(e.LostGPUHours*3600, lost) || !near(e.LostJobHours*3600, lost) {
		t.Errorf("lost %+v, want %d s", e, lost)
	}
	// For ten seconds after the eviction there is no pod, so nothing waits.
	if b := res.Detail.Records[1]; b.Wait != 61*model.Second || b.End != 1455*model.Second {
		t.Errorf("b waited %v and ended at %v", b.Wait, b.End)
	}
	checkNote(t, res, "starts again from nothing")
}

func karpenterDump(t *testing.T, name string, edit ...string) *Scenario {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata/karpenter", name+".yaml"))
	if err != nil {
		t.Fatal(err)
	}
	path := textFile(t, t.TempDir(), "dump.yaml", strings.NewReplacer(edit...).Replace(string(text)))
	return with(New(nil), "cluster", path, "workload", path)
}

func checkBought(t *testing.T, res *result.Result, completed int, want map[string]int) {
	t.Helper()
	if res.Jobs.Completed != completed || !maps.Equal(res.NodesLaunched, want) {
		t.Errorf("%d completed on %v, want %d on %v", res.Jobs.Completed, res.NodesLaunched, completed, want)
	}
}

func TestKarpenterBuysOneNodeForABatch(t *testing.T) {
	checkBought(t, played(t, karpenterDump(t, "batch-buys-big-node")), 2, map[string]int{"g5.12xlarge": 1})
}

func TestALimitCountsCapacity(t *testing.T) {
	s := karpenterDump(t, "limit-counts-capacity")
	res := played(t, s)
	checkBought(t, res, 2, map[string]int{"g5.xlarge": 1})
	a, b, limit := res.Detail.Records[0], res.Detail.Records[1], res.Scaling.Limits[0]
	if b.Start != a.End || limit.Why != "the limit of 6 cpu on NodePool gpu" {
		t.Errorf("b starts at %v and a ends at %v, held by %+v", b.Start, a.End, limit)
	}
	if hours := res.WaitByCause[model.AutoscalerMax].Amount; !near(hours*3600, 3120) {
		t.Errorf("the causes are %+v", res.WaitByCause)
	}
	checkBought(t, played(t, with(s, "karpenter.nodepool.gpu.cpu_limit", "8")), 2, map[string]int{"g5.xlarge": 2})
}

func TestTheRootDiskBoundsEphemeralStorage(t *testing.T) {
	res := played(t, karpenterDump(t, "root-disk"))
	checkBought(t, res, 1, map[string]int{"g5.2xlarge": 1})
	if why := res.Dropped[0].Reason; !strings.Contains(why, "60 GiB of ephemeral") || !strings.Contains(why, "17 GiB") {
		t.Errorf("the reason is %q", why)
	}
	for _, disk := range []string{
		"blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 100Gi}}]", "instanceStorePolicy: RAID0",
	} {
		if res := played(t, karpenterDump(t, "root-disk", "role: nodes", disk)); res.Jobs.Unschedulable > 0 {
			t.Errorf("with %s: %+v", disk, res.Dropped)
		}
	}
}

func TestKarpenterTakesOverThePoolsNodes(t *testing.T) {
	const labels = "labels: {karpenter.sh/nodepool: gpu, node.kubernetes.io/instance-type: g5.xlarge, "
	s := karpenterDump(t, "batch-buys-big-node", "labels: {", labels)
	res := played(t, s)
	if got, want := comingsAndGoings(res), "+g5.12xlarge@1 -system@320"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, pairs := range [][]string{{"autoscaler", "none"}, {"policy", "recorded"}} {
		setup, err := with(s, pairs...).Resolve()
		if err != nil || len(setup.Nodes.Types) != 1 || setup.Nodes.Types[0].Max > 0 {
			t.Errorf("with %v the cluster is not as recorded: %v", pairs, err)
		}
	}
}

func TestAnAnnotationProtectsAPod(t *testing.T) {
	const b = "name: b, namespace: ml,"
	edits := []string{"WhenEmpty,", "WhenEmptyOrUnderutilized,", "01:02:00Z'}\n---", "00:12:00Z'}\n---"}
	for annotation, want := range map[string]int{"other": 1, "true": 0, "30m": 1, "2h": 0} {
		annotated := b + " annotations: {karpenter.sh/do-not-disrupt: '" + annotation + "'},"
		res := played(t, karpenterDump(t, "batch-buys-big-node", append(edits, b, annotated)...))
		if got := res.Scaling.Evictions.Count; got != want {
			t.Errorf("with %s, %d evictions, want %d", annotation, got, want)
		}
	}
}

func TestPodsThatShunEachOtherGetANodeEach(t *testing.T) {
	const ports = "    image: train\n    ports: [{containerPort: 80, hostPort: 80}]\n"
	res := played(t, karpenterDump(t, "batch-buys-big-node", "    image: train\n", ports))
	checkBought(t, res, 2, map[string]int{"g5.xlarge": 2})
}

func TestAutoscalersShareTheirInputs(t *testing.T) {
	for _, name := range []string{"cheapest", "ray-v2"} {
		s := inCloud(t, nodePool("p", "g5.xlarge", "limits: {cpu: 8},", ""), "a,0,999,1,1, b,0,999,1,1, c,0,999,1,1,")
		checkBought(t, played(t, with(s, "autoscaler", name)), 3, map[string]int{"g5.xlarge": 2})
	}
	const types = "nodes: [{name: one, gpu: 1, max: 2, price: 1}, {name: two, gpu: 2, max: 1, price: 3}]"
	jobs := "submit,duration,gpus" + strings.Repeat("\n0,1h,1", 5)
	res := played(t, fromTexts(t, types, jobs, "autoscaler", "karpenter", "karpenter.nodepool.default.budget", "0"))
	checkBought(t, res, 5, map[string]int{"one": 2, "two": 1})
	if why := res.Scaling.Limits[0].Why; why != "the max of 2 on one" {
		t.Errorf("held back by %s", why)
	}
}

func TestPublicNodePools(t *testing.T) {
	dir := testkit.Data(t, "samples", "karpenter")
	for file, want := range map[string]string{
		"ai-on-eks": "g5g.xlarge-spot", "auto-mode-families": "g6.xlarge-spot", "auto-mode-gpu": "g5g.xlarge",
		"comfyui": "g6.2xlarge-spot", "data-on-eks": "g6.xlarge-spot", "docs-minimal": "p3.8xlarge-spot",
		"mixed-cpu-gpu": "g4dn.xlarge-spot", "static": "g6e.8xlarge-spot", "time-sliced": "g5g.xlarge",
	} {
		res := played(t, inCloud(t, "", "a,0,100,1,2,", "kubernetes.manifests", filepath.Join(dir, file+".yaml")))
		isWanted := func(b result.TypeBill) bool { return b.Type == want }
		if res.Jobs.Completed != 1 || res.CostUSD == nil || !slices.ContainsFunc(res.CostByType, isWanted) {
			t.Errorf("%s: %+v on %+v, want %s", file, res.Jobs, res.CostByType, want)
		}
	}
	_, err := inCloud(t, "", "a,0,1,1,1,", "kubernetes.manifests", filepath.Join(dir, "old-provisioner.yaml")).Resolve()
	if err == nil || !strings.Contains(err.Error(), "Provisioner gpu-p4d is not modelled") {
		t.Errorf("a Provisioner gave %v", err)
	}
}
