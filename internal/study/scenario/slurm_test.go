package scenario

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// fromTexts returns a scenario of a cluster file and a workload file. A setting
// whose value has a line end is written to a file too.
func fromTexts(t *testing.T, cluster, workload string, pairs ...string) *Scenario {
	t.Helper()
	dir, s := t.TempDir(), New(nil)
	files := []string{"cluster", cluster + "\n", "workload", workload + "\n"}
	for pair := range slices.Chunk(append(files, pairs...), 2) {
		key, value := pair[0], pair[1]
		if strings.Contains(value, "\n") {
			value = filepath.Join(dir, key)
			if err := os.WriteFile(value, []byte(pair[1]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		s = with(s, key, value)
	}
	return s
}

func played(t *testing.T, s *Scenario) *result.Result {
	t.Helper()
	res, err := s.Simulate(context.Background(), Options{History: true})
	if err != nil {
		t.Fatal(err)
	}
	return res
}

// outline gives each job's last start, in whole hundreds of seconds so that the
// ticks of the loops do not show, and its first node; or else its fate.
func outline(res *result.Result) string {
	d := res.Detail
	parts := make([]string, len(d.Records))
	for i, rec := range d.Records {
		parts[i] = d.Spec(i).ID + ":" + rec.State.String()
	}
	for _, attempt := range d.History.Attempts {
		if d.Records[attempt.Job].State != result.Rejected {
			node := d.History.Nodes[d.History.Holdings(&attempt)[0].Node].Name
			parts[attempt.Job] = fmt.Sprintf("%s:%d@%s", d.Spec(int(attempt.Job)).ID,
				(attempt.From-d.Began)/(100*model.Second), node)
		}
	}
	return strings.Join(parts, " ")
}

func TestSlurmRules(t *testing.T) {
	const (
		two    = "NodeName=n[1-2] CPUs=8 Gres=gpu:4\nPartitionName=p Nodes=ALL Default=YES\n"
		one    = "NodeName=n1 CPUs=8 Gres=gpu:4\n"
		header = "id,submit,duration,time_limit,gpus,instances,queue,user,account,qos\n"
		// b waits for both nodes; c would end before then, and d only claims that it would not.
		gap = header + "a,0,1000,1000,4,1,,,,\nb,10,1000,1000,4,2,,,,\nc,20,200,400,1,1,,,,\nd,30,200,5000,1,1,,,,\n"
		// b and c both wait for a.
		rivals = header + "a,0,1000,1000,4,1,,ann,x,\nb,10,1000,1000,4,1,,ann,x,\nc,20,1000,1000,4,1,,bob,y,high\n"
		tiers  = one + "PartitionName=low Nodes=n1\nPartitionName=high Nodes=n1 PriorityTier=2\n"
		urgent = header + "a,0,1000,1000,2,1,low,,,\nb,0,1000,1000,2,1,low,,,\nc,200,300,300,2,1,high,,,\n"
	)
	for _, c := range []struct {
		rule, conf, jobs string
		set              []string
		want             string
	}{
		{"backfill goes by limits, not run times", two, gap, nil, "a:0@n1 b:10@n1 c:0@n2 d:20@n1"},
		{"the main loop alone stops at the first job that does not fit", two + "SchedulerType=sched/builtin", gap, nil,
			"a:0@n1 b:10@n1 c:20@n1 d:20@n1"},
		{"bf_max_job_test", two, gap, []string{"slurm.bf_max_job_test", "1"}, "a:0@n1 b:10@n1 c:20@n1 d:20@n1"},
		{"a full plan ends a cycle only at a job that must reserve", two, gap,
			[]string{"slurm.bf_node_space_size", "2"}, "a:0@n1 b:10@n1 c:0@n2 d:20@n1"},
		{"a start beyond bf_window reserves nothing", two + "SchedulerParameters=bf_window=5", gap, nil,
			"a:0@n1 b:10@n1 c:0@n2 d:0@n2"},
		{"a reservation takes whole nodes", one, header +
			"a,0,1000,1000,3,1,,,,\nb,10,1000,1000,2,1,,,,\nc,20,5000,5000,1,1,,,,\n", nil, "a:0@n1 b:10@n1 c:10@n1"},
		{"lowest weight first", "NodeName=a Gres=gpu:1 Weight=9\nNodeName=b Gres=gpu:1 Weight=2\n",
			header + "a,0,1,1,1,1,,,,\n", nil, "a:0@b"},
		{"the shortest run of nodes that suffices", "NodeName=n[1-2],n4 Gres=gpu:2\nNodeName=n3 Gres=gpu:1\n",
			header + "a,0,1,1,2,1,,,,\n", nil, "a:0@n4"},
		{"exclusive nodes", two, header + "a,0,900,900,1,1,,,,\nb,0,900,900,1,1,,,,\n",
			[]string{"slurm.exclusive", "true"}, "a:0@n1 b:0@n2"},
		{"first come, first served", one, rivals, nil, "a:0@n1 b:10@n1 c:20@n1"},
		{"fair share", one + "PriorityWeightFairshare=1000", rivals, nil, "a:0@n1 b:20@n1 c:10@n1"},
		{"age can outweigh fair share", one + "PriorityWeightFairshare=10\nPriorityWeightAge=100000\nPriorityMaxAge=60",
			rivals, nil, "a:0@n1 b:10@n1 c:20@n1"},
		{"QOS priority", one + "PriorityWeightQOS=1000", rivals,
			[]string{"slurm.exports", "Name|Priority\nhigh|5\nnormal|1\n"}, "a:0@n1 b:20@n1 c:10@n1"},
		{"a user's limit holds up nobody else", two, rivals, []string{"slurm.max_gpus_per_user", "4"},
			"a:0@n1 b:10@n1 c:0@n2"},
		{"an account's limit covers those below it", two, rivals,
			[]string{"slurm.account.x.parent", "y", "slurm.account.y.max_gpus", "4"}, "a:0@n1 b:10@n1 c:20@n1"},
		{"a job that could never meet a limit", one, rivals, []string{"slurm.qos.high.max_gpus_per_account", "2"},
			"a:0@n1 b:10@n1 c:rejected"},
		{"MaxTime", one + "PartitionName=p Nodes=ALL Default=YES MaxTime=10", gap, nil,
			"a:rejected b:unschedulable c:0@n1 d:rejected"},
		{"tiers alone do not preempt", tiers, urgent, nil, "a:0@n1 b:0@n1 c:10@n1"},
		{"requeue stops as few as it can", tiers + "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE", urgent,
			nil, "a:5@n1 b:0@n1 c:2@n1"},
		{"cancel", tiers + "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL", urgent, nil,
			"a:rejected b:0@n1 c:2@n1"},
		{"PreemptExemptTime", tiers + "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\nPreemptExemptTime=10",
			urgent, nil, "a:rejected b:0@n1 c:6@n1"},
		{"preemption by QOS", one + "PreemptType=preempt/qos\nPreemptMode=CANCEL", rivals,
			[]string{"slurm.qos.high.preempt", "normal"}, "a:rejected b:10@n1 c:0@n1"},
	} {
		got := outline(played(t, fromTexts(t, c.conf, c.jobs, append(c.set, "slurm.timings", "1")...)))
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.rule, got, c.want)
		}
	}
	_, err := fromTexts(t, tiers, urgent, "slurm.partition.hihg.tier", "3").Simulate(context.Background(), Options{})
	if !input.IsBad(err) || !strings.Contains(err.Error(), `did you mean "high"`) {
		t.Errorf("a setting for no partition gave %v", err)
	}
}

const (
	twoNodes    = "NodeName=n[1-2] CPUs=8\n"
	smallRecord = `JobID|Submit|Start|End|Timelimit|NCPUS|NodeList|Reservation
1|100000|100000|101000|20:00|8|n2|
2|100300|100600|100900|20:00|8|n1|
3|100310|101000|101100|02:00|8|n2|
`
)

func TestWhatARecordAdds(t *testing.T) {
	const reserved = "ReservationName=r StartTime=100900 EndTime=102000 Nodes=n[1-2]\n"
	for _, c := range []struct {
		rule string
		set  []string
		want string
	}{
		{"nothing", nil, "1:0@n1 2:3@n2 3:6@n2"},
		{"policy recorded", []string{"policy", "recorded"}, "1:0@n2 2:6@n1 3:10@n2"},
		{"an outage", []string{"slurm.exports", "NodeName|TimeStart|TimeEnd\nn2|100100|100800\n"},
			"1:0@n1 2:8@n2 3:10@n1"},
		{"an outage under another policy", []string{"policy", "fifo",
			"slurm.exports", "NodeName|TimeStart|TimeEnd\nn2|100100|100800\n"}, "1:0@n1 2:8@n2 3:10@n1"},
		{"only jobs that will be over may start before a reservation", []string{"slurm.exports", reserved},
			"1:20@n1 2:20@n2 3:3@n1"},
		{"a job that was running holds its node", []string{"workload.from", "100200"}, "1:0@n2 2:1@n1 3:4@n1"},
		{"its own reservation", []string{"slurm.exports", reserved,
			"workload", strings.Replace(smallRecord, "n1|", "n1|r", 1)}, "1:20@n1 2:9@n1 3:3@n1"},
	} {
		if got := outline(played(t, fromTexts(t, twoNodes, smallRecord, c.set...))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.rule, got, c.want)
		}
	}
}

func TestWaitsBesideTheRecord(t *testing.T) {
	replay := played(t, fromTexts(t, twoNodes, smallRecord, "policy", "recorded"))
	a := replay.Recorded
	if !a.Agrees || a.Recorded.Mean != 330 || a.Simulated != a.Recorded || replay.Starved[0].ID != "3" ||
		replay.Starved[0].Wait != 690 {
		t.Errorf("got %+v and %+v", a, replay.Starved)
	}
	a = played(t, fromTexts(t, twoNodes, smallRecord)).Recorded
	if a.Agrees || !strings.Contains(strings.Join(a.Reasons, ""), "there was room for the job") {
		t.Errorf("got %+v", a)
	}
	cut := played(t, fromTexts(t, twoNodes, smallRecord, "policy", "recorded", "workload.from", "100200"))
	if cut.Wait.Mean != 495 || cut.Jobs.Completed != 3 {
		t.Errorf("the job that was running must have no part in the waits: %+v", cut.Wait)
	}
}

func TestBreakdowns(t *testing.T) {
	res := played(t, fromTexts(t, "nodes: [{name: n, gpu: 4}]",
		"submit,duration,gpus,user\n0,3600,4,ann\n0,1800,3,bob\n0,1800,0.5,bob\n"))
	var got []string
	for _, b := range res.Breakdowns {
		for _, g := range b.Groups {
			got = append(got, fmt.Sprintf("%s %.2f, %s: %d %v %v %v", b.By, b.Fairness, g.Name, g.Jobs, g.GPUHours,
				g.Wait.Mean, g.Slowdown))
		}
	}
	// Slowdowns of 1 and 3 give 4*4 / (2*10).
	want := []string{
		"user 0.80, bob: 2 1.75 3600 3", "user 0.80, ann: 1 4 0 1", "size 0.92, part of a GPU: 1 0.25 3600 3",
		"size 0.92, 3-4 GPUs: 2 5.5 1800 1.6666666666666665",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSlurmKeepsTheBooksUnderAnySettings(t *testing.T) {
	byTier := []string{"slurm.default_partition", "z", "slurm.preempt", "partition_prio"}
	choices := [][]string{
		// One of the two loops stays on, or nothing could start.
		{"slurm.scheduler", "builtin", "slurm.sched_interval", "60s"},
		{"slurm.bf_interval", "never", "slurm.sched_interval", "60s"},
		{"slurm.sched_interval", "never", "slurm.scheduler", "backfill", "slurm.bf_interval", "30s"},
		{"slurm.epilog", "true"}, {"slurm.lln", "true"}, {"slurm.exclusive", "true"},
		{"slurm.bf_resolution", "1", "slurm.bf_window_linear", "10"},
		{"slurm.bf_max_job_user", "1", "slurm.default_queue_depth", "1"},
		{"slurm.bf_min_age_reserve", "100", "slurm.bf_job_part_count_reserve", "1"},
		{
			"slurm.weight_fairshare", "1000", "slurm.weight_age", "100", "slurm.weight_job_size", "500",
			"slurm.calc_period", "1",
		},
		{"slurm.max_gpus_per_user", "8"}, {"slurm.max_jobs", "2"}, {"placement", "best-fit"},
		slices.Concat(byTier, []string{"slurm.partition.z.tier", "5", "slurm.preempt_mode", "requeue"}),
		slices.Concat(byTier, []string{"slurm.partition.z.tier", "0", "slurm.preempt_mode", "cancel"}),
		{"slurm.default_partition", "z", "slurm.partition.z.grace_time", "90s", "slurm.preempt_exempt_time", "1"},
	}
	rapid.Check(t, func(t *rapid.T) {
		c, w := drawCluster(t), drawWorkload(t)
		w.Dated, c.Dated = true, true
		for _, name := range oneOf(t, "closures", nil, []string{""}, []string{"r", ""}) {
			from := oneOf[model.Time](t, "from", 0, 50, 900) * model.Second
			c.Outages = append(c.Outages, model.Outage{
				From: from, To: from + 500*model.Second, Nodes: []string{"type0-0"}, Reservation: name,
			})
		}
		s := with(New(nil).WithDocument(&model.Document{Cluster: c, Workload: w}), "policy", "slurm",
			"slurm.timings", "1")
		for _, pairs := range rapid.SliceOfN(rapid.SampledFrom(choices), 0, 5).Draw(t, "settings") {
			s = with(s, pairs...)
		}
		audited(t, s)
	})
}

func TestRecordedKeepsTheBooks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorkload(t)
		for i := range w.Jobs {
			j := &w.Jobs[i]
			if j.Extra == nil {
				j.Extra = &model.Extra{}
			}
			j.Extra.Recorded = &model.Recorded{
				Start: j.Submit + oneOf[model.Time](t, "wait", 0, 40)*model.Second,
				Nodes: oneOf(t, "nodes", nil, []string{"type0-1", "type1-0"}),
			}
		}
		res, _ := audited(t, with(New(nil).WithDocument(&model.Document{Cluster: drawCluster(t), Workload: w}),
			"policy", "recorded"))
		for i, rec := range res.Detail.Records {
			if early := w.Jobs[i].Recorded().Start - rec.Start; early > 0 && rec.State == result.Completed {
				t.Fatalf("job %d started %v early", i, early)
			}
		}
	})
}
