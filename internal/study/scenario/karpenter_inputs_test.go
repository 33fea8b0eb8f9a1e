package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/model"
)

func TestANodeMustOutliveItsStart(t *testing.T) {
	s := inCloud(t, nodePool("p", "g5.xlarge", "", "expireAfter: 1m,"), "a,0,30,1,1,")
	_, err := s.Simulate(t.Context(), Options{})
	if err == nil || !strings.Contains(err.Error(), "expire after 1m") {
		t.Errorf("got %v", err)
	}
}

func TestExpiryDoesNotKeepAStuckRunGoing(t *testing.T) {
	s := inCloud(t, nodePool("p", "g5.xlarge", "limits: {cpu: 8},", "expireAfter: 65s,")+
		nodePool("q", "g5.xlarge", "limits: {cpu: 0},", ""), "")
	gang := textFile(t, t.TempDir(), "gang.csv", "submit,duration,gpus,instances\n0,30,1,3\n")
	checkBought(t, played(t, with(s, "workload", gang)), 0, map[string]int{"p/g5.xlarge": 2})
}

func TestAFlavorSelectsByALabelThatThePoolLeavesOpen(t *testing.T) {
	const flavor = "---\n{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}, " +
		"spec: {nodeLabels: {topology.kubernetes.io/zone: us-east-1b}}}\n"
	s := inCloud(t, nodePool("p", "g5.xlarge", "", "")+clusterQueue("q", 1, "", "")+flavor, "a,0,100,1,0,q")
	checkBought(t, played(t, s), 1, map[string]int{"g5.xlarge": 1})
}

func TestDaemonSetsRuleOutSmallTypes(t *testing.T) {
	const daemon = "---\n{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d}, spec: {template: {spec: " +
		"{nodeSelector: {%s: linux}, containers: [{resources: {requests: {cpu: 5}}}]}}}}\n"
	pool := nodePool("p", "g5.xlarge, g5.2xlarge", "", "")
	for _, label := range []string{"kubernetes.io/os", "beta.kubernetes.io/os"} {
		res := played(t, inCloud(t, pool+fmt.Sprintf(daemon, label), "a,0,100,1,0,"))
		checkBought(t, res, 1, map[string]int{"g5.2xlarge": 1})
	}
	checkNote(t, played(t, inCloud(t, pool, "a,0,100,1,0,")), "No file has DaemonSets")
}

func TestNodesThatCameForTheJobsAreNotThereBeforeThem(t *testing.T) {
	const node = "name: system-1\n  creationTimestamp: '%s'\n  labels: {karpenter.sh/nodepool: gpu, "
	const before, after = "2026-03-01T00:00:00Z", "2026-03-02T00:01:00Z"
	dump := func(created string) *Scenario {
		return karpenterDump(t, "batch-buys-big-node", "name: system-1\n  labels: {", fmt.Sprintf(node, created))
	}
	for created, want := range map[string]string{before: "+g5.12xlarge@1 -system@320", after: "+g5.12xlarge@1"} {
		if got := comingsAndGoings(played(t, dump(created))); got != want {
			t.Errorf("created at %s: got %s, want %s", created, got, want)
		}
	}
}

// karpenterHistory has one node from 1:00 to 2:00 and another from 3:00, and a pool that is deleted.
func karpenterHistory(t *testing.T) *Scenario {
	t.Helper()
	const pool = `{"apiVersion":"karpenter.sh/v1","kind":"NodePool","metadata":{"name":"%s","uid":"%[1]s"}}`
	const node = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"%s","uid":"%[1]s",` +
		`"creationTimestamp":"2026-03-02T0%d:00:00Z","labels":{"karpenter.sh/nodepool":"p"}},` +
		`"status":{"allocatable":{"cpu":"4"}}}`
	const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","uid":"a",` +
		`"creationTimestamp":"2026-03-02T00:00:00Z"},"spec":{"containers":[{"resources":{"limits":{"cpu":"1"}}}]}}`
	text := `{"rehearse":"kubernetes-history","version":1}` + "\n"
	add := func(typ string, hour int, object string, args ...any) {
		const line = `{"type":"%s","time":"2026-03-02T0%d:00:00Z","object":%s}` + "\n"
		text += fmt.Sprintf(line, typ, hour, fmt.Sprintf(object, args...))
	}
	add("ADDED", 0, pool, "p")
	add("ADDED", 0, pool, "old")
	add("ADDED", 0, pod)
	add("ADDED", 1, node, "n1", 1)
	add("DELETED", 2, node, "n1", 1)
	add("DELETED", 2, pool, "old")
	add("ADDED", 3, node, "n2", 3)
	path := textFile(t, t.TempDir(), "history.jsonl", text+`{"type":"MARK","time":"2026-03-02T04:00:00Z"}`+"\n")
	return with(New(nil), "cluster", path, "workload", path)
}

func TestAForecastStartsFromThePoolsPresentNodes(t *testing.T) {
	at := model.Time(time.Date(2026, 3, 2, 4, 0, 0, 0, time.UTC).UnixMicro())
	setup, _, err := karpenterHistory(t).ResolveAt(at, nil)
	if err != nil {
		t.Fatal(err)
	}
	if own := setup.Nodes.Types[0]; own.Count != 1 || own.Members[0].Name != "n2" {
		t.Errorf("it has %d of %+v, want n2", own.Count, own.Members)
	}
}

func TestADeletedNodePoolIsNamed(t *testing.T) {
	checkNote(t, played(t, karpenterHistory(t)), "The NodePool old is deleted within the file")
}
