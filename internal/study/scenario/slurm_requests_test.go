package scenario

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// sacctOf makes sacct's text of rows such as "0 100 600|ReqTRES|AllocTRES|NodeList|SubmitLine",
// whose numbers are the seconds of the submission, the start and the end.
func sacctOf(rows ...string) string {
	const epoch = 1_790_000_000
	text := "JobID|State|Submit|Start|End|Timelimit|ReqTRES|AllocTRES|NodeList|SubmitLine"
	for i, row := range rows {
		var submit, start, end int
		times, rest, _ := strings.Cut(row, "|")
		if n, _ := fmt.Sscan(times, &submit, &start, &end); n < 3 {
			text += fmt.Sprintf("\n%d|PENDING|%d|Unknown|Unknown|20:00|%s", i+1, epoch+submit, rest)
			continue
		}
		text += fmt.Sprintf("\n%d|COMPLETED|%d|%d|%d|20:00|%s", i+1, epoch+submit, epoch+start, epoch+end, rest)
	}
	return text
}

func TestWhatReallyRanCanRun(t *testing.T) {
	const (
		unequal = "NodeName=n1 CPUs=16 Gres=gpu:2\nNodeName=n2 CPUs=64 Gres=gpu:8"
		three   = "NodeName=n[1-3] CPUs=64 Gres=gpu:8"
		sliced  = "NodeName=n1 CPUs=8 Gres=gpu:big:1,gpu:small:3\n"
		sharded = "NodeName=n1 CPUs=8 Gres=gpu:a100:1,shard:a100:3"
		models  = "NodeName=n1 CPUs=8 Gres=gpu:t4:2\nNodeName=n2 CPUs=8 Gres=gpu:h100:2"
		big     = "cpu=1,gres/gpu=1,gres/gpu:big=1"
	)
	for _, c := range []struct {
		name, conf string
		rows       []string
		// want holds under policies recorded and slurm, and requests is what the jobs take.
		want, requests string
	}{
		{"unequal nodes", unequal, []string{"0 0 1000|cpu=80,node=1|cpu=80,node=2|n[1-2]|"},
			"1:0@n2", "1 x (64 CPU) + 1 x (16 CPU) STRICT_SPREAD"},
		{"unequal GPUs", unequal, []string{"0 0 1000|cpu=4,gres/gpu=9,node=1|cpu=4,gres/gpu=9,node=2|n[1-2]|"},
			"1:0@n2", "1 x (7 GPU, 2 CPU) + 1 x (2 GPU, 2 CPU) STRICT_SPREAD"},
		{"no list of nodes", unequal, []string{"0 0 1000|cpu=70,node=1|cpu=70,node=2||"},
			"1:0@n2", "1 x (54 CPU) + 1 x (16 CPU) STRICT_SPREAD"},
		{"too large for its nodes", unequal, []string{"0 0 1000|cpu=82,node=1|cpu=82,node=2|n[1-2]|"},
			"1:unschedulable", "2 x (41 CPU) STRICT_SPREAD"},
		{"GPUs for each node", three, []string{"0 0 1000|cpu=80,gres/gpu=8,node=1|cpu=80,gres/gpu=16,node=2|n[1-2]|"},
			"1:0@n1", "2 x (8 GPU, 40 CPU) STRICT_SPREAD"},
		{"shrunk", three, []string{"0 0 1000|cpu=128,gres/gpu=16,node=2|cpu=64,gres/gpu=8,node=1|n1|"},
			"1:0@n1", "8 GPU, 64 CPU"},
		{"more memory than its node", "NodeName=n1 CPUs=8 RealMemory=1024", []string{"0 0 1000|cpu=1,mem=2G||n1|"},
			"1:0@n1", "1 CPU, 1 GiB"},
		{"a whole node", three, []string{"0 0 1000|cpu=1,node=1|cpu=64,gres/gpu=8,node=1|n1|"},
			"1:0@n1", "8 GPU, 64 CPU"},
		{"pending, and wider than it says", three, []string{
			"0|cpu=80,gres/gpu=2,node=1|||", "0|cpu=8,gres/gpu=12|||", "0 0 1|cpu=1||n1|",
		}, "1:0@n1 2:0@n1 3:0@n1", "2 x (2 GPU, 40 CPU) STRICT_SPREAD; 2 x (6 GPU, 4 CPU) STRICT_SPREAD; 1 CPU"},
		{"slices of two sizes", sliced, []string{
			"0 0 1000|" + big + "|" + big + "|n1|", "0 1000 2000|" + big + "|" + big + "|n1|",
		}, "1:0@n1 2:10@n1", "1 GPU, 1 CPU, 1 gres/gpu:big on big; 1 GPU, 1 CPU, 1 gres/gpu:big on big"},
		{"the same model on a plain node", sliced + "NodeName=n2 CPUs=8 Gres=gpu:big:2", []string{
			"0 0 1000|" + big + "|" + big + "|n1|", "0 0 1000|" + big + "|" + big + "|n2|",
		}, "1:0@n1 2:0@n2", ""},
		{"a whole node of slices", sliced, []string{"0 0 1000|" + big + "|cpu=8,gres/gpu=4|n1|"},
			"1:0@n1", "4 GPU, 8 CPU, 1 gres/gpu:big on big"},
		{"shards", sharded, []string{
			"0 0 1000|cpu=1,gres/shard=1||n1|", "0 0 1000|cpu=1,gres/shard=2||n1|", "0 1000 2000|cpu=1,gres/gpu=1||n1|",
		}, "1:0@n1 2:0@n1 3:10@n1", "0.3333 GPU, 1 CPU, 1 gres/shard; 0.6666 GPU, 1 CPU, 2 gres/shard; 1 GPU, 1 CPU"},
		{"shards that no node has", three, []string{"0 0 1000|cpu=1,gres/shard=1||n1|"}, "1:0@n1", "1 CPU"},
		{"GPUs that are not accounted for", three, []string{
			"0 0 1000|cpu=2,node=2|cpu=2,node=2|n[1-2]|sbatch --gres gpu:3,nvme:1 x.sh --gpus=5",
			"0 0 1000|cpu=2,node=2|cpu=2,node=2|n[1-2]|sbatch -G4 x.sh",
			"0 0 1000|cpu=1|cpu=1|n1|sbatch --gpus-per-node=1 x.sh",
			"0 0 1000|cpu=2|cpu=2|n1|sbatch -n2 --gpus-per-task=1 x.sh",
			"0 0 1000|cpu=1|cpu=1|n1|sbatch --gres=gpu:$SECRET:1 x.sh",
		}, "1:0@n1 2:0@n1 3:0@n1 4:0@n1 5:0@n1",
			"2 x (3 GPU, 1 CPU) STRICT_SPREAD; 2 x (2 GPU, 1 CPU) STRICT_SPREAD; 1 GPU, 1 CPU; 2 GPU, 2 CPU; 1 CPU"},
		{"a model that is not accounted for", models, []string{
			"0 0 1000|cpu=1,gres/gpu=2|cpu=1,gres/gpu=2|n2|sbatch --gres=gpu:h100:2 x.sh",
			"0 1000 2000|cpu=1,gres/gpu=2|cpu=1,gres/gpu=2|n2|sbatch --gpus=h100:1 x.sh",
		}, "1:0@n2 2:10@n2", "2 GPU, 1 CPU on h100; 2 GPU, 1 CPU on h100"},
		{"a model that a plugin replaced", models, []string{"0 0 1000|cpu=1,gres/gpu=1||n1|sbatch -G any:1 x.sh"},
			"1:0@n1", "1 GPU, 1 CPU"},
	} {
		for _, policy := range []string{"recorded", "slurm"} {
			t.Run(c.name+"/"+policy, func(t *testing.T) {
				res := played(t, fromTexts(t, c.conf, sacctOf(c.rows...), "policy", policy, "slurm.timings", "1"))
				if got := outline(res); got != c.want {
					t.Errorf("got %s, want %s", got, c.want)
				}
				var requests []string
				for i := range res.Detail.Records {
					requests = append(requests, res.Detail.Spec(i).Request.String())
				}
				if got := strings.Join(requests, "; "); c.requests != "" && got != c.requests {
					t.Errorf("they take %s, want %s", got, c.requests)
				}
			})
		}
	}
}

// The three nodes are full, so only one cut fits: job 3 pushes job 2 towards n2, and that pushes job 1 towards n3.
func TestJobsThatSharedNodesAreReplayedOnThem(t *testing.T) {
	jobs := sacctOf(
		"0 0 1000|cpu=80|cpu=80,node=2|n[2-3]|", "0 100 1000|cpu=64|cpu=64,node=2|n[1-2]|",
		"0 200 1000|cpu=48|cpu=48,node=1|n1|",
	)
	res := played(t, fromTexts(t, "NodeName=n[1-3] CPUs=64", jobs, "policy", "recorded"))
	if got, want := outline(res), "1:0@n3 2:1@n2 3:2@n1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// A busy history in which each job's CPUs were dealt round its nodes, as Slurm deals tasks.
func TestABusyRecordOfSharedNodesIsReplayedExactly(t *testing.T) {
	const nodes, cpus = 6, 16
	type holding struct{ end, node int }
	var held []holding // one for each CPU
	var rows []string
	draw := rand.New(rand.NewPCG(1, 2))
	for now := 0; len(rows) < 400; now += 1 + draw.IntN(20) {
		held = slices.DeleteFunc(held, func(h holding) bool { return h.end <= now })
		free := slices.Repeat([]int{cpus}, nodes)
		for _, h := range held {
			free[h.node]--
		}
		want, end := 1+draw.IntN(2*cpus), now+1+draw.IntN(300)
		if len(held)+want > nodes*cpus {
			continue
		}
		var chosen []int
		var names []string
		for n, room := 0, 0; room < want; n++ {
			if free[n] > 0 {
				chosen, names, room = append(chosen, n), append(names, fmt.Sprint("n", n)), room+free[n]
			}
		}
		for i, left := 0, want; left > 0; i++ {
			if n := chosen[i%len(chosen)]; free[n] > 0 {
				free[n]--
				left--
				held = append(held, holding{end, n})
			}
		}
		rows = append(rows, fmt.Sprintf("%d %[1]d %d||cpu=%d,node=%d|%s|",
			now, end, want, len(names), strings.Join(names, ",")))
	}
	d := played(t, fromTexts(t, "NodeName=n[0-5] CPUs=16", sacctOf(rows...), "policy", "recorded")).Detail
	if len(d.History.Attempts) != len(rows) {
		t.Fatalf("%d of %d jobs ran", len(d.History.Attempts), len(rows))
	}
	for _, attempt := range d.History.Attempts {
		j := d.Spec(int(attempt.Job))
		for _, h := range d.History.Holdings(&attempt) {
			node := d.History.Nodes[h.Node].Name
			if attempt.From != j.Recorded().Start || !slices.Contains(j.Recorded().Nodes, node) {
				t.Fatalf("job %s started %v late on %s", j.ID, attempt.From-j.Recorded().Start, node)
			}
		}
	}
}

func TestAPartitionThatIsGoneHasTheNodesThatItsJobsRanOn(t *testing.T) {
	const (
		conf = "NodeName=a1 CPUs=8\nNodeName=b1 CPUs=4\nPartitionName=new Nodes=ALL Default=YES"
		jobs = "JobID|Partition|Submit|Start|End|AllocTRES|NodeList\n1|old|1790000000|1790000000|1790000100|cpu=1|b1"
	)
	if got := outline(played(t, fromTexts(t, conf, jobs))); got != "1:0@b1" {
		t.Errorf("got %s", got)
	}
}

func TestAPendingJobIsCutToAPartitionThatIsGone(t *testing.T) {
	const (
		conf = "NodeName=a[1-2] CPUs=8\nPartitionName=new Nodes=ALL Default=YES"
		jobs = "JobID|Partition|State|Submit|Start|End|ReqTRES|NodeList\n" +
			"1|old|COMPLETED|1790000000|1790000000|1790000100|cpu=1|a1\n" +
			"2|old|PENDING|1790000010|Unknown|Unknown|cpu=12,node=1|"
	)
	if got := outline(played(t, fromTexts(t, conf, jobs))); got != "1:0@a1 2:0@a1" {
		t.Errorf("got %s", got)
	}
}

func TestJobsWithNoPartitionHaveTheNodesThatTheyRanOn(t *testing.T) {
	const conf = "NodeName=a CPUs=8\nNodeName=b CPUs=8 Gres=gpu:2\n" +
		"PartitionName=cpu Nodes=a Default=YES\nPartitionName=gpu Nodes=b"
	res := played(t, fromTexts(t, conf, sacctOf("0 0 100|cpu=1,gres/gpu=1||b|")))
	if got := outline(res); got != "1:0@b" || !strings.Contains(strings.Join(res.Notes, "\n"), "names no partition") {
		t.Errorf("got %s, with the notes %q", got, res.Notes)
	}
}

func TestNoSWFJobIsLargerThanItsMachine(t *testing.T) {
	// Job 1 was given less than it asked for, and job 2 more than the header admits.
	const log = `; MaxProcs: 4
1 0 0 100 2 -1 -1 9 100 -1 1 1 1 -1 -1 -1 -1 -1
2 0 100 100 5 -1 -1 5 100 -1 1 1 1 -1 -1 -1 -1 -1`
	res := played(t, fromTexts(t, log, log, "policy", "recorded"))
	first, second := res.Detail.Spec(0).Request.Size(), res.Detail.Spec(1).Request.Size()
	if first != 2 || second != 4 || res.Jobs.Completed != 2 {
		t.Errorf("%d jobs completed, on %d and %d processors", res.Jobs.Completed, first, second)
	}
}

func TestBackfillOnAnSWFMachine(t *testing.T) {
	// Job 2 waits for three of the four processors, which leaves one for job 3.
	const log = `; MaxProcs: 4
1 0 0 1000 2 -1 -1 2 1000 -1 1 1 1 -1 -1 -1 -1 -1
2 10 990 1000 3 -1 -1 3 1000 -1 1 2 1 -1 -1 -1 -1 -1
3 20 0 5000 1 -1 -1 1 5000 -1 1 3 1 -1 -1 -1 -1 -1`
	for settings, want := range map[string]string{
		"nodes.machine.price 4":                     "1:0@machine-0 2:10@machine-0 3:0@machine-3",
		"nodes.machine.cpu 6":                       "1:0@machine-0 2:0@machine-2 3:0@machine-5",
		"nodes.machine.count 2":                     "1:0@machine-0 2:0@machine-2 3:0@machine-5",
		"nodes.machine.count 2 nodes.machine.cpu 3": "1:0@machine-0 2:0@machine-0 3:0@machine-1",
	} {
		s := with(fromTexts(t, log, log, "policy", "slurm", "slurm.timings", "1"), strings.Fields(settings)...)
		res := played(t, s)
		if got := outline(res); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
		if strings.Contains(settings, "price") && math.Abs(*res.CostUSD-4*res.Makespan/3600) > 0.01 {
			t.Errorf("the machine costs $%v in %v s, at $4 an hour", *res.CostUSD, res.Makespan)
		}
	}
}
