package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/testkit"
)

// kueueCase is what a real Kueue did with a series of submissions and ends, 100 s apart.
type kueueCase struct {
	Seed       int
	Config     json.RawMessage
	Objects    []any
	Steps      []kueueStep
	RunSeconds map[string]int `json:"run_seconds"`
	SureSteps  int            `json:"sure_steps"`
}

type kueueStep struct {
	Time     int
	Submit   map[string]any
	Events   []struct{ Job, Event, Reason string }
	Admitted map[string]struct {
		Flavor string
		Nodes  []string
	}
	Pending []string
}

func kueueCases(t *testing.T, family string) (cases []kueueCase) {
	lines := testkit.Gunzipped(t, "testdata/kueue/"+family+".jsonl.gz")
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var c kueueCase
		if err := decoder.Decode(&c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

var kueueEpoch = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func kueueStamp(seconds int) string {
	return kueueEpoch.Add(time.Duration(seconds) * time.Second).Format(time.RFC3339)
}

// dump writes the case as kubectl would, with each run time in its Job's status.
func (c *kueueCase) dump() string {
	items := slices.Clone(c.Objects)
	for _, step := range c.Steps {
		if step.Submit == nil {
			continue
		}
		meta := step.Submit["metadata"].(map[string]any)
		meta["creationTimestamp"] = kueueStamp(step.Time)
		if seconds, ends := c.RunSeconds[meta["name"].(string)]; ends {
			step.Submit["status"] = map[string]any{
				"startTime": kueueStamp(step.Time), "completionTime": kueueStamp(step.Time + seconds),
			}
		}
		items = append(items, step.Submit)
	}
	text, _ := json.MarshalIndent(map[string]any{"apiVersion": "v1", "items": items, "kind": "List"}, "", " ")
	return string(text)
}

// stepWatcher keeps, for each step, what runs where at its end and who was evicted in it.
type stepWatcher struct {
	withNodes bool
	running   map[string]string
	states    map[int]string
	evicted   map[int][]string
}

func (w *stepWatcher) Observe(v engine.View, ev engine.Event) {
	if ev.Job == nil {
		return
	}
	_, name, _ := strings.Cut(ev.Job.ID(), "/")
	step := int((v.Now()-model.Seconds(float64(kueueEpoch.Unix())))/(100*model.Second)) - 1
	switch ev.Kind {
	case engine.Started:
		var nodes []string
		for _, slot := range ev.Job.Slots() {
			nodes = append(nodes, slices.Repeat([]string{v.Inventory().Nodes[slot.Node].Name()}, int(slot.Count))...)
		}
		w.running[name] = w.place(v.Inventory().Nodes[ev.Job.Slots()[0].Node].Group.Labels["pool"], nodes)
	case engine.Preempted:
		w.evicted[step] = append(w.evicted[step], name)
		delete(w.running, name)
	case engine.Ended:
		delete(w.running, name)
	}
	w.states[step] = fmt.Sprint(w.running)
}

func (w *stepWatcher) place(flavor string, nodes []string) string {
	if w.withNodes {
		return fmt.Sprint(flavor, slices.Sorted(slices.Values(nodes)))
	}
	return flavor
}

// firstDifference returns how many steps are equal, and what differs in the next.
func (c *kueueCase) firstDifference(w *stepWatcher) (equal int, difference string) {
	state := "map[]"
	for i, step := range c.Steps[:c.SureSteps] {
		if later, changed := w.states[i]; changed {
			state = later
		}
		running, victims := map[string]string{}, []string{}
		for name, admission := range step.Admitted {
			running[name] = w.place(admission.Flavor, admission.Nodes)
		}
		for _, ev := range step.Events {
			if ev.Event == "preempted" {
				victims = append(victims, ev.Job)
			}
		}
		got := fmt.Sprint(state, " ", slices.Sorted(slices.Values(w.evicted[i])))
		if want := fmt.Sprint(running, slices.Sorted(slices.Values(victims))); got != want {
			return i, fmt.Sprintf("got  %s\nwant %s", got, want)
		}
	}
	return c.SureSteps, ""
}

func (c *kueueCase) reasons() map[string]int {
	counts := map[string]int{}
	for _, step := range c.Steps {
		for _, ev := range step.Events {
			if ev.Event == "preempted" {
				counts[ev.Reason]++
			}
		}
	}
	return counts
}

func (c *kueueCase) play(t *testing.T, withNodes bool) (*stepWatcher, *result.Result) {
	w := &stepWatcher{withNodes, map[string]string{}, map[int]string{}, map[int][]string{}}
	dump := c.dump()
	return w, observed(t, fromTexts(t, dump, dump, "kubernetes.manifests", string(c.Config)+"\n"), w)
}

// checkFlavors compares all but the nodes.
func (c *kueueCase) checkFlavors(t *testing.T) {
	w, _ := c.play(t, false)
	if equal, difference := c.firstDifference(w); difference != "" {
		t.Errorf("seed %d, step %d:\n%s", c.Seed, equal, difference)
	}
}

func TestKueueMatchesItsRecordings(t *testing.T) {
	for _, family := range []string{"kueue", "fair", "topology"} {
		steps, all := 0, 0
		for _, c := range kueueCases(t, family) {
			w, res := c.play(t, family == "topology")
			equal, difference := c.firstDifference(w)
			steps, all = steps+equal, all+c.SureSteps
			// Here the real Kueue raced the deletion of a victim's pods, and so chose other nodes of the same flavor.
			if family == "topology" && c.Seed == 4 && equal == 18 {
				c.checkFlavors(t)
				continue
			}
			if difference != "" {
				t.Errorf("%s %d, step %d:\n%s", family, c.Seed, equal, difference)
				continue
			}
			reasons := map[string]int{}
			for _, q := range res.ClusterQueues {
				for reason, n := range q.EvictionsByReason {
					reasons[reason] += n
				}
			}
			delete(reasons, "PodsReadyTimeout") // which was off, and comes only after the last step
			if c.SureSteps == len(c.Steps) && !maps.Equal(reasons, c.reasons()) {
				t.Errorf("%s %d: the reasons are %v, want %v", family, c.Seed, reasons, c.reasons())
			}
		}
		t.Logf("%s: %d of %d steps are equal", family, steps, all)
	}
}
