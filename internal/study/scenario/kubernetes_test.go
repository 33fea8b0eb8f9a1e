package scenario

import (
	"fmt"
	"strings"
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

const schedulerConfiguration = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"

func TestSchedulerConfiguration(t *testing.T) {
	nodes := "items:" + kubeNode("n-1", "") + kubeNode("n-2", "disk: ssd")
	const (
		packs  = "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]"
		ssd    = "{weight: 1, preference: {matchExpressions: [{key: disk, operator: Exists}]}}"
		likes  = "affinity: {nodeAffinity: {" + preferred + ": [" + ssd + "]}}"
		onSSD  = "nodeSelector: {disk: ssd}"
		owned  = "ownerReferences: [{kind: ReplicaSet, name: r}]"
		apart  = "x/a:0@n-1 x/b:0@n-2"
		packed = "x/a:0@n-1 x/b:0@n-1"
	)
	pair := func(a, b kubePod) string {
		a.name, b.name = "a", "b"
		return podList(a, b)
	}
	small, port := kubePod{cpus: 1}, kubePod{cpus: 1, ports: "{hostPort: 80}"}
	plain, liking := pair(small, small), pair(kubePod{cpus: 6, spec: onSSD}, kubePod{cpus: 1, spec: likes})
	replicas := pair(kubePod{cpus: 1, metadata: owned}, kubePod{cpus: 1, metadata: owned})
	rivals := pair(kubePod{cpus: 8, spec: onSSD}, kubePod{at: 1, cpus: 8, spec: onSSD + ", priority: 1"})
	for _, c := range []struct {
		rule, profiles, pods string
		set                  []string
		want                 string
	}{
		{"a strategy", "{" + packs + "}", plain, nil, packed},
		{"a setting overrides it", "{" + packs + "}", plain, []string{"kubernetes.scoring", "LeastAllocated"}, apart},
		{"so does a placement", "{" + packs + "}", plain, []string{"placement", "least-allocated"}, apart},
		{"a profile is for the pods that name it", "{}, {schedulerName: packer, " + packs + "}",
			pair(small, kubePod{cpus: 1, spec: "schedulerName: packer"}), nil, packed},
		{"and for no others", "{schedulerName: packer, " + packs + "}, {}", plain, nil, apart},
		{"a preference outweighs room", "{}", liking, nil, "x/a:0@n-2 x/b:0@n-2"},
		{"unless room has more weight", "{plugins: {score: {enabled: [{name: NodeResourcesFit, weight: 5}]}}}",
			liking, nil, "x/a:0@n-2 x/b:0@n-1"},
		{"or the preference is off", "{plugins: {score: {disabled: [{name: '*'}]}}}",
			liking, nil, "x/a:0@n-2 x/b:0@n-1"},
		{"a host port", "{" + packs + "}", pair(port, port), nil, apart},
		{"whose filter is off", "{plugins: {multiPoint: {disabled: [{name: NodePorts}]}}, " + packs + "}",
			pair(port, port), nil, packed},
		{"a selector whose filter is off", "{plugins: {filter: {disabled: [{name: NodeAffinity}]}}}",
			pair(kubePod{cpus: 1, spec: onSSD}, small), nil, apart},
		{"replicas are spread", "{" + packs + "}", replicas, nil, apart},
		{"preemption", "{}", rivals, nil, "x/a:11@n-2 x/b:1@n-2"},
		{"no preemption", "{plugins: {postFilter: {disabled: [{name: DefaultPreemption}]}}}", rivals, nil,
			"x/a:0@n-2 x/b:10@n-2"},
	} {
		set := append(c.set, "kubernetes.manifests", schedulerConfiguration+"profiles: ["+c.profiles+"]\n")
		if got := outline(played(t, fromTexts(t, nodes, c.pods, set...))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.rule, got, c.want)
		}
	}
	for profiles, want := range map[string]string{
		"{}, {}":                          "two profiles",
		"{percentageOfNodesToScore: 101}": "above 100",
		"{plugins: []}":                   "unexpected array",
		"{plugins: {score: {enabled: [{name: NodeAffinity, weight: heavy}]}}}":             "not a whole number",
		"{" + strings.Replace(packs, "MostAllocated", "Tightest", 1) + "}":                 "Tightest",
		"{" + strings.Replace(packs, "MostAllocated", "RequestedToCapacityRatio", 1) + "}": "no shape",
	} {
		s := fromTexts(t, nodes, plain, "kubernetes.manifests", schedulerConfiguration+"profiles: ["+profiles+"]\n")
		if _, err := s.Simulate(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", profiles, err, want)
		}
	}
}

func TestAPodThatMayNotEvictHoldsUpNoOther(t *testing.T) {
	const classes = `
- {kind: PriorityClass, metadata: {name: polite}, value: 9, preemptionPolicy: Never}
- {kind: PriorityClass, metadata: {name: usual}, value: 9, globalDefault: true}`
	pods := podList(kubePod{name: "low", cpus: 8, spec: "priority: 0"},
		kubePod{name: "polite", at: 1, cpus: 8, spec: "priorityClassName: polite"},
		kubePod{name: "urgent", at: 2, cpus: 8})
	const want = "x/low:22@n x/polite:12@n x/urgent:2@n"
	if got := outline(played(t, fromTexts(t, "items:"+kubeNode("n", "")+classes, pods))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALargeClusterIsSampled(t *testing.T) {
	// Each search of 250 nodes stops at 48% of them. The one node of the type big is the best if it is seen.
	const nodes = "nodes: [{name: n, count: 249, cpu: 8, memory: 8Gi}, {name: big, count: 1, cpu: 64, memory: 64Gi}]"
	const jobs = "id,submit,duration,cpus,memory\na,0,1000,1,1Gi\nb,0,1000,1,1Gi\nc,0,1000,1,1Gi\n"
	s := fromTexts(t, nodes, jobs, "policy", "kubernetes")
	if got, want := outline(played(t, s)), "a:0@n-0 b:0@n-120 c:0@big-0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	s = fromTexts(t, nodes, jobs, "policy", "kubernetes",
		"kubernetes.manifests", schedulerConfiguration+"percentageOfNodesToScore: 100\n")
	if got, want := outline(played(t, s)), "a:0@big-0 b:0@big-0 c:0@big-0"; got != want {
		t.Errorf("with all nodes scored: got %s, want %s", got, want)
	}
}
