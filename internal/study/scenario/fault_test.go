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

// The job keeps its work, so it is billed for just that unless the node fails, and each fault delays it by an hour.
func TestAReclaimedNodeIsNotBilledWhileItIsGone(t *testing.T) {
	s := fromTexts(t, "nodes: [{name: a, gpu: 1, price: 1, spot: true}]", "submit,duration,gpus\n0,50h,1",
		"faults.checkpoint", "0.001s")
	res := simulate(t, s, "faults.reclaim_rate", "0.2")
	hours := res.Makespan / 3600
	if res.Faults.Reclaims < 3 || !near(*res.CostUSD, 50) || !near(hours, 50+float64(res.Faults.Reclaims)) ||
		!near(*res.PerYearUSD, 8760**res.CostUSD/hours) {
		t.Errorf("%d reclaims in %v h cost $%v, or $%v a year", res.Faults.Reclaims, hours, *res.CostUSD, *res.PerYearUSD)
	}
	res = simulate(t, s, "faults.failure_rate", "0.2")
	if res.Faults.Failures < 3 || !near(*res.CostUSD, 50+float64(res.Faults.Failures)) {
		t.Errorf("%d failures cost $%v", res.Faults.Failures, *res.CostUSD)
	}
}
