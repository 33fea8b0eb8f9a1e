package scenario

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

func gaveUp(t *rapid.T, s *Scenario) string {
	res, err := s.Simulate(context.Background(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range res.Dropped {
		if strings.Contains(d.Reason, "still waiting") {
			return d.Example + ": " + d.Reason
		}
	}
	return ""
}

// If an autoscaler serves each job when that is all there is, it must serve them together.
func TestOtherWorkDoesNotMakeAnAutoscalerGiveUp(t *testing.T) {
	for _, name := range realAutoscalers {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := with(drawScaled(t, name), "policy", oneOf(t, "order", "fifo", "easy", "sjf", "srtf", "ray", "slurm"))
			for i := range s.sources.BuiltIn.Cluster.Types {
				s.sources.BuiltIn.Cluster.Types[i].SoldOut = nil
			}
			w := s.sources.BuiltIn.Workload
			all := slices.DeleteFunc(w.Jobs, func(j model.Job) bool { return j.Duration == model.Never || j.Extra != nil })
			w.Jobs = all
			if len(all) == 0 {
				t.Skip()
			}
			why := gaveUp(t, s)
			for i := 0; i < len(all) && why != ""; i++ {
				if w.Jobs = all[i : i+1]; gaveUp(t, s) != "" {
					return
				}
			}
			if why != "" {
				t.Fatal(why)
			}
		}))
	}
}
