package study

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
	"github.com/rehearse/rehearse/internal/testkit"
)

// comparisonOf makes a comparison of results that have already been played, by row and seed.
func comparisonOf(t *testing.T, names []string, results ...[]*result.Result) *Comparison {
	t.Helper()
	c := &Comparison{Axes: []Axis{{Key: FileKey, Values: names}}, Seeds: make([]random.Seed, len(results[0]))}
	for i, bySeed := range results {
		for _, res := range bySeed {
			c.Runs = append(c.Runs, Run{Settings: Choice{FileKey: names[i]}, Result: res})
		}
	}
	if err := c.sumUp(""); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAScenarioRarelyBeatsItselfOnOtherSeeds(t *testing.T) {
	testkit.SkipUnderRace(t)
	s := sweepOf(t, 150, 1)
	s.Base = s.Base.With(model.Setting{Key: "workload.interarrival", Value: "60s"})
	for seed := range random.Seed(300) {
		s.Seeds = append(s.Seeds, seed)
	}
	var pool []*result.Result
	for _, run := range compare(t, s).Runs {
		run.Result.Breakdowns, run.Result.Starved = nil, nil // which only take time
		pool = append(pool, run.Result)
	}
	const tries = 200
	rng := rand.New(rand.NewPCG(1, 2))
	for _, size := range []struct{ rows, seeds int }{{2, 1}, {2, 3}, {2, 10}, {6, 3}} {
		winners := 0
		for range tries {
			rng.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
			drawn := slices.Collect(slices.Chunk(pool[:size.rows*size.seeds], size.seeds))
			c := comparisonOf(t, []string{"a", "b", "c", "d", "e", "f"}[:size.rows], drawn...)
			if slices.ContainsFunc(c.Verdicts, func(v *Verdict) bool { return v.Winner != nil }) {
				winners++
			}
		}
		t.Logf("%+v: a winner in %d of %d", size, winners, tries)
		if winners > tries/20 {
			t.Errorf("%+v: luck passed for a lead %d times in %d", size, winners, tries)
		}
	}
}

func TestAVerdictDoesNotDependOnTheOrderOfRows(t *testing.T) {
	for _, c := range []struct {
		times   [][]float64
		leaders []string
		tie     Tie
	}{
		{[][]float64{{100}, {100}, {200}}, []string{"0", "1"}, Equal},
		{[][]float64{{100.01}, {100}, {200}}, []string{"0", "1"}, Negligible},
		{[][]float64{{101}, {100}, {200}}, []string{"1"}, ""},
		{[][]float64{{90, 110, 100}, {112, 92, 101}, {190, 210, 201}}, []string{"0", "1"}, BySeeds},
		{[][]float64{{90, 110, 100}, {95, 115, 105.1}, {190, 210, 201}}, []string{"0"}, ""},
	} {
		for _, order := range [][]int{{0, 1, 2}, {1, 0, 2}, {2, 1, 0}, {2, 0, 1}} {
			var names []string
			results := make([][]*result.Result, len(order))
			for at, row := range order {
				names = append(names, strconv.Itoa(row))
				for _, jct := range c.times[row] {
					jobs := result.JobCounts{Total: 1, Completed: 1}
					results[at] = append(results[at], &result.Result{Jobs: jobs, JCT: result.Summary{Mean: jct}})
				}
			}
			v := comparisonOf(t, names, results...).Verdicts[0]
			if !slices.Equal(v.Names, c.leaders) || v.Tie != c.tie || (v.Winner == nil) != (c.tie != "") {
				t.Errorf("%v in the order %v: got %v, %q", c.times, order, v.Names, v.Tie)
			}
		}
	}
}

func TestTimingsDoNotExplainAPriceOrASpeed(t *testing.T) {
	row := func(jct, price, hours float64) []*result.Result {
		return []*result.Result{{
			Jobs: result.JobCounts{Total: 1, Completed: 1}, JCT: result.Summary{Mean: jct}, Makespan: hours * 3600,
			CostUSD: new(price * hours), PerYearUSD: new(price * 8760), NodeHours: hours,
			Timings: &result.Timings{Count: 9, Lowest: 70, Highest: 80},
		}}
	}
	for _, c := range []struct {
		other     []*result.Result
		jct, cost Tie
	}{
		{row(1005, 1, 11), ByTimings, ByTimings},
		{row(1005, 1.01, 9), ByTimings, ByTimings},
		{row(1005, 100, 11), ByTimings, ""},
		{row(500, 1, 11), "", ByTimings},
	} {
		got := comparisonOf(t, []string{"a", "b"}, row(1000, 1, 10), c.other)
		if jct, cost := got.VerdictOn(JCTKey).Tie, got.VerdictOn(CostKey).Tie; jct != c.jct || cost != c.cost {
			t.Errorf("got ties of %q and %q, want %q and %q", jct, cost, c.jct, c.cost)
		}
	}
}
