//go:build unix

package kubectl

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rehearse/rehearse/internal/base/input"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recording is a recorder that runs beside a test.
type recording struct {
	t    *testing.T
	path string
	log  strings.Builder // to be read after stop
	stop func()
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "history.jsonl") }

func begin(t *testing.T, path string, markEvery time.Duration) *recording {
	r := &recording{t: t, path: path}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err := Record(ctx, Options{Path: path, Log: &r.log, pause: 20 * time.Millisecond, markEvery: markEvery})
		if err != nil {
			t.Error(err)
		}
	}()
	r.stop = func() {
		cancel()
		<-ended
	}
	t.Cleanup(r.stop)
	return r
}

// lines sums up the marks, the gaps in all kinds, and the lines about pods.
func (r *recording) lines() (lines []string) {
	text, _ := os.ReadFile(r.path) // it may not exist yet
	for line := range strings.Lines(string(text)) {
		var l struct {
			Type, Kind string
			Object     struct {
				Kind     string
				Metadata struct{ UID string }
				Status   struct{ Phase string }
			}
		}
		_ = json.Unmarshal([]byte(line), &l) // the last may be half written
		kind := l.Kind + l.Object.Kind
		if l.Type != "" && (kind == "" || kind == "Pod") {
			words := []string{l.Type, l.Kind + l.Object.Metadata.UID, l.Object.Status.Phase}
			lines = append(lines, strings.TrimSpace(strings.Join(words, " ")))
		}
	}
	return lines
}

// await waits for a line. Its limit only keeps a failure from hanging.
func (r *recording) await(line string) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	defer cancel()
	for !slices.Contains(r.lines(), line) {
		if !sleep(ctx, 5*time.Millisecond) {
			r.t.Fatalf("no %q in %q", line, r.lines())
		}
	}
}

func (r *recording) expect(want ...string) {
	r.t.Helper()
	r.stop()
	if diff := cmp.Diff(want, r.lines()); diff != "" {
		r.t.Errorf("(-want +got)\n%s\n%s", diff, &r.log)
	}
}

func TestOnlyChangesToWhatIsKeptAreWritten(t *testing.T) {
	c := newCluster(t)
	c.locked(func() { c.forbidden = "nodes" })
	c.change("ADDED", "pods", "a", `"phase":"Pending"`)
	c.change("ADDED", "pods", "b", `"phase":"Running"`)
	c.change("ADDED", "cohorts", "org", "")
	r := begin(t, newPath(t), time.Hour)
	r.await("MARK")
	c.change("MODIFIED", "pods", "a", `"phase":"Pending","message":"hunter2"`)
	c.change("MODIFIED", "pods", "a", `"phase":"Running"`)
	c.change("DELETED", "pods", "b", `"phase":"Failed"`)
	r.await("DELETED b Failed")
	r.expect("ADDED a Pending", "ADDED b Running", "MARK", "MODIFIED a Running", "DELETED b Failed", "MARK")

	text, err := os.ReadFile(r.path)
	check(t, err)
	if !strings.Contains(string(text), `"apiVersion":"kueue.x-k8s.io/v1alpha1","kind":"Cohort"`) {
		t.Errorf("a kind that only an older version has is missing from\n%s", text)
	}
	for _, want := range []string{
		"may not read them: nodes.\n", "does not have them: priorityclasses.scheduling.k8s.io, ",
		"Recording: namespaces, cohorts.kueue.x-k8s.io, pods.\n",
	} {
		if !strings.Contains(r.log.String(), want) {
			t.Errorf("no %q in\n%s", want, &r.log)
		}
	}
}

func TestALostConnection(t *testing.T) {
	for name, test := range map[string]struct {
		oldest int
		after  []string
	}{
		"is caught up with": {0, []string{"ADDED brief", "DELETED brief", "DELETED a", "ADDED b"}},
		"has expired":       {5, []string{"DELETED a", "ADDED b"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.change("ADDED", "pods", "a", "")
			r := begin(t, newPath(t), 10*time.Millisecond)
			r.await("MARK")
			c.locked(func() { c.down = true })
			r.await("GAP Pod") // while it is still open
			c.change("ADDED", "pods", "brief", "")
			c.change("DELETED", "pods", "brief", "")
			c.change("DELETED", "pods", "a", "")
			c.change("ADDED", "pods", "b", "")
			c.locked(func() {
				c.down = false
				c.oldest = test.oldest
			})
			r.await("ADDED b")
			c.change("ADDED", "pods", "c", "")
			r.await("ADDED c")
			r.stop()

			got := slices.Compact(slices.DeleteFunc(r.lines(), func(l string) bool { return l == "MARK" }))
			want := slices.Concat([]string{"ADDED a", "GAP Pod"}, test.after, []string{"ADDED c"})
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got)\n%s", diff)
			}
			if !strings.Contains(r.log.String(), "Lost pods") || !strings.Contains(r.log.String(), "Watching pods") {
				t.Errorf("the gap is not reported in\n%s", &r.log)
			}
		})
	}
}

func TestARestartGoesOnAfterAGap(t *testing.T) {
	c := newCluster(t)
	c.change("ADDED", "pods", "a#1", "")
	c.change("ADDED", "pods", "same", "")
	first := begin(t, newPath(t), time.Hour)
	first.await("MARK")
	first.stop()
	text, err := os.ReadFile(first.path)
	check(t, err)
	check(t, os.WriteFile(first.path, text[:len(text)-9], 0o600))

	c.change("DELETED", "pods", "a#1", "")
	c.change("ADDED", "pods", "a#2", "")
	second := begin(t, first.path, time.Hour)
	second.await("ADDED a#2")
	second.expect("ADDED a#1", "ADDED same", "MARK", "GAP", "DELETED a#1", "ADDED a#2", "MARK", "MARK")
}

func TestAnotherClustersFileIsRefused(t *testing.T) {
	o := Options{Path: newPath(t), For: time.Millisecond, Log: io.Discard}
	newCluster(t).change("ADDED", "namespaces", "kube-system#1", "")
	check(t, Record(t.Context(), o))
	check(t, Record(t.Context(), o))
	newCluster(t).change("ADDED", "namespaces", "kube-system#2", "")
	err := Record(t.Context(), o)
	if !input.IsBad(err) || !strings.Contains(err.Error(), "another cluster") {
		t.Errorf("got %v", err)
	}
}

func TestAFailureAtTheStartIsReported(t *testing.T) {
	c := newCluster(t)
	c.locked(func() { c.down = true })
	for want, kubeContext := range map[string]string{"(ServiceUnavailable)": "", "no such context": "a b; c"} {
		err := Record(t.Context(), Options{Path: newPath(t), Context: kubeContext, Log: io.Discard})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	t.Setenv("PATH", t.TempDir())
	err := Record(t.Context(), Options{Path: newPath(t), Log: io.Discard})
	if !input.IsBad(err) {
		t.Errorf("without kubectl, got %v", err)
	}
}

func TestAComplaintLosesItsCredentials(t *testing.T) {
	err := explain("Warning: old\nGet \"https://me:hunter2@cluster.example/api\": EOF\n", errors.New("exit status 1"))
	if want := `kubectl: Get "https://cluster.example/api": EOF`; err.Error() != want {
		t.Errorf("got %q, want %q", err, want)
	}
}
