package site

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

const (
	accounts = 40
	firstID  = 1000
	epoch    = 1735689600 // the first second of 2025
)

// Write saves the site in two forms: slurm.conf, assoc.txt and sacct.txt, whose starts and nodes are made up;
// and cluster.yaml and jobs.csv. cloud.yaml has the same nodes, autoscaled from none.
// kueue.yaml has quotas for the jobs of jobs.csv, and nodepools.yaml buys them nodes from instance_types.json.
func (s *Site) Write(dir string) error {
	files := []struct {
		name  string
		write func(io.Writer)
	}{
		{"slurm.conf", s.slurmConf},
		{"assoc.txt", s.associations},
		{"sacct.txt", s.sacct},
		{"cluster.yaml", func(w io.Writer) { s.cluster(w, "count: %d") }},
		{"cloud.yaml", func(w io.Writer) { s.cluster(w, "count: 0, max: %d") }},
		{"jobs.csv", s.table},
		{"kueue.yaml", s.quotas},
		{"nodepools.yaml", nodePools},
		{"instance_types.json", instanceTypes},
	}
	for _, file := range files {
		var text bytes.Buffer
		file.write(&text)
		if err := os.WriteFile(filepath.Join(dir, file.name), text.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func account(user int) string { return fmt.Sprintf("lab%02d", user%accounts) }

func seconds(t model.Time) int64 { return int64(t / model.Second) }

func hosts(t *nodeType, first, count int) string {
	if count == 1 {
		return fmt.Sprintf("%s-%05d", t.name, first)
	}
	return fmt.Sprintf("%s-[%05d-%05d]", t.name, first, first+count-1)
}

func slurmTime(t model.Time) string {
	return fmt.Sprintf("%d-%02d:%02d:%02d", t/model.Day, t/model.Hour%24, t/model.Minute%60, t/model.Second%60)
}

func (s *Site) slurmConf(w io.Writer) {
	fmt.Fprint(w, `ClusterName=site
SchedulerType=sched/backfill
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
SchedulerParameters=bf_window=10080,bf_resolution=300,bf_max_job_test=1000,bf_continue
PriorityType=priority/multifactor
PriorityDecayHalfLife=7-0
PriorityWeightFairshare=100000
PriorityWeightAge=10000
PriorityWeightJobSize=5000
`)
	members := map[string][]string{}
	for _, t := range nodeTypes {
		names := hosts(t, 1, s.count(t))
		members[t.partition] = append(members[t.partition], names)
		fmt.Fprintf(w, "NodeName=%s CPUs=%d RealMemory=%d", names, t.cpus, t.gib*1024)
		if t.gpus > 0 {
			fmt.Fprintf(w, " Gres=gpu:%s:%d", t.name, t.gpus)
		}
		fmt.Fprintln(w)
	}
	for _, partition := range []string{"cpu", "gpu", "small"} {
		nodes := strings.Join(members[partition], ",")
		fmt.Fprintf(w, "PartitionName=%s Nodes=%s MaxTime=7-0 State=UP\n", partition, nodes)
	}
}

func (s *Site) associations(w io.Writer) {
	fmt.Fprintln(w, "Account|User|ParentName|Share\nroot|||1")
	for user := range min(s.size.Users, accounts) {
		fmt.Fprintf(w, "%s||root|100\n", account(user))
	}
	for user := range s.size.Users {
		fmt.Fprintf(w, "%s|u%d||1\n", account(user), user)
	}
}

func (s *Site) sacct(w io.Writer) {
	fmt.Fprintln(w, "JobID|JobIDRaw|User|Account|Partition|QOS|State|Submit|Eligible|Start|End|"+
		"Elapsed|Timelimit|NNodes|ReqTRES|AllocTRES|NodeList")
	for i, j := range s.jobs {
		id := fmt.Sprint(firstID + i)
		if j.inArray {
			id = fmt.Sprintf("%d_%d", firstID+i-j.task, j.task)
		}
		asked, given := j.tres()
		at := epoch + seconds(j.submit)
		nodes := hosts(j.on, s.between(1, s.count(j.on)-j.nodes+1), j.nodes)
		fmt.Fprintf(w, "%s|%d|u%d|%s|%s|normal|COMPLETED|%d|%d|%d|%d|%s|%s|%d|%s|%s|%s\n",
			id, firstID+i, j.user, account(j.user), j.on.partition, at, at, at+1, at+1+seconds(j.run),
			slurmTime(j.run), slurmTime(j.limit), j.nodes, asked, given, nodes)
	}
}

func (r request) tres() (asked, given string) {
	asked = fmt.Sprintf("cpu=%d,mem=%dM,node=%d", r.cpus*r.nodes, r.mib*r.nodes, r.nodes)
	if r.gpus == 0 {
		return asked, asked
	}
	asked += fmt.Sprintf(",gres/gpu=%d", r.gpus*r.nodes)
	given = asked + fmt.Sprintf(",gres/gpu:%s=%d", r.on.name, r.gpus*r.nodes)
	if r.namesType {
		return given, given
	}
	return asked, given
}

func (s *Site) cluster(w io.Writer, countFormat string) {
	fmt.Fprintln(w, "nodes:")
	for _, t := range nodeTypes {
		fmt.Fprintf(w, "  - {name: %s, "+countFormat+", cpu: %d, memory: %dGi, ", t.name, s.count(t), t.cpus, t.gib)
		if t.gpus > 0 {
			fmt.Fprintf(w, "gpu: %d, gpu_model: %s, ", t.gpus, t.name)
		}
		fmt.Fprintf(w, "price: %g, queues: [%s]}\n", t.price, t.partition)
	}
}

func (s *Site) table(w io.Writer) {
	fmt.Fprintln(w, "id,submit,duration,gpus,cpus,memory,instances,gpu_model,queue,user,account,time_limit")
	for i, j := range s.jobs {
		gpuModel := ""
		if j.namesType && j.gpus > 0 {
			gpuModel = j.on.name
		}
		fmt.Fprintf(w, "%d,%d,%d,%d,%d,%dMi,%d,%s,%s,u%d,%s,%d\n", firstID+i, seconds(j.submit), seconds(j.run),
			j.gpus, j.cpus, j.mib, j.nodes, gpuModel, j.on.partition, j.user, account(j.user), seconds(j.limit))
	}
}

// quotas shares the GPUs among 20 ClusterQueues of one cohort, which borrow and reclaim. Each account is a namespace.
func (s *Site) quotas(w io.Writer) {
	const queues = 20
	const object = "---\napiVersion: kueue.x-k8s.io/v1beta2\nkind: %s\nmetadata: {%s}\nspec: {%s}\n"
	gpus := 0
	for _, t := range nodeTypes {
		gpus += t.gpus * s.count(t)
	}
	fmt.Fprintf(w, object, "ResourceFlavor", "name: any", "")
	for i := range queues {
		fmt.Fprintf(w, object, "ClusterQueue", fmt.Sprint("name: team", i), fmt.Sprintf(
			"cohortName: site, namespaceSelector: {}, preemption: {reclaimWithinCohort: Any}, resourceGroups: [{"+
				"coveredResources: [cpu, memory, nvidia.com/gpu], flavors: [{name: any, resources: [{name: cpu, "+
				"nominalQuota: 1M}, {name: memory, nominalQuota: 1Pi}, {name: nvidia.com/gpu, nominalQuota: %d}]}]}]",
			gpus/queues))
	}
	for i := range accounts {
		for _, partition := range []string{"cpu", "gpu", "small"} {
			fmt.Fprintf(w, object, "LocalQueue", "name: "+partition+", namespace: "+account(i),
				fmt.Sprint("clusterQueue: team", i%queues))
		}
	}
}
