package scenario

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/engine"
)

// queuedJob is a Job of the LocalQueue that has its namespace's name. Times are in seconds.
type queuedJob struct {
	id               string
	submit, duration int // a negative duration has no end
	pods, gpus       int
	podSpec          string // more fields, each with a comma after it
}

func (j queuedJob) String() string {
	namespace, name, _ := strings.Cut(j.id, "/")
	end := kueueStamp(j.submit + j.duration)
	if j.duration < 0 {
		end = ""
	}
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: {name: %s, namespace: %s, creationTimestamp: %q, labels: {kueue.x-k8s.io/queue-name: %[2]s}}
spec: {parallelism: %[4]d, template: {spec: {%s containers: [{resources: {limits: {nvidia.com/gpu: %d}}}]}}}
status: {startTime: %[3]q, completionTime: %[7]q}
`, name, namespace, kueueStamp(j.submit), j.pods, j.podSpec, j.gpus, end)
}

// onTwoNodes has four GPUs on each, and the LocalQueues a and b.
func onTwoNodes(t *testing.T, queues string, jobs ...queuedJob) *Scenario {
	t.Helper()
	var dump strings.Builder
	dump.WriteString(queues)
	for _, name := range []string{"a", "b"} {
		fmt.Fprintf(&dump, `---
{apiVersion: v1, kind: Node, metadata: {name: n-%s}, status: {allocatable: {nvidia.com/gpu: 4}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: %[1]s, namespace: %[1]s},
 spec: {clusterQueue: %[1]s}}
`, name)
	}
	for _, j := range jobs {
		dump.WriteString(j.String())
	}
	return fromTexts(t, dump.String(), dump.String())
}

func TestThePodsOfAJobStartApart(t *testing.T) {
	for podSpec, want := range map[string]string{
		// One pod runs from 10 s, and the other in its place. The later job keeps behind that one.
		"":                "map[a/later:210 a/pair:110 a/small:0]",
		"subdomain: all,": "map[a/later:20 a/pair:1000 a/small:0]",
	} {
		starts := lastStarts{}
		res := observed(t, onTwoNodes(t, clusterQueue("a", 16, "", ""),
			queuedJob{id: "a/small", duration: 1000, pods: 1, gpus: 1},
			queuedJob{id: "a/pair", submit: 10, duration: 100, pods: 2, gpus: 4, podSpec: podSpec},
			queuedJob{id: "a/later", submit: 20, duration: 50, pods: 1, gpus: 4}), starts)
		if got := fmt.Sprint(map[string]int(starts)); got != want {
			t.Errorf("%q: the starts are %s, want %s", podSpec, got, want)
		}
		if got := res.Detail.Records[1].GPUSeconds; got != 800 {
			t.Errorf("%q: the pair held %v GPU-seconds, want 800", podSpec, got)
		}
	}
}

func TestAJobMayHaveMorePodsThanFitAtOnce(t *testing.T) {
	for podSpec, want := range map[string]string{"": "completed 200", "subdomain: all,": "unschedulable 0"} {
		r := played(t, onTwoNodes(t, clusterQueue("a", 20, "", ""),
			queuedJob{id: "a/five", duration: 100, pods: 5, gpus: 4, podSpec: podSpec})).Detail.Records[0]
		if got := fmt.Sprint(r.State, " ", r.Wait.Seconds()); got != want {
			t.Errorf("%q: got %s, want %s", podSpec, got, want)
		}
	}
}

func TestTheRecordReplaysPodsThatRanInTurn(t *testing.T) {
	objects := clusterQueue("a", 12, "", "")
	for i, node := range []string{"n-a", "n-b", "n-a"} {
		objects += fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: three-%d, namespace: a, creationTimestamp: %q, ownerReferences: [{kind: Job, name: three}]}
spec: {nodeName: %s, containers: [{resources: {limits: {nvidia.com/gpu: 4}}}]}
status: {phase: Succeeded, startTime: %q, containerStatuses: [{state: {terminated: {finishedAt: %q}}}]}
`, i, kueueStamp(0), node, kueueStamp(i/2*100), kueueStamp(i/2*100+100))
	}
	s := onTwoNodes(t, objects, queuedJob{id: "a/three", duration: 200, pods: 3, gpus: 4})
	if got := outline(played(t, with(s, "policy", "recorded"))); got != "a/three:1@n-a" {
		t.Errorf("got %s, want a/three:1@n-a", got)
	}
}

func TestAFinishedPodGivesUpItsQuotaForGood(t *testing.T) {
	queues := clusterQueue("a", 4, "cohortName: all,", "") +
		clusterQueue("b", 5, "cohortName: all, preemption: {reclaimWithinCohort: Any},", "")
	starts := lastStarts{}
	res := observed(t, onTwoNodes(t, queues,
		queuedJob{id: "a/small", duration: 1000, pods: 1, gpus: 1},
		queuedJob{id: "a/pair", submit: 10, duration: 100, pods: 2, gpus: 4},
		queuedJob{id: "b/fits", submit: 120, duration: 10, pods: 1, gpus: 3},
		queuedJob{id: "b/evicts", submit: 150, duration: 10, pods: 5, gpus: 1}), starts)
	// The first pod ran its 100 s once. The second lost 40 s, and ran again.
	pair, a := res.Detail.Records[1], res.ClusterQueues[0]
	if starts["b/fits"] != 120 || a.Evictions != 1 || math.Abs(pair.GPUSeconds-4*240) > 1 {
		t.Errorf("got the starts %v, %+v and %+v", starts, pair, a)
	}
}

func TestPodsAheadOutliveThePreemptionOfTheRest(t *testing.T) {
	// One pod runs from 10 s to 110 s. The other starts at 50 s, is preempted at 60 s, and starts again at 70 s.
	res := played(t, onTwoNodes(t, clusterQueue("a", 16, "", ""),
		queuedJob{id: "a/small", duration: 50, pods: 1, gpus: 1},
		queuedJob{id: "a/pair", submit: 10, duration: 100, pods: 2, gpus: 4},
		queuedJob{id: "a/urgent", submit: 60, duration: 10, pods: 1, gpus: 4, podSpec: "priority: 5,"}))
	if held, lost := res.Detail.Records[1].GPUSeconds, res.ClusterQueues[0].LostGPUHours; held != 4*210 || lost != 0 {
		t.Errorf("the pair held %v GPU-seconds, want 840, and lost %v GPU-hours to Kueue, want 0", held, lost)
	}
}

func TestPodsAheadCountIfTheyNeverEnd(t *testing.T) {
	res := played(t, onTwoNodes(t, clusterQueue("a", 16, "", ""),
		queuedJob{id: "a/small", duration: 50, pods: 1, gpus: 1},
		queuedJob{id: "a/pair", submit: 10, duration: -1, pods: 2, gpus: 4}))
	if held, runs := res.Detail.Records[1].GPUSeconds, len(res.Detail.History.Attempts); held != 4*40 || runs != 3 {
		t.Errorf("the pair held %v GPU-seconds, want 160, and there are %d runs, want 3", held, runs)
	}
}

func TestTimeoutsDoNotKeepARunGoing(t *testing.T) {
	for want, stuck := range map[string][]queuedJob{
		// Its first pod would be evicted before its end, again and again.
		"running completed": {{id: "a/pair", submit: 10, duration: 7200, pods: 2, gpus: 4}},
		// One would always be backing off while the other times out.
		"running unschedulable unschedulable": {
			{id: "a/one", submit: 10, duration: 60, pods: 2, gpus: 4, podSpec: "subdomain: all,"},
			{id: "a/two", submit: 2700, duration: 60, pods: 2, gpus: 4, podSpec: "subdomain: all,"},
		},
	} {
		jobs := append([]queuedJob{{id: "a/endless", duration: -1, pods: 1, gpus: 1}}, stuck...)
		queues := clusterQueue("a", 32, "", "") +
			kueueConfiguration("waitForPodsReady: {requeuingStrategy: {backoffBaseSeconds: 3600}}")
		var states []string
		for _, r := range played(t, onTwoNodes(t, queues, jobs...)).Detail.Records {
			states = append(states, r.State.String())
		}
		if got := strings.Join(states, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAJobKeepsItsQuotaUntilItIsReportedDone(t *testing.T) {
	pod := fmt.Sprintf(`---
apiVersion: v1
kind: Pod
metadata: {name: first-0, namespace: a, creationTimestamp: %q,
  ownerReferences: [{kind: Job, name: first, controller: true}]}
spec: {nodeName: n-a, containers: [{resources: {limits: {nvidia.com/gpu: 4}}}]}
status: {phase: Succeeded, startTime: %[1]q, containerStatuses: [{state: {terminated: {finishedAt: %q}}}]}
`, kueueStamp(0), kueueStamp(70))
	starts := lastStarts{}
	res := observed(t, onTwoNodes(t, clusterQueue("a", 4, "", "")+pod,
		queuedJob{id: "a/first", duration: 100, pods: 1, gpus: 4},
		queuedJob{id: "a/second", submit: 10, duration: 100, pods: 1, gpus: 4}), starts)
	if ran := res.Detail.Records[0].Ran.Seconds(); ran != 70 || starts["a/second"] != 101 {
		t.Errorf("the first ran for %v s, and the starts are %v", ran, starts)
	}
}

func TestAJobThatWasAlreadyRunningHoldsQuota(t *testing.T) {
	reclaims := clusterQueue("a", 0, "cohortName: all,", "") +
		clusterQueue("b", 4, "cohortName: all, preemption: {reclaimWithinCohort: Any},", "")
	for _, c := range []struct{ queues, second, want string }{
		{clusterQueue("a", 4, "", ""), "a/second", "map[a/first:0 a/second:901]"},
		{reclaims, "b/second", "map[a/first:111 b/second:100]"},
	} {
		s := onTwoNodes(t, c.queues, queuedJob{id: "a/first", duration: 1000, pods: 1, gpus: 4},
			queuedJob{id: c.second, submit: 200, duration: 10, pods: 1, gpus: 4})
		starts := lastStarts{}
		observed(t, with(s, "workload.from", kueueStamp(100)), starts)
		if got := fmt.Sprint(map[string]int(starts)); got != c.want {
			t.Errorf("the starts are %s, want %s", got, c.want)
		}
	}
}

func TestAFlavorMayNameANode(t *testing.T) {
	for _, flavor := range []string{
		"nodeLabels: {kubernetes.io/hostname: n-c}", "nodeLabels: {host: n-c}", "topologyName: hosts",
	} {
		objects := clusterQueue("a", 4, "", "") + `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}, spec: {` + flavor + `}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: Topology, metadata: {name: hosts}, spec: {levels: [{nodeLabel: host}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n-c, labels: {kubernetes.io/hostname: n-c, host: n-c}},
 status: {allocatable: {nvidia.com/gpu: 4}}}
`
		s := onTwoNodes(t, objects, queuedJob{id: "a/j", duration: 100, pods: 1, gpus: 4})
		if got := outline(played(t, s)); got != "a/j:0@n-c" {
			t.Errorf("%s: got %s, want a/j:0@n-c", flavor, got)
		}
	}
}

// podCounter adds up the pods that ran to their end.
type podCounter map[string]int

func (c podCounter) Observe(_ engine.View, ev engine.Event) {
	switch {
	case ev.Kind == engine.Ended:
		c[ev.Job.ID()] += ev.Job.Shape().Size
	case ev.Kind == engine.AheadStopped && !ev.Ahead.Lost:
		c[ev.Job.ID()] += ev.Ahead.Shape.Size
	}
}

func TestEveryPodFinishesOnce(t *testing.T) {
	outer := t
	rapid.Check(t, func(t *rapid.T) {
		spec := "cohortName: all, preemption: {reclaimWithinCohort: " + oneOf(t, "reclaim", "Never", "Any") + "},"
		queues := clusterQueue("a", 4, spec, "") + clusterQueue("b", oneOf(t, "quota", 5, 12), spec, "")
		var jobs []queuedJob
		for i := range 8 {
			jobs = append(jobs, queuedJob{
				id: fmt.Sprint(oneOf(t, "team", "a", "b"), "/", i), submit: rapid.IntRange(0, 100).Draw(t, "submit"),
				duration: oneOf(t, "duration", 0, 20, 70), pods: oneOf(t, "pods", 1, 2),
				gpus: oneOf(t, "gpus", 1, 3, 4), podSpec: oneOf(t, "priority", "", "", "priority: 5,"),
			})
		}
		finished := podCounter{}
		observed(outer, onTwoNodes(outer, queues, jobs...), finished)
		for _, j := range jobs {
			if finished[j.id] != j.pods {
				t.Fatalf("%d pods of %+v finished", finished[j.id], j.id)
			}
		}
	})
}
