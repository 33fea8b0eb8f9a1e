package scenario

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
)

func TestHeldJobsAreNoDemandAndHideNobodyElses(t *testing.T) {
	const (
		nodes   = "nodes: [{name: n, gpu: 8, count: 1, max: 20, price: 1}]"
		header  = "id,submit,duration,gpus,user,account,time_limit\n"
		running = header + "a0,0,10h,8,alice,x,11h\n"
	)
	backlog := func(jobs int) string { return strings.Repeat("a,2,1h,8,alice,x,2h\n", jobs) }
	for _, c := range []struct {
		name, jobs, limit, value string
		launches                 int
	}{
		{"a held job is first in its class", running + backlog(1), "max_gpus_per_user", "8", 1},
		{"jobs that could each run, but not together", running + backlog(6), "max_gpus_per_user", "8", 1},
		{"room for two more under the limit", running + backlog(6), "max_jobs_per_user", "3", 3},
		{"an account's limit", running + backlog(6), "account.x.max_gpus", "16", 2},
		{"a long queue", running + backlog(300), "max_gpus_per_user", "8", 1},
	} {
		for _, autoscaler := range realAutoscalers {
			t.Run(fmt.Sprint(c.name, "/", autoscaler), func(t *testing.T) {
				res := played(t, fromTexts(t, nodes, c.jobs+"b,600,1h,8,bob,y,2h", "autoscaler", autoscaler,
					"policy", "slurm", "slurm.timings", "1", "slurm."+c.limit, c.value))
				if res.Jobs.Completed != res.Jobs.Total || res.NodesLaunched["n"] != c.launches {
					t.Errorf("launched %v for %+v, want %d nodes", res.NodesLaunched, res.Jobs, c.launches)
				}
				records := res.Detail.Records
				if wait := records[len(records)-1].Wait; wait < 2*model.Minute || wait > 3*model.Minute {
					t.Errorf("bob waited %v, want the two minutes in which a node starts", wait)
				}
			})
		}
	}
}
