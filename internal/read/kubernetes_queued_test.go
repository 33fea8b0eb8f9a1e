package read

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/kueue"
)

const (
	flavorA = `{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"ResourceFlavor","metadata":{"name":"a"},` +
		`"spec":{"nodeLabels":{"pool":"a"},"tolerations":[{"key":"spot","operator":"Exists"}]}}`
	teamQueue   = `{"kind":"ClusterQueue","metadata":{"name":"team"}}`
	ownSelector = `"nodeSelector":{"disk":"ssd"}`
	admittedToA = `"nodeSelector":{"disk":"ssd","pool":"a"},"tolerations":[{"key":"spot","operator":"Exists"}]`
	template    = `"template":{"spec":{` + oneGPU + `}}`
)

// jobState is a queued Job, made at minute 1.
func jobState(suspend bool, placing, status string) string {
	return fmt.Sprintf(`{"apiVersion":"batch/v1","kind":"Job",%s,`+
		`"spec":{"suspend":%v,"template":{"spec":{%s,%s}}},"status":{%s}}`,
		meta("j", 1, queueLabel), suspend, placing, oneGPU, status)
}

func ranFrom(start, end int) string {
	if end == 0 {
		return `"startTime":` + minute(start)
	}
	return `"startTime":` + minute(start) + `,"completionTime":` + minute(end)
}

func workloadState(name, more, conditions string) string {
	return `{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"Workload",` + meta(name, 1, more) +
		`,"spec":{"queueName":"q","priority":70,"priorityClassRef":{"kind":"WorkloadPriorityClass","name":"high"},` +
		`"podSets":[{"count":1,"template":{"spec":{` + ownSelector + `,` + oneGPU + `}}}]},` +
		`"status":{"admission":{"clusterQueue":"team"},"conditions":[` + conditions + `]}}`
}

// The events of a Job that is admitted at 5, evicted at 10, and admitted again at 20.
var (
	ofJob      = ownedBy("Job", "j")
	evictedJob = seen("ADDED", 1, jobState(true, ownSelector, "")) +
		seen("MODIFIED", 5, jobState(false, admittedToA, ranFrom(5, 0))) +
		seen("MODIFIED", 10, jobState(true, ownSelector, `"conditions":[`+since("Suspended", 10)+`]`)) +
		seen("DELETED", 60, jobState(false, admittedToA, ranFrom(20, 51)))
	evictedWorkload = seen("ADDED", 1, workloadState("w", ofJob, "")) +
		seen("MODIFIED", 5, workloadState("w", ofJob, since("Admitted", 5))) +
		seen("MODIFIED", 10, workloadState("w", ofJob, since("Evicted", 10))) +
		seen("MODIFIED", 51, workloadState("w", ofJob, since("Admitted", 20)+","+since("Finished", 51)))
	evictedPod     = seen("DELETED", 11, podState("j-1", 5, 6, 0, ofJob+deletedAt(10)))
	finishedPod    = seen("MODIFIED", 50, podState("j-2", 20, 21, 50, ofJob))
	evictedHistory = historyHeader + evictedJob + evictedWorkload + evictedPod + finishedPod
)

func TestAnEvictedJobIsOneJob(t *testing.T) {
	for name, c := range map[string]struct{ events, want string }{
		"everything":          {evictedJob + evictedWorkload + evictedPod + finishedPod, "lost 6-11, 21-50"},
		"pods first":          {finishedPod + evictedPod + evictedWorkload + evictedJob, "lost 6-11, 21-50"},
		"the Job":             {evictedJob, "lost 5-10, 20-51"},
		"the Workload":        {evictedWorkload, "lost 5-10, 20-51"},
		"no Job":              {evictedWorkload + evictedPod + finishedPod, "lost 6-11, 21-50"},
		"only the first pod":  {evictedJob + evictedPod, "lost 6-11, 20-51"},
		"only the second pod": {evictedJob + finishedPod, "lost 5-10, 21-50"},
		"not admitted again":  {seen("ADDED", 10, jobState(true, ownSelector, "")) + evictedPod, "lost 6-11, pending"},
		"deleted as it waited": {
			evictedPod + seen("DELETED", 15, jobState(true, ownSelector, "")), "lost 6-11, cancelled 15",
		},
		"deleted as it ran": {evictedPod + seen("DELETED", 10, jobState(false, ownSelector, ranFrom(5, 0))), "6-11"},
	} {
		t.Run(name, func(t *testing.T) {
			wantCourses(t, mustRead(t, historyHeader+c.events, Options{}), "default/j 1: "+c.want)
		})
	}
	j := mustRead(t, evictedHistory, Options{}).Workload.Jobs[0]
	want := model.KueueTerms{ByLabel: true, Queued: true, ClusterQueue: "team", PriorityClass: "high"}
	want.Priority.Value, want.Priority.Known = 70, true
	if j.Owner.Kueue != want || j.Owner.Queue != "q" || j.RecordedWait() != 15*model.Minute {
		t.Errorf("got %+v, which waited %v", j.Owner, j.RecordedWait())
	}
}

func TestWhatKueueAddedIsTakenOff(t *testing.T) {
	admitted := jobState(false, admittedToA, ranFrom(5, 9))
	want := mustRead(t, jobState(true, ownSelector, ""), Options{}).Workload.Jobs[0].Request
	pod := func(placing string) string {
		return strings.Replace(podState("p", 1, 0, 0, queueLabel), `"nodeName":"n"`, placing, 1)
	}
	gated := pod(ownSelector + `,"schedulingGates":[{"name":"kueue.x-k8s.io/admission"}]`)
	for name, text := range map[string]string{
		"by the first state":   jobState(true, ownSelector, "") + admitted,
		"by the Workload":      listOf(admitted, workloadState("w", ofJob, "")),
		"by the flavor":        listOf(admitted, flavorA),
		"a pod, by its state":  gated + pod(admittedToA),
		"a pod, by its flavor": listOf(pod(admittedToA), flavorA, teamQueue),
	} {
		if got := mustRead(t, text, Options{}).Workload.Jobs[0].Request; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, *got)
		}
	}
	own := mustRead(t, listOf(jobState(true, admittedToA, ""), flavorA), Options{}).Workload.Jobs[0].Request
	if own.AcceptsLabels(map[string]string{"disk": "ssd", "pool": "b"}) {
		t.Error("a selector that the job's author wrote was taken off")
	}
}

func TestWithNoQueuesAJobStillToleratesItsNodes(t *testing.T) {
	ran := strings.Replace(podState("p", 2, 3, 4, ofJob), `"nodeName":"n"`, admittedToA, 1)
	r := mustRead(t, listOf(workloadState("w", ofJob, ""), ran), Options{}).Workload.Jobs[0].Request
	if !r.AcceptsLabels(map[string]string{"disk": "ssd", model.Taints: "spot=:NoSchedule"}) {
		t.Errorf("got %+v", *r)
	}
}

func queuedObject(kind, name, more, spec, status string) string {
	return fmt.Sprintf(`{"apiVersion":"x/v1","kind":%q,%s,"spec":{%s},"status":{%s}}`,
		kind, meta(name, 1, more), spec, status)
}

const twoRoles = `{"Master":{` + template + `},"Worker":{"replicas":3,` + template + `}}`

var queuedKinds = listOf(
	queuedObject("TrainJob", "train", queueLabel, "", `"conditions":[`+since("Complete", 9)+`]`),
	queuedObject("JobSet", "train", ownedBy("TrainJob", "train"),
		`"replicatedJobs":[{"replicas":2,"template":{"spec":{"parallelism":3,`+template+`}}}]`, ""),
	queuedObject("Job", "train-0", ownedBy("JobSet", "train"), `"parallelism":3,`+template, ranFrom(2, 9)),
	podState("train-0-x", 2, 3, 8, ownedBy("Job", "train-0")),
	podState("train-1-x", 2, 4, 8, ownedBy("Job", "train-1")+`,"labels":{"jobset.sigs.k8s.io/jobset-name":"train"}`),
	queuedObject("RayJob", "ray", queueLabel, `"rayClusterSpec":{"headGroupSpec":{`+template+`},`+
		`"workerGroupSpecs":[{"replicas":2,"numOfHosts":2,`+template+`}]}`, `"rayClusterName":"ray-c"`),
	podState("ray-head", 5, 5, 7, ownedBy("RayCluster", "ray-c")),
	workloadState("w", ownedBy("AppWrapper", "wrapped"), ""),
	podState("wrapped-x", 6, 6, 9, ownedBy("AppWrapper", "wrapped")),
	podState("alone", 1, 4, 6, queueLabel),
	workloadState("pod-alone", ownedBy("Pod", "alone"), ""),
	nodeState("n", 0, ""),
)

func TestEveryKindThatKueueQueues(t *testing.T) {
	doc := mustRead(t, queuedKinds, Options{})
	wantCourses(t, doc, "default/train 1: 4-8", "default/ray 1: 5-7", "default/wrapped 1: 6-9", "default/alone 1: 4-6")
	for i, want := range []string{"6 x (1 GPU)", "1 x (1 GPU) + 4 x (1 GPU)", "1 GPU", "1 GPU"} {
		j := doc.Workload.Jobs[i]
		if j.Request.String() != want || j.Owner.Queue != "q" || !j.Owner.Kueue.Queued {
			t.Errorf("%s: got %v for %+v", j.ID, j.Request, j.Owner)
		}
	}
	for kind, field := range map[string]string{
		"PyTorchJob": "pytorch", "TFJob": "tf", "MPIJob": "mpi",
		"XGBoostJob": "xgb", "PaddleJob": "paddle", "JAXJob": "jax",
	} {
		spec := `"` + field + `ReplicaSpecs":` + twoRoles
		doc := mustRead(t, queuedObject(kind, "k", queueLabel, spec, ranFrom(3, 7)), Options{})
		wantCourses(t, doc, "default/k 1: 3-7")
		if got := doc.Workload.Jobs[0].Request.String(); got != "1 x (1 GPU) + 3 x (1 GPU)" {
			t.Errorf("%s: got %s", kind, got)
		}
	}
}

func TestPodGroupsAndWaves(t *testing.T) {
	const group = `,"labels":{"kueue.x-k8s.io/queue-name":"q","kueue.x-k8s.io/pod-group-name":"g"}`
	doc := mustRead(t, listOf(
		podState("a", 1, 5, 9, group), podState("b", 2, 5, 9, group), podState("c", 20, 21, 22, group),
	), Options{})
	wantCourses(t, doc, "default/g 1: 5-9", "default/g 20: 21-22")
	if j := doc.Workload.Jobs[0]; j.Request.Size() != 2 || minuteOf(j.Eligible()) != 2 {
		t.Errorf("got %v from %v", j.Request, j.Eligible())
	}
	// A Job of two completions, one at a time, is one run.
	wantCourses(t, mustRead(t, listOf(jobState(false, ownSelector, ranFrom(2, 9)),
		podState("a", 2, 2, 5, ofJob), podState("b", 5, 5, 9, ofJob)), Options{}), "default/j 1: 2-9")
}

func TestAGangIsItsMinimum(t *testing.T) {
	for _, c := range []struct{ group, field string }{
		{`"kind":"PodGroup","metadata":{"name":"g"},"spec":{"schedulingPolicy":{"gang":{"minCount":2}}}`,
			`"schedulingGroup":{"podGroupName":"g"}`},
		{`"kind":"Workload","metadata":{"name":"w"},` +
			`"spec":{"podGroups":[{"name":"g","policy":{"gang":{"minCount":2}}}]}`,
			`"workloadRef":{"name":"w","podGroup":"g","podGroupReplicaKey":"0"}`},
	} {
		text := listOf(`{"apiVersion":"scheduling.k8s.io/v1alpha2",`+c.group+`}`,
			podState("late", 1, 4, 9, ""), podState("a", 1, 2, 9, ""), podState("b", 1, 2, 9, ""))
		jobs := mustRead(t, strings.ReplaceAll(text, `"nodeName":"n"`, c.field), Options{}).Workload.Jobs
		if len(jobs) != 2 || jobs[0].Request.Size() != 2 || jobs[1].ID != "default/late" {
			t.Errorf("%s: got %+v", c.field, jobs)
		}
	}
}

const claimedGPUs = `items:
- {metadata: {name: n, labels: {nvidia.com/gpu.memory: "16000"}}, status: {allocatable: {cpu: 8}}}
- kind: ResourceSlice
  metadata: {name: old}
  spec: {driver: gpu.nvidia.com, nodeName: n, pool: {name: n, generation: 1}, devices: [{name: gpu-9}]}
- kind: ResourceSlice
  metadata: {name: new}
  spec:
    driver: gpu.nvidia.com
    nodeName: n
    pool: {name: n, generation: 2}
    devices:
    - {name: gpu-0, attributes: {type: {string: gpu}, productName: {string: T4}}}
    - {name: gpu-1, basic: {attributes: {type: {string: gpu}}}}
    - {name: gpu-2}
    - {name: gpu-3-mig-1g, attributes: {type: {string: mig}}}
- kind: ResourceClaimTemplate
  metadata: {name: two}
  spec: {spec: {devices: {requests: [{exactly: {deviceClassName: gpu.nvidia.com, count: 2}}]}}}
- kind: ResourceClaim
  metadata: {name: all}
  spec: {devices: {requests: [{deviceClassName: gpu.nvidia.com, allocationMode: All}]}}
- kind: ResourceClaim
  metadata: {name: shared}
  spec: {devices: {requests: [{exactly: {deviceClassName: big}}]}}
  status: {reservedFor: [{}, {}], allocation: {devices: {results: [{driver: gpu.nvidia.com, device: gpu-0}]}}}
- {metadata: {name: a}, spec: {containers: [], resourceClaims: [{name: c, resourceClaimTemplateName: two}]}}
- {metadata: {name: b}, spec: {containers: [], resourceClaims: [{name: c, resourceClaimName: all}]}}
- {metadata: {name: c}, spec: {containers: [], resourceClaims: [{name: c, resourceClaimName: shared}]}}
- {metadata: {name: d, annotations: {gpu-memory: "4000"}}, spec: {containers: []}}
- {metadata: {name: e, annotations: {gpu-fraction: "0.75", gpu-fraction-num-devices: "2"}}, spec: {containers: []}}
`

func TestGPUsThroughDRAAndKAI(t *testing.T) {
	doc := mustRead(t, claimedGPUs, Options{})
	wantJobs(t, doc, "default/a 0s never: 2 GPU", "default/b 0s never: 3 GPU", "default/c 0s never: 0.5 GPU",
		"default/d 0s never: 0.25 GPU", "default/e 0s never: 2 GPU")
	if nt := doc.Cluster.Types[0]; nt.Resources.GPU != 3*model.One || nt.GPUModel != "T4" {
		t.Errorf("got %+v", nt)
	}
}

func TestKueueSamplesOfWork(t *testing.T) {
	for name, want := range map[string]struct{ request, queue, note string }{
		"get-workloads.yaml": {"2 GPU, 2 CPU, 8 GiB", "default", "never end"},
		"get-jobsets.yaml":   {"2 x (2 GPU, 2 CPU, 8 GiB)", "default", "selectors that Kueue may have added"},
		"rayjob.yaml":        {"1 x (2 CPU, 4 GiB) + 4 x (8 CPU, 16 GiB, 4 google.com/tpu)", "user-queue", "submitter"},
	} {
		doc := readData(t, "samples/kueue/"+name, Options{})
		if name == "rayjob.yaml" && (doc.Format != "kuberay" || len(doc.Cluster.Types) != 2) {
			t.Errorf("%s is not a Ray cluster: %+v", name, doc)
		}
		doc = cmp.Or(doc.AsWorkload, doc)
		j := doc.Workload.Jobs[0]
		if len(doc.Workload.Jobs) != 1 || j.Request.String() != want.request || j.Owner.Queue != want.queue ||
			!j.Owner.Kueue.Queued || !hasNote(doc, want.note) {
			t.Errorf("%s: got %v for %+v, and %q", name, j.Request, j.Owner, doc.Notes)
		}
	}
	j := readData(t, "samples/kueue/get-workloads.yaml", Options{}).Workload.Jobs[0]
	if j.ID != "default/test-tas" || j.Owner.Kueue.ClusterQueue != "general" || j.RecordedWait() != 0 {
		t.Errorf("got %+v for %+v", j, j.Owner)
	}
}

func TestKueueSamplesOfSettings(t *testing.T) {
	const scheduler = "KubeSchedulerConfiguration"
	for name, want := range map[string]struct {
		kind string
		gpus float64
	}{
		"two-flavors": {"ClusterQueue", 10}, "nested-cohorts": {"Cohort", 860},
		"admission-check": {"AdmissionCheck", 1_000_000_009}, "topology": {"Topology", 10_000_000},
		"priorities":    {"WorkloadPriorityClass", 0},
		"configuration": {"Configuration", 0}, "configuration-configmap": {"Configuration", 0},
		"scheduler": {scheduler, 0}, "scheduler-configmap-gpu": {scheduler, 0},
		"scheduler-configmap-eks": {scheduler, 0},
	} {
		doc := readData(t, "samples/kueue/"+name+".yaml", Options{})
		site, err := kueue.Read(doc.Manifests)
		if err != nil {
			t.Fatal(err)
		}
		var gpus model.Amount
		for _, m := range slices.Concat(site.Cohorts, site.Queues) {
			for _, group := range m.Groups {
				for _, flavor := range group.Flavors {
					gpus += model.Amount(flavor.Quotas[kueue.GPU].Nominal)
				}
			}
		}
		if len(doc.Manifests.OfKind(want.kind)) == 0 || gpus.Float() != want.gpus {
			t.Errorf("%s: got %v GPUs in %d manifests", name, gpus, len(doc.Manifests))
		}
	}
}
