package scenario

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/scale"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// drawScaled returns a scenario whose first type, and perhaps others, can grow.
func drawScaled(t *rapid.T, autoscaler string) *Scenario {
	c, least := drawCluster(t), 0
	c.Resizes = nil
	for i := range c.Types {
		nt := &c.Types[i]
		nt.Price = &model.Price{PerHour: oneOf[model.Dollars](t, "price", 1, 0, 5)}
		nt.Spot = rapid.Bool().Draw(t, "spot")
		if i > 0 && rapid.IntRange(0, 3).Draw(t, "fixed") == 3 {
			continue
		}
		nt.Max = rapid.IntRange(1, 6).Draw(t, "max")
		nt.Min = oneOf(t, "min", 0, 0, 1)
		nt.Count, least = oneOf(t, "start", 0, nt.Min), least+nt.Min
		nt.Head = i == 0 && rapid.Bool().Draw(t, "head")
		if nt.Head {
			nt.Count++
		}
		nt.SoldOut = oneOf(t, "sold out", nil, nil, nil, []model.Period{{To: 10 * model.Minute}},
			[]model.Period{{From: model.Minute, To: model.Never}})
	}
	s := New(nil).WithDocument(&model.Document{Cluster: c, Workload: drawWorkload(t)})
	return with(s, "autoscaler", autoscaler,
		"autoscaler.max_workers", fmt.Sprint(least+oneOf(t, "max_workers", 100, 1, 4)),
		"autoscaler.idle_timeout", oneOf(t, "idle", "5m", "0", "20s"),
		"autoscaler.startup_delay", oneOf(t, "delay", "2m", "0", "7s"),
		"run.until", oneOf(t, "until", "done", "idle"),
		"policy", oneOf(t, "policy", append([]string{"ray"}, simulatedPolicies()...)...))
}

func drawFaults(t *rapid.T, s *Scenario) *Scenario {
	return with(s, "faults.failure_rate", oneOf(t, "failures", "0", "0.5", "5"),
		"faults.reclaim_rate", oneOf(t, "reclaims", "0", "2"),
		"faults.checkpoint", oneOf(t, "checkpoint", "1d", "1m"),
		"faults.retries", oneOf(t, "retries", "0", "3"),
		"faults.repair", "5m")
}

// checkLimits checks every launch against the maximums and the sold-out periods.
func checkLimits(t *rapid.T, s *Scenario, res *result.Result) {
	setup, _ := s.Resolve()
	maxWorkers := *config.Get[scale.Settings](setup.Values).MaxWorkers
	lives, hours := res.Detail.Lives, 0.0
	for _, life := range lives {
		ofType, all := 0, 0
		for i, other := range lives {
			head := i == 0 && other.Type.Head
			if !head && other.Type.Max > 0 && other.Launched <= life.Launched && life.Launched < other.Left {
				all++
				if other.Type == life.Type {
					ofType++
				}
			}
		}
		if ofType > life.Type.Max || all > maxWorkers {
			t.Fatalf("at %v there are %d of %s and %d workers in all", life.Launched, ofType, life.Type.Name, all)
		}
		at := life.Launched - res.Detail.Began
		if at > 0 && slices.ContainsFunc(life.Type.SoldOut,
			func(p model.Period) bool { return p.From <= at && at < p.To }) {
			t.Fatalf("%s was launched at %v, when it was sold out", life.Type.Name, life.Launched)
		}
	}
	for _, b := range res.CostByType {
		if h := b.NodeHours; !near(h.Starting+h.Busy+h.Idle, h.Total) {
			t.Fatalf("the parts of %+v do not add up", h)
		}
		hours += b.NodeHours.Total * *b.PriceUSD
	}
	if !near(hours, *res.CostUSD) {
		t.Fatalf("the cost is %v, but the types add up to %v", *res.CostUSD, hours)
	}
}

var realAutoscalers = []string{"ray-v1", "ray-v2", "cheapest", "karpenter"}

func TestAutoscalersAndFaultsKeepTheBooks(t *testing.T) {
	for _, name := range realAutoscalers {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := drawFaults(t, drawScaled(t, name))
			res, _ := audited(t, s)
			checkLimits(t, s, res)
			checkSpending(t, res)
		}))
	}
	t.Run("none", rapid.MakeCheck(func(t *rapid.T) { audited(t, drawFaults(t, drawScenario(t))) }))
}

// When work that ends is all there is, a lone job that was accepted must get its nodes.
func TestAnAutoscalerServesAnAcceptedTask(t *testing.T) {
	for _, name := range realAutoscalers {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := drawScaled(t, name)
			for i := range s.sources.BuiltIn.Cluster.Types {
				s.sources.BuiltIn.Cluster.Types[i].SoldOut = nil
			}
			w := s.sources.BuiltIn.Workload
			w.Jobs = slices.DeleteFunc(w.Jobs, func(j model.Job) bool {
				return j.Duration == model.Never || j.Extra != nil || j.Request.Size() > 1 || j.Request.Total
			})
			if len(w.Jobs) == 0 {
				t.Skip()
			}
			res, _ := audited(t, with(s, "autoscaler.max_workers", "100"))
			for _, d := range res.Dropped {
				if strings.Contains(d.Reason, "still waiting") {
					t.Fatalf("%+v", d)
				}
			}
		}))
	}
}

// Rounds that are skipped must be ones that would have done nothing.
func TestSleepingEqualsPlayingEveryRound(t *testing.T) {
	steps := func(t *rapid.T, s *Scenario, everyRound bool) (log []string) {
		setup, err := s.Resolve()
		if err != nil {
			t.Fatal(err)
		}
		run, err := setup.Start(Options{})
		if err != nil {
			t.Fatal(err)
		}
		var tick func()
		tick = func() {
			run.wiring.Request(nil)
			run.World().At(run.World().Now()+30*model.Second, engine.Incidental, tick)
		}
		if everyRound {
			run.World().At(run.World().Now(), engine.Incidental, tick)
		}
		res, err := run.Finish(context.Background())
		if err != nil {
			t.Fatal(err)
		}
		for ev := range res.Detail.ScalingLog {
			// Past the last start or end, the two may give up at different times.
			if (ev.Action == "launch" || ev.Action == "remove") && (ev.Time-res.Detail.Began).Seconds() < res.Makespan {
				log = append(log, fmt.Sprint(ev.Time, ev.Action, ev.Node))
			}
		}
		return log
	}
	for _, name := range []string{"ray-v1", "ray-v2", "cheapest"} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			s := with(drawScaled(t, name), "autoscaler.interval", "30s", "policy", "ray")
			if diff := gocmp.Diff(steps(t, s, true), steps(t, s, false)); diff != "" {
				t.Fatalf("(-every round +sleeping):\n%s", diff)
			}
		}))
	}
}
