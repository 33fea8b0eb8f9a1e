package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/report"
	"github.com/rehearse/rehearse/internal/report/export"
	"github.com/rehearse/rehearse/internal/report/page"
)

// written runs a command with --out and returns the folder.
func written(t *testing.T, args ...string) string {
	t.Helper()
	dir := t.TempDir()
	execute(t, "", slices.Concat(args[:1], []string{"--out", dir}, args[1:])...)
	return dir
}

// with returns the words of a command, and then more arguments, which may hold spaces.
func with(command string, more ...string) []string { return append(strings.Fields(command), more...) }

func inputFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func contentOf(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decoded[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func wantText(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q is not in %q", want, text)
	}
}

const fixedNodes = "nodes: [{name: a100, count: 4, cpu: 96, memory: 768Gi, gpu: 8, price: 30}]"

const scaledNodes = `nodes:
  - {name: big, count: 0, max: 6, cpu: 96, memory: 768Gi, gpu: 8, price: 30}
  - {name: small, count: 0, max: 6, cpu: 16, memory: 128Gi, gpu: 1, price: 3}`

// busy returns the flags for a made-up workload that has to queue.
func busy(t *testing.T, nodes string) []string {
	jobs := execute(t, "", "generate", "--jobs", "400", "--gpus", "32", "--load", "0.9")
	return []string{"--cluster", inputFile(t, "nodes.yaml", nodes), "--workload", inputFile(t, "jobs.csv", jobs)}
}

var chartPattern = regexp.MustCompile(
	`<h3>(.*)</h3>\n<div class="chart"><script type="application/json">(.*)</script>`)

// chartsIn returns a page's charts by title.
func chartsIn(t *testing.T, dir string) map[string]page.Chart {
	charts := map[string]page.Chart{}
	for _, m := range chartPattern.FindAllSubmatch(contentOf(t, dir, report.PageName), -1) {
		charts[string(m[1])] = decoded[page.Chart](t, m[2])
	}
	return charts
}

func TestChartsAddUpToTheResult(t *testing.T) {
	dir := written(t, with("run --autoscaler cheapest --policy srtf", busy(t, scaledNodes)...)...)
	res, charts := decoded[result.Result](t, contentOf(t, dir, report.SummaryName)), chartsIn(t, dir)
	near := func(what string, got, want float64) {
		if !(want > 0 && math.Abs(got-want) <= 1e-4*want) {
			t.Errorf("the chart has %v %s, and the result %v", got, what, want)
		}
	}
	hoursUnder := func(s page.Series) (hours float64) {
		for i := range s.X[1:] {
			hours += s.Y[i] * (s.X[i+1] - s.X[i]) / 3600
		}
		return hours
	}
	allocated := charts["Allocation and fragmentation"].Series[0]
	near("allocated GPU-hours", hoursUnder(allocated), res.GPUAllocation*res.GPUHours)
	near("hours of waiting", hoursUnder(charts["Queue"].Series[0]), res.WaitByCause.Total())
	for _, bill := range res.CostByType {
		ofType := func(title string) page.Series {
			series := charts[title].Series
			return series[slices.IndexFunc(series, func(s page.Series) bool { return s.Name == bill.Type })]
		}
		near("node-hours of "+bill.Type, hoursUnder(ofType("Nodes by type")), bill.NodeHours.Total)
		near("dollars for "+bill.Type, slices.Max(ofType("Cost of nodes by type").Y), bill.CostUSD.Total)
	}
}

func TestTheCostChartHasTheUnusedMinimum(t *testing.T) {
	const ray = `cluster_name: c
provider: {type: aws}
head_node_type: head
available_node_types:
  head: {node_config: {InstanceType: m5.large}}
  gpu: {min_workers: 1, max_workers: 1, node_config: {InstanceType: g5.xlarge}}
`
	dir := written(t, "run", "--cluster", inputFile(t, "c.yaml", ray), "--set", "autoscaler.startup_delay=0",
		"--workload", inputFile(t, "j.csv", "submit,duration,gpus\n0,10,1\n"))
	var charted float64
	for _, series := range chartsIn(t, dir)["Cost of nodes by type"].Series {
		charted += slices.Max(series.Y)
	}
	const aMinuteOfEach = (0.096 + 1.006) / 60
	billed := *decoded[result.Result](t, contentOf(t, dir, report.SummaryName)).CostUSD
	if math.Abs(charted-aMinuteOfEach) > 1e-5 || math.Abs(billed-aMinuteOfEach) > 1e-5 {
		t.Errorf("the chart ends at $%v and the bill is $%v, want $%v", charted, billed, aMinuteOfEach)
	}
}

func TestTheCostChartSaysThatItIgnoresAWindow(t *testing.T) {
	const nodes = "nodes: [{name: a, count: 1, gpu: 1, price: 1}, {name: b, count: 1, gpu: 1, price: 1}]"
	dir := written(t, "run", "--cluster", inputFile(t, "c.yaml", nodes), "--set", "measure.to=30m",
		"--workload", inputFile(t, "j.csv", "submit,duration,gpus\n0,1h,1\n"))
	if !strings.Contains(string(contentOf(t, dir, report.PageName)), "the bill only of the window") {
		t.Error("the page does not say why its chart ends above the bill")
	}
}

func TestOccupancyAndSpreadOfAKnownRun(t *testing.T) {
	dir := written(t, "run", "--cluster", inputFile(t, "c.yaml", "nodes: [{name: n, count: 2, cpu: 8, gpu: 4}]"),
		"--workload", inputFile(t, "j.csv", "submit,duration,gpus\n100,4,4\n100,1.5,2\n101,2,4\n"))
	charts := chartsIn(t, dir)
	// The third job waits half a second for the second node.
	got, want := charts["Occupancy by node"].Map.Cells, []byte{100, 100, 100, 100, 50, 75, 100, 50}
	if !bytes.Equal(got, want) {
		t.Errorf("the map has %v, want %v", got, want)
	}
	jct := charts["Wait and completion time"].Series[1]
	for i, edge := range jct.X {
		want := 0.0
		for _, seconds := range []float64{4, 1.5, 2.5} {
			if seconds <= edge {
				want += 1.0 / 3
			}
		}
		if math.Abs(jct.Y[i]-want) > 1e-4 {
			t.Errorf("%v of the jobs took at most %v s, want %v", jct.Y[i], edge, want)
		}
	}
	if last := jct.X[len(jct.X)-1]; last != 4 {
		t.Errorf("the distribution ends at %v s, want 4", last)
	}
}

// A page's size is bounded by its steps and rows, so the most of both is the
// worst case, whatever the number of jobs.
func TestLargePageIsSmallAndKeepsPeaks(t *testing.T) {
	const nodes, burst = 3000, 7000
	var jobs strings.Builder
	jobs.WriteString("submit,duration,gpus\n")
	for i := range 20_000 {
		fmt.Fprintf(&jobs, "%d,%d,1\n", i*838, 1+i%800)
	}
	jobs.WriteString(strings.Repeat("8380400,1,1\n", nodes+burst)) // at an instant when nothing else runs
	cluster := inputFile(t, "c.yaml", fmt.Sprintf("nodes: [{name: n, count: %d, cpu: 8, gpu: 1}]", nodes))
	flags := []string{"--cluster", cluster, "--workload", inputFile(t, "j.csv", jobs.String())}
	dir := written(t, with("run", flags...)...)
	if size := len(contentOf(t, dir, report.PageName)); size > 1<<20 {
		t.Errorf("the page has %d bytes", size)
	}
	queue := chartsIn(t, dir)["Queue"].Series
	if mean, peak := slices.Max(queue[0].Y), slices.Max(queue[1].Y); mean > 10 || peak < burst || peak > burst+1 {
		t.Errorf("a burst of %d waiting jobs shows as a mean of %v and a peak of %v", burst, mean, peak)
	}
	sketch := chartsIn(t, written(t, with("compare", flags...)...))["Queue, at its peak in each step"]
	if peak := slices.Max(sketch.Series[0].Y); peak != slices.Max(queue[1].Y) {
		t.Errorf("a comparison shows a peak of %v", peak)
	}
}

func TestMergedShardsHaveTheSameCharts(t *testing.T) {
	compare := with("compare --policy fifo,easy,sjf --seeds 1-2", busy(t, fixedNodes)...)
	whole := chartsIn(t, written(t, compare...))
	shard := func(which string) string { return written(t, append(compare, "--shard", which)...) }
	merged := chartsIn(t, written(t, "merge", shard("0/2"), shard("1/2")))
	if diff := cmp.Diff(whole, merged); diff != "" || len(whole) != 5 {
		t.Errorf("%d charts; merged differs by %s", len(whole), diff)
	}
	for title, c := range whole {
		for i, s := range c.Series {
			if s.Name != []string{"fifo", "easy", "sjf (knows run times)"}[i] || s.Colour != page.Colour(i) {
				t.Errorf("%s draws %s in colour %d", title, s.Name, s.Colour)
			}
		}
	}
}

func TestFilesDependOnlyOnTheInput(t *testing.T) {
	run := with("run --policy tiresias", busy(t, fixedNodes)...)
	a, b := written(t, run...), written(t, append(run, "--json")...)
	for _, name := range []string{report.PageName, "jobs.parquet", "timeseries.parquet", "trace.json"} {
		if !bytes.Equal(contentOf(t, a, name), contentOf(t, b, name)) {
			t.Errorf("%s differs between two runs", name)
		}
	}
}

func TestParquetHoldsWhatCSVDoes(t *testing.T) {
	var jobs strings.Builder
	jobs.WriteString("id,submit,duration,gpus\n=1+1,0,10,1\ntoo big,0,10,99\n")
	for i := range 2500 { // more than one batch
		fmt.Fprintf(&jobs, "j%d,%d,7.5,8\n", i, i)
	}
	dir := written(t, "run", "--cluster", inputFile(t, "c.yaml", fixedNodes),
		"--workload", inputFile(t, "j.csv", jobs.String()))
	rows := sameAsCSV[report.JobRow](t, dir, "jobs")
	sameAsCSV[export.StepRow](t, dir, "timeseries")
	if len(rows) != 2502 || rows[0].ID != "=1+1" || *rows[0].Start != 0 || rows[1].Start != nil {
		t.Errorf("%d rows, beginning %+v", len(rows), rows[:2])
	}
	if !bytes.Contains(contentOf(t, dir, "jobs.csv"), []byte("\n'=1+1,")) {
		t.Error("jobs.csv has a live formula")
	}
}

func sameAsCSV[Row any](t *testing.T, dir, name string) []Row {
	rows, err := parquet.ReadFile[Row](filepath.Join(dir, name+".parquet"))
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	err = export.CSV(&again, slices.Values(rows))
	if err != nil || !bytes.Equal(again.Bytes(), contentOf(t, dir, name+".csv")) {
		t.Errorf("%s.parquet differs from %[1]s.csv (%v)", name, err)
	}
	return rows
}

func TestTraceHasEveryJobAndNoOverlap(t *testing.T) {
	dir := written(t, with("run --policy srtf", busy(t, fixedNodes)...)...)
	type event struct {
		Ph, Name, Cat     string
		Pid, Tid, Ts, Dur int64
	}
	events := decoded[struct{ TraceEvents []event }](t, contentOf(t, dir, "trace.json")).TraceEvents
	events = slices.DeleteFunc(events, func(e event) bool { return e.Ph != "X" })
	slices.SortStableFunc(events, func(a, b event) int { return int(2*(a.Ts-b.Ts) + min(a.Dur, 1) - min(b.Dur, 1)) })
	busyUntil, ended, preempted := map[int64]int64{}, map[string]int64{}, 0
	for _, e := range events {
		if e.Ts < busyUntil[e.Tid] {
			t.Fatalf("%+v overlaps the slice before it", e)
		}
		busyUntil[e.Tid] = e.Ts + e.Dur
		switch e.Cat {
		case "completed":
			ended[e.Name] = e.Ts + e.Dur
		case "preempted":
			preempted++
		}
	}
	if preempted == 0 || len(busyUntil) > len(events)/4 {
		t.Errorf("%d slices, %d preempted, in %d lanes", len(events), preempted, len(busyUntil))
	}
	table, err := csv.NewReader(bytes.NewReader(contentOf(t, dir, "jobs.csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	began, _ := strconv.ParseFloat(table[1][1], 64)
	for _, row := range table[1:] {
		if end, _ := strconv.ParseFloat(row[3], 64); ended[row[0]] != int64(math.Round((end-began)*1e6)) {
			t.Fatalf("job %s ends at %d µs in the trace and %s s in the table", row[0], ended[row[0]], row[3])
		}
	}
}
