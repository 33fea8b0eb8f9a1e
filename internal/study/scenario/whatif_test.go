package scenario

import (
	"fmt"
	"strings"
	"testing"
)

func TestSpeedIsRelativeToTheRecordedHardware(t *testing.T) {
	const (
		mixed = "NodeName=a1 CPUs=8 Gres=gpu:a100:4\nNodeName=v1 CPUs=8 Gres=gpu:v100:4\n"
		table = "submit,start,duration,gpus,gpu_model\n"
		yaml  = "nodes: [{name: v100, gpu: 4, gpu_model: v100}]"
		other = "NodeName=h1 CPUs=8 Gres=gpu:h100:4\n"
		split = mixed + "PartitionName=a Nodes=a1\nPartitionName=v Nodes=v1\n"
		// It asked for any GPU.
		given = "JobID|Partition|Submit|Start|End|ReqTRES|AllocTRES|NodeList\n" +
			"1|v|100000|100000|103600|cpu=1,gres/gpu=4|cpu=1,gres/gpu=4,gres/gpu:v100=4|"
		added = " nodes.v100.count 0 nodes.h.count 1 nodes.h.gpu 4 nodes.h.gpu_model h100"
	)
	onV100, onA100 := export("1 ann normal 0 0 3600 59 1 4 v1"), export("1 ann normal 0 0 3600 59 1 4 a1")
	for _, c := range []struct {
		cluster, jobs, set string
		hours              float64
	}{
		{mixed, onV100, "speed.models a100=1,v100=0.5 policy recorded", 1},
		{mixed, onV100, "speed.models a100=1,v100=0.5 nodes.a1.count 0", 1},
		{mixed, onV100, "speed.models a100=1,v100=0.5 nodes.v1.count 0", 0.5},
		{mixed, onV100, "speed.models a100=1,v100=0.5 nodes.v1.count 0 workload.load 2", 0.5},
		{mixed, onV100, "speed.models a100=1,v100=0.5 nodes.v1.count 0 workload.demand 2", 0.5},
		{mixed, onV100, "speed.models h100=2,v100=0.5 nodes.a1.count 0 nodes.v1.gpu_model h100", 0.25},
		{mixed, onA100, "nodes.v1.speed 0.5 nodes.a1.count 0", 2}, // past its limit, which grows
		{mixed, onA100, "nodes.a1.speed 0.5 nodes.v1.count 0", 1},
		{mixed, export("1 ann normal 0 0 3600 59 1 0 v1"), "speed.models a100=2.2 nodes.v1.count 0", 1},
		{mixed, given, "speed.models a100=1,v100=0.5 nodes.a1.count 0", 1},
		{mixed, given, "speed.models a100=1,v100=0.5 nodes.v1.count 0", 0.5},
		{other, given + "v1", "speed.models h100=2,v100=0.5", 0.25},
		{other, given + "h1", "speed.models h100=2,v100=0.5", 0.25},
		{other, onV100, "speed.models h100=2", 0.5},
		{mixed, table + "0,0,1h,4,v100", "speed.models a100=2,v100=0.5 workload.user.*.gpu_model a100", 0.25},
		{mixed, table + "0,0,1h,4,v100", "speed.models v100=0.5 workload.user.*.gpu_model any nodes.a1.count 0", 1},
		{split, "submit,start,duration,gpus,queue\n0,0,1h,4,v", "nodes.a1.speed 2 workload.user.*.queue a", 0.5},
		{yaml, table + "0,0,1h,4,v100", "speed.models v100=0.5 nodes.v100.speed 2", 1},
		{yaml, table + "0,0,1h,4,v100", "speed.models v100=0.5", 1},
		{yaml, table + "0,0,1h,4,", "speed.models v100=0.5,h100=2" + added, 0.25},
		{yaml, table + "0,0,1h,4,", "speed.models v100=0.5", 2}, // the cluster may be made up
		{yaml, "submit,duration,gpus\n0,1h,4", "speed.models v100=0.5,h100=2" + added, 0.5},
		{"nodes: [{name: c, cpu: 4, speed: 2}]", "submit,duration,cpus\n0,1h,4", "policy fifo", 0.5},
	} {
		res := played(t, fromTexts(t, c.cluster, c.jobs, strings.Fields(c.set)...))
		if got := res.Detail.Records[len(res.Detail.Records)-1].Ran.Hours(); !near(got, c.hours) {
			t.Errorf("%s: ran for %v h, want %v", c.set, got, c.hours)
		}
	}
}

// a is slowed to 2,000 s, so c fits before b only if backfill scales a's limit too.
func TestTimeLimitsGrowOnSlowerNodes(t *testing.T) {
	const jobs = "id,submit,duration,time_limit,gpus,instances\na,0,1000,1000,4,1\nb,10,100,100,4,2\nc,20,700,1500,4,1"
	for _, policy := range []string{"easy", "slurm"} {
		res := played(t, fromTexts(t, twoGPUNodes, jobs, "policy", policy, "nodes.*.speed", "0.5"))
		if got := outline(res); got != "a:0@n1 b:20@n1 c:0@n2" {
			t.Errorf("%s: got %s", policy, got)
		}
		checkNote(t, res, "Time limits are scaled with speed")
	}
}

func TestJobsAskForWhatATighterLimitAllows(t *testing.T) {
	const unrecorded = "submit,duration,time_limit,gpus\n0,30m,50m,4"
	recorded := export("1 ann normal 0 0 1800 50 2 8 n[1-2]")
	for _, c := range []struct{ jobs, set, want string }{
		{recorded, "slurm.max_time 40m", "8 GPUs for 30m of 40m, 0 cut"},
		{recorded, "slurm.max_time 20m", "8 GPUs for 20m of 20m, 1 cut"},
		{recorded, "slurm.max_time 20m slurm.max_time none", "8 GPUs for 30m of 50m, 0 cut"},
		{recorded, "slurm.max_gpus_per_job 4", "4 GPUs for 1h of 1h40m, 0 cut"},
		{recorded, "slurm.max_nodes_per_job 1", "4 GPUs for 1h of 1h40m, 0 cut"},
		{recorded, "slurm.max_gpus_per_user 2 slurm.max_time 90m", "2 GPUs for 1h30m of 1h30m, 1 cut"},
		{recorded, "slurm.max_gpus_per_job 4 slurm.max_gpus_per_job none", "8 GPUs for 30m of 50m, 0 cut"},
		{recorded, "slurm.max_time 20m policy recorded", "8 GPUs for 30m of 50m, 0 cut"},
		{recorded, "slurm.max_gpus_per_job 0", "rejected"},
		{recorded, "slurm.max_time 40m slurm.over_limit reject", "rejected"},
		{unrecorded, "slurm.max_time 40m", "rejected"},
		{unrecorded, "slurm.max_time 40m slurm.over_limit clamp", "4 GPUs for 30m of 40m, 0 cut"},
	} {
		res := played(t, fromTexts(t, twoGPUNodes, c.jobs, strings.Fields("policy slurm "+c.set)...))
		j, got := res.Detail.Spec(0), "rejected"
		if res.Jobs.Rejected == 0 {
			got = fmt.Sprintf("%v GPUs for %v of %v, %d cut",
				j.Request.GPU(), res.Detail.Records[0].Ran, j.TimeLimit, res.Jobs.CutShort)
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.set, got, c.want)
		}
	}
}

func TestAWindowLeavesOutWarmUpAndTail(t *testing.T) {
	// Half is busy for an hour, then all until hour 4, and then a tenth until hour 100.
	const jobs = "submit,duration,gpus\n0,1h,5\n1h,2h,10\n2h,1h,10\n4h,96h,1"
	res := simulate(t, fromTexts(t, oneNode, jobs), "measure.from", "25%", "measure.to", "4h")
	got := []float64{float64(res.Window.Jobs), res.Wait.Mean, res.JCT.Mean, res.GPUAllocation, res.GPUHours,
		*res.CostUSD, *res.PerYearUSD, res.WaitByCause.Total(), float64(res.Jobs.Completed), res.Makespan}
	for i, want := range []float64{2, 1800, 7200, 1, 30, 30, 87600, 1, 4, 360000} {
		if !near(got[i], want) {
			t.Errorf("figure %d is %v, want %v", i, got[i], want)
		}
	}
	res = simulate(t, fromTexts(t, oneNode, jobs), "measure.from", "3h", "measure.to", "100%")
	if res.Window.Jobs != 1 || res.WaitByCause.Total() != 0 {
		t.Errorf("got %+v, with waits of %v", res.Window, res.WaitByCause.Largest())
	}
}

func TestTheCostOfAYear(t *testing.T) {
	jobs := "submit,duration,gpus\n"
	for day := range 11 {
		jobs += fmt.Sprintf("%dd,6h,8\n", day)
	}
	const owned = "nodes: [{name: a, count: 2, gpu: 8, " +
		"purchase_price: 200000, life: 4y, running_cost: $10000, price: 20}]"
	res := simulate(t, fromTexts(t, owned, jobs))
	bill, hours := res.CostByType[0].Owned, 10*24+6.0
	got := []float64{*res.PerYearUSD, res.PurchaseUSD, *res.CostUSD, bill.Rent.AlwaysUSD, bill.Rent.WhileBusyUSD,
		bill.Rent.BreakEven}
	const rent = 175200.0
	for i, want := range []float64{120000, 400000, 120000 * hours / 8760, 2 * rent, rent * 66 / hours, 60000 / rent} {
		if !near(got[i], want) {
			t.Errorf("figure %d is %v, want %v", i, got[i], want)
		}
	}
	// A node is rented for 6 hours a day.
	const rented = "nodes: [{name: a, count: 0, max: 2, gpu: 8, price: 20, startup_delay: 0, idle_timeout: 1s}]"
	res = simulate(t, fromTexts(t, rented, jobs), "measure.to", "10d")
	if want := 20.0 * 6 * 365; percentOff(*res.PerYearUSD, want) < 0 || percentOff(*res.PerYearUSD, want) > 1 {
		t.Errorf("got $%v a year, want a little over $%v", *res.PerYearUSD, want)
	}
}
