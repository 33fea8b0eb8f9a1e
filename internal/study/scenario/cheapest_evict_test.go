package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
)

// straggler is a burst that fills one large node, and of which one job outlasts the others by far.
func straggler(t *testing.T, others int, settings ...string) *result.Result {
	s := withNodes(t, New(nil),
		"nodes: [{name: large, cpu: 64, price: 64, max: 1}, {name: small, cpu: 1, price: 2, max: 1}]")
	var jobs strings.Builder
	jobs.WriteString("submit,duration,cpus\n0,10h,1\n")
	for i := range others {
		fmt.Fprintf(&jobs, "0,%dm,1\n", 20+i*i/40)
	}
	return observed(t, with(with(withJobs(t, s, jobs.String()), "autoscaler", "cheapest"), settings...))
}

func TestCheapestMovesAStragglerOffADearNode(t *testing.T) {
	stays, moved := straggler(t, 63, "faults.retries", "0"), straggler(t, 63)
	checkSpending(t, moved)
	if stays.Preemptions != 0 || moved.Scaling.Evictions.Count != 1 || moved.Jobs.Completed != 64 {
		t.Fatalf("%d jobs were stopped with no retries, and %+v with", stays.Preemptions, moved.Scaling.Evictions)
	}
	if *moved.CostUSD > *stays.CostUSD/2 || moved.JCT.Mean > 1.05*stays.JCT.Mean || moved.CostByUse.LostWork == 0 {
		t.Errorf("the bill goes from %v to %v (%+v), and the mean JCT from %v to %v",
			*stays.CostUSD, *moved.CostUSD, moved.CostByUse, stays.JCT.Mean, moved.JCT.Mean)
	}
}

func TestCheapestEvictsOnlyWithinTheShareOfDelayAndTheLimits(t *testing.T) {
	if res := straggler(t, 20); res.Preemptions != 0 {
		t.Errorf("among few jobs, it delayed %d", res.Preemptions)
	}
	if res := straggler(t, 20, "faults.checkpoint", "1m"); res.Preemptions == 0 {
		t.Error("it left a job that would lose next to nothing")
	}
	if res := straggler(t, 63, "nodes.small.sold_out", "0s..never"); res.Preemptions != 0 {
		t.Errorf("it evicted %d jobs that had nowhere to go", res.Preemptions)
	}
	if res := straggler(t, 63, "nodes.large.min", "1"); res.Preemptions != 0 {
		t.Errorf("it evicted %d jobs from a node that must stay", res.Preemptions)
	}
}
