// This program uses every exported name of the first release. See README.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math"
	"os"

	"github.com/rehearse/rehearse"
	"github.com/rehearse/rehearse/backend"
	"github.com/rehearse/rehearse/policy"
)

var ctx = context.Background()

func main() {
	scenario := must(rehearse.Load("scenario.yaml"))
	runs(scenario)
	ownRules(scenario)
	storedFiles(scenario)
	simulation()
	trialQueue()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func show(name string, r *rehearse.Result) {
	var jobs rehearse.Fates = r.Jobs
	fmt.Printf("%s: %d jobs, %d completed, %d running, %d unschedulable, %d rejected\n",
		name, jobs.Total, jobs.Completed, jobs.Running, jobs.Unschedulable, jobs.Rejected)
	for _, s := range []rehearse.Summary{r.Wait, r.JCT} {
		fmt.Printf("  mean %.3f, median %.3f, p95 %.3f, max %.3f\n", s.Mean, s.P50, s.P95, s.Max)
	}
	fmt.Printf("  makespan %.3f, allocation %.6f, fragmentation %.6f, %d preemptions, %d deadlines met, $%.4f\n",
		r.Makespan, r.GPUAllocation, r.Fragmentation, r.Preemptions, r.DeadlinesMet, *r.CostUSD)
}

func runs(s *rehearse.Scenario) {
	result := must(s.Run(ctx))
	show("the scenario", result)
	fmt.Println("notes:", result.Notes)
	for record := range result.Records() {
		if record.Wait > result.Wait.P95 {
			showRecord(record)
		}
	}
	for _, key := range []string{"wait_s.p95", "fragmentation_by_cause.slivers", "no.such.figure"} {
		value, ok := result.Figure(key)
		fmt.Printf("%s: %.6f %v\n", key, value, ok)
	}

	vary := []rehearse.Vary{{Key: "policy", Values: []string{"fifo", "srtf"}}}
	var outcomes []rehearse.Outcome = must(s.Compare(ctx, vary, 1, 2))
	for _, o := range outcomes {
		show(fmt.Sprint(o.Settings, " seed ", o.Seed), o.Result)
	}

	_, err := s.Set("policy", "no-such-policy").Run(ctx)
	fmt.Println("bad input:", rehearse.IsBadInput(err), rehearse.IsBadInput(errors.New("another error")))
}

func showRecord(r rehearse.JobRecord) {
	fmt.Printf("job %s %s: submit %.3f, start %.3f, end %.3f, wait %.3f, %d preemptions\n",
		r.ID, r.State, r.Submit, r.Start, r.End, r.Wait, r.Preemptions)
}

// leastWork and tightest implement the interfaces with methods of their own.
type (
	leastWork struct{}
	tightest  struct{}
)

func (leastWork) Rank(j policy.Job) float64 { return j.Resources.GPU * j.Duration }

func (tightest) Score(bundle policy.Resources, n policy.Node) float64 {
	return (bundle.GPU-n.Free.GPU)/n.Capacity.GPU + bundle.CPU/n.Free.CPU + bundle.Memory/n.Free.Memory
}

func ownRules(s *rehearse.Scenario) {
	var order policy.Order = leastWork{}
	var placement policy.Placement = tightest{}
	show("types", must(s.WithOrder(order).WithPlacement(placement).Run(ctx)))

	byLimit := policy.OrderFunc(func(j policy.Job) float64 { return j.TimeLimit })
	byKind := policy.PlacementFunc(func(_ policy.Resources, n policy.Node) float64 {
		if n.Type == "t4" && n.GPUModel == "t4" {
			return float64(100 + n.Index)
		}
		return float64(n.Bundles - n.IdleGPUs)
	})
	show("functions", must(s.WithSkippingOrder(byLimit).WithPlacement(byKind).Run(ctx)))
	fmt.Println(byLimit.Rank(policy.Job{TimeLimit: 60}), byKind.Score(policy.Resources{}, policy.Node{Bundles: 2}))
}

func storedFiles(s *rehearse.Scenario) {
	var stored, copied rehearse.Result
	check(stored.UnmarshalJSON(must(os.ReadFile("result.json"))))
	show("the stored result", &stored)
	check(json.Unmarshal(must(stored.MarshalJSON()), &copied))
	fmt.Println(copied.Figure("fragmentation_by_cause.slivers"))

	show("the stored weights", must(s.Set("placement", "drr").Set("drr.weights", "drr-weights.json").Run(ctx)))
}

func simulation() {
	s := rehearse.New().Set("nodes.worker.cpu", "4").Set("nodes.worker.max", "10").Set("nodes.worker.price", "3.6").
		Set("policy", "ray").Set("autoscaler", "ray-v2")
	var sim *rehearse.Simulation = must(s.Start())
	pair := []rehearse.Resources{{"CPU": 3}, {"CPU": 3}}
	sim.OnStart(func(j policy.Job) {
		fmt.Printf("start of %s: %q %q, priority %d, submit %v, deadline %v, %d bundles, %v CPU\n",
			j.ID, j.Queue, j.User, j.Priority, j.Submit, j.Deadline, j.Bundles, j.Resources.CPU)
	})
	sim.OnFinish(func(j policy.Job) {
		if j.ID == "prepare" {
			check(sim.Submit(rehearse.Work{Delay: 10, Duration: 100, Strategy: "STRICT_SPREAD", Bundles: pair}))
		}
	})
	check(sim.Submit(rehearse.Work{ID: "prepare", Duration: 60, Resources: rehearse.Resources{"CPU": 1}}))
	check(sim.Submit(rehearse.Work{ID: "actor", Duration: math.Inf(1), Resources: rehearse.Resources{"CPU": 1}}))
	check(sim.RequestResources(rehearse.Resources{"CPU": 4}))
	for sim.Step() {
		var now rehearse.Snapshot = sim.Snapshot()
		fmt.Printf("%v s: connected %v, pending %v, %d queued, %d running, $%.4f\n",
			now.Time, now.Connected, now.Pending, now.Queued, now.Running, *now.CostUSD)
	}
	show("the simulation", must(sim.Finish(ctx)))
}

func trialQueue() {
	withoutTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	options := backend.Options{
		MaxConcurrency: 1, TimeScaling: 2, FailureRate: 0.2, CrashRate: 0.2, InternalClock: new(100.0),
		UseUpdateAsStartTime: true, Seed: 3,
		Logger: slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: withoutTime})),
	}
	var b *backend.Backend = must(backend.New(options, backend.Trial{Index: 9, Status: backend.Completed, Runtime: 1}))
	for index := range 4 {
		check(b.Run(index, float64(10*index+5)))
	}
	check(b.Insert(backend.Trial{Index: 7, Status: backend.Staged, Runtime: 8, Queued: new(99.0), FailsAfter: new(2.0)}))
	check(b.Insert(backend.Trial{Index: 8, Status: backend.Running, Runtime: 50, Started: new(90.0), Ended: nil}))
	fmt.Println("stopped:", b.Stop(8), b.Stop(9))
	b.Update()
	options = b.Options()
	options.MaxConcurrency = 2
	check(b.SetOptions(options))
	var report backend.Report = b.Status()
	fmt.Println(report.Queued, report.Running, report.Failed, report.Completed, report.TimeRemaining)
	drain(b)
	crashed, found := b.Get(7)
	fmt.Println(found, crashed.Status == backend.Failed, *crashed.Ended)
	b.Reset()
	fmt.Println("after a reset:", b.Now(), len(b.Trials()))

	var state backend.State
	check(json.Unmarshal(must(os.ReadFile("backend.json")), &state))
	fmt.Println(state.Version == backend.StateVersion, state.Options.Seed, len(state.Random), len(state.Trials))
	restored := must(backend.Restore(state))
	for index := 5; index < 9; index++ {
		check(restored.Run(index, 40))
	}
	drain(restored)
	fmt.Printf("%s\n", must(json.Marshal(restored.State())))

	_, err := must(backend.New(backend.Options{})).Advance()
	fmt.Println(errors.Is(err, backend.ErrWallClock), []backend.Status{backend.Staged, backend.Running})
}

func drain(b *backend.Backend) {
	for must(b.Advance()) {
		var c backend.Counts = b.Counts()
		fmt.Printf("%.3f: %d queued, %d running, %d failed, %d completed\n", b.Now(), c.Queued, c.Running, c.Failed, c.Completed)
	}
}
