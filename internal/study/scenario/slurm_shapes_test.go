package scenario

import "testing"

func TestSlurmLimitsOnPartsOfGPUs(t *testing.T) {
	const (
		enforced = "\nAccountingStorageEnforce=limits"
		sliced   = "NodeName=n1 CPUs=8 Gres=gpu:big:2,gpu:small:3" + enforced
		sharded  = "NodeName=n1 CPUs=8 Gres=gpu:a100:2,shard:a100:8" + enforced
		big      = "|cpu=1,gres/gpu=1,gres/gpu:big=1||n1|"
		small    = "|cpu=1,gres/gpu=1,gres/gpu:small=1||n1|"
		both     = "|cpu=1,gres/gpu=3,gres/gpu:big=1,gres/gpu:small=2||n1|"
		shards   = "|cpu=1,gres/shard=2,gres/shard:a100=2||n1|"
	)
	perUser := func(tres string) []string { return exports("Name|MaxTRESPU\nnormal|" + tres + "\n") }
	pair := func(first, second string) string { return sacctOf("0 0 1000"+first, "10 1000 2000"+second) }
	oneBig := perUser("gres/gpu:big=1")
	checkSlurmCases(t, []slurmCase{
		{"a type on a node of several", sliced, pair(big, big), oneBig, "1:0@n1 2:10@n1"},
		{"another type on that node", sliced, pair(small, big), oneBig, "1:0@n1 2:0@n1"},
		{"a job of two types counts for each", sliced, pair(both, big), oneBig, "1:0@n1 2:10@n1"},
		{"and is stopped by each", sliced, pair(big, both), oneBig, "1:0@n1 2:10@n1"},
		{"shards are not GPUs", sharded, pair(shards, shards), perUser("gres/gpu=0"), "1:0@n1 2:0@n1"},
		{"nor GPUs of a type", sharded, pair(shards, "|cpu=1,gres/gpu=1,gres/gpu:a100=1||n1|"),
			perUser("gres/gpu:a100=1"), "1:0@n1 2:0@n1"},
	})
}

// Ann and Bob have run for as long, but Ann on the dearer slice.
func TestSlurmBillsASliceByItsType(t *testing.T) {
	const site = "NodeName=n1 CPUs=8 Gres=gpu:big:1,gpu:small:1\nPriorityWeightFairshare=1000\n" +
		"PartitionName=p Nodes=ALL Default=YES TRESBillingWeights=gres/gpu:big=4,gres/gpu:small=1"
	ran := []string{"1 ann normal 0 0 1000 20 1 big=1 n1", "2 bob normal 0 0 1000 20 1 small=1 n1"}
	checkSlurmCases(t, []slurmCase{
		{"during the run", site, export(ran[0], ran[1],
			"3 ann normal 10 2000 3000 20 1 big=1 n1", "4 bob normal 20 1000 2000 20 1 big=1 n1"),
			nil, "3:20@n1 4:10@n1"},
		{"before it", site, export(ran[0], ran[1],
			"3 ann normal 2000 3000 4000 20 1 big=1 n1", "4 bob normal 2000 2000 3000 20 1 big=1 n1"),
			[]string{"workload.from", "102000"}, "3:10@n1 4:0@n1"},
	})
}

// An odd number of GPUs makes a job's bundles unequal, which must not change how many nodes it counts as.
func TestSlurmCountsTheNodesOfAnUnequalGang(t *testing.T) {
	reserved := exports("ReservationName=r StartTime=99000 EndTime=103000 Nodes=n2\n")
	checkSlurmCases(t, []slurmCase{
		{"in its priority", "NodeName=n[1-3] CPUs=8 Gres=gpu:4\nPriorityWeightJobSize=1000", export(
			"1 ann normal 0 0 1000 20 3 12 n[1-3]", "2 ann normal 10 2000 3000 20 2 8 n[1-2]",
			"3 ann normal 20 1000 2000 20 3 11 n[1-3]"), nil, "2:20@n1 3:10@n1"},
		{"when it lacks reserved ones", twoGPUNodes + "SchedulerType=sched/builtin", export(
			"1 ann normal 0 3000 4000 20 2 7 n[1-2]", "2 ann normal 10 10 100 20 1 1 n1"), reserved, "1:30@n1 2:0@n1"},
	})
}

// Backfill looks at each kind of bundle in turn, and comes back to the largest whenever it tries a later start.
func TestSlurmPlansAnUnequalGangBehindAReservation(t *testing.T) {
	const jobs = `jobs:
- {submit: 456, duration: 1252, time_limit: 1252, gpus: 1}
- {submit: 653, duration: 546, time_limit: 2730, gpus: 4}
- {submit: 782, duration: 600, time_limit: 300, gpus: 4}
- {submit: 826, duration: 600, time_limit: 600, priority: 5, bundles: [{GPU: 1, CPU: 2}, {GPU: 1}]}
- {submit: 941, duration: 600, time_limit: 600, priority: 1, bundles: [{CPU: 2, count: 3}, {GPU: 2}]}
- {submit: 984, duration: 60, time_limit: 60, gpus: 1, cpus: 1}`
	res := played(t, fromTexts(t, "nodes: [{name: n, gpu: 8, cpu: 8}]", jobs, "policy", "slurm", "slurm.timings", "1"))
	if res.Jobs.Completed != 6 {
		t.Errorf("%d jobs completed, want 6", res.Jobs.Completed)
	}
}
