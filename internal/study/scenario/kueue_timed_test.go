package scenario

import (
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

const timedKueue = "testdata/kueue/timed/"

// realEvictions adds up those that the real Kueue made in a timed run.
func realEvictions(t *testing.T, sharing string) (sum int) {
	rows, err := csv.NewReader(testkit.Gunzipped(t, timedKueue+sharing+"/truth.csv.gz")).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	column := slices.Index(rows[0], "evictions")
	for _, row := range rows[1:] {
		n, err := strconv.Atoi(row[column])
		if err != nil {
			t.Fatal(err)
		}
		sum += n
	}
	return sum
}

func TestKueueBlamesOnlyTheQuotaThatIsShort(t *testing.T) {
	history := timedKueue + "reclaim/history.jsonl.gz"
	given := &reasonsGiven{details: map[string]bool{}}
	observed(t, with(New(nil), "cluster", history, "workload", history), given)
	text := fmt.Sprint(slices.Sorted(maps.Keys(given.details)))
	if strings.Contains(text, "of cpu") || !strings.Contains(text, "of nvidia.com/gpu in flavor a100") {
		t.Errorf("only GPUs are ever short, but the reasons are %s", text)
	}
}

// reasonsGiven collects the details of why jobs waited.
type reasonsGiven struct {
	jobs    []*engine.Job
	details map[string]bool
}

func (r *reasonsGiven) Observe(_ engine.View, ev engine.Event) {
	if ev.Kind == engine.Arrived {
		r.jobs = append(r.jobs, ev.Job)
	}
}

func (r *reasonsGiven) Elapse(engine.View, model.Time) {
	for _, j := range r.jobs {
		if j.Waiting() {
			r.details[j.Why().Detail] = true
		}
	}
}

func TestKueuePredictsItsTimedRuns(t *testing.T) {
	settings := []string{"none", "borrow", "reclaim"}
	history := func(sharing string) string { return timedKueue + sharing + "/history.jsonl.gz" }
	base := New(nil) // its copies read each file once
	replay := func(sharing string) *Scenario {
		return with(base, "cluster", history(sharing), "workload", history(sharing))
	}
	for _, target := range settings {
		wait, evictions := played(t, replay(target)).Recorded.Recorded.Mean, realEvictions(t, target)
		for _, source := range settings {
			res := played(t, with(replay(source), "kubernetes.manifests", history(target)))
			off := res.Wait.Mean/wait - 1
			t.Logf("%s from %s: %.1f s against %.1f s (%+.0f%%; timings %.1f to %.1f s), %d evictions against %d",
				target, source, res.Wait.Mean, wait, 100*off, res.Timings.Lowest, res.Timings.Highest,
				res.Preemptions, evictions)
			// The real system breaks ties at random, and two of its own runs can be this far apart.
			if math.Abs(off) > 0.2 || math.Abs(float64(res.Preemptions-evictions)) > 0.4*float64(evictions) {
				t.Errorf("%s from %s is too far off", target, source)
			}
		}
	}
}

func TestTheRecordStartsEachPodWhenAndWhereItDid(t *testing.T) {
	history := timedKueue + "none/history.jsonl.gz"
	d := played(t, with(New(nil), "cluster", history, "workload", history, "policy", "recorded")).Detail
	for i, rec := range d.Records {
		if want := d.Spec(i).Recorded().Start; rec.Start != want {
			t.Errorf("%s starts at %v, and really did at %v", d.Spec(i).ID, rec.Start, want)
		}
	}
}
