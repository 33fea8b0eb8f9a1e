package cli

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/report"
)

// testTuning looks at the page of an experiment whose failures all came before it was resumed.
func testTuning(t *testing.T, b *browser) {
	if runtime.GOOS == "windows" {
		t.Skip("the trial is a shell command")
	}
	const markup = "<img src=x></pre>"
	const script = `i=0; while [ $((i+=1)) -le 200 ]; do echo loss=$((900-i)); done; : {lr} {size}
		[ {opt} = adam ] || [ "$0" = mended ] || { printf '%0400d\nout of memory: %s\n' 0 {opt}; exit 3; }`
	dir := t.TempDir()
	args := func(trials, name string) []string {
		return with("tune --minimise loss --set tune.algorithm=random --param lr=log:1e-4..1 --param size=64,8,16",
			"--param", "opt=adam,"+markup, "--dir", dir, "--trials", trials, "--", "sh", "-c", script, name)
	}
	execute(t, "", args("8", "broken")...)
	out := written(t, args("12", "mended")...)

	charts := chartsIn(t, out)
	curves := charts["Learning curves"].Series
	best := curves[len(curves)-1]
	if !charts["loss against lr"].X.Log || len(best.X) > 65 || best.X[len(best.X)-1] != 200 {
		t.Errorf("lr is on %+v, and the best curve has the reports %v", charts["loss against lr"].X, best.X)
	}
	for _, width := range []int64{1200, phoneWidth} {
		b.open(t, out, width, "light")
		want := []string{
			"Scores over time", "Learning curves", "loss against lr", "loss against size", "loss against opt",
		}
		if got := ask[[]string](t, b, drawnCharts); !slices.Equal(got, want) {
			t.Errorf("at %d px the charts are %q", width, got)
		}
		if ask[int64](t, b, "document.documentElement.scrollWidth") > width {
			t.Errorf("at %d px the page scrolls sideways", width)
		}
		text := ask[string](t, b, "document.title + document.body.innerText")
		for _, want := range []string{"Experiment sh · Rehearse", ": exit status 3", "out of memory: " + markup} {
			wantText(t, text, want)
		}
	}
	b.open(t, out, 1200, "light")
	svg := string(b.save(t, "loss against size", "svg"))
	if !regexp.MustCompile(`(?s)>8<.*>16<.*>64<`).MatchString(svg) {
		t.Errorf("the sizes are not named in order in %s", svg)
	}
	rows := b.saveCSV(t, "loss against opt")
	for _, row := range rows {
		if row["opt"] != markup && (row["opt"] != "adam" || strings.HasPrefix(row["series"], "no score")) {
			t.Errorf("the chart saved %v", row)
		}
	}
	failed := decoded[report.Tuning](t, contentOf(t, out, report.SummaryName)).Trials.Failed
	if listed := len(b.saveCSV(t, "Why each")); len(rows) != 12 || failed == 0 || listed != failed {
		t.Errorf("%d trials are drawn, and %d of %d failures listed", len(rows), listed, failed)
	}
	checkSavesAll(t, b)

	out = written(t, with("tune --simulate --param x=0..1 --maximise acc --trials 2000 "+
		"--set tune.algorithm=asha --set trial.failure_rate=0.5")...)
	b.open(t, out, phoneWidth, "dark")
	text := ask[string](t, b, "document.title + document.body.innerText")
	for _, want := range []string{"Simulated experiment unnamed ·", "trial.failure_rate", "60 of the 2,000 trials"} {
		wantText(t, text, want)
	}
	if size := len(contentOf(t, out, report.PageName)); size > 1<<20 {
		t.Errorf("the page has %d bytes", size)
	}
}
