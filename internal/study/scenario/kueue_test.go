package scenario

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

const eightGPUs = "nodes: [{name: n, count: 1, gpu: 8}]"

// clusterQueue covers GPUs alone. spec and quota are more fields, each with a comma after it.
func clusterQueue(name string, gpus int, spec, quota string) string {
	return fmt.Sprintf(`---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %s}
spec: {%s namespaceSelector: {}, resourceGroups: [{coveredResources: [nvidia.com/gpu],
  flavors: [{name: any, resources: [{%s name: nvidia.com/gpu, nominalQuota: %d}]}]}]}
`, name, spec, quota, gpus)
}

func kueueConfiguration(fields string) string {
	return "---\n{apiVersion: config.kueue.x-k8s.io/v1beta2, kind: Configuration, " + fields + "}\n"
}

// underKueue plays rows of id,submit,duration,gpus,queue, and returns when each job last started, in seconds.
func underKueue(t *testing.T, manifests, rows string, pairs ...string) (string, *result.Result) {
	t.Helper()
	starts := lastStarts{}
	pairs = append(pairs, "kubernetes.manifests", manifests)
	table := "id,submit,duration,gpus,queue\n" + strings.ReplaceAll(rows, " ", "\n")
	res := observed(t, fromTexts(t, eightGPUs, table, pairs...), starts)
	return fmt.Sprint(map[string]int(starts)), res
}

type lastStarts map[string]int

func (s lastStarts) Observe(v engine.View, ev engine.Event) {
	if ev.Kind == engine.Started {
		s[ev.Job.ID()] = int((v.Now() - v.Began()) / model.Second)
	}
}

func TestKueueQuotas(t *testing.T) {
	const cohort = "cohortName: all,"
	apart := clusterQueue("a", 4, "", "") + clusterQueue("b", 4, "", "")
	const busyA = "first,0,1000,4,a second,10,1000,4,a owner,100,50,4,b"
	for _, c := range []struct {
		name, manifests, jobs, settings, starts string
	}{
		{"no cohort", apart, busyA, "", "first:0 owner:100 second:1001"},
		{"borrowing", apart, busyA, "kueue.queue.*.cohort all", "first:0 owner:1001 second:10"},
		{"reclaiming", apart, busyA, "kueue.queue.*.cohort all kueue.queue.b.reclaim Any",
			"first:0 owner:100 second:151"},
		{"a borrowing limit", apart, busyA, "kueue.queue.*.cohort all kueue.queue.a.borrowing_limit 3",
			"first:0 owner:100 second:1001"},
		{"a larger quota", apart, "first,0,1000,4,a second,10,1000,4,a", "kueue.queue.a.quota 8", "first:0 second:10"},
		{"a lending limit", clusterQueue("a", 8, cohort, "lendingLimit: 4,") + clusterQueue("b", 0, cohort, ""),
			"first,0,3600,4,b second,60,3600,4,b", "", "first:0 second:3601"},
		{"a strict head keeps its idle quota",
			clusterQueue("a", 8, cohort+"queueingStrategy: StrictFIFO,", "") + clusterQueue("b", 0, cohort, ""),
			"half,0,3600,4,a whole,60,3600,8,a borrower,120,600,4,b", "", "borrower:7201 half:0 whole:3600"},
	} {
		got, _ := underKueue(t, c.manifests, c.jobs, strings.Fields(c.settings)...)
		if want := "map[" + c.starts + "]"; got != want {
			t.Errorf("%s: the starts are %s, want %s", c.name, got, want)
		}
	}
}

func TestKueueKnowsGPUsByOtherNames(t *testing.T) {
	dra := strings.ReplaceAll(clusterQueue("a", 4, "", ""), "nvidia.com/gpu", "whole-gpus") +
		kueueConfiguration("resources: {deviceClassMappings: [{name: whole-gpus, deviceClassNames: [gpu.nvidia.com]}]}")
	twoMakers := strings.NewReplacer("[nvidia.com/gpu]", "[nvidia.com/gpu, amd.com/gpu]",
		"nominalQuota: 4}", "nominalQuota: 4}, {name: amd.com/gpu, nominalQuota: 0}").
		Replace(clusterQueue("a", 4, "", ""))
	cpusAlone := strings.ReplaceAll(clusterQueue("b", 4, "", ""), "nvidia.com/gpu", "cpu")
	for _, c := range []struct{ name, manifests, settings, second string }{
		{"DRA", dra, "", "101"},
		{"a larger quota of DRA's", dra, "kueue.queue.a.quota 8", "0"},
		{"two makers", twoMakers, "", "101"},
		{"a larger quota of one maker's", twoMakers, "kueue.queue.a/any/nvidia.com/gpu.quota 8", "0"},
		{"all that have GPUs", clusterQueue("a", 4, "", "") + cpusAlone, "kueue.queue.*.quota 8", "0"},
	} {
		got, _ := underKueue(t, c.manifests, "first,0,100,4,a second,0,100,4,a", strings.Fields(c.settings)...)
		if want := "map[first:0 second:" + c.second + "]"; got != want {
			t.Errorf("%s: the starts are %s, want %s", c.name, got, want)
		}
	}
}

func TestKueueCountsBorrowingAndLostWork(t *testing.T) {
	manifests := clusterQueue("a", 4, "cohortName: all,", "") +
		clusterQueue("b", 4, "cohortName: all, preemption: {reclaimWithinCohort: Any},", "")
	_, res := underKueue(t, manifests, "first,0,36000,4,a second,0,3600,4,a owner,1800,3600,4,b")
	a := res.ClusterQueues[0]
	got := fmt.Sprintf("%d %v %.1f %.1f %.1f", a.Admissions, a.EvictionsByReason, a.GPUHours, a.BorrowedGPUHours,
		a.LostGPUHours)
	if want := "3 map[InCohortReclamation:1] 46.0 6.0 2.0"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestKueueEvictsPodsThatAreNotReady(t *testing.T) {
	// The quota is twice what the nodes have, so the second job is admitted with nowhere to run.
	manifests := clusterQueue("a", 16, "", "") +
		kueueConfiguration("waitForPodsReady: {timeout: 100s, requeuingStrategy: {backoffBaseSeconds: 60}}")
	starts, res := underKueue(t, manifests, "first,0,300,8,a second,0,10,8,a")
	// It is evicted at 100 and at 260, and returns 60 and 120 s later.
	if want := "map[first:0 second:380]"; starts != want || res.ClusterQueues[0].Evictions != 2 {
		t.Errorf("got %s and %+v, want %s and two evictions", starts, res.ClusterQueues, want)
	}
}

func TestKueueSaysWhenItAssumesItsConfiguration(t *testing.T) {
	for configuration, want := range map[string]bool{"": true, kueueConfiguration("fairSharing: {}"): false} {
		_, res := underKueue(t, clusterQueue("a", 4, "", "")+configuration, "first,0,100,4,a")
		if got := strings.Contains(fmt.Sprint(res.Notes), "Kueue's Configuration"); got != want {
			t.Errorf("with %q the notes are %q", configuration, res.Notes)
		}
	}
}

func TestTheRecordKeepsTheTolerationsOfAFlavor(t *testing.T) {
	dump := clusterQueue("a", 4, "", "") + `---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: t}, spec: {clusterQueue: a}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any},
 spec: {tolerations: [{key: spot, operator: Exists}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: n}, spec: {taints: [{key: spot, effect: NoSchedule}]},
 status: {allocatable: {nvidia.com/gpu: 4}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: j, namespace: t, creationTimestamp: "2026-03-02T00:00:00Z", labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  template:
    spec: {tolerations: [{key: spot, operator: Exists}], containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}
status: {startTime: "2026-03-02T00:05:00Z", completionTime: "2026-03-02T01:00:00Z"}
`
	for policy, want := range map[string]string{"recorded": "t/j:3@n", "kubernetes": "t/j:0@n"} {
		if got := outline(played(t, fromTexts(t, dump, dump, "policy", policy))); got != want {
			t.Errorf("%s: got %s, want %s", policy, got, want)
		}
	}
}

func TestKueueNamesWhatHeldAJob(t *testing.T) {
	const jobs = "id,submit,duration,gpus,cpus,queue\nfirst,0,100,4,0,a\nsecond,0,100,4,0,a\ncpus,0,100,0,1,a"
	s := fromTexts(t, eightGPUs, jobs, "kubernetes.manifests", clusterQueue("a", 4, "", ""))
	for id, want := range map[string]string{
		"second": "ClusterQueue a has too little quota of nvidia.com/gpu in flavor any",
		"cpus":   "ClusterQueue a has no quota for cpu",
	} {
		story, err := s.Explain(context.Background(), id, Options{})
		if got := fmt.Sprintf("%+v", story); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s: got %s and %v, want %q", id, got, err, want)
		}
	}
}

// quotaWatcher fails if the running jobs hold more GPUs than a queue, or all of them together, may.
type quotaWatcher struct {
	t    *rapid.T
	most map[string]model.Amount // by queue, and "" for all
	held map[engine.Index]*engine.Job
}

func (w *quotaWatcher) Observe(_ engine.View, ev engine.Event) {
	if ev.Kind == engine.Preempted || ev.Kind == engine.Ended {
		delete(w.held, ev.Job.Index())
	}
	if ev.Kind != engine.Started {
		return
	}
	w.held[ev.Job.Index()] = ev.Job
	used := map[string]model.Amount{}
	for _, j := range w.held {
		used[j.Owner().Queue] += j.Request().GPU()
		used[""] += j.Request().GPU()
	}
	for name, most := range w.most {
		if used[name] > most {
			w.t.Fatalf("%q holds %v GPUs, and may hold %v", name, used[name], most)
		}
	}
}

func TestKueueKeepsToItsQuotas(t *testing.T) {
	outer := t
	rapid.Check(t, func(t *rapid.T) {
		w := &quotaWatcher{t, map[string]model.Amount{}, map[engine.Index]*engine.Job{}}
		manifests := oneOf(t, "configuration", "", kueueConfiguration("fairSharing: {}"),
			kueueConfiguration("waitForPodsReady: {timeout: 30s, blockAdmission: true}"))
		for _, name := range []string{"a", "b", "c"} {
			quota, limit := rapid.IntRange(1, 4).Draw(t, "quota"), oneOf(t, "limit", 0, 2, 100)
			spec := fmt.Sprintf("cohortName: all, queueingStrategy: %s, "+
				"preemption: {withinClusterQueue: %s, reclaimWithinCohort: %s},",
				oneOf(t, "order", "StrictFIFO", "BestEffortFIFO"),
				oneOf(t, "within", "Never", "LowerPriority", "LowerOrNewerEqualPriority"),
				oneOf(t, "reclaim", "Never", "LowerPriority", "Any"))
			manifests += clusterQueue(name, quota, spec, fmt.Sprintf("borrowingLimit: %d,", limit))
			w.most[name] = model.Amount(quota+limit) * model.One
			w.most[""] += model.Amount(quota) * model.One
		}
		jobs := "id,submit,duration,gpus,queue,priority"
		for i := range 25 {
			queue := oneOf(t, "queue", "a", "b", "c")
			gpus := min(oneOf[model.Amount](t, "gpus", 1, 2, 4)*model.One, w.most[queue], w.most[""])
			jobs += fmt.Sprintf("\nj%d,%d,%d,%v,%s,%d", i, rapid.IntRange(0, 500).Draw(t, "submit"),
				oneOf(t, "duration", 0, 20, 300), gpus.Float(), queue, oneOf(t, "priority", 0, 0, 5))
		}
		s := fromTexts(outer, eightGPUs, jobs, "kubernetes.manifests", manifests,
			"policy", oneOf(t, "policy", "kubernetes", "fifo", "easy"))
		audited(t, s)
		observed(outer, s, w)
	})
}
