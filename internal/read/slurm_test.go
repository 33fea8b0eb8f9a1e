package read

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

const (
	sonarColumns = "JobID,JobIDRaw,User,Account,State,Start,End,AveCPU,AveDiskRead,AveDiskWrite,AveRSS," +
		"AveVMSize,ElapsedRaw,ExitCode,Layout,MaxRSS,MaxVMSize,MinCPU,ReqCPUS,ReqMem,ReqNodes,Reservation," +
		"Submit,Suspended,SystemCPU,TimelimitRaw,UserCPU,NodeList,Partition,AllocTRES,Priority,JobName"
	xdmodColumns = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible," +
		"Start,End,Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName"
)

func TestSlurmSamples(t *testing.T) {
	for _, c := range []struct {
		path, columns string
		want          totals
	}{
		{"samples/sacct-parsable/gpu-cluster-noheader.txt", sonarColumns, totals{"sacct", 122, 179, 83}},
		{"samples/sacct-parsable/xdmod-noheader.txt", xdmodColumns, totals{"sacct", 2700, 0, 2}},
		{"samples/sacct-parsable/xdmod-array-ranges.txt", xdmodColumns, totals{"sacct", 17, 6, 0}},
		{"samples/sacct-parsable/multiline-custom-delimiter.txt", "", totals{"sacct", 2, 2, 1280}},
		{"samples/sacct-parsable/pipes-in-submitline.txt", "", totals{"sacct", 1, 6, 0}},
		{"samples/sacct-parsable/slurm2sql.txt", "", totals{"sacct", 2, 3, 0}},
		{"samples/sacct-json/slurm-21.08.json", "", totals{"sacct-json", 1, 0, 1}},
		{"samples/sacct-json/slurm-23.11.json", "", totals{"sacct-json", 1, 0, 2}},
		{"samples/sacct-json/slurm-25.05.json", "", totals{"sacct-json", 1, 0, 0}},
		{"samples/slurm-replay/sacct.txt", "", totals{"sacct", 500, 0, 84}},
		{"samples/slurm-replay/slurm.conf", "", totals{"slurm-conf", 10, 0, 2}},
		{"samples/slurm-conf/ub-hpc.conf", "", totals{"slurm-conf", 974, 0, 68}},
		{"samples/slurm-nodes/scontrol-show-nodes.txt", "", totals{"scontrol-nodes", 5, 0, 24}},
		{"samples/slurm-nodes/scontrol-show-nodes-oneline.txt", "", totals{"scontrol-nodes", 7, 0, 0}},
		{"samples/slurm-nodes/sinfo-all.txt", "", totals{"sinfo", 3, 0, 18}},
		{"samples/slurm-nodes/sinfo-21.08.json", "", totals{"slurm-nodes-json", 4, 0, 0}},
		{"samples/slurm-nodes/nodes-25.05.json", "", totals{"slurm-nodes-json", 6, 0, 8}},
		{"recorded/slurm/fifo/sacct.txt", "", totals{"sacct", 315, 315, 1296}},
		{"recorded/slurm/fifo/sacct-wide.txt", "", totals{"sacct", 315, 0, 1296}},
	} {
		if got := total(readData(t, c.path, withColumns(t, c.columns))); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.path, got, c.want)
		}
	}
	for path, want := range map[string]string{
		"sacct-fixed-width/default-columns.txt": "no Submit column, no Start column, " +
			"no End or Elapsed column; export it again with: TZ=UTC",
		"sacct-parsable/xdmod-noheader.txt":       "no header; name its columns",
		"sacct-parsable/all-columns-2020.txt":     "68 skipped: step of a job",
		"slurm-nodes/scontrol-show-partition.txt": "defines no nodes",
	} {
		_, err := File(testkit.Data(t, "samples", path), Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestEveryListingOfAClusterGivesTheSameNodes(t *testing.T) {
	want := readData(t, "recorded/slurm/fifo/slurm.conf", Options{}).Cluster.Types
	if want[0].Name != "a100" || want[0].Count != 8 || want[0].Resources.String() != "8 GPU, 64 CPU, 500 GiB" {
		t.Fatalf("got %+v", want[0])
	}
	for _, listing := range []string{"scontrol-nodes.txt", "sinfo.txt"} {
		if got := readData(t, "recorded/slurm/fifo/"+listing, Options{}).Cluster.Types; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", listing, got)
		}
	}
}

func TestSacctLayouts(t *testing.T) {
	rows := [][]string{
		{"JobID", "JobName", "Submit", "Start", "End", "ReqTRES", "Constraints"},
		{"7", "a", "1970-01-02T00:00:00", "1970-01-02T00:01:00", "1970-01-02T00:03:00",
			"cpu=4,gres/gpu:a100=2,gres/gpu=2,mem=1.50G,node=1", "x"},
		{"7.batch", "batch", "1970-01-02T00:01:00", "1970-01-02T00:01:00", "1970-01-02T00:03:00", "", ""},
	}
	join := func(format, delimiter, end string) (text string) {
		for _, row := range rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = fmt.Sprintf(format, cell)
			}
			text += strings.Join(cells, delimiter) + end
		}
		return text
	}
	parsable := join("%s", "|", "\n")
	header, body, _ := strings.Cut(parsable, "\n")
	wideHeader, wideBody, _ := strings.Cut(join("%55s", " ", "\n"), "\n")
	for name, text := range map[string]string{
		"-P": parsable, "-p": join("%s", "|", "|\n"), "^|^": join("%s", "^|^", "\n"),
		"a spreadsheet's": join("%q", ",", "\r\n"),
		"fixed width":     wideHeader + "\n" + strings.Repeat(strings.Repeat("-", 55)+" ", 7) + "\n" + wideBody,
		"twice":           parsable + parsable, "no header": body, "lower case": strings.ToLower(header) + "\n" + body,
		"pipes in two columns": strings.Replace(strings.Replace(parsable, "|a|", "|a|b|c|", 1), "|x\n", "|[x|x]\n", 1),
		"seconds since 1970": strings.NewReplacer("1970-01-02T00:00:00", "86400", "1970-01-02T00:01:00", "86460",
			"1970-01-02T00:03:00", "86580").Replace(parsable),
	} {
		t.Run(name, func(t *testing.T) {
			opts := Options{}
			if name == "no header" {
				opts = withColumns(t, header)
			}
			doc := mustRead(t, text, opts)
			wantJobs(t, doc, "7 1d 2m: 2 GPU, 4 CPU, 1.5 GiB on a100")
			r := doc.Workload.Jobs[0].Request
			if !doc.Workload.Dated || !r.AcceptsLabels(map[string]string{"x": ""}) || r.AcceptsLabels(nil) {
				t.Errorf("got %+v", r)
			}
		})
	}
	wantJobs(t, mustRead(t, parsable, Options{TimeZone: time.FixedZone("", 3600)}),
		"7 23h 2m: 2 GPU, 4 CPU, 1.5 GiB on a100")
	wantErrors(t, Options{}, map[string]string{
		"JobID Submit Start  End      ReqTRES\n----- ------ ------ ------ ---------\n" +
			"1     100000 100000 100001 billing=+\n": `stdin:3: ReqTRES: "billing=+" was cut short`,
		"JobID|Submit|Start|End|NCPUS\n1|Ystday 14:02|14:03|14:04|1\n": "is not a full date; export it again",
	})
}

func TestSacctJobs(t *testing.T) {
	doc := mustRead(t, `JobID|State|Submit|Eligible|Start|End|Elapsed|Timelimit|ReqTRES|AllocTRES|NodeList
1|TIMEOUT|10000|10060|10100|10200|01:40|1-00:00:00|cpu=1,gres/gpu=5,node=2|`+
		`cpu=8,gres/gpu:a100=5,gres/gpu=5,gres/gpumem=9,node=2|n[1-2]
2_[1-3:2%4]|COMPLETED|10000|10000|10000|10010|00:00:10|UNLIMITED|cpu=1|cpu=1|n1
3+0|COMPLETED|10000|10000|10000|10010|00:00:10|10:00|cpu=2|cpu=2|n1
3+1|COMPLETED|10000|10000|10000|10010|00:00:10|10:00|gres/gpu:v100=1|gres/gpu:v100=1|n2
4|REQUEUED|10000|10000|10000|10010|00:00:10|10:00|cpu=1|cpu=1|n1
4|RUNNING|10020|10020|10030|Unknown|00:00:05|10:00|cpu=1|cpu=1|n1
4|COMPLETED|10020|10020|10030|10090|00:01:00|10:00|cpu=1|cpu=1|n1
5|PENDING|10020|Unknown|Unknown|Unknown|00:00:00|10:00|cpu=1||None assigned
6|CANCELLED by 1|10020|10020|10050|10050|00:00:00|10:00|cpu=1||None assigned
`, Options{})
	wantJobs(t, doc,
		"1 2h46m40s 1m40s: 1 x (3 GPU, 4 CPU) + 1 x (2 GPU, 4 CPU) STRICT_SPREAD",
		"2_1 2h46m40s 10s: 1 CPU", "2_3 2h46m40s 10s: 1 CPU",
		"3+0 2h46m40s 10s: 1 x (2 CPU) + 1 x (1 GPU) STRICT_SPREAD on v100",
		"4 2h46m40s 1m10s: 1 CPU", "5 2h47m 0s: 1 CPU", "6 2h47m 0s: 1 CPU")
	first := doc.Workload.Jobs[0]
	if first.Eligible() != 10060*model.Second || first.TimeLimit != model.Day ||
		!reflect.DeepEqual(first.Recorded(),
			&model.Recorded{Start: 10100 * model.Second, Nodes: []string{"n1", "n2"}, GPUModel: "a100"}) {
		t.Errorf("got %+v", first)
	}
	if got := total(doc).skipped; got != 1 {
		t.Errorf("skipped %+v", doc.Workload.Skipped)
	}
}

func TestOldSacctColumns(t *testing.T) {
	wantJobs(t, mustRead(t, `JobID|Submit|Start|End|NNodes|NCPUS|ReqMem|ReqGRES
1|10000|10000|10001|2|8|4Gc|gpu:v100:2
2|10000|10000|10001|2|8|4Gn|
3|10000|10000|10001|1|8|2147484672Mn|gpu
`, Options{}),
		"1 2h46m40s 1s: 2 x (2 GPU, 4 CPU, 16 GiB) STRICT_SPREAD on v100",
		"2 2h46m40s 1s: 2 x (4 CPU, 4 GiB) STRICT_SPREAD", "3 2h46m40s 1s: 1 GPU, 8 CPU, 8 GiB")
}

// Cutting a whole record as `sacct -S` does must carry in exactly the jobs that
// were running at the first end after the cut.
func TestTheWindowOfAnExportIsFound(t *testing.T) {
	export := func(from int) *model.Workload {
		text := "JobID|Submit|Start|End|NCPUS\n"
		for id := range 400 {
			start := 100_000 + 10*id
			if end := start + 15 + 2000*(id%40/39); end >= from {
				text += fmt.Sprintf("%d|%d|%d|%d|1\n", id+1, start, start, end)
			}
		}
		return mustRead(t, text, Options{}).Workload
	}
	carried := func(w *model.Workload) (ids []string) {
		for _, j := range w.Jobs {
			if j.Carried() {
				ids = append(ids, fmt.Sprint(j.ID, " ", j.Duration))
			}
		}
		return ids
	}
	if got := carried(export(0)); got != nil {
		t.Errorf("a whole record has no window, but got %q", got)
	}
	got, want := carried(export(101_000)), []string{"40 23m21s", "80 30m1s", "100 1s", "101 11s"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func writeFiles(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestAFaultyTimeOfAReservationIsPlaced(t *testing.T) {
	const nodes = "NodeName=n CPUs=1\n"
	wantErrors(t, Options{}, map[string]string{
		nodes + "ReservationName=r StartTime=soon EndTime=2 Nodes=n\n":  "stdin:2: StartTime: ",
		nodes + "ReservationName=r StartTime=1 EndTime=later Nodes=n\n": "stdin:2: EndTime: ",
		nodes + "ReservationName=r StartTime=1 Nodes=n\n":               "stdin:2: ReservationName: ",
	})
}

func TestSlurmSite(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"slurm.conf": `schedulertype=sched/backfill  # a comment
SchedulerParameters=bf_window=60,bf_continue,\
bf_busy_nodes
PriorityDecayHalfLife=1-12
AccountingStorageEnforce=limits
Include /etc/slurm/nodes.conf
Include absent.conf
NodeSet=fast Feature=ib
PartitionName=DEFAULT MaxTime=90
PartitionName=all Nodes=ALL Default=YES
PartitionName=big Nodes=fast PriorityTier=5 OverSubscribe=EXCLUSIVE
`,
		"nodes.conf": `NodeName=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=2048
NodeName=DEFAULT ThreadsPerCore=2
NodeName=g[9-10]-[1-2] Gres=gpu:h100:4,nvme:1 Feature="ib" Weight=7
NodeName=c[01-02],c01 CPUs=6 CpuSpecList=0-1 MemSpecLimit=1024
NodeName=later State=FUTURE
`,
		"nodes.txt": "NodeName=c02 Arch=x86_64\n   CPUEfctv=3 CPUTot=4\n   OS=Linux #1 SMP\n" +
			"   RealMemory=512 State=IDLE\n",
		"qos.txt": "Name|Priority|Preempt|MaxTRESPU|GrpTRESMins|MaxWall\n" +
			"high|10|low|gres/gpu=8,cpu=1K|cpu=5|2-00:00:00\n",
		"assoc.txt": "Account|User|ParentName|Share|GrpTRES\nlab||root|30|gres/gpu=16\nlab|ann||parent|\n",
		"events.txt": "Cluster|NodeName|TimeStart|TimeEnd|State|Reason\n" +
			"c||1970-01-02T00:00:00|Unknown||Cluster Registered TRES\n" +
			"c|c01|1970-01-02T00:00:00|1970-01-03T00:00:00|DOWN*|a|b\n",
		"resv.txt": "ReservationName=maint StartTime=1970-01-04T00:00:00 EndTime=1970-01-05T00:00:00 " +
			"Duration=1-00:00:00\n   Nodes=c[01-02] PartitionName=(null) Flags=MAINT\n",
	})
	var with []string
	for _, name := range []string{"nodes", "qos", "assoc", "events", "resv"} {
		with = append(with, filepath.Join(dir, name+".txt"))
	}
	doc, err := File(filepath.Join(dir, "slurm.conf"), Options{With: with})
	if err != nil {
		t.Fatal(err)
	}
	var types, settings []string
	for _, nt := range doc.Cluster.Types {
		types = append(types, fmt.Sprintf("%s x%d: %v %q weight %d, last %s", nt.Name, nt.Count, nt.Resources,
			nt.Queues, nt.Weight, nt.Members[nt.Count-1].Name))
	}
	if want := []string{
		`c01 x1: 4 CPU, 1 GiB ["" "all"] weight 1, last c01`, `c02 x1: 3 CPU, 512 MiB ["" "all"] weight 1, last c02`,
		`g x4: 4 GPU, 16 CPU, 2 GiB ["" "all" "big"] weight 7, last g10-2`,
	}; !reflect.DeepEqual(types, want) {
		t.Errorf("got %q", types)
	}
	for _, s := range doc.Settings {
		settings = append(settings, strings.TrimPrefix(s.Key, "slurm.")+"="+s.Value)
	}
	said := strings.Join(append(settings, doc.Notes...), "\n") + "\n"
	for _, want := range []string{
		"policy=slurm\n", "bf_window=60\n", "decay_half_life=1d12h\n", "default_partition=all\n",
		"partition.big.max_time=1h30m\n", "partition.big.tier=5\n",
		"partition.big.exclusive=true\n", "qos.high.max_gpus_per_user=8\n", "qos.high.max_cpus_per_user=1024\n",
		"qos.high.preempt=low\n", "qos.high.max_time=2d\n",
		"account.lab.shares=30\n", "account.lab.max_gpus=16\n", "user.lab/ann.shares=parent\n",
		"not modelled: the GRES nvme, GrpTRESMins, bf_busy_nodes.", `"absent.conf", which was not found`, "FUTURE",
	} {
		if !strings.Contains(said, want) {
			t.Errorf("no %q in:\n%s", want, said)
		}
	}
	if want := []model.Outage{
		{From: model.Day, To: 2 * model.Day, Nodes: []string{"c01"}},
		{From: 3 * model.Day, To: 4 * model.Day, Nodes: []string{"c01", "c02"}, Reservation: "maint"},
	}; !reflect.DeepEqual(doc.Cluster.Outages, want) {
		t.Errorf("got %+v", doc.Cluster.Outages)
	}
}

func TestSshareDrawsItsTree(t *testing.T) {
	var got []string
	for _, s := range mustRead(t, "Account|User|RawShares|RawUsage\nroot|||5\n a||10|5\n  b||2|5\n   b|ann|1|5\n"+
		" c||3|0\n", Options{}).Settings {
		got = append(got, strings.TrimPrefix(s.Key, "slurm.")+"="+s.Value)
	}
	want := "account.a.parent=root account.a.shares=10 account.b.parent=a account.b.shares=2 " +
		"user.b/ann.usage=5 user.b/ann.shares=1 account.c.parent=root account.c.shares=3"
	if strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}

func TestSlurmSiteRefusals(t *testing.T) {
	wantErrors(t, Options{}, map[string]string{
		"NodeName=n[1-99999999999]":         "stdin:1: NodeName: [1-99999999999] takes the list past the limit",
		"NodeName=n[1-2000]x[1-2000]":       "past the limit",
		"\nNodeName=n Gres=gpu:2000":        "stdin:2: Gres: a node cannot have 2000 GPUs",
		"NODELIST CPUS GRES\nn 1 gpu:2000":  "stdin:2: GRES: a node cannot have 2000 GPUs",
		"NodeName=n Gres=gpu:-4":            "negative",
		"NodeName=n Gres=gpu:1.5":           "not a whole number",
		"Account|Share\n|1":                 "stdin:2: Account: the name is missing",
		"NodeName=n[3-1]":                   "not a range",
		"NodeName=n[1-2":                    "brackets",
		"\nNodeName=n CPUs=many":            "stdin:2: CPUs:",
		"ClusterName=x\nInclude nodes.conf": `the included "nodes.conf" was not found`,
		"PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\ngpu* up 1:00 2 idle n[1-2]\n": "no sizes of nodes",
		"NODELIST CPUS GRES\nn[1-2] 32+ gpu:1\n":                                       "only the least",
	})
	dir := writeFiles(t, map[string]string{"slurm.conf": "ClusterName=x\nInclude slurm.conf\n"})
	_, err := File(filepath.Join(dir, "slurm.conf"), Options{})
	if err == nil || !strings.Contains(err.Error(), "includes itself") {
		t.Errorf("got %v", err)
	}
}

func TestFixedWidthSacct(t *testing.T) {
	const header = "JobID      User Submit  Start    End NCPUS\n--------- ----- ------ ------ ------ -----\n"
	// The second row is the step 123456_10.batch.
	wantJobs(t, mustRead(t, header+"123456_10   ann  10000  10000  10001    16\n"+
		"123456_1+        10000  10000  10001    16\n", Options{}), "123456_10 2h46m40s 1s: 16 CPU")
	wantErrors(t, Options{}, map[string]string{
		header + "1           ann  10000  10000  10001     16\n": "stdin:3: the row has 5 cells",
		"JobID Submit Start End   NCPUS\n----- ------ ----- ----- -----\n" +
			"1234+ 10000  10000 10001 1\n": `JobID: "1234+" was cut short`,
	})
}

func TestSlurmTablesSavedByASpreadsheet(t *testing.T) {
	wantJobs(t, mustRead(t, "JobID;Submit;Start;ElapsedRaw;NCPUS;Load\n1;10000;10000;3.600;1.024;0,5\n", Options{}),
		"1 2h46m40s 1h: 1024 CPU")
	for name, text := range map[string]string{
		"quoted": "\"ACCOUNT\",\"RAWSHARES\",\"USER\"\n\" a\",\"1,000.0\",\"\"\n\"  b\",\"2\",\"\"\n" +
			"\" c\",\"3\",\"\"\n",
		"reordered":  "RawShares;Account;Usage\n1.000; a;0,5\n2;  b;0,5\n3; c;0,5\n",
		"sshare -A ": "Account|RawShares\n a|1000\n  b|2\n c|3\n",
	} {
		var got []string
		for _, s := range mustRead(t, text, Options{}).Settings {
			got = append(got, strings.TrimPrefix(s.Key, "slurm.account.")+"="+s.Value)
		}
		if want := "a.shares=1000 b.parent=a b.shares=2 c.shares=3"; strings.Join(got, " ") != want {
			t.Errorf("%s: got %q", name, got)
		}
	}
	for text, want := range map[string]string{
		"Account|RawShares\nroot|\na|1\n":                "lost the indents",
		"Account|User|Share\na|ann|1\na|ann|2\n":         "several rows",
		"NodeName=n[1-4] CPUs=4\nNodeName=n[3-4] CPUs=8": "declared again (2)",
	} {
		if doc := mustRead(t, text, Options{}); !hasNote(doc, want) {
			t.Errorf("no %q in %q", want, doc.Notes)
		}
	}
}
