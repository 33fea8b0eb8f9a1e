package rehearse_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"testing"

	"github.com/rehearse/rehearse"
	"github.com/rehearse/rehearse/policy"
)

func scalingCluster() *rehearse.Scenario {
	return rehearse.New().Set("nodes.worker.cpu", "4").Set("nodes.worker.max", "10").Set("nodes.worker.price", "3.6").
		Set("policy", "ray").Set("autoscaler", "ray-v1")
}

func ExampleSimulation() {
	sim, err := scalingCluster().Start()
	if err != nil {
		log.Fatal(err)
	}
	submit := func(w rehearse.Work) {
		if err := sim.Submit(w); err != nil {
			log.Fatal(err)
		}
	}
	// When the first task ends, it submits a placement group.
	submit(rehearse.Work{ID: "prepare", Duration: 60, Resources: rehearse.Resources{"CPU": 1}})
	sim.OnFinish(func(j policy.Job) {
		if j.ID == "prepare" {
			submit(rehearse.Work{
				Duration: 100, Strategy: "STRICT_SPREAD", Bundles: []rehearse.Resources{{"CPU": 2}, {"CPU": 2}},
			})
		}
	})

	for sim.Step() {
		s := sim.Snapshot()
		fmt.Printf("%3.0f s: %d connected, %d pending, %d queued, $%.2f\n", s.Time, s.Connected["worker"],
			s.Pending["worker"], s.Queued, *s.CostUSD)
	}
	result, err := sim.Finish(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Jobs.Completed, "completed")
	// Output:
	//   0 s: 0 connected, 1 pending, 1 queued, $0.00
	//   5 s: 0 connected, 1 pending, 1 queued, $0.01
	// 120 s: 1 connected, 0 pending, 0 queued, $0.12
	// 180 s: 1 connected, 1 pending, 1 queued, $0.18
	// 185 s: 1 connected, 1 pending, 1 queued, $0.19
	// 300 s: 2 connected, 0 pending, 0 queued, $0.42
	// 400 s: 2 connected, 0 pending, 0 queued, $0.62
	// 2 completed
}

func start(t *testing.T, s *rehearse.Scenario) *rehearse.Simulation {
	sim, err := s.Start()
	if err != nil {
		t.Fatal(err)
	}
	return sim
}

func TestAStartCallbackCanSubmitAndRequest(t *testing.T) {
	sim := start(t, scalingCluster().Set("run.until", "idle"))
	actor, started := rehearse.Work{Duration: math.Inf(1), Resources: rehearse.Resources{"CPU": 1}}, 0
	sim.OnStart(func(policy.Job) {
		var err error
		started++
		if started < 3 {
			err = sim.Submit(actor)
		} else {
			err = sim.RequestResources(rehearse.Resources{"CPU": 4}, rehearse.Resources{"CPU": 4})
		}
		if err != nil {
			t.Error(err)
		}
	})
	if err := sim.Submit(actor); err != nil {
		t.Fatal(err)
	}
	res, err := sim.Finish(context.Background())
	if err != nil || res.Jobs.Running != 3 || res.Makespan != 120 || sim.Snapshot().Connected["worker"] != 2 {
		t.Fatalf("got %+v, %v and %+v", res, err, sim.Snapshot())
	}
	if sim.Submit(actor) == nil {
		t.Error("a finished simulation took more work")
	}
}

func TestSubmitRefusesBadWork(t *testing.T) {
	sim := start(t, scalingCluster())
	for _, w := range []rehearse.Work{
		{Duration: -1}, {Duration: math.NaN()}, {Delay: math.Inf(1)}, {Strategy: "TIGHT"},
		{Resources: rehearse.Resources{"CPU": math.NaN()}}, {Resources: rehearse.Resources{"GPU": 1.5}},
		{Resources: rehearse.Resources{"CPU": 1}, Bundles: []rehearse.Resources{{"CPU": 1}}},
	} {
		if err := sim.Submit(w); !rehearse.IsBadInput(err) {
			t.Errorf("%+v: got %v", w, err)
		}
	}
}

func TestACallbackThatStepsFailsTheRun(t *testing.T) {
	sim := start(t, scalingCluster())
	sim.OnStart(func(policy.Job) { sim.Step() })
	if err := sim.Submit(rehearse.Work{Duration: 1}); err != nil {
		t.Fatal(err)
	}
	if _, err := sim.Finish(context.Background()); err == nil {
		t.Error("got no error")
	}
}

func TestStartAndRunAgreeUnderSlurm(t *testing.T) {
	s, err := rehearse.Load("testdata/scenario_v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	s = s.Set("policy", "slurm").Set("slurm.timings", "5")
	whole, err := s.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	sim, err := s.Start()
	if err != nil {
		t.Fatal(err)
	}
	stepped, err := sim.Finish(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if whole.Wait != stepped.Wait || whole.Makespan != stepped.Makespan {
		t.Errorf("Run gives %+v, and Start %+v", whole.Wait, stepped.Wait)
	}
}
