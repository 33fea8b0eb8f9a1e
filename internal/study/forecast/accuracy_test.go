package forecast_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/study"
	"github.com/rehearse/rehearse/internal/study/forecast"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/testkit"
)

var (
	production = flag.Bool("production", false, "score forecasts from past instants of the production logs")
	recordings = flag.String("recordings", "", "score the snapshots in this `folder` in place of the shared ones")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func with(pairs ...string) *scenario.Scenario {
	s := scenario.New(nil)
	for pair := range slices.Chunk(pairs, 2) {
		s = s.With(model.Setting{Key: pair[0], Value: pair[1]})
	}
	return s
}

// score sets forecasts, and those of a rival, beside what happened.
type score struct {
	jobs, covered, compared int
	ours, theirs, waited    float64 // sums of seconds, over the jobs that are compared
}

// add takes one job's waits in seconds. rival is NaN if it gave no estimate.
func (s *score) add(q study.Quantiles, real, rival float64) {
	s.jobs++
	if *q.P10 <= real && real <= *q.P90 {
		s.covered++
	}
	if !math.IsNaN(rival) {
		s.compared++
		s.ours += math.Abs(*q.P50 - real)
		s.theirs += math.Abs(rival - real)
		s.waited += real
	}
}

func (s *score) coverage() float64 { return float64(s.covered) / float64(s.jobs) }

func (s *score) String() string {
	n := float64(s.compared)
	return fmt.Sprintf("%d jobs | %.0f%% in range | %d compared | waited %.0f s | error %.0f s | the rival's %.0f s",
		s.jobs, 100*s.coverage(), s.compared, s.waited/n, s.ours/n, s.theirs/n)
}

// waitsFrom returns, by id, the seconds from an instant to each job's next real start.
func waitsFrom(jobs []model.Job, at model.Time) map[string]float64 {
	waits := map[string]float64{}
	for _, j := range jobs {
		for i := len(j.Recorded().Earlier); j.ReallyRan() && i >= 0; i-- {
			if start := j.Recorded().Run(i).Start; start >= at {
				waits[j.ID] = (start - at).Seconds()
			}
		}
	}
	return waits
}

func TestForecastsBeatSlurmsOwnOnItsSnapshots(t *testing.T) {
	root := *recordings
	if root == "" {
		root = testkit.Data(t, "recorded", "slurm-site")
	}
	for _, conf := range must(filepath.Glob(filepath.Join(root, "*", "qos.txt"))) {
		dir := filepath.Dir(conf)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			s := scoreSnapshots(t, dir)
			t.Log(s)
			if s.ours > s.theirs/2 || s.coverage() < 0.7 || s.coverage() > 0.95 {
				t.Error("want at most half of squeue's error, and 70 to 95% of starts in range")
			}
		})
	}
}

func scoreSnapshots(t *testing.T, dir string) *score {
	files := func(pattern string) []string { return must(filepath.Glob(filepath.Join(dir, pattern))) }
	exports := slices.Concat(files("qos.txt"), files("shares.txt"), files("events.txt"), files("reservations.txt"))
	site := []string{"cluster", files("slurm.conf")[0], "slurm.exports", parse.Join(exports)}
	whole := must(with(append(site, "workload", files("sacct.txt")[0])...).Resolve())
	s := &score{}
	for _, now := range files("at-*-now.txt") {
		part := func(name string) string {
			return files(strings.Replace(filepath.Base(now), "now.txt", name+"*", 1))[0]
		}
		snapshot := with(append(site, "workload", part("sacct"), "workload.add", part("scontrol-jobs"))...)
		f := must(study.Predict(t.Context(), snapshot, study.Enquiry{At: string(must(os.ReadFile(now)))}))
		waits := waitsFrom(whole.Jobs, model.Seconds(f.At))
		for _, line := range strings.Fields(string(must(os.ReadFile(part("squeue-start")))))[1:] {
			cells := strings.Split(line, "|")
			real, wasPending := waits[cells[0]]
			if !wasPending {
				continue // it started while the snapshot was taken
			}
			i := slices.IndexFunc(f.Jobs, func(p study.Prospect) bool { return p.ID == cells[0] })
			if i < 0 || f.Jobs[i].Wait.P90 == nil {
				t.Fatalf("%s: no answer for job %s", now, cells[0])
			}
			rival := math.NaN()
			if start, err := (parse.Calendar{}).Date(cells[1]); err == nil {
				rival = start.Seconds() - f.At
			}
			s.add(f.Jobs[i].Wait, real, rival)
		}
	}
	return s
}

func TestForecastsOnProductionLogs(t *testing.T) {
	if !*production {
		t.Skip("takes minutes; run with -production")
	}
	const instants = 10
	const pozidrivColumns = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start," +
		"End,Elapsed,ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName"
	for _, conf := range must(filepath.Glob(filepath.Join(testkit.Data(t, "production"), "*", "slurm.conf"))) {
		dir := filepath.Dir(conf)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			site := with("cluster", conf, "workload", filepath.Join(dir, "sacct.txt.gz"))
			if strings.Contains(dir, "pozidriv") {
				site = site.With(model.Setting{Key: "workload.columns", Value: pozidrivColumns})
			}
			jobs, s := must(site.Resolve()).Jobs, &score{}
			// The instants are those of submissions, evenly spaced by number over all but the first fifth.
			for i := range instants {
				at := jobs[len(jobs)/5+len(jobs)*4/5*(2*i+1)/(2*instants)].Submit
				scoreInstant(t, site, at, waitsFrom(jobs, at), s)
			}
			t.Log(filepath.Base(dir), s)
			if s.compared == 0 {
				t.Error("no pending job was answered for")
			}
		})
	}
}

func scoreInstant(t *testing.T, site *scenario.Scenario, at model.Time, waits map[string]float64, s *score) {
	f := must(study.Predict(t.Context(), site, study.Enquiry{At: fmt.Sprint(int64(at / model.Second))}))
	setup, _, err := site.ResolveAt(at, nil)
	trusting := must(forecast.NewPresent(must(setup, err), at))
	trusting.TrustLimits()
	var ids []string
	for _, p := range f.Jobs {
		ids = append(ids, p.ID)
	}
	rivals, _, err := trusting.Play(t.Context(), 0, ids, nil)
	for i, rival := range must(rivals, err) {
		real, started := waits[ids[i]]
		if started && f.Jobs[i].Wait.P90 != nil && rival.Wait < model.Never {
			s.add(f.Jobs[i].Wait, real, rival.Wait.Seconds())
		}
	}
}
