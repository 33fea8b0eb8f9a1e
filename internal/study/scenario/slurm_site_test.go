package scenario

import (
	"context"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
)

func exports(text string) []string { return []string{"slurm.exports", text} }

func TestSlurmPreemption(t *testing.T) {
	const (
		site = oneGPUNode + requeueing + "AccountingStorageEnforce=limits\n"
		qos  = "Name|Priority|Preempt|GraceTime|PreemptExemptTime\nnormal|10|low||\nhigh|1000|||\n"
	)
	pair := export("1 ann low 0 0 1000 20 1 4 n1", "2 bob normal 200 1000 1500 20 1 4 n1")
	three := export("1 ann high 0 0 1000 20 1 4 n1", "2 ann low 10 1000 1500 20 1 4 n1",
		"3 bob normal 20 1500 2000 20 1 4 n1", "4 cy high 30 2000 2500 20 1 4 n1")
	// Job 3 needs both nodes, and need not wait for job 2. Job 4 would delay it.
	planned := export("1 ann high 0 0 1000 17 1 4 n1", "2 ann low 0 0 9000 150 1 3 n2",
		"3 bob normal 10 1000 1500 20 2 8 n[1-2]", "4 cy high 20 1500 4500 50 1 1 n2")
	checkSlurmCases(t, []slurmCase{
		{"at once", site, pair, exports(qos + "low|0|||\n"), "1:7@n1 2:2@n1"},
		{"after a grace time", site, pair, exports(qos + "low|0||00:05:00|\n"), "1:10@n1 2:5@n1"},
		{"a partition's grace time is not for QOS", site + "PartitionName=p Nodes=ALL Default=YES GraceTime=300", pair,
			exports(qos + "low|0|||\n"), "1:7@n1 2:2@n1"},
		{"a partition's grace time", oneGPUNode + "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n" +
			"PartitionName=low Nodes=n1 GraceTime=300\nPartitionName=high Nodes=n1 PriorityTier=2",
			"id,submit,duration,gpus,queue\na,0,1000,4,low\nb,200,100,4,high", nil, "a:rejected b:5@n1"},
		{"a QOS is exempt for a time", site, pair, exports(qos + "low|0|||00:10:00\n"), "1:11@n1 2:6@n1"},
		{"even for none", site + "PreemptExemptTime=10", pair, exports(qos + "low|0|||00:00:00\n"), "1:7@n1 2:2@n1"},
		{"which counts from before the run", site, pair,
			append(exports(qos+"low|0|||00:10:00\n"), "workload.from", "100190"), "1:9@n1 2:4@n1"},
		{"a job goes ahead only of those that it may preempt", site + "PriorityWeightQOS=1000", three,
			exports(qos + "low|500|||\n"), "2:20@n1 3:15@n1 4:10@n1"},
		{"the room goes to whoever is first at the next pass",
			site + "PriorityWeightQOS=1000\nSchedulerType=sched/builtin",
			"id,submit,duration,gpus,qos\na,0,900,4,low\nb,200,100,4,normal\nc,201,500,4,high",
			exports(qos + "low|0|||\n"), "b:7@n1 c:2@n1"},
		{"backfill plans without the jobs that can be preempted", twoGPUNodes + requeueing, planned,
			exports("Name|Priority|Preempt|PreemptMode\nnormal|1|low|\nhigh|1||\nlow|1||\n"), "3:10@n1 4:15@n1"},
	})
}

func TestSlurmLimitsByType(t *testing.T) {
	const site = "NodeName=a CPUs=8 Gres=gpu:a100:4\nNodeName=l CPUs=8 Gres=gpu:l40:4\nAccountingStorageEnforce=limits"
	each := exports("Name|MaxTRESPU\nnormal|gres/gpu:a100=3,gres/gpu:l40=3\n")
	jobs := func(first, second string) string {
		return export("1 ann normal 0 0 1000 20 1 "+first+" a", "2 ann normal 10 1000 1500 20 1 "+second)
	}
	checkSlurmCases(t, []slurmCase{
		{"the same type", site, jobs("a100=2", "a100=2 a"), each, "2:10@a"},
		{"another type", site, jobs("a100=2", "l40=2 l"), each, "2:0@l"},
		{"a job that names no type counts once it runs", site, jobs("2", "a100=2 a"), each, "2:10@a"},
		{"but is not stopped", site, jobs("a100=2", "2 a"), each, "2:0@a"},
		{"for each job", site, "id,submit,duration,gpus,gpu_model\nx,0,9,2,A100\ny,0,9,2,L40",
			[]string{"slurm.max_gpus_by_type_per_job", "a100=1"}, "x:rejected y:0@l"},
	})
	s := fromTexts(t, site, jobs("2", "2 a"), "slurm.exports", "Name|MaxTRESPU\nnormal|gres/gpu:a100=some\n")
	if _, err := s.Simulate(context.Background(), Options{}); !input.IsBad(err) {
		t.Errorf("a limit that is no number gave %v", err)
	}
}

func TestSlurmReservations(t *testing.T) {
	const header = "JobID|Submit|Start|End|Timelimit|NNodes|NCPUS|NodeList|Reservation\n"
	const wide = header + "1|100000|100000|101000|20:00|2|4|n[1-2]|"
	const narrow = header + "1|100000|100000|101000|20:00|1|4|n2|"
	listed := func(from, flags, cores string) []string {
		return exports("ReservationName=r StartTime=" + from + " EndTime=105000\n   Nodes=n2 NodeCnt=1 Flags=" + flags +
			"\n" + cores + "   State=ACTIVE\n")
	}
	const past = "Name|NodeName|TimeStart|TimeEnd|Flags|TRES\nr|n2|99000|105000|MAINT|"
	checkSlurmCases(t, []slurmCase{
		{"its jobs keep to it", twoNodes, wide + "r", listed("99000", "", ""), "1:50@n1"},
		{"unless it is flexible", twoNodes, wide + "r", listed("99000", "FLEX", ""), "1:0@n1"},
		{"they still prefer it", twoNodes, narrow + "r", listed("99000", "FLEX", ""), "1:0@n2"},
		{"but need not wait for it", twoNodes, narrow + "r", listed("102000", "FLEX", ""), "1:0@n1"},
		{"nor take its nodes early from another", twoNodes, wide + "r",
			exports("ReservationName=first StartTime=99000 EndTime=103000 Nodes=n2\n\n" +
				"ReservationName=r StartTime=103000 EndTime=105000 Nodes=n2 Flags=FLEX\n"), "1:30@n1"},
		{"others keep out", twoNodes, wide, listed("99000", "FLEX", ""), "1:50@n1"},
		{"a few cores", twoNodes, wide, listed("99000", "", "     NodeName=n2 CoreIDs=0-1\n   TRES=cpu=2\n"), "1:0@n1"},
		{"most cores", twoNodes, wide, listed("99000", "", "     NodeName=n2 CoreIDs=0-6\n   TRES=cpu=7\n"), "1:50@n1"},
		{"from sacctmgr", twoNodes, wide, exports(past + "cpu=8\n"), "1:50@n1"},
		{"short titles", twoNodes, narrow + "r", exports("Name|NodeName|Start|End\nr|n2|99000|105000\n"), "1:0@n2"},
		{"a few cores from sacctmgr", twoNodes, wide, exports(past + "cpu=2\n"), "1:0@n1"},
		{"a job that lacks reserved nodes holds up no other", twoNodes + "SchedulerType=sched/builtin",
			wide + "\n2|100010|100010|100100|20:00|1|4|n1|", exports(past + "cpu=8\n"), "1:50@n1 2:0@n1"},
	})
	for export, want := range map[string]string{
		"Name|TRES|TimeStart|TimeEnd\nr|cpu=8|1|2\n":      "nodes are not listed",
		"NodeName|TimeStart|TimeEnd|Flags\nn2|1|2|FLEX\n": "names are not listed",
		"Name|NodeName|TimeStart\nr|n2|1\n":               "ends are not listed",
	} {
		_, err := fromTexts(t, twoNodes, wide, exports(export)...).Simulate(context.Background(), Options{})
		if !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", export, err)
		}
	}
	for export, unsure := range map[string]bool{
		"NodeName|TimeStart|TimeEnd\nn2|1|2\n": true, "NodeName|TimeStart|TimeEnd|Reason\nn2|1|2|disk\n": false,
	} {
		notes := played(t, fromTexts(t, twoNodes, wide, exports(export)...)).Notes
		if strings.Contains(strings.Join(notes, " "), "is read as outages") != unsure {
			t.Errorf("%q has the notes %q", export, notes)
		}
	}
}

func TestSlurmDrains(t *testing.T) {
	const event = "NodeName|TimeStart|TimeEnd|State\nn1|"
	// Job 2 would fit beside job 1, and really waited.
	jobs := export("1 ann normal 0 0 1000 20 1 2 n1", "2 ann normal 600 3000 5000 40 1 2 n1")
	checkSlurmCases(t, []slurmCase{
		{"it began before the last job left", oneGPUNode, jobs, exports(event + "101000|103000|DRAIN\n"), "2:30@n1"},
		{"but not if the node was idle", oneGPUNode, jobs, exports(event + "101100|103000|DRAIN\n"), "2:6@n1"},
		{"a node goes down at once", oneGPUNode, jobs, exports(event + "101000|103000|DOWN\n"), "2:6@n1"},
	})
}

func TestSlurmExclusiveNode(t *testing.T) {
	checkSlurmCases(t, []slurmCase{{
		"Exclusive=NODE", oneGPUNode + "PartitionName=p Nodes=ALL Default=YES Exclusive=NODE",
		"id,submit,duration,gpus\na,0,1000,1\nb,0,1000,1", nil, "a:0@n1 b:10@n1",
	}})
}

func TestSlurmSiteNotes(t *testing.T) {
	const (
		oneType  = "GresTypes=gpu\nNodeName=a Gres=gpu:t4:4\n"
		twoTypes = oneType + "NodeName=b Gres=gpu:h100:4\n"
	)
	for _, c := range []struct {
		conf, note string
		want       bool
	}{
		{oneType, "lacks gres/gpu,", true},
		{oneType + "AccountingStorageTRES=gres/gpu", "AccountingStorageTRES", false},
		{twoTypes + "AccountingStorageTRES=gres/gpu,gres/gpu:t4", "lacks gres/gpu:h100,", true},
		{twoTypes + "AccountingStorageTRES=gres/gpu,gres/gpu:T4,gres/gpu:h100", "AccountingStorageTRES", false},
		{oneType + "PreemptParameters=youngest_first", "not modelled: PreemptParameters=youngest_first", true},
		{oneType + "PartitionName=p Nodes=ALL Exclusive=USER", "not modelled: Exclusive=USER", true},
	} {
		notes := strings.Join(played(t, fromTexts(t, c.conf, "submit,duration,gpus\n0,1,1")).Notes, "\n")
		if strings.Contains(notes, c.note) != c.want {
			t.Errorf("%q: want %q to be %v in %s", c.conf, c.note, c.want, notes)
		}
	}
}

func TestSlurmPreemptsAgain(t *testing.T) {
	const qos = "Name|Priority|Preempt|GraceTime|PreemptExemptTime\nnormal|10|low,mid||\n"
	// The main loop preempts for the first task only, and backfill for the others.
	array := export("1 ann low 0 0 9000 150 1 4 n1", "2 ann low 0 0 9000 150 1 4 n2",
		"3_0 bob normal 100 100 1100 20 1 4 n1", "3_1 bob normal 100 100 1100 20 1 4 n2")
	// Job 2 is warned while job 1 is still exempt.
	exempt := export("1 ann low 0 0 9000 150 1 4 n1", "2 ann mid 0 0 9000 150 1 4 n2",
		"3 bob normal 100 100 1100 20 1 4 n1")
	checkSlurmCases(t, []slurmCase{
		{"the end of the pause starts no pass", twoGPUNodes + requeueing + "SchedulerParameters=sched_interval=3600",
			array, exports(qos + "low|0||00:05:00|\n"), "3_0:4@n1 3_1:4@n2"},
		{"a job that is already warned does not shield a lesser one", twoGPUNodes + requeueing, exempt,
			exports(qos + "low|0|||00:04:10\nmid|5||00:15:00|\n"), "3:2@n1"},
	})
}
