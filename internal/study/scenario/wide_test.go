package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

func TestWideJobsWaitAlikeOnNodesOfTheirCommonSize(t *testing.T) {
	log := "; MaxProcs: 96\n"
	for i := 1; i <= 100; i++ {
		size, run := 4<<(i*7%5), 600+i*977%9000
		log += fmt.Sprintln(i, i*200, 0, run, size, -1, -1, size, 2*run, "-1 1 1 1 -1 -1 -1 -1 -1")
	}
	path := filepath.Join(t.TempDir(), "log.swf")
	if err := os.WriteFile(path, []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	s := with(New(nil), "cluster", path, "workload", path, "policy", "slurm", "slurm.timings", "1")
	joined, single := played(t, s), played(t, with(s, "slurm.max_nodes_per_job", "96"))
	if a, b := joined.Detail.Types[0].Count, single.Detail.Types[0].Count; a != 24 || b != 96 {
		t.Errorf("got %d nodes, and %d with a limit on nodes; want 24 and 96", a, b)
	}
	sameWait := func(a, b result.Record) bool { return a.Wait == b.Wait }
	same := slices.EqualFunc(joined.Detail.Records, single.Detail.Records, sameWait)
	if !same || joined.Wait.Max < model.Hour.Seconds() {
		t.Errorf("the waits are %+v, and %+v on single processors", joined.Wait, single.Wait)
	}
}
