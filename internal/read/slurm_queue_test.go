package read

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

// intents gives each job's id, and what it waits for and has been through.
func intents(doc *model.Document) string {
	var all []string
	for _, j := range doc.Workload.Jobs {
		s, r := j.ID+[]string{"", " running", " pending", " held", " cancelled"}[j.Recorded().Fate], j.Recorded()
		add := func(applies bool, words ...any) {
			if applies {
				s += " " + fmt.Sprint(words...)
			}
		}
		for _, c := range j.Conditions() {
			add(true, []string{"ok", "ended", "started"}[c.Await], c.IDs)
			add(c.Delay > 0, "then ", c.Delay)
		}
		add(j.Extra.Either, "either")
		add(j.Extra.Hold > 0, "+", j.Extra.Hold)
		add(j.Array() != nil && j.Array().Throttle > 0, "%", cmp.Or(j.Array(), &model.Array{}).Throttle)
		add(r.Earlier != nil, "requeues=", len(r.Earlier), " runs=", j.Duration)
		all = append(all, s)
	}
	return strings.Join(all, "; ")
}

// sacctOf makes an export of rows "ID STATE SUBMIT ELIGIBLE START END [SUBMITLINE]", whose times have 10000 added.
func sacctOf(rows ...string) string {
	text := "JobID|State|Submit|Eligible|Start|End|User|JobName|ReqTRES|Constraints|Reason|SubmitLine\n"
	for _, row := range rows {
		cells := append(strings.SplitN(row, " ", 7), "")[:7]
		for i := 2; i < 6; i++ {
			if cells[i] == "-" {
				cells[i] = "Unknown"
			} else {
				cells[i] = "1" + fmt.Sprintf("%04s", cells[i])
			}
		}
		text += strings.Join(cells[:6], "|") + "|ann|train|cpu=1||None|" + cells[6] + "\n"
	}
	return text
}

func TestIntentIsStatedOrInferred(t *testing.T) {
	const one, two = "1 COMPLETED 0 0 0 100", "2 FAILED 0 0 0 200"
	third := func(options string) []string {
		return []string{one, two, "3 COMPLETED 0 200 200 300 sbatch " + options}
	}
	array := func(options string) []string {
		return []string{
			"7_0 COMPLETED 0 0 0 50" + options, "7_1 COMPLETED 0 0 0 90" + options,
			"7_2 COMPLETED 0 50 50 99" + options,
		}
	}
	for _, c := range []struct {
		rows []string
		want string
	}{
		{third("--dependency=afterok:1,afternotok:2 a.sh"), "1; 2; 3 ok[1] ended[2]"},
		{third("-H --parsable -J x -d afterok:2 a.sh"), "1; 2; 3 ok[2]"},
		{third("--depend 2 a.sh"), "1; 2; 3 ended[2]"},
		{third("-dsingleton a.sh"), "1; 2; 3 ended[2]"},
		{third("-d afterok:2?after:1+10 a.sh"), "1; 2; 3 ok[2] started[1] then 10m either"},
		{third("-d after:2+3 a.sh"), "1; 2; 3 started[2] then 3m"},
		{third("-d afterok:1 --begin=noon a.sh"), "1; 2; 3 ok[1] +3m20s"},
		{third("-d afterok:2 --wrap=train | tee log\necho done"), "1; 2; 3 ok[2]"},
		{[]string{one, two, "3 PENDING 0 - - - sbatch -d afterok:1"}, "1; 2; 3 held ok[1]"},
		{[]string{one, "3 PENDING 0 - - - sbatch -d after:1+10"}, "1; 3 pending +10m"},
		{[]string{"1 PENDING 0 0 - -", "1 PREEMPTED 0 0 0 40", "1 COMPLETED 42 162 170 230"}, "1 requeues=1 runs=1m"},
		{third("-d afterok:99 a.sh"), "1; 2; 3 +3m20s"},
		{third("--begin=noon a.sh"), "1; 2; 3 +3m20s"},
		// The script's own arguments are not sbatch's, so these are inferred.
		{third("a.sh -d afterok:1"), "1; 2; 3 ended[2]"},
		{third("--wrap=train -d afterok:1"), "1; 2; 3 ended[2]"},
		{[]string{one, "3 COMPLETED 0 900 900 999"}, "1; 3 +15m"},
		{array(" sbatch -a 0-2%2 a.sh"), "7_0 %2; 7_1 %2; 7_2 %2"},
		{array(""), "7_0 %2; 7_1 %2; 7_2 %2"},
		{[]string{"7_0 COMPLETED 0 0 0 50", "7_1 COMPLETED 0 0 50 90"}, "7_0; 7_1"},
		{append(array(""), "8 COMPLETED 0 99 99 120 sbatch -d afterok:7"), "7_0 %2; 7_1 %2; 7_2 %2; 8 ok[7_0 7_1 7_2]"},
		{
			[]string{
				"7_0 COMPLETED 0 0 0 50", "7_1 COMPLETED 0 0 0 60", "8_1 COMPLETED 0 60 60 70 sbatch -d aftercorr:7",
			},
			"7_0; 7_1; 8_1 ok[7_1]",
		},
		{[]string{"7_0 RUNNING 0 0 0 - sbatch --array=0-4:2%1"}, "7_0 running %1; 7_2 pending %1; 7_4 pending %1"},
		{[]string{"7_[1-2%1] PENDING 0 0 - -"}, "7_1 pending %1; 7_2 pending %1"},
		{[]string{"1 RUNNING 0 0 0 -", "2 PENDING 0 - - -"}, "1 running; 2 pending ended[1]"},
		{[]string{one, "2 CANCELLED 0 0 - 70", "3 CANCELLED 0 - - 70"}, "1; 2 cancelled"},
		{[]string{"1 PREEMPTED 0 0 0 40", "1 COMPLETED 42 162 170 230"}, "1 requeues=1 runs=1m"},
		{[]string{"1 REQUEUED 0 0 0 40", "1 COMPLETED 42 162 170 230"}, "1 requeues=1 runs=1m40s"},
		{[]string{one, "1 COMPLETED 9000 9000 9000 9001"}, "1; 1#2"},
		{[]string{"10 COMPLETED 0 0 5 9", "9 COMPLETED 0 0 0 5"}, "9; 10"},
	} {
		if got := intents(mustRead(t, sacctOf(c.rows...), Options{})); got != c.want {
			t.Errorf("%q:\n got %s\nwant %s", c.rows, got, c.want)
		}
	}
}

func TestNothingAfterAnInstantIsRead(t *testing.T) {
	text := sacctOf("1 COMPLETED 0 0 0 100", "2 COMPLETED 0 0 60 70", "3 CANCELLED 0 0 - 80", "4 COMPLETED 51 51 51 52",
		"7_0 COMPLETED 0 0 0 60", "7_1 COMPLETED 0 60 60 90", "7_2 COMPLETED 0 60 60 90",
		"8 COMPLETED 0 70 70 90 sbatch --hold a.sh")
	doc := mustRead(t, text, Options{AsOf: 10050 * model.Second})
	const want = "1 running; 2 pending; 3 pending; 7_0 running %1; 7_1 pending %1; 7_2 pending %1; 8 held"
	if got := intents(doc); got != want || doc.Workload.Jobs[0].Duration != 50*model.Second {
		t.Errorf("got %s, and a run time of %v", got, doc.Workload.Jobs[0].Duration)
	}
}

const listedJobs = `JobId=5 JobName=a name TimeLimit=9
   UserId=ann(1000) GroupId=lab(100) MCS_label=N/A
   Priority=1 Nice=0 Account=x QOS=normal
   JobState=RUNNING Reason=None Dependency=(null)
   RunTime=00:01:00 TimeLimit=01:00:00 TimeMin=N/A
   SubmitTime=1970-01-01T02:46:40 EligibleTime=1970-01-01T02:46:40
   StartTime=1970-01-01T02:46:50 EndTime=1970-01-01T03:46:50 Deadline=N/A
   Partition=gpu AllocNode:Sid=login:1
   NodeList=n1
   NumNodes=1 NumCPUs=2 NumTasks=1 CPUs/Task=2 ReqB:S:C:T=0:0:*:*
   TRES=cpu=2,node=1,billing=2,gres/gpu=1,gres/gpu:a100=1
   Command=/home/ann/a.sh
   Comment=see JobState=COMPLETED
   TresPerNode=gres:gpu:1

JobId=6 ArrayJobId=6 ArrayTaskId=1-2%1 ArrayTaskThrottle=1 JobName=b
   UserId=ann(1000) Account=x QOS=normal JobState=PENDING Reason=Dependency Dependency=afterok:5(unfulfilled)
   RunTime=00:00:00 TimeLimit=UNLIMITED SubmitTime=1970-01-01T02:47:00 EligibleTime=Unknown
   StartTime=1970-01-01T09:00:00 EndTime=Unknown Partition=gpu,cpu NodeList=
   NumNodes=2-2 ReqTRES=cpu=4,node=2 AllocTRES=(null) TresPerNode=gres/gpu:v100:2

JobId=8 JobName=c UserId=ann(1000) JobState=PENDING Reason=JobHeldUser Dependency=(null) RunTime=00:00:00
   TimeLimit=00:05:00 SubmitTime=1970-01-01T02:47:00 EligibleTime=Unknown NumNodes=1 TRES=cpu=1,node=1
`

const listedJSON = `{"jobs": [
{"job_id": 5, "user_name": "ann", "job_state": ["RUNNING"], "nodes": "n1", "time_limit": {"set": true, "number": 60},
 "submit_time": 10000, "eligible_time": 10000, "start_time": 10010, "end_time": 13610, "last_sched_evaluation": 10070,
 "tres_req_str": "cpu=2,node=1,gres/gpu=1", "tres_alloc_str": "cpu=2,node=1,gres/gpu=1,gres/gpu:a100=1"},
{"job_id": 6, "array_job_id": 6, "array_task_id": null, "array_task_string": "1-2%1", "user_name": "ann",
 "job_state": "PENDING", "dependency": "afterok:5(unfulfilled)", "submit_time": 10020, "start_time": 32400,
 "time_limit": {"infinite": true}, "tres_req_str": "cpu=4,node=2", "tres_per_node": "gres/gpu:v100=2"},
{"job_id": 8, "user_name": "ann", "job_state": "PENDING", "state_reason": "JobHeldUser", "submit_time": 10020,
 "time_limit": 5, "tres_req_str": "cpu=1,node=1"}], "meta": {}, "errors": []}
`

func TestListingsOfTheQueue(t *testing.T) {
	oneLine := strings.NewReplacer("\n   ", " ", "\n\n", "\n").Replace(listedJobs)
	for _, text := range []string{listedJobs, oneLine, listedJSON} {
		doc := mustRead(t, text, Options{})
		const pair = "2 x (2 GPU, 2 CPU) STRICT_SPREAD on v100"
		wantJobs(t, doc, "5 2h47m50s 0s: 1 GPU, 2 CPU",
			"6_1 2h47m50s 0s: "+pair, "6_2 2h47m50s 0s: "+pair, "8 2h47m50s 0s: 1 CPU")
		if got, want := intents(doc), "5 running; 6_1 pending ok[5] %1; 6_2 pending ok[5] %1; 8 held"; got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
		jobs := doc.Workload.Jobs
		if !jobs[0].Carried() || jobs[0].TimeLimit != 59*model.Minute || !jobs[1].Extra.Unlimited {
			t.Errorf("got %+v and %+v", jobs[0], jobs[1].Extra)
		}
	}
	wantErrors(t, Options{}, map[string]string{listedJobs[:400]: "stdin:1: job 5: the entry has no TRES"})
}

func TestExportsAreJoinedBeforeTheyAreLinked(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"early": sacctOf("4 RUNNING 0 0 0 -", "5 PENDING 0 0 - -"), "queue": listedJobs,
		"late": sacctOf("4 COMPLETED 0 0 0 10"),
	})
	paths := []string{filepath.Join(dir, "early"), filepath.Join(dir, "queue"), filepath.Join(dir, "late")}
	for range 2 {
		docs, err := Files(paths, Options{})
		if err != nil {
			t.Fatal(err)
		}
		const want = "4; 5 running; 6_1 pending ok[5] %1; 6_2 pending ok[5] %1; 8 held"
		if got := intents(docs[0]); got != want || docs[1] != nil {
			t.Errorf("%v: got %s", paths, got)
		}
		slices.Reverse(paths)
	}
}

func TestARequeuedRunInJSONCounts(t *testing.T) {
	const run = `{"job_id": 1, "nodes": "n", "state": {"current": [%s]},
		"tres": {"requested": [{"type": "cpu", "count": 1}]},
		"time": {"submission": %d, "eligible": %[2]d, "start": %[2]d, "end": %d, "elapsed": %d}}`
	text := `{"jobs": [` + fmt.Sprintf(run, `"PENDING", "REQUEUED"`, 10000, 38800, 28800) + "," +
		fmt.Sprintf(run, `"COMPLETED"`, 38800, 42400, 3600) + "]}"
	if got := intents(mustRead(t, text, Options{})); got != "1 requeues=1 runs=9h" {
		t.Errorf("got %s", got)
	}
}

func TestAPendingJobWaitsInTheFirstOfItsPartitions(t *testing.T) {
	for _, text := range []string{
		"JobID|State|Partition|Submit|Start|End|ReqTRES\n1|PENDING|gpu,cpu|10000|Unknown|Unknown|cpu=1\n",
		`{"jobs": [{"job_id": 1, "partition": "gpu,cpu", "job_state": "PENDING", "submit_time": 10000}]}`,
		`{"jobs": [{"job_id": 1, "partition": "gpu,cpu", "state": {"current": "PENDING"},
			"time": {"submission": 10000}}]}`,
	} {
		doc := mustRead(t, text, Options{})
		if got := doc.Workload.Jobs[0].Owner.Queue; got != "gpu" {
			t.Errorf("%s: got %q", doc.Format, got)
		}
	}
}

func TestTheHourThatComesTwice(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	doc := mustRead(t, strings.ReplaceAll(`JobID|Submit|Start|End|Elapsed|AllocTRES
1|@02:50:00|@02:10:00|@03:10:00|01:00:00|cpu=1
2|@01:40:00|@02:40:00|@02:10:00|00:30:00|cpu=1
3|@01:40:00|@02:20:00|@04:00:00|02:40:00|cpu=1
`, "@", "2024-10-27T"), Options{TimeZone: berlin})
	for i, want := range []model.Time{20, 60, 40} {
		if got := doc.Workload.Jobs[i].RecordedWait(); got != want*model.Minute {
			t.Errorf("job %d waited %v, want %d min", i+1, got, want)
		}
	}
}

func TestAnExportWithNoJobIDIsStillSaccts(t *testing.T) {
	wantErrors(t, Options{}, map[string]string{
		"CPUTimeRAW|ReqCPUS|ReqMem|Submit|Partition|State\n1|1|1G|2024-03-01T10:00:00|p|COMPLETED\n": "export it again",
	})
}

func TestRespelledTitlesAreNotJobsThatAskForNothing(t *testing.T) {
	wantErrors(t, Options{}, map[string]string{
		"Job ID|Submit|Start|End|Req Tres\n1|10000|10000|10010|gres/gpu=2\n": "has no ReqTRES or AllocTRES column",
	})
}

func TestASubmitLineIsNeverRepeated(t *testing.T) {
	const secret = "hunter2"
	for _, options := range []string{
		"-d ", "-a ", "--gres=", "--gres=gpu:", "--export=KEY=", "-d afterok:1,", "--wrap=",
	} {
		doc, err := fromText(sacctOf("1 COMPLETED 0 9 9 20 sbatch "+options+secret), Options{})
		shown := fmt.Sprint(err)
		if err == nil {
			shown = fmt.Sprint(doc.Notes, doc.Workload.Skipped, intents(doc))
		}
		if strings.Contains(shown, secret) {
			t.Errorf("%s: %s", options, shown)
		}
	}
}

// FuzzSlurmQueue wants an error that the user can mend, or jobs that wait only for jobs that are there.
func FuzzSlurmQueue(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(listedJobs, uint16(0))
	f.Add(listedJSON, uint16(30))
	f.Add(sacctOf("1 PREEMPTED 0 0 0 40", "1 COMPLETED 42 162 170 230", "7_0 RUNNING 0 0 0 - sbatch -a 0-4%1",
		"8_[1-2] PENDING 0 - - - sbatch -d aftercorr:7?after:1+5,singleton"), uint16(50))
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		doc, err := fromText(text, Options{AsOf: model.Time(min(cut, 1)) * (10000 + model.Time(cut)) * model.Second})
		if err != nil && !input.IsBad(err) {
			t.Fatal(err)
		}
		if err != nil || doc.Scheduler != "Slurm" {
			return
		}
		ids := map[string]bool{}
		for _, j := range doc.Workload.Jobs {
			ids[j.ID] = true
		}
		for _, j := range doc.Workload.Jobs {
			loose := func(c model.Condition) bool {
				return len(c.IDs) == 0 || slices.ContainsFunc(c.IDs, func(id string) bool { return !ids[id] })
			}
			if j.Duration < 0 || j.Extra.Hold < 0 || slices.ContainsFunc(j.Conditions(), loose) {
				t.Fatalf("%+v with %+v", j, j.Extra)
			}
		}
	})
}

func TestSnapshotsAddNoJobToTheWholeRecord(t *testing.T) {
	dir := testkit.Data(t, "recorded", "slurm-site", "preempt")
	snapshots, err := filepath.Glob(filepath.Join(dir, "at-*-s[ac]*"))
	if err != nil || len(snapshots) != 16 {
		t.Fatal(snapshots, err)
	}
	docs, err := Files(append(snapshots, filepath.Join(dir, "sacct.txt")), Options{})
	if err != nil {
		t.Fatal(err)
	}
	if jobs := len(docs[0].Workload.Jobs); jobs != 1028 {
		t.Errorf("got %d jobs, where 1028 were submitted", jobs)
	}
}
