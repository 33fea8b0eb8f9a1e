package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/control/catalog"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

func TestElasticFlowOnItsReferenceTrace(t *testing.T) {
	base := with(New(nil), "workload", testkit.Data(t, "recorded", "elasticflow", "elasticVpollux_e.csv"),
		"workload.throughputs", testkit.Data(t, "recorded", "elasticflow",
			"throughputs_T4"), "nodes.t4.count", "16", "nodes.t4.gpu", "4", "policy", "ElasticFlow")
	slots := []string{"elasticflow.slot", "60s"}
	joint := append(slices.Clone(slots), "elasticflow.joint_admission", "true")
	for _, c := range []struct {
		name      string
		settings  []string
		low, high int
		noneLate  bool
	}{
		{"default", nil, 165, 179, true},
		{"slots", slots, 160, 179, true},
		{"slots and joint admission", joint, 144, 160, true},
		{"as the artifact", append(slices.Clone(joint), "elasticflow.overheads", "true"), 142 - 8, 142 + 8, false},
		{"edf", []string{"policy", "edf"}, 23 - 4, 23 + 4, false},
	} {
		res := simulate(t, base, c.settings...)
		t.Logf("%s: %d deadlines met, %d admitted", c.name, res.DeadlinesMet, res.Jobs.Completed)
		if res.DeadlinesMet < c.low || res.DeadlinesMet > c.high ||
			c.noneLate && res.DeadlinesMet != res.Jobs.Completed {
			t.Errorf("%s: want %d to %d deadlines met, with none late: %v", c.name, c.low, c.high, c.noneLate)
		}
	}
}

func powerOfTwoJobs(t *rapid.T) *Scenario {
	w, now := &model.Workload{}, model.Time(0)
	var requests model.Requests
	for i := range 60 {
		now += oneOf[model.Time](t, "gap", 0, 5, 60) * model.Second
		gpus := oneOf[model.Amount](t, "gpus", 1, 1, 2, 4, 8, 16) * model.One
		w.Jobs = append(w.Jobs, model.Job{ID: fmt.Sprint(i), Submit: now, Owner: model.Nobody,
			Duration: model.Time(rapid.IntRange(10, 900).Draw(t, "duration")) * model.Second,
			Request: requests.Intern(model.Request{
				Total: true, Bundles: []model.Bundle{{Count: 1, Resources: model.Resources{GPU: gpus}}},
			})})
	}
	return with(New(nil).WithDocument(&model.Document{Workload: w}), "nodes.n.count", "4", "nodes.n.gpu", "8",
		"policy", "elasticflow")
}

func TestElasticFlowKeepsItsPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		res, _ := audited(t, with(powerOfTwoJobs(t), "workload.deadlines", "0.5-3",
			"elasticflow.scaling", oneOf(t, "scaling", "0", "0.8"), "elasticflow.slot", oneOf(t, "slot", "0", "60s")))
		if res.DeadlinesMet != res.Jobs.Completed {
			t.Fatalf("%d jobs were admitted but %d met their deadline", res.Jobs.Completed, res.DeadlinesMet)
		}
	})
}

func TestBuddyPlacementLeavesNoJobWaitingOnFragmentation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		res, _ := audited(t, powerOfTwoJobs(t))
		if hours := res.WaitByCause[model.Fragmented].Amount; hours > 0 || res.Jobs.Completed != res.Jobs.Total {
			t.Fatalf("%v job-hours of waiting on fragmentation; %+v", hours, res.Jobs)
		}
	})
}

func TestSpeedsMovesAndDeadlinesKeepTheBooks(t *testing.T) {
	for _, name := range simulatedPolicies() {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			audited(t, with(drawScenario(t), "policy", name, "rescheduler", "true", "rescheduler.interval", "1m",
				"nodes.type0.speed", oneOf(t, "speed", "0.4", "2"), "speed.spread", "1-2", "rp.timeout", "45s",
				"workload.deadlines", "0.8-3", "elasticflow.scaling", "0.8",
				"elasticflow.overheads", oneOf(t, "overheads", "false", "true")))
		}))
	}
}

func TestRPKeepsItsTiersUnderEveryPlacement(t *testing.T) {
	const nodes = "nodes: [{name: a, count: 2, gpu: 8, gpu_model: a100}, {name: t, count: 2, gpu: 8, gpu_model: t4}]"
	for job, want := range map[string]string{
		"gpus: 0.25": "@t-", "gpus: 0.25, instances: 2": "@t-", "bundles: [{GPU: 1}]": "@t-",
		"gpus: 2, instances: 2": "@a-",
	} {
		for _, placement := range catalog.All.Placements.Names() {
			s := fromTexts(t, nodes, "jobs: [{duration: 100, "+job+"}]", "policy", "rp", "placement", placement)
			if got := outline(played(t, s)); !strings.Contains(got, want) {
				t.Errorf("%s under %s: got %s, want %s", job, placement, got, want)
			}
		}
	}
}
