package scenario

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/testkit"
)

func fromDump(t *testing.T, name string, pairs ...string) *Scenario {
	t.Helper()
	path := "testdata/kubernetes/" + name
	return with(with(New(nil), "cluster", path, "workload", path), pairs...)
}

func TestDumpsReplayAsTheyRan(t *testing.T) {
	for name, want := range map[string]string{
		"gang-min-member.json":     "t/p0:0@n1 t/p1:36@n1 t/p2:72@n1 t/p3:108@n1",
		"kai-reservation-pod.json": "t/f0:0@n1 t/f1:0@n1 t/m:180@n1",
		"kueue-wait-lost.json":     "t/j0:0@n1 t/j1:72@n1 t/j2:144@n1",
		"native-gang.json":         "t/first:0@n1 t/g:72@n1",
		"hami.yaml":                "ml/serve:0@gpu-1",
	} {
		for _, policy := range []string{"kubernetes", "recorded"} {
			res := played(t, fromDump(t, name, "policy", policy))
			if got := outline(res); got != want || !res.Recorded.Agrees {
				t.Errorf("%s under %s: got %s, want %s; %+v", name, policy, got, want, res.Recorded)
			}
		}
	}
}

func TestEvictionsAreReplayedOnlyByTheRecord(t *testing.T) {
	// Job a ran from 100 s to 500 s and from 1000 s to 2000 s. Job b was deleted as it waited, and c still waits.
	for policy, want := range map[string]string{
		"recorded": "t/a:10@n t/b:cancelled t/c:30@n", "kubernetes": "t/a:0@n t/b:cancelled t/c:10@n",
	} {
		res := played(t, fromDump(t, "evicted.jsonl", "policy", policy))
		if got := outline(res); got != want {
			t.Errorf("%s: got %s, want %s", policy, got, want)
		}
	}
}

func TestTwoMakesOfGPUAreSaidToCountAsOne(t *testing.T) {
	const dump = `{apiVersion: v1, kind: Node, metadata: {name: n}, status: {allocatable: {nvidia.com/gpu: 1}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{resources: {limits: {MAKER.com/gpu: 1}}}]}}`
	for maker, want := range map[string]bool{"nvidia": false, "amd": true} {
		text := strings.Replace(dump, "MAKER", maker, 1)
		notes := strings.Join(played(t, fromTexts(t, text, text)).Notes, "\n")
		if strings.Contains(notes, "count as one resource") != want {
			t.Errorf("a pod for %s: the notes are %q", maker, notes)
		}
	}
}

func TestMoreNodesShortenTheWaitForAdmission(t *testing.T) {
	res := played(t, fromDump(t, "kueue-wait-lost.json", "nodes.n1.count", "3"))
	if res.Makespan != 7200 {
		t.Errorf("got %s", outline(res))
	}
}

func TestNodesAreBilledWhileTheyAreThere(t *testing.T) {
	const price = 5.672
	// Each of seven nodes is there for 8 h 2 min. One that is always there serves from the first pod to the last.
	for count, hours := range map[string]float64{"": 7 * (8 + 2.0/60), "1": 6*24 + 8} {
		s := fromDump(t, "joined-dumps.json")
		if count != "" {
			s = with(s, "nodes.ip-10-0-1.count", count)
		}
		got := *played(t, s).CostUSD
		if math.Abs(got-hours*price) > 0.25 {
			t.Errorf("count %q: got $%.2f, want $%.2f", count, got, hours*price)
		}
	}
}

func TestAPodWaitsForTheNodeThatItNames(t *testing.T) {
	text, err := os.ReadFile("testdata/kubernetes/joined-dumps.json")
	if err != nil {
		t.Fatal(err)
	}
	const node = `"ip-10-0-1-13.ec2.internal"`
	pinned := strings.Replace(string(text), `"nodeName":`+node, `"nodeSelector":{"kubernetes.io/hostname":`+node+`}`, 1)
	want := outline(played(t, fromDump(t, "joined-dumps.json")))
	if got := outline(played(t, fromTexts(t, pinned, pinned))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAQueuedRayJobBringsNoRaySettings(t *testing.T) {
	s := fromDump(t, "kueue-wait-lost.json", "workload", testkit.Data(t, "samples", "kueue", "rayjob.yaml"))
	if res := played(t, s); res.Policy != "kubernetes" || len(res.Detail.Records) != 1 {
		t.Errorf("got %s under %s", outline(res), res.Policy)
	}
}
