package read

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

func fromText(text string, opts Options) (*model.Document, error) {
	opts.Stdin = strings.NewReader(text)
	return File("-", opts)
}

func mustRead(t *testing.T, text string, opts Options) *model.Document {
	t.Helper()
	doc, err := fromText(text, opts)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return doc
}

func withColumns(t *testing.T, setting string) Options {
	t.Helper()
	columns, err := ParseColumns(setting)
	if err != nil {
		t.Fatal(err)
	}
	return Options{Columns: columns}
}

// wantJobs compares a workload with lines of "id submit duration: request".
func wantJobs(t *testing.T, doc *model.Document, want ...string) {
	t.Helper()
	var got []string
	for _, j := range doc.Workload.Jobs {
		got = append(got, fmt.Sprintf("%s %v %v: %v", j.ID, j.Submit, j.Duration, j.Request))
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// wantErrors takes, for each text, a phrase that its error must have.
func wantErrors(t *testing.T, opts Options, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if _, err := fromText(text, opts); !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestTablesHoweverSaved(t *testing.T) {
	want := mustRead(t, "id,submit,duration,gpus,user\na,0,1200.5,0.5,Zoë\nb,60,3600,2,bob\n", Options{})
	wantJobs(t, want, "a 0s 20m0.5s: 0.5 GPU", "b 1m 1h: 2 GPU")
	for name, text := range map[string]string{
		"semicolons and decimal commas": "id;submit;duration;gpus;user\na;0;1.200,5;0,5;Zoë\nb;60;3.600;2;bob\n",

		"spaces between thousands": "id;submit;duration;gpus;user\na;0;1\u00a0200,5;0,5;Zoë\nb;60;3\u00a0600;2;bob\n",

		"only millions show the marks": "id;submit;duration (ms);gpus;user\na;0;1.200.500;500m;Zoë\n" +
			"b;60;3.600.000;2;bob\n",
		"quoted thousands": "id,submit,duration,gpus,user\n\"a\", \"0\",\"1,200.5\",0.5,Zoe\u0308\n" +
			"b,60,\"3,600\",2,bob\n",
		"tabs, case and order": " User\tGPUs \tDuration\tSubmit\tJob ID\nZoë\t.5\t00:20:00.5\t0\ta\n" +
			"bob\t2.0\t1h\t1 min\tb",
		"titles and blanks": "Exported: today\n\nsep=,\nid,submit,duration,gpus,user,\n" +
			"a,0,1200.5,0.5,Zoë,\n,,,\n \n# a remark\nb,60,3.6e3,２,bob,\n",
		"two exports joined": "id,submit,duration,gpus,user\na,0,1200.5,0.5,Zoë\n" +
			"\ufeffid,submit,duration,gpus,user\nb,60,3600,2,bob\n",
		"Markdown": "```\n| id | submit (min) | duration | gpus | user |\n" +
			"|---|--:|---|---|---|\n| a | 0 | 1200.5 | 0.5 | Zoë |\n| b | 1 | 3600 | 2 | bob |\n```\n",
		"header as a comment": "# id,submit,duration,gpus,user\na,0,1200.5,0.5,Zoë\nb,60,3600,2,bob\n",
	} {
		if got := mustRead(t, text, Options{}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v %q", name, got.Workload, got.Notes)
		}
	}
}

func TestBadRows(t *testing.T) {
	const header = "submit,duration,gpus\n"
	wantErrors(t, Options{}, map[string]string{
		header + "0,1,1\n0,NaN,1\n":            `stdin:3: duration: "NaN" is not a length of time`,
		header + "0,1,1.5\n":                   "stdin:2: gpus: 1.5 GPUs is neither",
		header + "0,1,1\n0,1":                  "stdin:3: the row has 2 cells",
		header + "0,\"1,200\",1\n":             "decimals or thousands",
		"submit;duration\n0;3.600\n":           "decimals or thousands",
		header + "0,1,\"1\n":                   "stdin:2: a quoted cell is never closed",
		header + "01/02/2024,1,1\n":            "day or the month first",
		header + "2024-01-02,1,1\n5,1,1\n":     "stdin:3: submit: \"5\" is not a date",
		header:                                 "no rows",
		"submit,runtime\n0,1\n":                "workload.columns=duration=NAME",
		"submit,duration,gpus,GPUs\n0,1,1,2\n": "two columns",
		"id,submit,duration,after\na,0,1,b\n":  `stdin:2: after: the job waits for "b"`,
		"submit,duration,deadline\n100,1,50\n": "deadline is before",
		"just some words\n":                    "not one that Rehearse knows",
	})
	doc := mustRead(t, header+"0,1,1\n0,-1,1\n0,1\n0,x,1\n5,1,1\nTotal,9,9\n", Options{SkipBadRows: true})
	wantJobs(t, doc, "0 0s 1s: 1 GPU", "4 5s 1s: 1 GPU")
	want := []model.Skip{
		{Reason: "bad value in column duration", Rows: 2, Line: 3},
		{Reason: "malformed row", Rows: 1, Line: 4},
		{Reason: "row of totals", Rows: 1, Line: 7, Redundant: true},
	}
	if !reflect.DeepEqual(doc.Workload.Skipped, want) {
		t.Errorf("skipped %+v", doc.Workload.Skipped)
	}
}

func TestOneDateSettlesTheOrderOfAll(t *testing.T) {
	doc := mustRead(t, "submit,duration\n02/01/1970,1\n13/01/1970,1\n", Options{})
	wantJobs(t, doc, "0 1d 1s: nothing", "1 12d 1s: nothing")
	if !doc.Workload.Dated {
		t.Error("the workload must be dated")
	}
}

func TestColumnsSetting(t *testing.T) {
	const named = "Created,Run Time,duration,N\n5,2,junk,4\n"
	wantJobs(t, mustRead(t, named, withColumns(t, "submit=created,duration=Run Time (h),gpus=N")), "0 5s 2h: 4 GPU")
	wantJobs(t, mustRead(t, "x,5,7,4,y\n", withColumns(t, "-,submit,duration,gpus")), "0 5s 7s: 4 GPU")
	wantJobs(t, mustRead(t, "x,5,7,4,y\n", withColumns(t, "submit=2,duration=3")), "0 5s 7s: nothing")
	wantErrors(t, withColumns(t, "submit=Craeted,duration=N"), map[string]string{named: `did you mean "Created"`})
	wantErrors(t, withColumns(t, "submit=Created,gpsu=N"), map[string]string{named: `did you mean "gpus"`})
}

// recordedWaits lists each job's recorded wait, or "-".
func recordedWaits(doc *model.Document) string {
	var waits []string
	for _, j := range doc.Workload.Jobs {
		wait := "-"
		if r := j.Recorded(); r != nil {
			wait = (r.Start - j.Submit).String()
		}
		waits = append(waits, wait)
	}
	return strings.Join(waits, " ")
}

func TestRecordedStartsAndEnds(t *testing.T) {
	const rows = "0,0,600,4200,1\n1,60,60,7260,2\n"
	for text, columns := range map[string]string{
		"id,submit,start,end,gpus\n" + rows:                   "",
		"JobID,Submit,Start,End,GPUs\n" + rows:                "",
		"jobid,submit_time,start_time,end_time,gpus\n" + rows: "",
		"JobID,Submit,Start,End,cards\n" + rows:               "gpus=cards",

		"n,queued,began,ended,cards\n" + rows: "submit=queued,start=began,end=ended,gpus=cards",

		rows: "jobid,submit,start,end,gpus",
		"submit,start (min),duration,gpus\n0,10,1h,1\n60,1,2h,2\n":         "",
		"submit,end,duration,gpus\n0,4200,1h,1\n60,7260,2h,2\n":            "",
		"submit,start,end,duration,gpus\n0,600,4200,,1\n60,60,9999,2h,2\n": "",
	} {
		doc := mustRead(t, text, withColumns(t, columns))
		wantJobs(t, doc, "0 0s 1h: 1 GPU", "1 1m 2h: 2 GPU")
		if got := recordedWaits(doc); got != "10m 0s" {
			t.Errorf("%q: the recorded waits are %s", text, got)
		}
	}
	doc := mustRead(t, "submit,start,end\n0,,\n0,5,\n0,5,9\n", Options{})
	wantJobs(t, doc, "2 0s 4s: nothing")
	if doc.Workload.Skipped[0].Rows != 2 {
		t.Errorf("skipped %+v", doc.Workload.Skipped)
	}
	doc = mustRead(t, "submit,duration,start\n5,1,soon\n5,1,2\n5,1,\n5,1,7\n", Options{})
	if got := recordedWaits(doc); got != "- - - 2s" || !hasNote(doc, "cannot be used (2)") {
		t.Errorf("the recorded waits are %s, with the notes %q", got, doc.Notes)
	}
	wantErrors(t, Options{}, map[string]string{
		"submit,start,end\n0,9,5\n":   "stdin:2: end: the job ends 4s before it starts",
		"submit,start,end\n60,0,70\n": "stdin:2: start: the job starts 1m before it is submitted",
		"submit,start\n0,9\n":         "duration or both start and end",
	})
}

func TestWorkloadYAML(t *testing.T) {
	doc := mustRead(t, `
version: 1
jobs:
  - {id: prep, count: 2, duration: 200s, resources: {CPU: 1, disk: 2}}
  - {submit: 10m, strategy: STRICT_SPREAD, bundles: [{CPU: 1}, {CPU: 1}, {GPU: 2, count: 3}], after: prep}
  - {id: t, duration: 1h, gpus: 8, instances: 2, gpu_model: [a100, h100], user: ann, deadline: 2h}
`, Options{})
	wantJobs(t, doc, "prep-0 0s 3m20s: 1 CPU, 2 disk", "prep-1 0s 3m20s: 1 CPU, 2 disk",
		"2 10m never: 2 x (1 CPU) + 3 x (2 GPU) STRICT_SPREAD", "t 0s 1h: 2 x (8 GPU) on a100 or h100")
	jobs := doc.Workload.Jobs
	if !reflect.DeepEqual(jobs[2].Extra.After, []string{"prep-0", "prep-1"}) || !jobs[2].Request.Group ||
		jobs[0].Request.Group || jobs[3].Deadline() != 2*model.Hour || jobs[3].Owner.User != "ann" {
		t.Errorf("got %+v", jobs)
	}
	wantErrors(t, Options{}, map[string]string{
		"jobs:\n- {duraton: 5}": `stdin:2: jobs[0]: unknown key "duraton"; did you mean "duration"`,

		"jobs:\n- {count: 1}\n- {count: 1e8}":              "stdin:3: jobs[1]: more jobs than the limit",
		"jobs:\n- {instances: 2000000}":                    "limit",
		"jobs:\n- {id: a, after: b}\n- {id: b, after: a}":  "circle",
		"jobs:\n- {id: a}\n- {id: a}\n- {id: b, after: a}": "stdin:4: jobs[2]: the job waits for \"a\", but several",
		"version: 2\njobs: [{later: thing}]":               "upgrade",
		"jobs: []":                                         "no jobs",
	})
}

func TestJobsThatWaitForTheSameShareOneList(t *testing.T) {
	for _, text := range []string{
		"id,submit,duration,after\na,0,1,\nb,0,1,\nc,0,1,a|b\nd,0,1,b;a;b\ne,0,1,a\n",
		"jobs: [{id: g, count: 2}, {after: g}, {after: [g, g], deadline: 5}, {after: g-0}]",
	} {
		jobs := mustRead(t, text, Options{}).Workload.Jobs
		first, same, other := jobs[2].Extra.After, jobs[3].Extra.After, jobs[4].Extra.After
		if len(first) != 2 || len(same) != 2 || len(other) != 1 || &first[0] != &same[0] || &first[0] == &other[0] {
			t.Errorf("%q: got %q, %q and %q, at %p, %p and %p", text, first, same, other, first, same, other)
		}
	}
	wantErrors(t, Options{}, map[string]string{
		"id,submit,duration,after\na,0,1,\nb,0,1,a|c\nc,0,1,a|c\n": "circle",
		"jobs:\n- {count: 3}\n- {id: a, count: 2, after: a}":       "stdin:3: jobs[1]: job \"a-0\" can never start",
	})
}

func TestClusterYAML(t *testing.T) {
	got := mustRead(t, `
nodes:
  - {name: a100, count: 8, cpu: 64, memory: 512Gi, gpu: 8, gpu_model: a100, price: 32.77,
     queues: [x], labels: {zone: b}}
  - {name: t4, gpu: 1, resources: {disk: 2}, min: 2, max: 9, spot: true, startup_delay: 2m, idle_timeout: never}
resizes:
  - {at: 2d, name: a100, count: 4}
  - {at: 1d, name: a100, count: 10}
`, Options{}).Cluster
	want := &model.Cluster{
		Types: []model.NodeType{{
			Name: "a100", Count: 8, GPUModel: "a100", Price: &model.Price{PerHour: 32.77},
			Resources: model.Resources{CPU: 64 * model.One, Memory: 512 * model.GiB, GPU: 8 * model.One},
			Queues:    []string{"x"}, Labels: map[string]string{"zone": "b"},
		}, {
			Name: "t4", Count: 2, Min: 2, Max: 9, Spot: true,
			StartupDelay: new(2 * model.Minute), IdleTimeout: new(model.Never),
			Resources: model.Resources{CPU: model.Unlimited, Memory: model.Unlimited, GPU: model.One}.
				WithNamed("disk", 2*model.One),
		}},
		Resizes: []model.Resize{{At: model.Day, Type: "a100", Count: 10}, {At: 2 * model.Day, Type: "a100", Count: 4}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	table := mustRead(t, "name;count;cpus;memory (GiB);gpus;gpu_model;price;queues;labels\n"+
		"a100;8;64;512;8;a100;32,77;x;zone=b\n", Options{})
	if !reflect.DeepEqual(table.Cluster.Types, want.Types[:1]) {
		t.Errorf("as a table: got %+v", table.Cluster.Types)
	}
	wantErrors(t, Options{}, map[string]string{
		"nodes:\n- name: a\n  gpu: 0.5": "stdin:3: nodes[0].gpu: a node cannot have 0.5 GPUs",

		"nodes: [{name: a, count: 600000}, {name: b, count: 600000}]":  "more nodes than the limit",
		"nodes: [{name: a}, {name: a}]":                                "two node types",
		"nodes: [{name: a100}]\nresizes: [{at: 1, name: a, count: 1}]": `did you mean "a100"`,
	})
}

func TestAClusterIsToldWhatATableOfNodesNeeds(t *testing.T) {
	const columns = "has the columns name, count, and may have cpu, memory, gpu, gpu_model"
	wantErrors(t, Options{Role: AsCluster}, map[string]string{
		"host,gpu_model,cards,cores\nh1,a10,1,128\n": columns,
		"name;gpus\nh1;8\n":                          `needs a column "count"`,
		"host,ncpus,state\nh1,64,idle\n":             columns, // as sacct's are named
		"submit,duration\nx,y\n":                     columns,

		"sn,cpu_milli,gpu\nn,1000,1\n": "has the columns sn, cpu_milli, memory_mib, gpu, and may have model",

		"just some words\n": "CSV with name and count columns",
	})
}

func TestNumbersAreNotMisread(t *testing.T) {
	// A list of ids is no evidence of a decimal comma.
	wantJobs(t, mustRead(t, "id,submit,duration,after\n1,0,1.500,\n2,0,1,\n3,0,1,\"1,2\"\n", Options{}),
		"1 0s 1.5s: nothing", "2 0s 1s: nothing", "3 0s 1s: nothing")
	if j := mustRead(t, "submit;duration;priority\n0;1;\u22122\n", Options{}).Workload.Jobs[0]; j.Owner.Priority != -2 {
		t.Errorf("got %+v", j.Owner)
	}
	nt := mustRead(t, "name;count;memory;price;startup_delay (min);idle_timeout (h)\na;1.000;unlimited;0,5;2;1,5\n",
		Options{}).Cluster.Types[0]
	if nt.Count != 1000 || nt.Resources.Memory != model.Unlimited || *nt.StartupDelay != 2*model.Minute ||
		*nt.IdleTimeout != 90*model.Minute {
		t.Errorf("got %+v", nt)
	}
	doc := mustRead(t, "submit (UTC),duration (min),cpus (milli)\n2024-03-01,1,500\n", Options{})
	if len(doc.Notes) != 1 || !hasNote(doc, `"milli" in the title "cpus (milli)" was not applied`) {
		t.Errorf("got %q", doc.Notes)
	}
	wantErrors(t, Options{}, map[string]string{
		"submit;duration;gpus;version\n0;3.600;0,5;1.5\n": "decimals or thousands",
		"date,vcA,total\n43922,8,8\n":                     "is not a date",
		"jobs: [{gpus: 8, resources: {GPU: 1}}]":          `jobs[0].resources.GPU: this is also given as "gpus"`,
		"nodes: [{name: a, cpu: 8, resources: {CPU: 1}}]": `also given as "cpu"`,
	})
}

func TestNumbersThatAreDates(t *testing.T) {
	table := func(title, first, second string) string {
		return title + ";duration;gpus\n" + first + ";1;0,5\n" + second + ";1;1\n"
	}
	wantErrors(t, Options{}, map[string]string{
		table("submit", "20240304", "20240305"):     `stdin:2: times such as "20240304" could be dates`,
		table("submit", "2024030409", "2024030410"): "could be dates",
		table("submit", "04032024", "14032024"):     "could be dates",
		table("submit", "240304", "240305"):         "could be dates",

		table("submit", "45355", "45358"):                                 "day numbers",
		table("submit", "43000,375", "45355,3760416667"):                  "day numbers",
		"submit,start,end\n45355,45355.25,45355.5\n":                      "day numbers",
		"vc,gpu_num,submit_time,duration\na,1,45352.5,5\na,1,45353.5,5\n": "day numbers",

		"jobs: [{submit: 20240304}, {submit: 20240305}]": "stdin:1: jobs: times such as",

		"nodes: [{name: a}]\nresizes: [{at: 45355, name: a, count: 1}, {at: 45356, name: a, count: 2}]": "day numbers",
	})
	const day, second = "19786d", "19787d9h"
	for text, want := range map[string][2]string{
		table("submit (date)", "20240304", "2024030509"):       {day, second},
		table("submit (date)", "45355", "45356,375"):           {day, second},
		table("submit", "202403040000", "20240305090000"):      {day, second},
		table("submit", "20240304T000000Z", "20240305 09:00"):  {day, second},
		table("submit (us)", "201601010000", "202403040000"):   {"2d8h1.01s", "2d8h13m23.04s"},
		table("submit (s)", "45355", "45356"):                  {"12h35m55s", "12h35m56s"},
		table("submit", "45355s", "12:35:56"):                  {"12h35m55s", "12h35m56s"},
		table("submit", "43200", "46800"):                      {"12h", "13h"},
		table("submit", "20240304", "0"):                       {"234d6h18m24s", "0s"},
		table("submit", "1709510400", "1709629200,0000001"):    {day, second},
		table("submit (ms)", "1709510400000", "1709629200000"): {day, second},
	} {
		wantJobs(t, mustRead(t, text, Options{}), "0 "+want[0]+" 1s: 0.5 GPU", "1 "+want[1]+" 1s: 1 GPU")
	}
	doc := mustRead(t, "Created,duration\n20240304,1\n", withColumns(t, "submit=Created (date)"))
	wantJobs(t, doc, "0 "+day+" 1s: nothing")
}

func TestOurTableMayHaveSlurmsColumnsToo(t *testing.T) {
	for _, header := range []string{"jobid,submit,duration (s),cpus,user", "id,submit,duration,cpus,nodelist"} {
		wantJobs(t, mustRead(t, header+"\na,0,60,4,x\n", Options{}), "a 0s 1m: 4 CPU")
	}
}
