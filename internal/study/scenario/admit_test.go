package scenario

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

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

func TestAJobThatNoNodeCanBeBoughtForDoesNotUseUpALimit(t *testing.T) {
	const jobs = "id,submit,duration,gpus,gpu_model,user,account,time_limit\n" +
		"c,0,10h,8,a100,carol,y,11h\na,2,1h,8,a100,alice,x,2h\n"
	for name, a100 := range map[string]string{
		"at its maximum": "max: 1", "fixed": "max: 0", "sold out": "max: 2, sold_out: 0..never",
	} {
		nodes := "nodes: [{name: big, gpu: 8, gpu_model: a100, count: 1, price: 8, " + a100 + "}, " +
			"{name: small, gpu: 8, gpu_model: t4, count: 0, max: 5, price: 1}]"
		for _, autoscaler := range realAutoscalers {
			for _, submit := range []string{"2", "600"} { // with the job that is stuck, and after it
				t.Run(name+"/"+autoscaler+"/"+submit, func(t *testing.T) {
					bobs := strings.Repeat("b,"+submit+",1h,8,t4,bob,x,2h\n", 2)
					res := played(t, fromTexts(t, nodes, jobs+bobs, "autoscaler", autoscaler,
						"policy", "slurm", "slurm.timings", "1", "slurm.account.x.max_gpus", "8"))
					if wait := res.Detail.Records[2].Wait; wait > 3*model.Minute || res.NodesLaunched["small"] != 1 {
						t.Errorf("bob waited %v and %v were launched, want one node at once", wait, res.NodesLaunched)
					}
				})
			}
		}
	}
}

func TestLimitsUnderAnAutoscalerKeepTheBooks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawFaults(t, drawScaled(t, oneOf(t, "autoscaler", realAutoscalers...)))
		limit := oneOf(t, "limit", "max_jobs", "max_jobs_per_user", "max_gpus")
		audited(t, with(s, "policy", "slurm", "slurm.timings", "1", "slurm."+limit, oneOf(t, "most", "1", "2", "8")))
	})
}

func TestAJobThatWasStuckGetsItsTurnBack(t *testing.T) {
	const nodes = `nodes:
- {name: big, gpu: 8, gpu_model: a100, count: 0, max: 2, sold_out: 0..10m}
- {name: small, gpu: 8, gpu_model: t4, count: 0, max: 5, startup_delay: 15m, idle_timeout: 1m}`
	jobs := "id,submit,duration,gpus,gpu_model,account\nfirst,0,1h,8,a100,x\n" + strings.Repeat("b,598,1h,8,t4,x\n", 24)
	res := played(t, fromTexts(t, nodes, jobs, "policy", "slurm", "slurm.timings", "1",
		"slurm.account.x.max_gpus", "8"))
	if wait := res.Detail.Records[0].Wait; wait > 13*model.Minute {
		t.Errorf("the first job waited %v, though its type was sold out for ten minutes", wait)
	}
}

func TestLimitsAndAutoscalersComeToRest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScaled(t, oneOf(t, "autoscaler", realAutoscalers...))
		s = with(s, "policy", "slurm", "slurm."+oneOf(t, "limit", "max_jobs", "max_jobs_per_user"),
			oneOf(t, "most", "1", "3"))
		res, _ := audited(t, s)
		checkLimits(t, s, res)
	})
}
