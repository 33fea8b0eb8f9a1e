package scenario

import (
	"fmt"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestKubernetesRules(t *testing.T) {
	const nodes = `items:
- {metadata: {name: n-1, labels: {rack: "1"}}, status: &size {allocatable: {cpu: 8, memory: 8Gi, pods: 3}}}
- {metadata: {name: n-2, labels: {rack: "1"}}, status: *size}
- metadata: {name: t, labels: {rack: "5"}}
  spec: {taints: [{key: gpu, value: "yes", effect: NoSchedule}]}
  status: *size
- {metadata: {name: off}, spec: {unschedulable: true}, status: *size}`
	// A pod arrives at a hundred seconds and runs for a thousand.
	pod := func(name string, hundreds, cpus int, spec string) string {
		at := func(seconds int) string { return fmt.Sprintf("2024-01-01T00:%02d:%02dZ", seconds/60, seconds%60) }
		return fmt.Sprintf(`
- metadata: {name: %s, namespace: x, creationTimestamp: %s}
  spec: {containers: [{resources: {requests: {cpu: %d}}}], %s}
  status: {phase: Succeeded, startTime: %[2]s, containerStatuses: [{state: {terminated: {finishedAt: %[5]s}}}]}`,
			name, at(100*hundreds), cpus, spec, at(100*hundreds+1000))
	}
	const (
		first  = "nodeSelector: {kubernetes.io/hostname: n-1}"
		daemon = "\n- {metadata: {name: d, ownerReferences: [{kind: DaemonSet, name: d}]}, spec: {nodeName: n-1, " +
			"containers: [{resources: {requests: {cpu: 1}}}]}}"
		above2 = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " +
			"[{matchExpressions: [{key: rack, operator: Gt, values: ['2']}]}]}}}"
	)
	for _, c := range []struct {
		rule, pods string
		set        []string
		want       string
	}{
		{"LeastAllocated spreads", pod("a", 0, 2, "") + pod("b", 0, 2, ""), nil, "x/a:0@n-1 x/b:0@n-2"},
		{"MostAllocated packs", pod("a", 0, 2, "") + pod("b", 0, 2, ""),
			[]string{"kubernetes.scoring", "MostAllocated"}, "x/a:0@n-1 x/b:0@n-1"},
		{"what does not fit is passed over", pod("a", 0, 6, "") + pod("b", 0, 6, "") + pod("c", 1, 6, "") +
			pod("d", 2, 2, ""), nil, "x/a:0@n-1 x/b:0@n-2 x/c:10@n-2 x/d:2@n-1"},
		{"taints", pod("a", 0, 1, above2) + pod("b", 0, 1, above2+", tolerations: [{key: gpu, value: 'no'}]") +
			pod("c", 0, 1, above2+", tolerations: [{key: gpu, operator: Exists}]"),
			nil, "x/a:unschedulable x/b:unschedulable x/c:0@t"},
		{"the limit on pods", pod("a", 0, 0, first) + pod("b", 0, 0, first) + pod("c", 0, 0, first) +
			pod("d", 0, 0, first), nil, "x/a:0@n-1 x/b:0@n-1 x/c:0@n-1 x/d:10@n-1"},
		{"DaemonSets take room on every node of the type", pod("a", 0, 8, "") + pod("b", 0, 7, "") + daemon, nil,
			"x/a:unschedulable x/b:0@n-1"},
		{"the lowest priority is evicted and starts again", pod("a", 0, 8, "priority: 2") +
			pod("b", 0, 8, "priority: 1") + pod("c", 3, 8, "priority: 9"), nil, "x/a:0@n-1 x/b:10@n-1 x/c:3@n-2"},
		{"preemptionPolicy", pod("a", 0, 8, first) + pod("b", 1, 8, first) +
			pod("c", 3, 8, first+", priority: 9, preemptionPolicy: Never"), nil, "x/a:0@n-1 x/b:20@n-1 x/c:10@n-1"},
	} {
		if got := outline(played(t, fromTexts(t, nodes, "items:"+c.pods, c.set...))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.rule, got, c.want)
		}
	}
}

func TestEveryPolicyPlaysTheSameJobs(t *testing.T) {
	const jobs = "jobs: [{count: 2, duration: 1000, time_limit: 1000, gpus: 1}]"
	for name, s := range map[string]*Scenario{
		"a node's limit on pods": fromTexts(t, "nodes: [{name: n, count: 1, gpu: 8, resources: {"+model.Pods+": 1}}]",
			jobs),
		"whole nodes under Slurm": fromTexts(t, "nodes: [{name: n, count: 1, gpu: 8}]", jobs,
			"slurm.exclusive", "true"),
	} {
		for _, policy := range simulatedPolicies() {
			if res := played(t, with(s, "policy", policy)); res.Makespan < 2000 {
				t.Errorf("%s, policy %s: the jobs shared the node, and took %v s", name, policy, res.Makespan)
			}
		}
	}
}
