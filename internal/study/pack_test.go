package study

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/testkit"
)

func openb(t testing.TB, trace, seeds string, placements ...string) Sweep {
	t.Helper()
	path := func(name string) string { return testkit.Data(t, "traces", "alibaba-openb-2023", name+".csv") }
	list, err := ParseSeeds(seeds)
	if err != nil {
		t.Fatal(err)
	}
	base := scenario.New(nil).With(
		model.Setting{Key: "cluster", Value: path("openb_node_list_gpu_node")},
		model.Setting{Key: "workload", Value: path(trace)})
	return Sweep{Base: base, Axes: []Axis{{"placement", placements}}, Seeds: list}
}

// published is one row of the FGD authors' results, at 130% load.
type published struct {
	placement       string
	mean, deviation float64
}

func publishedByTrace(t testing.TB) (traces []string, rows map[string][]published) {
	t.Helper()
	f, err := os.Open(testkit.Data(t, "recorded", "fgd", "fgd_expected.csv"))
	if err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(f).ReadAll()
	if err != nil || f.Close() != nil {
		t.Fatal(err)
	}
	rows = map[string][]published{}
	for _, r := range records[1:] {
		mean, meanErr := strconv.ParseFloat(r[5], 64)
		deviation, deviationErr := strconv.ParseFloat(r[6], 64)
		if meanErr != nil || deviationErr != nil {
			t.Fatalf("bad row %v", r)
		}
		if rows[r[0]] == nil {
			traces = append(traces, r[0])
		}
		rows[r[0]] = append(rows[r[0]], published{r[1], mean, deviation})
	}
	return traces, rows
}

func TestPackMatchesThePublishedResults(t *testing.T) {
	testkit.SkipUnderRace(t)
	traces, rows := publishedByTrace(t)
	compared, sum, worst := 0, 0.0, 0.0
	for _, trace := range traces {
		var names []string
		for _, row := range rows[trace] {
			names = append(names, row.placement)
		}
		p, err := Pack(t.Context(), openb(t, trace, "42-51", names...), 1.3)
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range rows[trace] {
			got := p.Results[i].AllocationAt["130"]
			gap := math.Abs(got - row.mean)
			compared++
			sum, worst = sum+gap, max(worst, gap)
			if gap > max(0.35, 1.8*row.deviation) {
				t.Errorf("%s, %s: %.2f, published %.2f with deviation %.2f",
					trace, row.placement, got, row.mean, row.deviation)
			}
		}
	}
	t.Logf("mean gap %.3f points, largest %.3f", sum/float64(compared), worst)
	if compared != 17*6 {
		t.Errorf("compared %d rows, want 102", compared)
	}
}

// The constants of lookahead were chosen on seeds 1 to 3, which this does not use.
func TestLookaheadBeatsFGD(t *testing.T) {
	testkit.SkipUnderRace(t)
	traces, _ := publishedByTrace(t)
	gain := 0.0
	for _, trace := range traces {
		p, err := Pack(t.Context(), openb(t, trace, "42-51", "fgd", "lookahead"), 1.3)
		if err != nil {
			t.Fatal(err)
		}
		fgd, ours := p.Results[0].AllocationAt["100"], p.Results[1].AllocationAt["100"]
		t.Logf("%s: fgd %.2f, lookahead %.2f, %+.2f", trace, fgd, ours, ours-fgd)
		gain += (ours - fgd) / float64(len(traces))
		if ours <= fgd {
			t.Errorf("%s: lookahead is not ahead", trace)
		}
	}
	t.Logf("mean gain %.2f points", gain)
	if gain < 0.8 {
		t.Error("the mean gain is below 0.8 points")
	}
}
