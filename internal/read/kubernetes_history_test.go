package read

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/model"
)

// origin is minute 0 of these tests.
var origin = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func minute(n int) string {
	return origin.Add(time.Duration(n) * time.Minute).Format(`"` + time.RFC3339 + `"`)
}

func minuteOf(at model.Time) model.Time { return (at - model.Time(origin.UnixMicro())) / model.Minute }

const (
	historyHeader = `{"rehearse":"kubernetes-history","version":1}` + "\n"
	oneGPU        = `"containers":[{"resources":{"limits":{"nvidia.com/gpu":1}}}]`
	queueLabel    = `,"labels":{"kueue.x-k8s.io/queue-name":"q"}`
)

func seen(kind string, at int, object string) string {
	return fmt.Sprintf(`{"type":%q,"time":%s,"object":%s}`+"\n", kind, minute(at), object)
}

func listOf(objects ...string) string {
	return `{"apiVersion":"v1","items":[` + strings.Join(objects, ",") + `],"kind":"List"}` + "\n"
}

func meta(name string, created int, more string) string {
	return fmt.Sprintf(`"metadata":{"name":%q,"uid":"%[1]s@%d","creationTimestamp":%s%s}`,
		name, created, minute(created), more)
}

func deletedAt(at int) string { return `,"deletionTimestamp":` + minute(at) }

func ownedBy(kind, name string) string {
	return fmt.Sprintf(`,"ownerReferences":[{"kind":%q,"name":%q}]`, kind, name)
}

func since(condition string, at int) string {
	return fmt.Sprintf(`{"type":%q,"status":"True","lastTransitionTime":%s}`, condition, minute(at))
}

// podState is a pod of one GPU on node n. A start or an end of 0 has not come.
func podState(name string, created, start, end int, more string) string {
	status := `"phase":"Pending"`
	if start > 0 {
		status = `"phase":"Running","conditions":[` + since("PodScheduled", start) + `]`
	}
	if end > 0 {
		status = strings.Replace(status, "Running", "Succeeded", 1) +
			`,"containerStatuses":[{"state":{"terminated":{"finishedAt":` + minute(end) + `}}}]`
	}
	return `{"apiVersion":"v1","kind":"Pod",` + meta(name, created, more) +
		`,"spec":{"nodeName":"n",` + oneGPU + `},"status":{` + status + `}}`
}

func nodeState(name string, created int, spec string) string {
	return `{"apiVersion":"v1","kind":"Node",` + meta(name, created, "") +
		`,"spec":{` + spec + `},"status":{"allocatable":{"nvidia.com/gpu":8}}}`
}

// wantCourses compares jobs with lines of "id submit: lost runs, last run", in minutes.
func wantCourses(t *testing.T, doc *model.Document, want ...string) {
	t.Helper()
	var got []string
	for _, j := range doc.Workload.Jobs {
		line, r := fmt.Sprintf("%s %d:", j.ID, minuteOf(j.Submit)), j.Recorded()
		if r == nil {
			got = append(got, line+" no record")
			continue
		}
		for _, run := range r.Earlier {
			line += fmt.Sprintf(" lost %d-%d,", minuteOf(run.Start), minuteOf(run.End))
		}
		switch {
		case r.Fate == model.CancelledInQueue:
			line += fmt.Sprintf(" cancelled %d", minuteOf(j.Extra.Cancelled))
		case r.Fate == model.StillPending:
			line += " pending"
		case j.Duration == model.Never:
			line += fmt.Sprintf(" %d-", minuteOf(r.Start))
		default:
			line += fmt.Sprintf(" %d-%d", minuteOf(r.Start), minuteOf(j.RecordedEnd()))
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHistoryOfVersion1(t *testing.T) {
	doc, err := File("testdata/history-v1.jsonl", Options{})
	if err != nil {
		t.Fatal(err)
	}
	wantCourses(t, doc, "t/p 1: 2-32")
	const gaps = "gaps (2), in which it did not watch for 15m in all: " +
		"10m from 2026-01-01T00:10:00Z (all kinds), 7m from 2026-01-01T00:18:00Z (Pod)"
	if !hasNote(doc, gaps) || hasNote(doc, "A dump lacks") || doc.Cluster.Types[0].Count != 1 ||
		doc.Cluster.Resizes != nil || doc.Workload.Jobs[0].Duration != 30*model.Minute {
		t.Errorf("got %+v and %q", doc.Cluster, doc.Notes)
	}
}

func TestAHistoryAsOneArray(t *testing.T) {
	text, err := os.ReadFile("testdata/history-v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	array := "[" + strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", ",\n") + "]"
	wantCourses(t, mustRead(t, array, Options{}), "t/p 1: 2-32")
}

func TestBadHistories(t *testing.T) {
	added := seen("ADDED", 1, podState("p", 1, 0, 0, ""))
	wantErrors(t, Options{}, map[string]string{
		`{"rehearse":"kubernetes-history","version":2}`:                         "stdin:1: the history is of version 2",
		`{"rehearse":"kubernetes-history"}`:                                     "has no version",
		historyHeader + added[:50] + "\n" + added:                               "stdin:2: not valid JSON",
		historyHeader + `{"type":"ADDED"}`:                                      "stdin:2: the event has no object",
		historyHeader + `{"type":"GAP"}`:                                        "does not say when",
		historyHeader + `{"type":"LOST"}`:                                       "type of event",
		historyHeader + `{"type":"MARK","time":"noon"}`:                         "stdin:2: time:",
		historyHeader + added + strings.Replace(added, `gpu":1`, `gpu":"x"`, 1): "stdin:3: Pod p",
		added + added[:50] + "\n" + added:                                       "not valid JSON",
	})
}

func TestEveryCutOfTheLastEvent(t *testing.T) {
	whole := seen("ADDED", 1, podState("p", 1, 2, 3, ""))
	last := seen("ADDED", 4, podState("q", 4, 5, 6, ""))
	for _, before := range []string{historyHeader + whole, whole} {
		for end := 1; end < len(last)-1; end++ {
			doc := mustRead(t, before+last[:end], Options{})
			if len(doc.Workload.Jobs) != 1 || !hasNote(doc, "cut short") {
				t.Fatalf("cut at %q: got %q", last[:end], doc.Notes)
			}
		}
	}
	wantCourses(t, mustRead(t, historyHeader+whole+last[:40]+"\n"+historyHeader+last, Options{}),
		"default/p 1: 2-3", "default/q 4: 5-6")
}

func TestWhatBecomesOfPodsInAHistory(t *testing.T) {
	wantCourses(t, mustRead(t, historyHeader+
		seen("ADDED", 1, podState("done", 1, 0, 0, ""))+
		seen("DELETED", 50, podState("done", 1, 2, 9, deletedAt(50)))+
		seen("ADDED", 51, podState("done", 51, 52, 0, ""))+
		seen("DELETED", 8, podState("killed", 2, 3, 0, deletedAt(7)))+
		seen("DELETED", 6, podState("withdrawn", 3, 0, 0, ""))+
		seen("ADDED", 4, podState("waiting", 4, 0, 0, ""))+
		`{"type":"MARK","time":`+minute(60)+"}\n"+
		listOf(podState("listed", 5, 6, 7, "")), Options{}),
		"default/done 1: 2-9", "default/killed 2: 3-8", "default/withdrawn 3: cancelled 6",
		"default/waiting 4: pending", "default/listed 5: 6-7", "default/done 51: 52-60")
}

func TestWatchStreams(t *testing.T) {
	version := func(n int) string { return fmt.Sprintf(`,"resourceVersion":"%d"`, n) }
	states := []string{
		podState("a", 1, 0, 0, version(9)), podState("b", 2, 3, 0, version(10)), podState("a", 1, 4, 0, version(11)),
		podState("b", 2, 3, 0, version(12)+deletedAt(8)),
	}
	var plain, events string
	for i, state := range states {
		plain += state + "\n"
		kind := []string{"ADDED", "ADDED", "MODIFIED", "DELETED"}[i]
		events += "{\n  \"type\": \"" + kind + "\",\n  \"object\": " + state + "\n}\n"
	}
	stale := listOf(states[0], states[1])
	for _, text := range []string{plain, events, stale + events, events + stale, plain + stale, events + events} {
		wantCourses(t, mustRead(t, text, Options{}), "default/a 1: 4-", "default/b 2: 3-8")
	}
}

func TestTheLatestStateOfAQueueCounts(t *testing.T) {
	queue := func(cohort string) string {
		return `{"apiVersion":"kueue.x-k8s.io/v1beta2","kind":"ClusterQueue",` + meta("q", 0, "") +
			`,"spec":{"cohortName":"` + cohort + `"}}`
	}
	doc := mustRead(t, historyHeader+seen("ADDED", 1, queue("old"))+seen("DELETED", 2, queue("new")), Options{})
	if len(doc.Manifests) != 1 || string(doc.Manifests[0].JSON) != queue("new") || !hasNote(doc, "q changes") {
		t.Errorf("got %v and %q", doc.Manifests, doc.Notes)
	}
}

var comingAndGoing = historyHeader +
	seen("ADDED", 1, nodeState("n-1", -99, "")) +
	seen("ADDED", 10, nodeState("n-2", 10, `"taints":[{"key":"node.kubernetes.io/not-ready"}]`)) +
	seen("MODIFIED", 11, nodeState("n-2", 10, "")) +
	seen("MODIFIED", 18, nodeState("n-2", 10, `"taints":[{"key":"karpenter.sh/disrupted"}]`)) +
	seen("DELETED", 20, nodeState("n-2", 10, `"unschedulable":true`)) +
	seen("ADDED", 30, nodeState("n-2", 30, "")) +
	seen("MODIFIED", 40, nodeState("n-1", -99, `"unschedulable":true`))

func TestNodesComeAndGo(t *testing.T) {
	c := mustRead(t, comingAndGoing, Options{}).Cluster
	var got []string
	for _, r := range c.Resizes {
		got = append(got, fmt.Sprintf("%d:%d", minuteOf(r.At), r.Count))
	}
	if len(c.Types) != 1 || c.Types[0].Count != 1 || !c.Dated || strings.Join(got, " ") != "1:1 10:2 20:1 30:2 40:1" {
		t.Errorf("got %q and %+v", got, c.Types)
	}
	// Dumps of two pools at one moment are one cluster, whenever its nodes were made.
	c = mustRead(t, listOf(nodeState("n-1", 0, ""))+listOf(nodeState("n-2", 5, "")), Options{}).Cluster
	if c.Types[0].Count != 2 || c.Resizes != nil {
		t.Errorf("got %+v", c)
	}
}

func TestAPodEndsWithItsNode(t *testing.T) {
	first := listOf(nodeState("n", 0, ""), podState("p", 1, 2, 0, ""), podState("q", 1, 2, 30, ""))
	second := listOf(nodeState("m", 100, ""))
	for _, text := range []string{first + second, second + first} {
		wantCourses(t, mustRead(t, text, Options{}), "default/p 1: 2-30", "default/q 1: 2-30")
	}
}

func TestADaemonThatIsReplacedCountsOnce(t *testing.T) {
	daemon := ownedBy("DaemonSet", "d")
	doc := mustRead(t, historyHeader+seen("DELETED", 5, podState("d-1", 1, 1, 0, daemon))+
		seen("ADDED", 6, podState("d-2", 6, 6, 0, daemon))+seen("ADDED", 7, podState("p", 7, 7, 9, "")), Options{})
	if got := doc.Workload.Overhead["n"].GPU; got != model.One {
		t.Errorf("got an overhead of %v GPUs", got)
	}
}
