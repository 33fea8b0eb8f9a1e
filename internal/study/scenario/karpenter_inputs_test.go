package scenario

import (
	"fmt"
	"strings"
	"testing"
)

func TestANodeMustOutliveItsStart(t *testing.T) {
	_, err := inCloud(t, nodePool("p", "g5.xlarge", "", "expireAfter: 1m,"), "a,0,30,1,1,").Simulate(t.Context(), Options{})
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
