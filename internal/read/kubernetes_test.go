package read

import (
	"reflect"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestKubernetesSamples(t *testing.T) {
	for name, want := range map[string][2]int{ // nodes or jobs, and GPUs
		"nodelist-gpu.json": {1, 4}, "nodelist.json": {7, 1}, "node-aks.yaml": {1, 0},
		"node-eks.yaml": {1, 0}, "pod-gpu.json": {1, 1}, "joblist.json": {2, 0},
		"job-indexed-complete.yaml": {3, 0}, "job-suspended.yaml": {1, 0},
		"pod-dra-allocated-claim.yaml": {1, 0}, "pod-job-completed.yaml": {1, 0},
		"pod-native-sidecar.yaml": {1, 0}, "pod-scheduling-gated.yaml": {1, 0},
	} {
		doc := readData(t, "samples/kubernetes/"+name, Options{})
		if got := total(doc); got != (totals{"kubernetes", want[0], 0, float64(want[1])}) {
			t.Errorf("%s: got %+v", name, got)
		}
		if strings.Contains(name, "dra") != strings.Contains(strings.Join(doc.Notes, ""), "DRA claims") {
			t.Errorf("%s: got the notes %q", name, doc.Notes)
		}
	}
}

func TestEveryShapeOfList(t *testing.T) {
	node := func(name, kind string) string {
		return `{` + kind + `"metadata": {"name": "` + name + `", "labels": {"kubernetes.io/hostname": "` + name +
			`", "node.kubernetes.io/instance-type": "g4dn.xlarge"}},
			"status": {"allocatable": {"cpu": "3920m", "memory": "1Gi", "nvidia.com/gpu": 1}}}`
	}
	const kind = `"apiVersion": "v1", "kind": "Node", `
	var want *model.Cluster
	for _, text := range []string{
		`{"apiVersion": "v1", "items": [` + node("gpu-1", kind) + "," + node("gpu-2", kind) +
			`], "kind": "List", "metadata": {}}`,
		`{"kind": "NodeList", "items": [` + node("gpu-1", "") + "," + node("gpu-2", "") + `]}`,
		`[` + node("gpu-1", "") + "," + node("gpu-2", "") + `]`,
		node("gpu-1", kind) + "\n" + node("gpu-2", kind),
		"---\n" + node("gpu-1", kind) + "\n---\n" + node("gpu-2", kind),
		"items:\n- " + node("gpu-1", "") + "\n- " + node("gpu-2", ""),
	} {
		got := mustRead(t, strings.ReplaceAll(text, "\t", " "), Options{}).Cluster
		if want == nil {
			want = got
		}
		nt := got.Types[0]
		if !reflect.DeepEqual(got, want) || nt.Name != "gpu" || nt.Count != 2 || nt.GPUModel != "T4" ||
			nt.Price == nil || nt.Resources.String() != "1 GPU, 3.92 CPU, 1 GiB" {
			t.Errorf("got %+v from %s", got, text)
		}
	}
}

func TestWhatAPodNeeds(t *testing.T) {
	// Starting up, the second init container runs beside the sidecar: 5 + 1 CPUs.
	// Running, the containers and the sidecar take 3 CPUs and 3 GiB.
	wantJobs(t, mustRead(t, `
apiVersion: v1
kind: Pod
metadata: {name: p, creationTimestamp: 1970-01-02T00:00:00Z}
spec:
  overhead: {cpu: 250m}
  initContainers:
  - resources: {requests: {cpu: 5.5, memory: 1Gi}}
  - {restartPolicy: Always, resources: {requests: {cpu: 1, memory: 1Gi}}}
  - resources: {requests: {cpu: 5}}
  containers:
  - resources: {requests: {cpu: 1}, limits: {cpu: 9, memory: 2Gi, nvidia.com/gpu: 2}}
  - resources: {requests: {cpu: 1000m, nvidia.com/mig-1g.10gb: 1}}
status:
  phase: Succeeded
  conditions: [{type: PodScheduled, status: "True", lastTransitionTime: 1970-01-02T00:01:00Z}]
  containerStatuses:
  - state: {terminated: {finishedAt: 1970-01-02T00:02:00Z}}
  - state: {terminated: {finishedAt: 1970-01-02T00:05:00Z}}
`, Options{}), "default/p 1d 4m: 2 GPU, 6.25 CPU, 3 GiB, 1 nvidia.com/mig-1g.10gb")
}

func TestQuantitiesAreAddedExactlyAndRoundedUp(t *testing.T) {
	doc := mustRead(t, `
apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  containers:
  - resources: {requests: {cpu: 10u, memory: 0.1Ki}}
  - resources: {requests: {cpu: 1, memory: "1125899906842000"}}
`, Options{})
	got := doc.Workload.Jobs[0].Request.Sum()
	if got.CPU != model.One+1 || got.Memory != 1125899906842103 {
		t.Errorf("got %v CPUs and %d bytes", got.CPU, got.Memory)
	}
}

func TestGangsAndJobs(t *testing.T) {
	doc := mustRead(t, `
items:
- metadata: {name: w0, namespace: a, labels: {scheduling.x-k8s.io/pod-group: g}}
  spec: &worker {containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]}
- {metadata: {name: w1, namespace: a, labels: {scheduling.x-k8s.io/pod-group: g}}, spec: *worker}
- {metadata: {name: w0, namespace: b, annotations: {pod-group-name: g, gpu-fraction: "0.5"}}, spec: {containers: [{}]}}
- {metadata: {name: listed-x, ownerReferences: [{kind: Job, name: listed}]}, spec: *worker}
- {metadata: {name: listed}, spec: {template: {spec: *worker}}}
- {metadata: {name: loose}, spec: {parallelism: 2, completions: 9, template: {spec: *worker}}}
- {metadata: {name: queued, labels: {kueue.x-k8s.io/queue-name: q}}, spec: {parallelism: 3, template: {spec: *worker}}}
- {metadata: {name: agent, ownerReferences: [{kind: DaemonSet, name: d}]},
   spec: {nodeName: n, containers: [{resources: {requests: {cpu: 1}}}]}}
`, Options{})
	wantJobs(t, doc, "a/g 0s never: 2 x (8 GPU)", "b/g 0s never: 0.5 GPU", "default/listed-x 0s never: 8 GPU",
		"default/loose-0 0s never: 8 GPU", "default/loose-1 0s never: 8 GPU", "default/queued 0s never: 3 x (8 GPU)")
	if got := doc.Workload.Overhead["n"].String(); got != "1 CPU, 1 pod" || doc.Workload.Jobs[5].Owner.Queue != "q" {
		t.Errorf("got the overhead %s and %+v", got, doc.Workload.Jobs[5].Owner)
	}
	wantErrors(t, Options{}, map[string]string{
		"apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [" +
			"{resources: {requests: {cpu: lots}}}]}": `stdin:1: Pod p: cpu: "lots" is not a quantity`,
		"apiVersion: v1\nkind: Service\nmetadata: {name: s}":                           "object of the kind Service",
		"apiVersion: v1\nkind: Node\nmetadata: {name: n}\nspec: {unschedulable: true}": "cordoned",
	})
}

func TestOfJoinedDumpsTheOneWhereAPodEndedCounts(t *testing.T) {
	dump := func(phase, state string) string {
		return `apiVersion: v1
items:
- metadata: {name: n, creationTimestamp: "` + phase + `"}
  status: {allocatable: {cpu: 4}}
- metadata: {name: p, creationTimestamp: 1970-01-02T00:00:00Z}
  spec: {containers: [{resources: {requests: {cpu: 1}}}]}
  status: {phase: ` + phase + `, startTime: 1970-01-02T00:00:00Z, containerStatuses: [{state: {` + state + `}}]}
kind: List
`
	}
	running, ended := dump("Running", ""), dump("Succeeded", "terminated: {finishedAt: 1970-01-02T01:00:00Z}")
	for _, text := range []string{running + ended, ended + running, running + running + ended + ended} {
		doc := mustRead(t, text, Options{})
		wantJobs(t, doc, "default/p 1d 1h: 1 CPU")
		if doc.Cluster.Types[0].Count != 1 {
			t.Errorf("got %+v", doc.Cluster.Types)
		}
	}
}
