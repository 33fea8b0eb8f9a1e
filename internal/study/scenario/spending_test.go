package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

func checkSpending(t rapid.TB, res *result.Result) {
	u := res.CostByUse
	if !near(u.Work+u.PackingLoss+u.Starting+u.Idle+u.LostWork, *res.CostUSD) || u.LostWork < 0 {
		t.Fatalf("the parts %+v do not add up to %v", u, *res.CostUSD)
	}
	if *res.LeastCostUSD > *res.CostUSD {
		t.Fatalf("the bill of %v is below its bound of %v", *res.CostUSD, *res.LeastCostUSD)
	}
}

func TestTheBillIsSplitByUse(t *testing.T) {
	// A minute costs a dollar. The long job is stopped after 10 minutes, and has 4 more to do for that.
	s := withNodes(t, New(nil), "nodes: [{name: a, gpu: 4, cpu: 16, price: 60, max: 1}]")
	s = withJobs(t, s, "submit,duration,gpus,cpus\n0,60m,2,1\n12m,8m,1,16\n")
	res := observed(t, with(s, "policy", "srtf", "preemption.cost", "4m", "run.until", "idle"))
	want := &result.CostByUse{Work: 30 + 8, PackingLoss: 32, Starting: 2, Idle: 5 + 5.0/60, LostWork: 2}
	if diff := gocmp.Diff(want, res.CostByUse, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Error(diff)
	}
	if least := *res.LeastCostUSD; least < 30*0.99 || least > 38 {
		t.Errorf("the bound is %v, want the $30 of the long job's GPUs, and at most the work's $38", least)
	}
}

func TestPodsThatRunAheadAreChargedAsWork(t *testing.T) {
	// Each pod fills a node for 100 s, at a dollar a second. Two run at a time, and the fifth alone.
	s := onTwoNodes(t, clusterQueue("a", 20, "", ""), queuedJob{id: "a/five", duration: 100, pods: 5, gpus: 4})
	res := observed(t, with(s, "nodes.*.price", "3600"))
	want := &result.CostByUse{Work: 500, Idle: 100}
	if diff := gocmp.Diff(want, res.CostByUse, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Error(diff)
	}
}

// The bound of one run must hold for every other that does the same work.
func TestNoRunBeatsTheBoundOfAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawScaled(t, "cheapest")
		for i := range s.sources.BuiltIn.Cluster.Types {
			s.sources.BuiltIn.Cluster.Types[i].Speed = oneOf(t, "speed", 0, 0.5, 2)
		}
		first, _ := audited(t, s)
		second, _ := audited(t, with(s, "autoscaler", oneOf(t, "other", realAutoscalers...), "policy", "ray"))
		checkSpending(t, first)
		checkSpending(t, second)
		all := first.Jobs.Total
		sameWork := first.Jobs.Completed == all && second.Jobs.Completed == all
		if sameWork && *second.LeastCostUSD > *first.CostUSD*(1+1e-6) {
			t.Fatalf("a bill of %v is below the bound of %v", *first.CostUSD, *second.LeastCostUSD)
		}
	})
}

func TestKarpentersEvictionsAreLostWork(t *testing.T) {
	c := drawCloudCase(7, true)
	res := observed(t, with(c.scenario(t), "autoscaler", "karpenter"))
	checkSpending(t, res)
	if res.Preemptions == 0 || res.CostByUse.LostWork == 0 {
		t.Errorf("%d evictions lost $%v", res.Preemptions, res.CostByUse.LostWork)
	}
}

// Up to an instant, cheapest decides the same whatever arrives later, and however long the jobs then running last.
func TestCheapestNeverSeesTheFuture(t *testing.T) {
	for _, seed := range []uint64{3, 5, 9, 14, 17} {
		c := drawCloudCase(seed, false)
		play := func() *result.Result { return observed(t, with(c.scenario(t), "autoscaler", "cheapest")) }
		before := play()
		records := before.Detail.Records
		cut := before.Detail.Spec(len(records) / 2).Submit
		rows := strings.SplitAfter(c.jobs, "\n")
		for i := range records {
			cells, spec := strings.Split(rows[i+1], ","), before.Detail.Spec(i)
			if records[i].End > cut {
				cells[1] = fmt.Sprint(3 * spec.Duration.Seconds())
			}
			rows[i+1] = strings.Join(cells, ",")
			if spec.Submit > cut && i%2 == 0 {
				rows[i+1] = fmt.Sprintf("%s,60,16,4,64Gi\n", cells[0])
			}
		}
		c.jobs = strings.Join(rows, "")
		after := play()
		upTo := func(res *result.Result, end model.Time) []result.ScalingEvent {
			return slices.DeleteFunc(slices.Collect(res.Detail.ScalingLog),
				func(ev result.ScalingEvent) bool { return ev.Time > end })
		}
		if diff := gocmp.Diff(upTo(before, cut), upTo(after, cut)); diff != "" || *before.CostUSD == *after.CostUSD {
			t.Errorf("%s: the bills are %v and %v, and the decisions differ by:\n%s",
				c.sketch, *before.CostUSD, *after.CostUSD, diff)
		}
	}
}

func TestTheBoundLeavesOutJobsThatAPolicyResized(t *testing.T) {
	s := withNodes(t, New(nil), "nodes: [{name: a, gpu: 8, price: 8, count: 1, max: 1}]")
	s = withJobs(t, s, "submit,duration,gpus,instances\n0,8h,1,2\n")
	asAsked := observed(t, with(s, "policy", "fifo"))
	// On all eight GPUs the job takes far more GPU-hours than the 16 that it needs.
	grown := observed(t, with(s, "policy", "elasticflow", "elasticflow.scaling", "0.5"))
	if grown.JCT.Mean >= asAsked.JCT.Mean || *grown.LeastCostUSD > asAsked.CostByUse.Work {
		t.Errorf("in %v s the bound is $%v, but the work can be done for $%v",
			grown.JCT.Mean, *grown.LeastCostUSD, asAsked.CostByUse.Work)
	}
}
