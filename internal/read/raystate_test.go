package read

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/model"
)

// rayEpoch is 2026-03-01 10:00 UTC, from which the times of Ray's fixtures count.
const rayEpoch = 1772359200 * model.Second

// rayFixture returns a file that, but for the recording, Ray 2.54's own classes wrote of one made-up cluster.
func rayFixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "ray", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mustReadRay(t *testing.T, text string, opts Options) *model.Document {
	t.Helper()
	doc, err := fromText(text, opts)
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// wantRayJobs compares with lines of "id asked start duration: request", with the id cut short and times in seconds.
func wantRayJobs(t *testing.T, doc *model.Document, want ...string) {
	t.Helper()
	var got []string
	for _, j := range doc.Workload.Jobs {
		start := fmt.Sprint((j.Recorded().Start - rayEpoch).Seconds())
		if !j.ReallyRan() {
			start = "-"
		}
		got = append(got, fmt.Sprintf("%.2s %v %s %v: %v",
			j.ID, (j.Submit-rayEpoch).Seconds(), start, j.Duration.Seconds(), j.Request))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantRayNotes(t *testing.T, doc *model.Document, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if notes := strings.Join(doc.Notes, "\n"); !strings.Contains(notes, phrase) {
			t.Errorf("no note has %q:\n%s", phrase, notes)
		}
	}
}

var (
	// The state API rounds 3.25 s down a little.
	rayListedJobs = []string{
		"ac 1 4 46: 0.5 GPU, 1 CPU", "01 2 3.249 10: 1 CPU, 1 GiB", "02 4 9 10: 1 CPU", "9d 15 21 19: 2 x (2 CPU)",
		"05 30 30 70: 1 CPU",
	}
	// Events have the actor's end, and no placement groups.
	rayEventJobs = []string{
		"ac 1 4 66: 0.5 GPU, 1 CPU", "01 2 3.25 10: 1 CPU, 1 GiB", "02 4 9 10: 1 CPU", "04 21 22 18: 2 CPU",
		"05 30 30 70: 1 CPU",
	}
)

func TestEveryRayExportTellsTheSameStory(t *testing.T) {
	for name, want := range map[string]struct {
		jobs []string
		note string
	}{
		"list.json":         {rayListedJobs, "dates with no zone"},
		"list.yaml":         {rayListedJobs, "whose end is not recorded (2)"},
		"api.json":          {rayListedJobs, "3 of its 10 tasks"},
		"export_events.log": {rayEventJobs, "placement group is missing (1)"},
		"http_events.json":  {rayEventJobs, "does not say how many tasks it lacks"},
	} {
		t.Run(name, func(t *testing.T) {
			text := rayFixture(t, name)
			for _, text := range []string{text, "No resource in the cluster\n" + text + text} {
				doc := mustReadRay(t, text, Options{})
				wantRayJobs(t, doc, want.jobs...)
				wantRayNotes(t, doc, want.note, "retried (1)", "still running (1)", "tied to one node")
				checkRayNodes(t, doc.Cluster)
				retried := doc.Workload.Jobs[2]
				if len(retried.Recorded().Earlier) != 1 || retried.Owner.Account != "1e000000" ||
					!slices.Equal(retried.Recorded().Nodes, []string{strings.Repeat("1b", 28)}) {
					t.Errorf("got %+v of %+v", retried.Recorded(), retried.Owner)
				}
			}
		})
	}
}

func checkRayNodes(t *testing.T, c *model.Cluster) {
	t.Helper()
	var got []string
	for _, nt := range c.Types {
		got = append(got, fmt.Sprint(nt.Name, " ", nt.Head, " ", nt.Resources.Memory, " ", nt.GPUModel))
	}
	for _, r := range c.Resizes {
		got = append(got, fmt.Sprint(r.Type, "@", (r.At-rayEpoch).Seconds(), "=", r.Count))
	}
	want := []string{
		"head true 4 GiB ", "worker false 11 GiB T4", "worker@-300=0", "worker@-60=1", "worker@20=2", "worker@100=1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRayListsInSeveralFilesAreJoined(t *testing.T) {
	var paths []string
	for i, list := range slices.Collect(strings.Lines(rayFixture(t, "list.json") + "No resource in the cluster\n")) {
		paths = append(paths, filepath.Join(t.TempDir(), "list.json"))
		if err := os.WriteFile(paths[i], []byte(list), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	slices.Reverse(paths)
	docs, err := Files(paths, Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantRayJobs(t, docs[0], rayListedJobs...)
}

func TestRayRecordingOfVersion1(t *testing.T) {
	text := rayFixture(t, "history-v1.jsonl")
	for _, text := range []string{text, text + `{"type":"ADD`} {
		doc := mustReadRay(t, text, Options{})
		wantRayJobs(t, doc, "a1 0 0 20: 1 GPU", "71 1 4 21: 1 CPU", "91 2 3 57: 1 x (2 CPU) + 1 x (1 GPU)",
			"a2 60 60 60: 1 CPU")
		wantRayNotes(t, doc, "39 of its 40 tasks", "gaps (2)", "creation is missing (1)",
			"before it was seen to end (1)")
	}
}

// rayTask is a row of the state API. The states are pairs of a name and seconds.
func rayTask(id string, attempt int, more string, states ...any) string {
	var events []string
	for pair := range slices.Chunk(states, 2) {
		events = append(events, fmt.Sprintf(`{"state": "%s", "created_ms": 17723592%02d000}`, pair...))
	}
	return fmt.Sprintf(`{"task_id": %q, "attempt_number": %d, "required_resources": {"CPU": 1}, %s "events": [%s]}`,
		id, attempt, more, strings.Join(events, ", "))
}

func TestFatesOfRayTasks(t *testing.T) {
	const ready, running = "PENDING_NODE_ASSIGNMENT", "RUNNING"
	doc := mustReadRay(t, "["+strings.Join([]string{
		rayTask("a", 0, "", ready, 1, running, 2, "FINISHED", 3),
		rayTask("a", 1, "", ready, 7, running, 7, "FINISHED", 9),
		rayTask("b", 0, `"parent_task_id": "a",`, ready, 2, "FAILED", 4),
		rayTask("c", 0, `"label_selector": {"zone": "!in(x, y)"},`, ready, 3),
		rayTask("d", 0, "", "PENDING_ARGS_AVAIL", 3),
		rayTask("e", 0, "", ready, 3, "FINISHED", 5),
	}, ",")+"]", Options{})
	wantRayJobs(t, doc, "a 1 2 1: 1 CPU", "b 2 - 0: 1 CPU", "c 3 - 0: 1 CPU", "a. 7 7 2: 1 CPU")
	wantRayNotes(t, doc, "started other tasks (1)")
	cancelled, pending := doc.Workload.Jobs[1], doc.Workload.Jobs[2]
	if cancelled.Extra.Cancelled != rayEpoch+4*model.Second || pending.Recorded().Fate != model.StillPending {
		t.Errorf("got %+v and %+v", cancelled.Extra, pending.Recorded())
	}
	in := func(zone string) bool { return pending.Request.AcceptsLabels(map[string]string{"zone": zone}) }
	if in("y") || !in("z") || len(doc.Workload.Skipped) != 2 {
		t.Errorf("got %v, and skipped %v", pending.Request.Where, doc.Workload.Skipped)
	}
}

func TestACutRayListIsNoted(t *testing.T) {
	var rows []string
	for i := range 100 {
		rows = append(rows, rayTask(fmt.Sprint(i), 0, "", "RUNNING", 1, "FINISHED", 2))
	}
	wantRayNotes(t, mustReadRay(t, "["+strings.Join(rows, ",")+"]", Options{}), "exactly 100 rows")
}

func TestRayDatesInAnotherZone(t *testing.T) {
	for hours, clock := range map[int]string{8: " 18:", -5: " 05:"} {
		text := strings.NewReplacer(" 10:", clock, " 09:5", fmt.Sprintf(" %02d:5", 9+hours)).
			Replace(rayFixture(t, "list.json"))
		wantErrors(t, Options{}, map[string]string{text: "set workload.time_zone"})
		wantRayJobs(t, mustReadRay(t, text, Options{TimeZone: time.FixedZone("", hours*3600)}), rayListedJobs...)
	}
}

func TestRayExportsThatCannotBeReplayed(t *testing.T) {
	const inSeconds = `{"task_id": "b", "required_resources": {"CPU": 1}, "start_time_ms": 1772359200}`
	task := rayTask("a", 0, "", "RUNNING", 1)
	wantErrors(t, Options{}, map[string]string{
		`[{"cat": "task::f", "ph": "X", "ts": 1, "dur": 2, "cname": "good"}]`: "`ray timeline`",
		"\n======== List: 2026-03-01 10:00:00 ========\nStats:\n":             "--detail --format json",
		"No resource in the cluster\n":                                        "holds no jobs",
		`[{"task_id": "a", "attempt_number": 0, "events": null}]`:             "as without --detail",
		`{"rehearse":"ray-history","version":2}`:                              "upgrade Rehearse",
		task + inSeconds:                                                      "milliseconds",
		"[" + task:                                                            "cut short",
		task + "\n" + `{"result": false, "msg": "no", "data": {}}`:            "refused this request",
		"[\n" + strings.Replace(task, `"CPU": 1`, `"CPU": -1`, 1) + "]":       ":2: CPU",
		strings.Replace(task, `"CPU": 1`, `"GPU": 1.5`, 1):                    "neither a whole number",
	})
}
