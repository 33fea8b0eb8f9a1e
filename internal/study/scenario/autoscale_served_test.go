package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/model"
)

func withNodes(t testing.TB, s *Scenario, yaml string) *Scenario {
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return with(s, "cluster", path)
}

func TestTheHeadOfTheQueueGetsItsNodesFirst(t *testing.T) {
	s := withJobs(t, withNodes(t, New(nil), "nodes: [{name: a100, gpu: 8, price: 30, max: 3}]"),
		"id,submit,duration,gpus,instances,strategy\nbig,0,1h,8,3,PACK\nsmall,0,10m,1,2,STRICT_SPREAD\n")
	// Ray's v2 launches the three nodes in three rounds, 5 s apart.
	for autoscaler, makespan := range map[string]float64{"ray-v1": 4320, "ray-v2": 4330, "cheapest": 4320} {
		res := observed(t, with(s, "autoscaler", autoscaler))
		if res.Jobs.Completed != 2 || res.Makespan != makespan {
			t.Errorf("%s: jobs %+v in %v s, want 2 completed in %v s", autoscaler, res.Jobs, res.Makespan, makespan)
		}
	}
}

// Each gang fits the limits on its own, so whatever the order all must run.
// Karpenter is left out: it knows no gangs, and keeps the nodes that it has chosen for a part of one.
func TestOtherWorkDoesNotMakeAnAutoscalerGiveUp(t *testing.T) {
	for _, name := range []string{"ray-v1", "ray-v2", "cheapest"} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			most := rapid.IntRange(2, 5).Draw(t, "max")
			price := &model.Price{PerHour: 1}
			withGPUs := model.Resources{CPU: 8 * model.One, GPU: 8 * model.One}
			c := &model.Cluster{Types: []model.NodeType{
				{Name: "gpu", Max: most, Price: price, Resources: withGPUs},
				{Name: "cpu", Max: most, Price: price, Resources: model.Resources{CPU: 32 * model.One}},
			}}
			w, now := &model.Workload{}, model.Time(0)
			for i := range rapid.IntRange(2, 6).Draw(t, "jobs") {
				now += oneOf(t, "gap", 0, 0, model.Minute)
				size := oneOf(t, "size", model.Resources{GPU: 8 * model.One}, model.Resources{GPU: model.One},
					model.Resources{CPU: 32 * model.One}, model.Resources{CPU: 12 * model.One})
				w.Jobs = append(w.Jobs, model.Job{
					ID: fmt.Sprint(i), Submit: now, Duration: 10 * model.Minute, Owner: model.Nobody,
					Request: &model.Request{
						Strategy: oneOf(t, "strategy", model.Pack, model.StrictSpread, model.Spread),
						Bundles:  []model.Bundle{{Resources: size, Count: rapid.IntRange(1, most).Draw(t, "bundles")}},
					},
				})
			}
			policies := []string{"fifo", "easy", "sjf"}
			// Ray's v1 launches for parts of gangs, so where no job goes first each may keep a part of max_workers.
			if name != "ray-v1" {
				policies = append(policies, "srtf", "ray", "slurm", "kubernetes")
			}
			s := New(nil).WithDocument(&model.Document{Cluster: c, Workload: w})
			res, _ := audited(t, with(s, "autoscaler", name,
				"autoscaler.max_workers", fmt.Sprint(most+oneOf(t, "spare", 0, 1, 100)),
				"policy", oneOf(t, "policy", policies...)))
			if len(res.Dropped) > 0 {
				t.Fatalf("%+v", res.Dropped)
			}
		}))
	}
}
