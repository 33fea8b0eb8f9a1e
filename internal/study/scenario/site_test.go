package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// spans gives each job's first start and its end, in seconds from the run's first instant.
func spans(res *result.Result) string {
	var all []string
	for i, rec := range res.Detail.Records {
		s := fmt.Sprintf("%s:%v", res.Detail.Spec(i).ID, rec.State)
		if began := res.Detail.Began; rec.State == result.Completed {
			s = fmt.Sprintf("%s:%d-%d", res.Detail.Spec(i).ID, (rec.Start-began)/model.Second,
				(rec.End-began)/model.Second)
		}
		all = append(all, s)
	}
	return strings.Join(all, " ")
}

const linkedRecord = `JobID|User|State|Submit|Eligible|Start|End|Timelimit|ReqTRES|SubmitLine
1|ann|PREEMPTED|10000|10000|10000|10300|20|gres/gpu=1|
1|ann|COMPLETED|10300|10420|10500|10600|20|gres/gpu=1|
2|ann|COMPLETED|10000|10600|10600|10700|20|gres/gpu=1|sbatch -d afterok:1
3|bob|CANCELLED|10000|10000|None|10050|20|gres/gpu=2|
4_0|bob|COMPLETED|10000|10000|10300|10400|20|gres/gpu=1|sbatch -a 0-1%1
4_1|bob|COMPLETED|10000|10400|10400|10500|20|gres/gpu=1|sbatch -a 0-1%1
5|cat|COMPLETED|10900|10900|10900|10901|20|gres/gpu=1|
`

func TestAWhatIfReplaysIntentAndRecordedReplaysHistory(t *testing.T) {
	for want, pairs := range map[string][]string{
		"1:0-600 2:600-700 3:cancelled 4_0:300-400 4_1:400-500 5:900-901": {"policy", "recorded"},
		// The job that was cancelled holds up the array until then, and nothing is preempted.
		"1:0-100 2:100-200 3:cancelled 4_0:50-150 4_1:150-250 5:900-901": {"policy", "fifo"},
		"1:0-100 2:100-200 3:0-50 4_0:0-100 4_1:100-200 5:900-901":       {"policy", "fifo", "nodes.n.count", "4"},
		// What is left at 450 s is the requeued job, which is eligible again, and those that follow.
		"1:0-100 2:100-200 4_1:0-50 5:450-451": {"policy", "fifo", "workload.from", "10450"},
	} {
		record := strings.NewReplacer("|gres/", "|n-0|gres/", "|ReqTRES", "|NodeList|ReqTRES").Replace(linkedRecord)
		if got := spans(played(t, fromTexts(t, "nodes: [{name: n, gpu: 2}]", record, pairs...))); got != want {
			t.Errorf("%v:\n got %s\nwant %s", pairs, got, want)
		}
	}
}

func TestPendingJobsAreInTheRun(t *testing.T) {
	res := played(t, fromTexts(t, "nodes: [{name: n, gpu: 1}]", `JobID|User|State|Submit|Start|End|Timelimit|ReqTRES
1|ann|COMPLETED|10000|10000|10300|10|gres/gpu=1
2|ann|COMPLETED|10000|10300|10600|10|gres/gpu=1
3|ann|PENDING|10000|Unknown|Unknown|20|gres/gpu=1`))
	if got, want := spans(res), "1:0-300 2:300-600 3:600-1200"; got != want || res.Recorded.Jobs != 2 {
		t.Errorf("got %s, with %+v; want %s", got, res.Recorded, want)
	}
}

func TestAddedWorkloadsPlayTogether(t *testing.T) {
	const nodes, header = "nodes: [{name: n, gpu: 8}]", "id,submit,start,duration,gpus,after\n"
	const first = header + "a,0,0,10,1,\nb,0,0,10,1,\n"
	for want, added := range map[string]string{
		"a:0-10 b:0-10 c:5-15":                                header + "b,0,0,10,1,\nc,5,5,10,1,\n",
		"a:0-10 b:0-10 workload.add/a:1-3 workload.add/c:3-4": header + "a,1,1,2,1,\nc,1,3,1,1,a\n",
		"a:0-10 b:0-10 c:0-1 d:60-61": "id,submit,duration,gpus\n" +
			"c,2026-01-01 10:00,1,1\nd,2026-01-01 10:01,1,1\n",
	} {
		if got := spans(played(t, fromTexts(t, nodes, first, "workload.add", added))); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestAMismatchIsExplainedFromTheRecord(t *testing.T) {
	// Each log has 30 jobs of one GPU and one hour, given as the hours of their submission and start.
	log := func(hours func(i int) (submit, start int)) string {
		text := "JobID|User|State|Submit|Start|End|ReqTRES|NodeList\n"
		for i := range 30 {
			submit, start := hours(i)
			text += fmt.Sprintf("%d|ann|COMPLETED|%d|%d|%d|gres/gpu=1|n-0\n", i+1,
				86400+3600*submit, 86400+3600*start, 86400+3600*(start+1))
		}
		return text
	}
	const nodes = "nodes: [{name: n, count: 2, gpu: 8}]"
	stop := log(func(i int) (int, int) { return i, max(i, 20*min(i, 1)) })
	nightly := log(func(i int) (int, int) { return 24 * i, 24*i + 22 })
	inPairs := log(func(i int) (int, int) { return 0, i / 2 })
	for _, c := range []struct{ log, want, not string }{
		{stop, "100% of that was while the cluster stood idle, above all from 1970-01-02 01:00 UTC to 1970-01-02 20:00",
			"cap"},
		{nightly, "100% of it ended between 22:00 and 23:00 UTC", "cap"},
		{inPairs, "as under a cap (above all ann, who never had more than 2 jobs or 2 GPUs)", "idle"},
		{inPairs, "1 of the 2 nodes never ran a job, such as n-1", "calendar"},
		{inPairs, "100% of the recorded waiting happened while, in total, there was room", "this run changes"},
	} {
		res := played(t, fromTexts(t, nodes, c.log, "policy", "slurm", "slurm.timings", "1"))
		got := strings.Join(res.Recorded.Reasons, "; ")
		if !strings.Contains(got, c.want) || strings.Contains(got, c.not) {
			t.Errorf("got %s\nwant %q and not %q", got, c.want, c.not)
		}
	}
}
