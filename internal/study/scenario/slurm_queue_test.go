package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// slurmCase is a rule, a site and jobs that show it, and the outline that they must give.
type slurmCase struct {
	rule, conf, jobs string
	set              []string
	want             string // or its end
}

func checkSlurmCases(t *testing.T, cases []slurmCase) {
	t.Helper()
	for _, c := range cases {
		set := slices.Concat(c.set, []string{"slurm.timings", "1"})
		if got := outline(played(t, fromTexts(t, c.conf, c.jobs, set...))); !strings.HasSuffix(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.rule, got[max(0, len(got)-200):], c.want)
		}
	}
}

// export writes sacct's output. A row is "id user qos submit start end minutes nodes gpus nodelist",
// with any options of sbatch after it. Times count from 100000, and gpus may be as "a100=2".
func export(rows ...string) string {
	text := "JobID|User|QOS|Submit|Start|End|Timelimit|NNodes|ReqTRES|NodeList|SubmitLine\n"
	for _, row := range rows {
		var id, user, qos, limit, gpus, list string
		var submit, start, end, nodes int
		_, _ = fmt.Sscan(row, &id, &user, &qos, &submit, &start, &end, &limit, &nodes, &gpus, &list)
		if limit != "UNLIMITED" {
			limit += ":00"
		}
		tres := "gres/gpu=" + gpus
		if _, count, typed := strings.Cut(gpus, "="); typed {
			tres = "gres/gpu:" + gpus + ",gres/gpu=" + count
		}
		text += fmt.Sprintf("%s|%s|%s|%d|%d|%d|%s|%d|cpu=%[8]d,%s|%s|sbatch %s job.sh\n", id, user, qos, 100000+submit,
			100000+start, 100000+end, limit, nodes, tres, list, strings.Join(strings.Fields(row)[10:], " "))
	}
	return text
}

const (
	oneGPUNode  = "NodeName=n1 CPUs=8 Gres=gpu:4\n"
	twoGPUNodes = "NodeName=n[1-2] CPUs=8 Gres=gpu:4\n"
	requeueing  = "PreemptType=preempt/qos\nPreemptMode=REQUEUE\n"
)

func TestSlurmStartsFromThePast(t *testing.T) {
	const fair = oneGPUNode + "PriorityWeightFairshare=1000\n"
	from := []string{"workload.from", "110000"}
	// Ann ran for longer than Bob, but earlier.
	ended := export("1 ann normal 0 0 3000 50 1 4 n1", "2 bob normal 0 7000 9000 50 1 4 n1",
		"3 cy normal 9500 9500 10200 50 1 4 n1",
		"4 ann normal 10010 10200 10700 9 1 4 n1", "5 bob normal 10020 10700 11200 9 1 4 n1")
	checkSlurmCases(t, []slurmCase{
		{"jobs that have ended count", fair, ended, from, "4:7@n1 5:2@n1"},
		{"they decay", fair + "PriorityDecayHalfLife=30", ended, from, "4:2@n1 5:7@n1"},
		{"usage from sshare replaces them", fair, ended, append(from, "slurm.user.root/bob.usage", "1"),
			"4:2@n1 5:7@n1"},
		{"a running job's time counts", fair, export("1 ann normal 0 0 10050 200 1 4 n1",
			"2 ann normal 10010 10050 10550 9 1 4 n1", "3 bob normal 10020 10550 11050 9 1 4 n1"),
			from, "2:5@n1 3:0@n1"},
		{"a job has aged since it was eligible", oneGPUNode + "PriorityWeightAge=1000\nPriorityMaxAge=100\n" +
			"PriorityWeightQOS=500", export("1 ann normal 0 0 10200 200 1 4 n1",
			"2 ann normal 10 10200 10700 9 1 4 n1", "3 bob high 10020 10700 11200 9 1 4 n1"),
			append(from, "slurm.qos.high.priority", "1"), "2:2@n1 3:7@n1"},
	})
}

func TestSlurmQueue(t *testing.T) {
	preempts := []string{"slurm.qos.high.preempt", "normal"}
	requeued := export("1 ann normal 0 0 1000 20 1 4 n1", "2 bob normal 10 1000 2000 20 1 4 n1",
		"3 cy high 200 2000 2500 20 1 4 n1")
	// Job 3 could use the GPUs that job 1 leaves, but the array is ahead of it.
	wide := []string{"1 ann normal 0 0 5000 90 1 3 n1"}
	for task := range 30 {
		wide = append(wide, fmt.Sprintf("2_%d bob normal 10 5000 5100 2 1 4 n1 --array=0-29", task))
	}
	wide = append(wide, "3 cy normal 20 20 120 2 1 1 n1")
	checkSlurmCases(t, []slurmCase{
		{"a requeued job is submitted anew", oneGPUNode + requeueing, requeued, preempts, "1:17@n1 2:7@n1 3:2@n1"},
		{"but keeps a basic priority", oneGPUNode + requeueing + "PriorityType=priority/basic", requeued, preempts,
			"1:7@n1 2:17@n1 3:2@n1"},
		{"a throttle counts only tasks that run", twoGPUNodes + requeueing, export(
			"1 cy high 0 0 230 9 1 4 n1", "2_0 ann normal 0 0 1000 20 1 4 n2 --array=0-1%1",
			"2_1 ann normal 0 1000 2000 20 1 4 n2 --array=0-1%1", "3 cy high 200 200 500 9 1 4 n2"),
			preempts, "2_0:12@n1 2_1:2@n1 3:2@n2"},
		{"backfill tests only 20 tasks of an array", oneGPUNode, export(wide...),
			[]string{"slurm.bf_max_job_test", "21", "slurm.bf_node_space_size", "99"}, "3:0@n1"},
		{"bf_max_job_array_resv", oneGPUNode + "SchedulerParameters=bf_max_job_array_resv=21,bf_max_job_test=21",
			export(wide...), []string{"slurm.bf_node_space_size", "99"}, "3:80@n1"},
		{"an unlimited job gets no default time", twoGPUNodes + "PartitionName=p Nodes=ALL Default=YES DefaultTime=5",
			export("1 ann normal 0 0 1000 20 1 4 n1", "2 ann normal 10 1000 1500 20 2 8 n[1-2]",
				"3 ann normal 20 1500 9000 UNLIMITED 1 4 n1"), nil, "2:10@n1 3:15@n1"},
	})
}
