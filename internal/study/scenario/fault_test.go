package scenario

import (
	"math"
	"testing"
)

// With failures at rate λ and instant repairs, work w between checkpoints takes
// (e^λw − 1)/λ on average.
func TestFaultsCostWhatTheoryGives(t *testing.T) {
	const rate = 0.5
	s := withJobs(t, with(New(nil), "nodes.gpu.gpu", "1", "nodes.gpu.count", "4000", "faults.failure_rate", "0.5",
		"faults.repair", "0"),
		"jobs: [{count: 4000, duration: 2h, gpus: 1}]")
	for checkpoint, hours := range map[string]float64{"1d": 2, "30m": 0.5} {
		res, want := observed(t, with(s, "faults.checkpoint", checkpoint)), 2/hours*math.Expm1(rate*hours)/rate
		if got := res.JCT.Mean / 3600; math.Abs(got/want-1) > 0.02 {
			t.Errorf("checkpoint %s: the mean JCT is %.3f h, want %.3f h", checkpoint, got, want)
		}
		if extra := (res.JCT.Mean/3600 - 2) * 4000; !near(res.Faults.LostGPUHours, extra) {
			t.Errorf("checkpoint %s: %v GPU-hours were lost, but jobs took %v longer", checkpoint,
				res.Faults.LostGPUHours, extra)
		}
	}
}

func TestAGangRunsAtItsSlowestNodesSpeed(t *testing.T) {
	s := with(New(nil), "nodes.a.gpu", "1", "nodes.a.count", "1", "nodes.a.speed", "4", "nodes.b.gpu", "1",
		"nodes.b.count", "1", "nodes.b.speed", "2")
	if got := observed(t, withJobs(t, s, "jobs: [{duration: 100, gpus: 1, instances: 2}]")).Makespan; got != 50 {
		t.Errorf("it took %v s, want 50", got)
	}
}
