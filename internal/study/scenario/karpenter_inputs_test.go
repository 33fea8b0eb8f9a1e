package scenario

import (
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
