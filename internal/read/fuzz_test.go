package read

import (
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

// FuzzFile checks that any text gives an error that the user can act on, or a
// document that the engine can trust.
func FuzzFile(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, seed := range []string{
		"title\n\nid;submit;duration (min);gpus;memory;after\na;13/01/2024;1.200,5;0,5;4Gi;\n" +
			"\"b\";14/01/2024;2;2;1;a\n",
		"nodes: [{name: a, count: 2, gpu: 8, labels: {a: b}}]\nresizes: [{at: 1d, name: a, count: 1}]\n" +
			"jobs: [{id: a, count: 2, bundles: [{CPU: 1, count: 2}]}, {after: a}]",
		"name,count,cpu,gpu\na,2,4,1\n", "date,vcA,total\n2020-04-01,16,16\n", "vc,nodes\na,1\n",
		"sn,cpu_milli,memory_mib,gpu,model\nn1,1000,1,1,T4\n",
		"name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time\np,1,1,1,500,0,5\n",
		"j,ps,1.0,Terminated,100.0,260.0,600.0,2.0,50,T4\nj,w,2,Failed,1,2,100,1,,\n",
		"vc,gpu_num,submit_time,start_time,duration\na,9,0,1,5\n",
		"; MaxProcs: 4\n1 0 5 100 4 -1 -1 2 600 -1 1 7 3 -1 -1 -1 -1 -1\n",
		`[{"submitted_time": "2017-01-01 00:00:00", ` +
			`"attempts": [{"start_time": "2017-01-01 00:00:00", "end_time": "2017-01-02 00:00:00", ` +
			`"detail": [{"gpus": ["0"]}]}]}]`,
		"JobID|JobName|Submit|Start|End|Timelimit|ReqTRES|NodeList|Constraints|SubmitLine\n" +
			"1_[1-2]|a|b|10000|10000|10001|1-0|cpu=2,mem=1G,node=2,gres/gpu:a=3|n[1-2]|[a*1&(b|c)]|x\ny\n",
		"JobID Submit Start End   NCPUS ReqMem\n----- ------ ----- ----- ----- ------\n" +
			"1+0   10000  10000 10001 1     1Gc\n1+1   10000  10000 10001 1     1Gn\n",
		`{"jobs": [{"job_id": 1, "time": {"submission": 5, "start": 6, "elapsed": 1, "limit": {"number": 1}}, ` +
			`"tres": {"requested": [{"type": "gres", "name": "gpu", "count": 1}]}}]}`,
		"SchedulerParameters=bf_window=5\nNodeName=a[1-2]b[1,3] Gres=gpu:x:2(S:0) Feature=f\nNodeSet=s Feature=f\n" +
			"PartitionName=p Nodes=s MaxTime=1-0\nReservationName=r StartTime=1 EndTime=2 Nodes=ALL\n",
		"NODELIST PARTITION CPUS MEMORY GRES\nn[1-2] p* 4 9 gpu:1\n",
		"Account|User|ParentName|Share|GrpTRES\na||root|1|cpu=1\n", "Name|Priority|MaxTRESPU\nq|1|gres/gpu=1\n",
		"NodeName|TimeStart|TimeEnd\nn|1|2\n", "Name|NodeName|TimeStart|TimeEnd|Flags|TRES\nr|n|1|2|FLEX|cpu=1\n",
		`{"nodes": [{"name": "n", "cpus": 1, "real_memory": 1, "gres": "gpu:1", "state": "idle"}]}`,
		`{"apiVersion": "v1", "items": [{"metadata": {"name": "n"}, ` +
			`"status": {"allocatable": {"cpu": "1"}}}, {"metadata": {"name": "j"}, ` +
			`"spec": {"parallelism": 2, ` +
			`"template": {"spec": {"containers": [{"resources": {"limits": {"cpu": 1}}}]}}}}]}`,
		rayFixture(f, "history-v1.jsonl"), rayFixture(f, "list.json"), rayFixture(f, "list.yaml"),
		rayFixture(f, "api.json"), rayFixture(f, "export_events.log"), rayFixture(f, "http_events.json"),
		evictedHistory, queuedKinds, claimedGPUs, comingAndGoing,
		`{"type": "ADDED", "object": ` + podState("p", 0, 5, 0, "") + "}\n" +
			`{"type": "DELETED", "object": ` + podState("p", 0, 5, 0, deletedAt(9)) + "}\n" + `{"type": "ADD`,
	} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, skipBadRows bool) {
		if strings.Contains(strings.ToLower(text), "include") {
			t.Skip("it would read other files")
		}
		doc, err := fromText(text, Options{SkipBadRows: skipBadRows})
		if err != nil {
			if !input.IsBad(err) {
				t.Fatalf("not a fault in the input: %v", err)
			}
			return
		}
		if doc.Workload != nil {
			for _, j := range doc.Workload.Jobs {
				checkJob(t, j)
			}
		}
		if doc.Cluster != nil {
			checkResizes(t, doc.Cluster.Resizes)
			for _, nt := range doc.Cluster.Types {
				r := nt.Resources
				if nt.Name == "" || nt.Count < 0 || r.CPU < 0 || r.Memory < 0 || r.GPU < 0 || r.GPU%model.One != 0 {
					t.Fatalf("bad node type %+v", nt)
				}
			}
		}
	})
}

func checkResizes(t *testing.T, resizes []model.Resize) {
	for i, r := range resizes {
		if r.Count < 0 || i > 0 && r.At < resizes[i-1].At {
			t.Fatalf("bad resizes %+v", resizes)
		}
	}
}

func checkJob(t *testing.T, j model.Job) {
	badTimes := j.Submit < 0 || j.Eligible() < j.Submit || j.Eligible() > model.MaxTime || j.TimeLimit < 0 ||
		j.Duration < 0 || j.Duration > model.MaxTime && j.Duration != model.Never
	if j.ID == "" || j.Owner == nil || badTimes || j.Request.Size() < 1 || j.Request.Size() > input.MaxBundles {
		t.Fatalf("bad job %+v", j)
	}
	for _, b := range j.Request.Bundles {
		if b.Count < 1 || b.CPU < 0 || b.Memory < 0 || b.GPU < 0 || b.GPU > model.One && b.GPU%model.One != 0 {
			t.Fatalf("bad bundle %+v", b)
		}
	}
}
