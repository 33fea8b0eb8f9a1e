package forecast_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/assemble/synth"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// clockwork is a node of 8 GPUs on which, every 1,000 s from 100,000 s, ann ran a job for 500 s of its limit of an
// hour.
func clockwork(t *testing.T, more ...string) *scenario.Scenario {
	const row = "%d|ann|COMPLETED|%d|%[2]d|%[2]d|%d|60|gres/gpu=8|n|\n"
	text := "JobID|User|State|Submit|Eligible|Start|End|Timelimit|ReqTRES|NodeList|SubmitLine\n"
	for i := range 100 {
		text += fmt.Sprintf(row, i+1, 100_000+1000*i, 100_500+1000*i)
	}
	path := filepath.Join(t.TempDir(), "sacct.txt")
	if err := os.WriteFile(path, []byte(text+strings.Join(more, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return with("workload", path, "nodes.n.count", "1", "nodes.n.gpu", "8")
}

var queue = []string{
	"101|ann|RUNNING|200000|200000|200000|Unknown|60|gres/gpu=8|n|",
	"102|ann|PENDING|200050|200050|Unknown|Unknown|60|gres/gpu=8||",
	"103|bob|PENDING|200060|Unknown|Unknown|Unknown|60|gres/gpu=8||sbatch -d afterok:102",
	"104|bob|PENDING|200070|200070|Unknown|Unknown|60|gres/gpu=9||",
	"105|bob|REQUEUE_HOLD|200080|Unknown|Unknown|Unknown|60|gres/gpu=1||",
}

func TestAForecastGoesByHowLongJobsReallyRun(t *testing.T) {
	f := must(study.Predict(t.Context(), clockwork(t, queue...), study.Enquiry{At: "200100"}))
	var got []string
	for _, j := range f.Jobs {
		wait := "never"
		if j.Wait.P50 != nil {
			wait = fmt.Sprint(*j.Wait.P50)
		}
		got = append(got, fmt.Sprintf("%s %s %.22s", j.ID, wait, j.WaitsFor))
	}
	want := []string{
		"102 400 cluster full", "103 900 the jobs that it depen",
		"104 never a bundle cannot span n", "105 never a hold, or a job that ",
	}
	if !slices.Equal(got, want) || f.Running != 1 || f.Baseline.Error > 1 {
		t.Errorf("got %q, of %+v", got, f)
	}
}

func TestAForecastUsesNothingLater(t *testing.T) {
	future := func(end, cancelled int) *study.Forecast {
		s := clockwork(t, fmt.Sprintf("101|ann|COMPLETED|200000|200000|200000|%d|60|gres/gpu=8|n|", end),
			fmt.Sprintf("102|ann|COMPLETED|200050|200050|%d|%d|60|gres/gpu=8|n|", end, end+cancelled),
			fmt.Sprintf("103|bob|CANCELLED|200060|200060|None|%d|60|gres/gpu=8||", end+cancelled),
			fmt.Sprintf("104|cat|COMPLETED|%d|%[1]d|%[1]d|%d|60|gres/gpu=1|n|", end, end+1))
		return must(study.Predict(t.Context(), s, study.Enquiry{At: "200100"}))
	}
	if soon, late := future(200101, 1), future(203000, 900); len(soon.Jobs) != 2 || !reflect.DeepEqual(soon, late) {
		t.Errorf("the two forecasts differ:\n%+v\n%+v", soon, late)
	}
}

func TestTriesAndFilters(t *testing.T) {
	s := clockwork(t, "101|ann|RUNNING|200000|200000|200000|Unknown|60|gres/gpu=4|n|", queue[3])
	q := study.Enquiry{At: "200100", Users: []string{"ann"}, Tries: []string{"gpus=4,time=400s", "gpus=8,time=200s"}}
	f := must(study.Predict(t.Context(), s.With(model.Setting{Key: "policy", Value: "easy"}), q))
	small, large := f.Tries[0], f.Tries[1]
	if len(f.Jobs) != 0 || *small.End.P50 != 400 || *large.End.P50 != 600 || small.EndsFirst < 0.9 {
		t.Errorf("got %+v", f)
	}
	for want, q := range map[string]study.Enquiry{
		"no job \"7\" was pending":  {At: "200100", Jobs: []string{"7"}},
		"has no unit":               {At: "200100", Tries: []string{"gpus=8,time=60"}},
		"lacks a size or a time":    {At: "200100", Tries: []string{"gpus=8"}},
		`did you mean "gpus"`:       {At: "200100", Tries: []string{"gpu=8,time=1h"}},
		"no job had been submitted": {At: "5"},
	} {
		if _, err := study.Predict(t.Context(), s, q); !input.IsBad(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Here bob's jobs always waited an hour on an idle node, by a rule that no file shows.
func TestAForecastLeansOnRealWaitsWhereThePolicyIsWrong(t *testing.T) {
	var rows []string
	for i := range 200 {
		at := 100_600 + 400*i
		rows = append(rows, fmt.Sprintf("%d|bob|COMPLETED|%d|%[2]d|%d|%d|60|cpu=1|n|", 200+i, at, at+3600, at+3601))
	}
	rows = append(rows, "999|bob|PENDING|199000|199000|Unknown|Unknown|60|cpu=1||")
	f := must(study.Predict(t.Context(), clockwork(t, rows...), study.Enquiry{At: "199800"}))
	if j := f.Jobs[0]; *j.Wait.P50 != 2800 || !strings.Contains(j.WaitsFor, "a rule that the files do not show") {
		t.Errorf("got %v s, for %q, with %+v", *j.Wait.P50, j.WaitsFor, f.Baseline)
	}
}

// BenchmarkForecast is for 2,000 nodes on which 5,000 jobs are pending.
func BenchmarkForecast(b *testing.B) {
	const nodes, pending = 2000, 5000
	jobs := slices.Collect(synth.Jobs(synth.Spec{Jobs: 60_000, GPUs: 8 * nodes, Load: 2.5, Seed: 1}))
	doc := &model.Document{
		Cluster: &model.Cluster{Types: []model.NodeType{synth.Node(nodes)}}, Workload: &model.Workload{Jobs: jobs},
	}
	s := with("policy", "slurm").WithDocument(doc)
	var starts []model.Time
	for i, rec := range must(s.Simulate(b.Context(), scenario.Options{})).Detail.Records {
		jobs[i].Extra = &model.Extra{Recorded: &model.Recorded{Start: rec.Start}}
		starts = append(starts, rec.Start)
	}
	slices.Sort(starts)
	last := pending
	for started := 0; last-started < pending || last == pending; last++ {
		started, _ = slices.BinarySearch(starts, jobs[last].Submit)
	}
	for b.Loop() {
		f := must(study.Predict(b.Context(), s, study.Enquiry{At: fmt.Sprint(jobs[last].Submit.Seconds())}))
		b.ReportMetric(float64(f.Pending), "pending")
		b.ReportMetric(float64(f.Futures), "futures")
	}
}
