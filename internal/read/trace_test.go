package read

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

func readData(t *testing.T, path string, opts Options) *model.Document {
	t.Helper()
	doc, err := File(testkit.Data(t, filepath.FromSlash(path)), opts)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// totals counts a workload's jobs and skipped rows, or a cluster's nodes, and the GPUs of either.
type totals struct {
	format         string
	items, skipped int
	gpus           float64
}

func total(doc *model.Document) totals {
	if doc.Workload == nil {
		nodes, gpus := doc.Cluster.Size()
		return totals{doc.Format, nodes, 0, gpus.Float()}
	}
	sum := totals{format: doc.Format, items: len(doc.Workload.Jobs)}
	var gpus model.Amount
	for _, j := range doc.Workload.Jobs {
		gpus += j.Request.GPU()
	}
	for _, s := range doc.Workload.Skipped {
		sum.skipped += s.Rows
	}
	sum.gpus = gpus.Float()
	return sum
}

// The expected figures were summed from the files with awk.
func TestPublicTraces(t *testing.T) {
	for path, want := range map[string]totals{
		"traces/alibaba-openb-2023/openb_node_list_all_node.csv":  {"openb-nodes", 1523, 0, 6212},
		"traces/alibaba-openb-2023/openb_pod_list_default.csv":    {"openb-pods", 8152, 0, 6086.8},
		"traces/alibaba-openb-2023/openb_pod_list_gpuspec33.csv":  {"openb-pods", 8152, 0, 6086.8},
		"traces/alibaba-openb-2023/openb_pod_list_multigpu50.csv": {"openb-pods", 9061, 0, 11358.8},
		"traces/alibaba-pai-2020/pai_machine_spec.csv":            {"pai-machines", 1897, 0, 6742},
		"traces/helios/venus_2020_apr07_jul06.csv":                {"helios", 40012, 0, 271598},
		"recorded/helios/jobs.csv":                                {"helios", 9791, 0, 58906},
		"recorded/helios/vcs.csv":                                 {"vc-nodes", 90, 0, 720},
		"traces/philly/philly_vc.csv":                             {"vc-nodes", 352, 0, 2816},
		"traces/philly/cluster_machine_list":                      {"philly-machines", 552, 0, 2490},
		"traces/elasticflow/raw/cluster04.csv":                    {"itp", 15802, 0, 47958},
		"traces/elasticflow/generated/cluster01.csv":              {"elasticflow", 1595, 0, 3728},
		"recorded/elasticflow/elasticVpollux_e.csv":               {"elasticflow", 195, 0, 572},
		"traces/helios/venus_cluster_gpu_number.csv":              {"vc-gpus-by-date", 121, 0, 968},
		"traces/swf/NASA-iPSC-1993-3.1-cln.swf":                   {"swf", 18239, 0, 0},
		"traces/swf/kth-sp2-10k.swf":                              {"swf", 10000, 0, 0},
		"traces/swf/ctc-sp2-excerpt.swf":                          {"swf", 5, 0, 0},
	} {
		if got := total(readData(t, path, Options{})); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}

func TestImportedNodesAreGroupedAndKeepTheirOrder(t *testing.T) {
	c := mustRead(t, `sn,cpu_milli,memory_mib,gpu,model
a100-01,64000,1024,8,A100
node7,8000,1024,1,T4
a100-02,64000,1024,8,A100
node8,8000,1024,1,T4
node1,8000,1024,2,T4
node2,8000,1024,2,T4
node3,8000,1024,0,
node4,8000,1024,0,
dgx-h100,8000,1024,8,H100
`, Options{}).Cluster
	var names []string
	for _, nodeType := range c.Types {
		names = append(names, nodeType.Name)
	}
	want := []string{"a100", "node-t4-1gpu", "node-t4-2gpu", "node-cpu", "dgx-h100"}
	if !reflect.DeepEqual(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
	members := []model.Member{{Name: "a100-01"}, {Name: "a100-02", Rank: 2}}
	if !reflect.DeepEqual(c.Types[0].Members, members) {
		t.Errorf("got %v", c.Types[0].Members)
	}
}

func TestOpenBPods(t *testing.T) {
	wantJobs(t, mustRead(t, `name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,`+
		`creation_time,deletion_time,scheduled_time
a,500,1024,1,460,T4|P100,LS,Running,10,70,20
b,2000,0,2,1000,,BE,Pending,5,8,
`, Options{}), "a 10s 50s: 0.46 GPU, 0.5 CPU, 1 GiB on T4 or P100", "b 5s 3s: 2 GPU, 2 CPU")
	if !mustRead(t, "name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1,1,0,0\n", Options{}).Workload.Untimed {
		t.Error("a list with no times must be untimed")
	}
}

func TestPAI(t *testing.T) {
	tasks := mustRead(t, `j1,ps,1.0,Odd,100.0,260.0,600.0,2.0,,
j2,worker,1.0,Running,120.0,,100.0,1.0,100.0,T4
j3,tensorflow,1.0,Failed,130.0,140.0,50.0,0.5,150.0,MISC
j1,worker,4.0,Terminated,110.0,280.0,400.0,8.0,25.0,T4
`, Options{})
	wantJobs(t, tasks, "j1 1m40s 3m: 4 x (0.25 GPU, 4 CPU, 8 GiB) + 1 x (6 CPU, 2 GiB)",
		"j3 2m10s 10s: 2 GPU, 0.5 CPU, 512 MiB")
	if got := total(tasks).skipped; got != 1 {
		t.Errorf("skipped %d", got)
	}
	const header = ",inst_num,plan_cpu,plan_gpu,runtime,norm_start_time\n"
	wantJobs(t, mustRead(t, header+"7,2,600,50,30,5\n", Options{}), "0 5s 30s: 2 x (0.5 GPU, 6 CPU)")
	wantJobs(t, mustRead(t, header+"7,2,6,0.5,30,5\n", Options{Units: "whole"}), "0 5s 30s: 2 x (0.5 GPU, 6 CPU)")
	wantJobs(t, mustRead(t, header+"7,1,6,5,30,5\n", Options{Units: "percent"}), "0 5s 30s: 0.05 GPU, 0.06 CPU")
	wantErrors(t, Options{}, map[string]string{header + "7,2,6,0.5,30,5\n": "workload.units=whole"})
}

func TestLogsWithDates(t *testing.T) {
	for format, text := range map[string]string{
		"helios": `job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue
1,u,vcA,16,0,2,COMPLETED,1970-01-02 00:00:00,1970-01-02 00:01:00,1970-01-02 00:03:00,120,60`,
		"acme": `job_id,user,node_num,gpu_num,cpu_num,type,state,submit_time,start_time,end_time,duration,queue,gpu_time
1,u,2,16,0,SFT,FAILED,1970-01-02 08:00:00+08:00,1970-01-02 08:01:00+08:00,1970-01-02 08:03:00+08:00,180,60,0
2,u,2,16,0,SFT,CANCELLED,1970-01-02 08:00:00+08:00,,1970-01-02 08:03:00+08:00,180,60,0`,
		"philly": strings.ReplaceAll(`[{"jobid": "1", "vc": "a", "user": "u", `+
			`"submitted_time": "1970-01-02 00:00:00", "attempts": [
 {"start_time": "1970-01-02 00:01:00", "end_time": "1970-01-02 00:01:30", "detail": [EIGHT, EIGHT]},
 {"start_time": null, "end_time": "None", "detail": []},
 {"start_time": "1970-01-02 01:00:00", "end_time": "1970-01-02 01:01:30", "detail": [EIGHT, EIGHT]}]},
{"jobid": "2", "submitted_time": "1970-01-02 00:00:00", "attempts": []}]`,
			"EIGHT", `{"gpus": ["0","1","2","3","4","5","6","7"]}`),
	} {
		doc := mustRead(t, text, Options{})
		wantJobs(t, doc, "1 1d 2m: 16 GPU")
		job := doc.Workload.Jobs[0]
		if doc.Format != format || !doc.Workload.Dated || !job.Request.Total ||
			job.Extra.Recorded.Start != model.Day+model.Minute || job.Owner.User != "u" {
			t.Errorf("%s: got %s, %+v", format, doc.Format, job)
		}
	}
	const start = "[{\"attempts\": [],\n\"submitted_time\": "
	wantErrors(t, Options{}, map[string]string{
		start: "cut short", start + "5}]": "stdin:2: submitted_time: unexpected number",
		start + strings.Repeat("[", 200): "stdin:2: nested deeper",
	})
}

func TestSWF(t *testing.T) {
	doc := mustRead(t, `; MaxProcs: 64
 1  0 5 100  4 -1 -1  2 600 -1 1 7 3 -1 -1 -1 -1 -1
 2 10 -1 50.5 3 -1 -1 -1  -1 -1 1 7 3 -1 -1 -1 -1 -1
 3 10 0  -1  3 -1 -1 -1  -1 -1 5 7 3 -1 -1 -1 -1 -1
 2 10 0  20  3 -1 -1 -1  -1 -1 2 7 3 -1 -1 -1 -1 -1
`, Options{})
	wantJobs(t, doc, "1 0s 1m40s: 2 x (1 CPU)", "2 10s 50.5s: 3 x (1 CPU)")
	job := doc.Workload.Jobs[0]
	if job.TimeLimit != 10*model.Minute || job.Extra.Recorded.Start != 5*model.Second ||
		*job.Owner != (model.Owner{User: "7", Account: "3"}) ||
		doc.Cluster.Types[0].Resources.CPU != 64*model.One || total(doc).skipped != 2 {
		t.Errorf("got %+v on %+v", job, doc.Cluster)
	}
}

func TestDatedVirtualClusters(t *testing.T) {
	c := mustRead(t, "date,vcA,vcB,total\n1970-01-03,16,8,24\n1970-01-02,16,0,16\n", Options{}).Cluster
	want := []model.Resize{
		{At: model.Day, Type: "vcA", Count: 2}, {At: model.Day, Type: "vcB"},
		{At: 2 * model.Day, Type: "vcB", Count: 1},
	}
	if !c.Dated || !reflect.DeepEqual(c.Resizes, want) || c.Types[0].Count != 2 || c.Types[1].Queues[0] != "vcB" {
		t.Errorf("got %+v", c)
	}
}

func TestElasticFlowJobsHaveTheirSpeeds(t *testing.T) {
	for trace, dir := range map[string]string{
		"recorded/elasticflow/elasticVpollux_e.csv": "recorded/elasticflow/throughputs_T4",
		"traces/elasticflow/generated/195job.csv":   "traces/elasticflow/throughputs_A100",
	} {
		speeds, err := Throughputs(testkit.Data(t, dir))
		if err != nil {
			t.Fatal(err)
		}
		for _, job := range readData(t, trace, Options{}).Workload.Jobs {
			if len(speeds[job.Extra.Training.Kind()]) == 0 || job.Deadline() <= job.Submit ||
				job.Deadline() == model.Never {
				t.Fatalf("%s: job %s has no speeds or no deadline", trace, job.ID)
			}
		}
		if curve, ok := speeds[model.TrainingKind{Model: "resnet50_cifar10", BatchSize: 64}]; ok && len(curve) != 4 {
			t.Errorf("sizes with no speed must be left out: %v", curve)
		}
	}
}
