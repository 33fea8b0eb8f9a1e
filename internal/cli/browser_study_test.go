package cli

import (
	"math"
	"slices"
	"testing"

	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/study"
)

const purchase = "../../examples/purchase/"

func testComparisonFigures(t *testing.T, b *browser) {
	dir := written(t, "compare", purchase+"do-nothing.yaml", purchase+"h100.yaml", purchase+"rent.yaml",
		"--seeds", "1-2", "--set", "slurm.timings=1")
	c := decoded[study.Comparison](t, contentOf(t, dir, report.SummaryName))
	b.open(t, dir, 1200, "light")
	for i, row := range b.saveCSV(t, "Means over") {
		first, second := c.Runs[2*i].Result, c.Runs[2*i+1].Result
		for heading, want := range map[string]float64{
			"mean wait (s)":     (first.Wait.Mean + second.Wait.Mean) / 2,
			"cost a year (USD)": (*first.PerYearUSD + *second.PerYearUSD) / 2,
		} {
			if got := numberIn(t, row, heading); math.Abs(got-want) > 1e-9*want {
				t.Errorf("%s of %s is %v, want %v", heading, c.Runs[2*i].Name, got, want)
			}
		}
	}
	wantText(t, ask[string](t, b, block("Who gains")+".innerText"), "Under do-nothing is the mean wait")
	const shown = `[...document.querySelectorAll("h3")].filter(h => h.offsetParent && h.innerText.startsWith("Against"))
		.map(h => h.innerText.split(" ")[1])`
	before := ask[[]string](t, b, shown)
	ask[bool](t, b, `(s => { s.value = "rent"; return s.dispatchEvent(new Event("change")) })(
		document.querySelector(".choice select"))`)
	if got := slices.Concat(before, ask[[]string](t, b, shown)); !slices.Equal(got, []string{"do-nothing", "rent"}) {
		t.Errorf("the baselines shown were %q", got)
	}
}

func testPlanFigures(t *testing.T, b *browser) {
	dir := written(t, with("plan --vary nodes.h100.count=1..4 --require wait_s.p95<=1h --set slurm.timings=1",
		purchase+"h100.yaml")...)
	a := decoded[study.Answer](t, contentOf(t, dir, report.SummaryName))
	b.open(t, dir, phoneWidth, "light")
	got := ask[[]string](t, b, `[...document.querySelectorAll(".figures dd")].map(d => d.innerText)`)
	want := []string{
		"h100.count=" + a.Best.Settings["nodes.h100.count"], "at present h100.count=2",
		report.Money(a.Best.Objective) + " a year", "at present " + report.Money(a.Present.Objective) + " a year",
		report.Duration(a.Best.Result.Wait.P95) + ": met",
		"at present " + report.Duration(a.Present.Result.Wait.P95) + ": missed",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the page shows %q, want %q", got, want)
	}
}
