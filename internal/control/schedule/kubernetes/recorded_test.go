package kubernetes_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/cli"
	"github.com/rehearse/rehearse/internal/control/schedule/kubernetes"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/study/scenario"
	"github.com/rehearse/rehearse/internal/testkit"
)

type object = map[string]any

// recording is one case; see testdata/README.md.
type recording struct {
	Seed       int
	Config     object
	Objects    []object
	Steps      []step
	RunSeconds map[string]int64 `json:"run_seconds"`
	SureSteps  int              `json:"sure_steps"`
}

type step struct {
	Time   int64
	Submit object
	Finish string
	Events []struct {
		Event, Pod, Node string
		Victims          []string
		Scores           map[string]map[string]int64
	}
	Running map[string]string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recordings(t *testing.T) (all []recording) {
	for lines := json.NewDecoder(testkit.Gunzipped(t, "testdata/scheduler.jsonl.gz")); lines.More(); {
		var r recording
		if err := lines.Decode(&r); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

// epoch is the instant, in seconds, from which the times of a case count.
const epoch = 1_700_000_000

func stamp(seconds int64) string { return time.Unix(epoch+seconds, 0).UTC().Format(time.RFC3339) }

// dump returns the case as kubectl would print it, with more objects.
func (r *recording) dump(more ...object) object {
	items := slices.Concat(r.Objects, more)
	for _, s := range r.Steps {
		if s.Submit == nil {
			continue
		}
		metadata := s.Submit["metadata"].(object)
		metadata["creationTimestamp"] = stamp(s.Time)
		s.Submit["status"] = object{"phase": "Pending"}
		if seconds, ends := r.RunSeconds[metadata["name"].(string)]; ends {
			ended := object{"state": object{"terminated": object{"finishedAt": stamp(s.Time + seconds)}}}
			s.Submit["status"] = object{
				"phase": "Succeeded", "startTime": stamp(s.Time), "containerStatuses": []object{ended},
			}
		}
		items = append(items, s.Submit)
	}
	return object{"apiVersion": "v1", "kind": "List", "items": items}
}

func written(t *testing.T, o object) string {
	path := filepath.Join(t.TempDir(), "objects.json")
	if err := os.WriteFile(path, must(json.Marshal(o)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func nameOf(j *engine.Job) string { return strings.TrimPrefix(j.ID(), "default/") }

// witness keeps what a run did at each instant.
type witness struct {
	run     *scenario.Run
	now     map[string]string
	running map[int64]map[string]string
	evicted map[int64][]string
	totals  map[int64]map[string][]map[string]int64 // by pod, for each of its bindings
}

func (w *witness) Observe(v engine.View, ev engine.Event) {
	at := int64(v.Now()/model.Second) - epoch
	switch {
	case ev.Kind == engine.Started:
		c, slots, name := w.run.World().Cluster(), ev.Job.Slots(), nameOf(ev.Job)
		w.now[name] = c.Nodes[slots[0].Node].Name()
		if w.totals[at] == nil {
			w.totals[at] = map[string][]map[string]int64{}
		}
		before := c.Try()
		before.Release(slots...)
		w.totals[at][name] = append(w.totals[at][name], kubernetes.Totals(w.run.Stages.Scheduler, slots[0].Need))
		before.Undo()
	case ev.Kind.Stopped():
		delete(w.now, nameOf(ev.Job))
	}
	if ev.Kind == engine.Preempted {
		w.evicted[at] = append(w.evicted[at], nameOf(ev.Job))
	}
	w.running[at] = maps.Clone(w.now)
}

func TestEveryRecordedStepIsEqual(t *testing.T) {
	var steps, scored, preemptions int
	for _, r := range recordings(t) {
		holder := object{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "scheduler"},
			"data": object{"config.yaml": string(must(json.MarshalIndent(r.Config, "", " ")))},
		}
		path := written(t, r.dump(holder))
		files := []model.Setting{{Key: "cluster", Value: path}, {Key: "workload", Value: path}}
		w := &witness{
			now: map[string]string{}, running: map[int64]map[string]string{}, evicted: map[int64][]string{},
			totals: map[int64]map[string][]map[string]int64{},
		}
		setup := must(scenario.New(nil).With(files...).Resolve())
		w.run = must(setup.Start(scenario.Options{Observers: []engine.Observer{w}}))
		must(w.run.Finish(t.Context()))
		for _, s := range r.Steps[:r.SureSteps] {
			if !maps.Equal(w.running[s.Time], s.Running) {
				t.Errorf("seed %d at %d: got %v, want %v", r.Seed, s.Time, w.running[s.Time], s.Running)
				break
			}
			steps++
			var victims []string
			for _, e := range s.Events {
				if e.Event == "preempts" {
					victims = append(victims, e.Victims...)
					preemptions++
				}
				if e.Scores == nil {
					continue
				}
				scored++
				want, got := sums(e.Scores), w.totals[s.Time][e.Pod]
				if !slices.ContainsFunc(got, func(totals map[string]int64) bool { return maps.Equal(totals, want) }) {
					t.Errorf("seed %d at %d: %s got the scores %v, want %v", r.Seed, s.Time, e.Pod, got, want)
				}
			}
			slices.Sort(victims)
			if got := slices.Sorted(slices.Values(w.evicted[s.Time])); !slices.Equal(got, victims) {
				t.Errorf("seed %d at %d: evicted %v, want %v", r.Seed, s.Time, got, victims)
			}
		}
	}
	t.Logf("%d steps are equal, with %d scored placements and %d preemptions", steps, scored, preemptions)
}

func sums(scores map[string]map[string]int64) map[string]int64 {
	totals := map[string]int64{}
	for node, byPlugin := range scores {
		for _, score := range byPlugin {
			totals[node] += score
		}
	}
	return totals
}

func TestTheRecordingsThroughTheCommandLine(t *testing.T) {
	for _, r := range recordings(t) {
		if r.SureSteps < len(r.Steps) {
			continue
		}
		dump, out := written(t, r.dump()), filepath.Join(t.TempDir(), "out")
		args := []string{"run", "--cluster", dump, "--workload", dump, "--out", out,
			"--set", "kubernetes.manifests=" + written(t, r.Config)}
		var output bytes.Buffer
		if code := cli.Execute(t.Context(), args, nil, &output, &output); code != 0 {
			t.Fatal(&output)
		}
		rows := must(csv.NewReader(bytes.NewReader(must(os.ReadFile(filepath.Join(out, "jobs.csv"))))).ReadAll())
		got := map[string]string{}
		for _, row := range rows[1:] {
			cell := func(column string) string { return row[slices.Index(rows[0], column)] }
			if cell("start_s") != "" {
				got[strings.TrimPrefix(cell("id"), "default/")] =
					cell("start_s") + " " + cell("preemptions") + " " + cell("nodes")
			}
		}
		if want := r.fates(); !maps.Equal(got, want) {
			t.Errorf("seed %d: got %v, want %v", r.Seed, got, want)
		}
	}
}

// fates gives each pod that ran its first start, its number of evictions and its last node.
func (r *recording) fates() map[string]string {
	starts, evictions, nodes := map[string]int64{}, map[string]int{}, map[string]string{}
	for _, s := range r.Steps {
		for _, e := range s.Events {
			for _, victim := range e.Victims {
				evictions[victim]++
			}
			if e.Event != "bound" {
				continue
			}
			if nodes[e.Pod] == "" {
				starts[e.Pod] = epoch + s.Time
			}
			nodes[e.Pod] = e.Node
		}
	}
	fates := map[string]string{}
	for pod, node := range nodes {
		fates[pod] = fmt.Sprint(starts[pod], " ", evictions[pod], " ", node)
	}
	return fates
}
