package study

import (
	"slices"
	"strconv"
	"testing"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/testkit"
)

func sweepOf(t *testing.T, jobs int, seed random.Seed, axes ...string) Sweep {
	t.Helper()
	dear, cheap := synth.Node(8), synth.Node(0)
	dear.Price, cheap.Price = &model.Price{PerHour: 30}, &model.Price{PerHour: 11}
	cheap.Name, cheap.Resources.GPU = "half", 4*model.One
	workload := slices.Collect(synth.Jobs(synth.Spec{Jobs: jobs, GPUs: 96, Load: 0.9, Seed: seed}))
	s := Sweep{Base: scenario.New(nil).WithDocument(&model.Document{
		Cluster:  &model.Cluster{Types: []model.NodeType{dear, cheap}},
		Workload: &model.Workload{Jobs: workload},
	})}
	for _, text := range axes {
		a, err := ParseAxis(text)
		if err != nil {
			t.Fatal(err)
		}
		s.Axes = append(s.Axes, a)
	}
	return s
}

func plan(t *testing.T, s Sweep, requirement string, budget int) *Answer {
	t.Helper()
	r, err := ParseRequirement(requirement)
	if err != nil {
		t.Fatal(err)
	}
	a, err := Plan(t.Context(), s, Question{Requirements: []Requirement{r}, Budget: budget})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func compare(t *testing.T, s Sweep) *Comparison {
	t.Helper()
	c, err := Compare(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// cheapest is the plain search: of all runs within a mean wait, the one that costs least.
func cheapest(c *Comparison, wait float64) (best *Run) {
	for i, r := range c.Runs {
		qualifies := r.Result.Wait.Mean <= wait && r.Result.Jobs.Unschedulable == 0
		if qualifies && (best == nil || *r.Result.CostUSD < *best.Result.CostUSD) {
			best = &c.Runs[i]
		}
	}
	return best
}

func TestPlanAgreesWithExhaustiveSearchWhereMoreNodesCanHurt(t *testing.T) {
	s := sweepOf(t, 200, 1, "nodes.a100.count=4..24", "placement=spread")
	all, rises := compare(t, s), 0
	for i, r := range all.Runs {
		if i > 0 && r.Result.Wait.Mean > all.Runs[i-1].Result.Wait.Mean {
			rises++
		}
		bound := r.Result.Wait.Mean
		got := plan(t, s, "wait_s.mean<="+strconv.FormatFloat(bound, 'g', -1, 64), 100).Best
		if want := cheapest(all, bound); got == nil || got.Objective != *want.Result.CostUSD {
			t.Errorf("for a wait of %v s, plan chose %+v, want %v", bound, got, want.Settings)
		}
	}
	if rises == 0 {
		t.Error("waits only fall as nodes are added, so this case shows nothing")
	}
}

func TestPlanFindsTheOptimumOnAFifthOfTheSpace(t *testing.T) {
	testkit.SkipUnderRace(t)
	s := sweepOf(t, 150, 2, "nodes.a100.count=1..24", "nodes.half.count=0..15", "policy=fifo,easy")
	all := compare(t, s)
	for _, wait := range []float64{5, 60, 600} {
		a := plan(t, s, "wait_s.mean<="+strconv.Itoa(int(wait)), len(all.Runs)/5)
		want := *cheapest(all, wait).Result.CostUSD
		t.Logf("%v s: tried %d of %v; $%.0f against $%.0f", wait, a.Tried, a.Space, a.Best.Objective, want)
		if a.Tried != len(all.Runs)/5 || a.Best.Objective > 1.02*want {
			t.Errorf("for a wait of %v s the search is more than 2%% from the optimum", wait)
		}
	}
}

func TestARequirementMustHoldWithConfidence(t *testing.T) {
	s := sweepOf(t, 200, 3, "nodes.a100.count=8")
	s.Base, s.Seeds = s.Base.With(model.Setting{Key: "workload.interarrival", Value: "2m"}), []random.Seed{1, 2, 3, 4}
	wait := compare(t, s).Rows[0].Figures["wait_s.mean"]
	for margins, want := range map[float64]bool{0.5: false, 1.01: true} {
		bound := strconv.FormatFloat(wait.Mean+margins*wait.Margin, 'f', 3, 64)
		if got := plan(t, s, "wait_s.mean<="+bound, 10).Best != nil; got != want {
			t.Errorf("mean %v ± %v against a bound of %s: met is %v", wait.Mean, wait.Margin, bound, got)
		}
	}
}

func TestEstimateUsesStudentsT(t *testing.T) {
	// The sample deviation is 1, and t at 97.5% with two degrees of freedom is 4.303.
	if e := estimate([]float64{1, 2, 3}); e.Mean != 2 || e.Margin < 2.484 || e.Margin > 2.485 {
		t.Errorf("got %+v, want 2 ± 2.484", e)
	}
}

func FuzzArguments(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, seed := range []string{"k=1..4:0.5,a", "1-10,12", "wait_s.p95<=30m", "3/8"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := ParseAxis(text); err == nil && len(a.Values) == 0 {
			t.Error("an axis has no values")
		}
		if seeds, err := ParseSeeds(text); err == nil && (len(seeds) == 0 || len(seeds) > maxRuns) {
			t.Errorf("%d seeds", len(seeds))
		}
		if r, err := ParseRequirement(text); err == nil && r.Op == "" {
			t.Error("a requirement has no comparison")
		}
		noVariables := func(string) string { return "" }
		if s, err := ParseShard(text, noVariables); err == nil && (s.Index < 0 || s.Index >= s.Count) {
			t.Errorf("shard %v", s)
		}
	})
}

func TestPlanKnowsANodeTypeThatIsNeverLaunched(t *testing.T) {
	s := sweepOf(t, 20, 1, "autoscaler=ray", "nodes.a100.max=16,32", "nodes.half.max=0")
	a := plan(t, s, "nodes_launched.half<=0", 10)
	if a.Best == nil {
		t.Fatalf("no candidate qualifies; the nearest is %+v", a.Nearest)
	}
	figures, err := a.Best.Result.Figures()
	if _, listed := figures["nodes_launched.half"]; err != nil || listed {
		t.Errorf("the result lists the type (%v) or has no figures (%v), so this case shows nothing", listed, err)
	}
}
