package study

import (
	"fmt"
	"maps"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

func calibrated(s Sweep, recorded, replayed float64) Sweep {
	s.Base = s.Base.With(
		model.Setting{Key: "calibration.recorded_wait", Value: fmt.Sprint("mean=", recorded)},
		model.Setting{Key: "calibration.replayed_wait", Value: fmt.Sprint("mean=", replayed)})
	return s
}

// Each end's winner is that of a plain search, with the bound moved in place of the waits.
func TestPlanFindsEachEndsWinnerOnPartOfTheSpace(t *testing.T) {
	testkit.SkipUnderRace(t)
	for _, space := range []struct {
		budget int
		axes   []string
	}{
		{40, []string{"nodes.a100.count=1..200"}},
		{300, []string{"nodes.a100.count=1..24", "nodes.half.count=0..15", "policy=fifo,easy"}},
	} {
		s := sweepOf(t, 150, 2, space.axes...)
		all := compare(t, s)
		for _, c := range []struct{ recorded, replayed, bound, scales, stays float64 }{
			{recorded: 1200, replayed: 600, bound: 620, scales: 310, stays: 20},
			{recorded: 1000, replayed: 10, bound: 2000, scales: 20, stays: 1010},
			{recorded: 100, replayed: 2000, bound: 10, scales: 200, stays: 1910},
			{recorded: 300, replayed: 100, bound: 205, scales: 205.0 / 3, stays: 5},
		} {
			a := plan(t, calibrated(s, c.recorded, c.replayed), fmt.Sprint("wait_s.mean<=", c.bound), space.budget)
			if a.Tried != space.budget {
				t.Errorf("tried %d candidates on a budget of %d", a.Tried, space.budget)
			}
			check := func(end string, cost, bound float64) {
				want := *cheapest(all, bound).Result.CostUSD
				if cost != want {
					t.Errorf("%+v, %s: the winner costs $%.0f, and the optimum $%.0f", c, end, cost, want)
				}
			}
			check("own waits", a.Best.Objective, c.bound)
			check("scales", a.Doubt.Ends[0].Objective, c.scales)
			check("stays", a.Doubt.Ends[1].Objective, c.stays)
		}
	}
}

// rowsOf sums up rows that have, for each seed, a mean run time and then the
// mean wait: simulated, if the gap scales, and if it stays.
func rowsOf(t *testing.T, rows ...[][4]float64) *Comparison {
	t.Helper()
	c := &Comparison{}
	for i, seeds := range rows {
		c.Seeds = c.Seeds[:0]
		for _, f := range seeds {
			c.Seeds = append(c.Seeds, 0)
			c.Runs = append(c.Runs, Run{Settings: Choice{"row": fmt.Sprint(i)}, Result: &result.Result{
				Jobs: result.JobCounts{Total: 1, Completed: 1},
				Wait: result.Summary{Mean: f[1]}, JCT: result.Summary{Mean: f[0] + f[1]},
				WaitRange: map[string]result.Range{"mean": {Scales: f[2], Stays: f[3]}},
			}})
		}
	}
	err := c.sumUp("")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLeadsAtEachEnd(t *testing.T) {
	type seeds = [][4]float64
	type lead struct {
		best, rival string
		gain        float64
		tie         bool
	}
	for name, c := range map[string]struct {
		rows []seeds
		want [2]lead
		same bool
	}{
		"the gain is over the first row": { // R = 200, S = 100
			rows: []seeds{{{1000, 100, 200, 200}}, {{1000, 50, 100, 150}}, {{1000, 20, 40, 120}}},
			want: [2]lead{{"2", "0", 160, false}, {"2", "0", 80, false}}, same: true,
		},
		"the first row's gain is over the next best": {
			rows: []seeds{{{1000, 100, 200, 200}}, {{1000, 300, 600, 400}}, {{1000, 150, 300, 250}}},
			want: [2]lead{{"0", "2", 100, false}, {"0", "2", 50, false}}, same: true,
		},
		"a small gain is a tie at one end": { // R = 1000, S = 100
			rows: []seeds{{{1000, 100, 1000, 1000}}, {{1000, 99, 990, 999}}},
			want: [2]lead{{"1", "0", 10, false}, {"1", "0", 1, true}},
		},
		"faster runs lose to shorter waits at one end": { // R = 400, S = 100
			rows: []seeds{{{900, 100, 400, 400}}, {{1000, 50, 200, 350}}},
			want: [2]lead{{"1", "0", 100, false}, {"0", "1", 50, false}},
		},
		"both waits fall to nothing": { // R = 50, S = 100
			rows: []seeds{{{1000, 40, 20, 0}}, {{1000, 20, 10, 0}}},
			want: [2]lead{{"1", "0", 10, false}, {"1", "0", 0, true}},
		},
		"the seeds do not tell the rows apart": { // R = 200, S = 100
			rows: []seeds{
				{{1000, 100, 200, 200}, {1000, 100, 200, 200}}, {{1000, 20, 40, 120}, {1000, 120, 240, 220}},
			},
			want: [2]lead{{"1", "0", 60, true}, {"1", "0", 30, true}}, same: true,
		},
	} {
		leads := rowsOf(t, c.rows...).Doubt
		for i, end := range leads.Ends {
			got := lead{end.Best["row"], end.Rival["row"], end.Gain.Mean, end.Tie}
			if got != c.want[i] || leads.Same != c.same {
				t.Errorf("%s, if the gap %s: got %+v and %v, want %+v and %v",
					name, end.Gap, got, leads.Same, c.want[i], c.same)
			}
		}
	}
}

func TestARangeThatNothingAsksAboutLeavesTheSearchAsItWas(t *testing.T) {
	s := sweepOf(t, 50, 2, "nodes.a100.count=1..60")
	plain := plan(t, s, "wait_s.p95<=60", 12)
	ranged := plan(t, calibrated(s, 600, 60), "wait_s.p95<=60", 12)
	if plain.Doubt != nil || len(ranged.Doubt.Ends) > 0 || len(ranged.Doubt.NoRange) != 1 {
		t.Errorf("the doubts are %+v and %+v", plain.Doubt, ranged.Doubt)
	}
	for i, point := range plain.Points {
		if !maps.Equal(point.Settings, ranged.Points[i].Settings) {
			t.Errorf("tried %v in place of %v", ranged.Points[i].Settings, point.Settings)
		}
	}
}
