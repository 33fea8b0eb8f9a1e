package scenario

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/testkit"
)

var allPairs = flag.Bool("all-pairs", false,
	"predict each Slurm recording from every other, and not only from the next")

func percentOff(got, want float64) float64 { return 100 * (got/want - 1) }

// whatIf plays one recording's jobs under another's configuration.
func whatIf(t *testing.T, jobs, conf, policy string) *result.Result {
	export, _ := filepath.Glob(filepath.Join(jobs, "sacct.txt*"))
	return played(t, with(New(nil), "policy", policy, "cluster", filepath.Join(conf, "slurm.conf"),
		"workload", export[0], "workload.shares", filepath.Join(conf, "shares.txt")))
}

// everyPair logs, for each recording, how far off the mean and p95 of its waits
// are as predicted from each recording's export, and bounds the error in the mean.
// They all ran the same jobs. Run with -v to see the table.
func everyPair(t *testing.T, root string, worst, typical float64) {
	dirs, _ := filepath.Glob(filepath.Join(root, "*", "slurm.conf"))
	if len(dirs) == 0 {
		t.Fatalf("no recordings in %s", root)
	}
	var table strings.Builder
	sum, pairs := 0.0, 0.0
	for i, conf := range dirs {
		conf = filepath.Dir(conf)
		truth := whatIf(t, conf, conf, "recorded").Recorded.Recorded
		fmt.Fprintf(&table, "\n| %s | %.1f | %.0f |", filepath.Base(conf), truth.Mean, truth.P95)
		for k, jobs := range dirs {
			if !*allPairs && k != (i+1)%len(dirs) {
				continue
			}
			pairs++
			res := whatIf(t, filepath.Dir(jobs), conf, "slurm")
			off := percentOff(res.Wait.Mean, truth.Mean)
			fmt.Fprintf(&table, " %+.1f / %+.0f |", off, percentOff(res.Wait.P95, truth.P95))
			sum += math.Abs(off)
			if math.Abs(off) > worst && math.Abs(res.Wait.Mean-truth.Mean) > 3 || res.Jobs.Completed != res.Jobs.Total {
				t.Errorf("%s under %s: the mean wait is %.1f s for a real %.1f s; %+v", filepath.Dir(jobs), conf,
					res.Wait.Mean, truth.Mean, res.Jobs)
			}
		}
	}
	mean := sum / pairs
	t.Logf("%s\nmean error %.1f%%", &table, mean)
	if mean > typical {
		t.Errorf("the mean error is above %v%%", typical)
	}
}

func TestSlurmAccuracy(t *testing.T) {
	testkit.SkipUnderRace(t)
	t.Parallel()
	everyPair(t, testkit.Data(t, "recorded", "slurm"), 10, 6)
}

// These are of Slurm 22.05.8 too, with other workloads. The bounds are looser
// because they guard against a change for the worse, and are no target.
func TestSlurmAccuracyOnFurtherRecordings(t *testing.T) {
	testkit.SkipUnderRace(t)
	t.Parallel()
	for _, workload := range []string{"seed-7", "seed-11"} {
		everyPair(t, filepath.Join("testdata", "slurm", workload), 30, 15)
	}
}

// From its start this recording is predicted a tenth too low, all because of one job's node at 198 s.
// The rules must account for the rest of it.
func TestSlurmAccuracyWithoutBackfill(t *testing.T) {
	testkit.SkipUnderRace(t)
	t.Parallel()
	dir := testkit.Data(t, "recorded", "slurm", "fifo")
	a := played(t, with(New(nil), "cluster", filepath.Join(dir, "slurm.conf"),
		"workload", filepath.Join(dir, "sacct.txt"), "workload.from", "200s")).Recorded
	if off := percentOff(a.Simulated.Mean, a.Recorded.Mean); math.Abs(off) > 3 {
		t.Errorf("the mean wait is off by %.1f%%", off)
	}
}

var siteRecordings = flag.String("site-recordings", "", "a folder of recordings to use in place of slurm-site")

// siteWhatIf plays one recording's jobs under another's configuration, limits and outages.
func siteWhatIf(t *testing.T, jobs, conf, policy string) *result.Result {
	var files []string
	for _, name := range []string{"qos", "shares", "events", "reservations"} {
		found, _ := filepath.Glob(filepath.Join(conf, name+".txt"))
		files = append(files, found...)
	}
	return played(t, with(New(nil), "policy", policy, "cluster", filepath.Join(conf, "slurm.conf"),
		"workload", filepath.Join(jobs, "sacct.txt"), "slurm.exports", strings.Join(files, ",")))
}

// All the recordings ran the same jobs, with arrays and dependencies. Run with -v to see the table.
func TestSlurmAccuracyOnASite(t *testing.T) {
	testkit.SkipUnderRace(t)
	t.Parallel()
	root := *siteRecordings
	if root == "" {
		root = testkit.Data(t, "recorded", "slurm-site")
	}
	names := []string{"open", "limits", "preempt", "outage"}
	names = slices.DeleteFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(root, name, "sacct.txt"))
		return err != nil && *siteRecordings != ""
	})
	var table strings.Builder
	for _, name := range names {
		conf := filepath.Join(root, name)
		truth := siteWhatIf(t, conf, conf, "recorded")
		want := truth.Recorded.RecordedDelay.Mean
		fmt.Fprintf(&table, "\n| %s | %d | %.1f |", name, truth.Jobs.Total, want)
		for _, jobs := range names {
			res := siteWhatIf(t, filepath.Join(root, jobs), conf, "slurm")
			off := percentOff(res.Recorded.SimulatedDelay.Mean, want)
			fmt.Fprintf(&table, " %+.1f |", off)
			if math.Abs(off) > 10 || res.Jobs.Completed != truth.Jobs.Total {
				t.Errorf("%s under %s: the mean delay is off by %.1f%%; %+v", jobs, name, off, res.Jobs)
			}
		}
	}
	t.Log(&table)
}

func TestSlurmAccuracyOnOthersRecords(t *testing.T) {
	testkit.SkipUnderRace(t)
	t.Parallel()
	report := func(name string, res *result.Result) float64 {
		a := res.Recorded
		off := percentOff(a.Simulated.Mean, a.Recorded.Mean)
		t.Logf("%s: mean %.0f s for %.0f s (%+.1f%%), p95 %.0f s for %.0f s", name, a.Simulated.Mean, a.Recorded.Mean,
			off, a.Simulated.P95, a.Recorded.P95)
		return off
	}
	text := func(name string) []string {
		b, err := os.ReadFile(testkit.Data(t, "samples", "slurm-replay", name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(strings.TrimSpace(string(b)), "\n")
	}
	// The export lacks the constraints, which are in a second file in the same order.
	export, requests := text("sacct.txt"), text("requests.csv")
	asIs := strings.Join(export, "\n")
	for i := range export {
		export[i] += "|" + strings.Replace(strings.Split(requests[i], ";")[10], "constraint", "Constraints", 1)
	}
	conf := strings.Join(text("slurm.conf"), "\n")
	for _, c := range [][2]string{
		{"slurm-replay as exported", asIs}, {"slurm-replay with constraints", strings.Join(export, "\n")},
	} {
		if off := report(c[0], played(t, fromTexts(t, conf, c[1], "slurm.timings", "9"))); math.Abs(off) > 10 {
			t.Errorf("%s is off by %.1f%%", c[0], off)
		}
	}
	// KTH ran EASY and not Slurm, and its log has delays that no policy explains.
	kth := with(New(nil), "workload", testkit.Data(t, "traces", "swf", "kth-sp2-10k.swf"), "nodes.machine.count", "100",
		"nodes.machine.cpu", "1")
	for _, policy := range []string{"slurm", "easy"} {
		res := played(t, with(kth, "policy", policy))
		report("KTH under "+policy, res)
		if res.Recorded.Agrees {
			t.Errorf("policy %s must warn that it does not match KTH's waits", policy)
		}
	}
}
