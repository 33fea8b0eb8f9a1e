package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read"
)

type fields = map[string]any

// fake is a dashboard that filters and cuts as Ray's does. It plays a step before each poll, and ends the
// recording once none is left.
type fake struct {
	t     *testing.T
	url   string
	file  string
	token string

	lock  sync.Mutex
	rows  map[kind][]fields
	down  bool
	steps []func()
	stop  func()
}

func newFake(t *testing.T) *fake {
	f := &fake{t: t, file: filepath.Join(t.TempDir(), "ray.jsonl"), rows: map[kind][]fields{nodes: {head("0a")}}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func head(id string) fields {
	return fields{
		"node_id": id, "is_head_node": true, "state": "ALIVE", "node_ip": "10.9.8.7", "start_time_ms": 1e12,
		"resources_total": fields{"CPU": 4, "node:10.9.8.7": 1},
	}
}

// task has run for a second, unless it is running.
func task(id, job, state string) fields {
	row := fields{
		"task_id": id, "attempt_number": 0, "job_id": job, "type": "NORMAL_TASK", "state": state,
		"required_resources": fields{"CPU": 1}, "creation_time_ms": 1.7e12, "start_time_ms": 1.7e12,
		"name": "hunter2", "error_message": "hunter2", "runtime_env_info": fields{"env": "hunter2"},
	}
	if state == "FINISHED" {
		row["end_time_ms"] = 1.7e12 + 1000
	}
	return row
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.lock.Lock()
	defer f.lock.Unlock()
	of, query := kind(path.Base(r.URL.Path)), r.URL.Query()
	if r.Method != http.MethodGet || path.Dir(r.URL.Path) != "/api/v0" {
		f.t.Errorf("asked to %s %s", r.Method, r.URL)
	}
	if of == nodes && len(f.steps) == 0 {
		f.stop()
	} else if of == nodes {
		f.steps[0]()
		f.steps = f.steps[1:]
	}
	switch {
	case f.token != "" && r.Header.Get("Authorization") != "Bearer "+f.token:
		http.Error(w, "hunter2", http.StatusUnauthorized)
		return
	case f.down:
		http.Error(w, "hunter2", http.StatusBadGateway)
		return
	}
	rows := slices.DeleteFunc(slices.Clone(f.rows[of]), func(row fields) bool {
		isEqual := row[query.Get("filter_keys")] == query.Get("filter_values")
		return query.Has("filter_keys") && isEqual != (query.Get("filter_predicates") == "=")
	})
	limit, _ := strconv.Atoi(query.Get("limit"))
	list := fields{"total": len(rows), "result": rows[:min(limit, len(rows))]}
	_ = json.NewEncoder(w).Encode(fields{"result": true, "data": fields{"result": list}})
}

func (f *fake) record(o Options, steps ...func()) error {
	ctx, stop := context.WithCancel(f.t.Context())
	defer stop()
	f.lock.Lock()
	f.steps, f.stop = append([]func(){func() {}}, steps...), stop
	f.lock.Unlock()
	o.URL, o.Path, o.Log, o.pause = f.url, f.file, io.Discard, time.Millisecond
	return Record(ctx, o)
}

func (f *fake) mustRecord(o Options, steps ...func()) {
	f.t.Helper()
	if err := f.record(o, steps...); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fake) text() string {
	text, err := os.ReadFile(f.file)
	if err != nil {
		f.t.Fatal(err)
	}
	return string(text)
}

// fates reads the recording back, and gives its jobs by id and its notes.
func (f *fake) fates() (map[string]model.Fate, string) {
	doc, err := read.File(f.file, read.Options{})
	if err != nil {
		f.t.Fatal(err)
	}
	fates := map[string]model.Fate{}
	for _, j := range doc.Workload.Jobs {
		fates[j.ID] = j.Recorded().Fate
	}
	return fates, strings.Join(doc.Notes, "\n")
}

func TestFollowsThroughALostConnection(t *testing.T) {
	f := newFake(t)
	actor := fields{
		"actor_id": "ac", "state": "ALIVE", "required_resources": fields{"CPU": 1},
		"serialized_runtime_env": "hunter2", "death_cause": fields{"message": "hunter2"},
	}
	f.rows[tasks] = []fields{task("1", "j", "RUNNING"), task("2", "j", "RUNNING"), task("3", "j", "RUNNING")}
	f.rows[actors] = []fields{actor}
	f.mustRecord(Options{},
		func() { f.down = true },
		func() { f.rows[tasks] = []fields{task("1", "j", "FINISHED"), task("3", "j", "RUNNING")} },
		func() { f.down, actor["state"] = false, "DEAD" },
	)
	fates, notes := f.fates()
	if got := fmt.Sprint(fates); got != "map[1:0 2:0 3:1 ac:0]" {
		t.Errorf("got %s", got)
	}
	if !strings.Contains(notes, "gaps (1)") || !strings.Contains(notes, "before it was seen to end (1)") {
		t.Errorf("the notes are %s", notes)
	}
	if text := f.text(); strings.Contains(text, "hunter2") || strings.Contains(text, "10.9.8.7") {
		t.Errorf("too much was kept:\n%s", text)
	}
}

func TestGoesOnAfterItsOwnRestart(t *testing.T) {
	f := newFake(t)
	f.rows[tasks] = []fields{task("1", "j", "FINISHED"), task("2", "j", "RUNNING")}
	f.mustRecord(Options{})
	if err := os.WriteFile(f.file, []byte(f.text()+`{"type":"ADD`), 0o600); err != nil {
		t.Fatal(err)
	}
	f.rows[tasks] = []fields{task("1", "j", "FINISHED"), task("3", "j", "FINISHED")}
	f.mustRecord(Options{})
	fates, notes := f.fates()
	if fmt.Sprint(fates) != "map[1:0 2:0 3:0]" || !strings.Contains(notes, "gaps (1)") {
		t.Errorf("got %v, with the notes %s", fates, notes)
	}
	if text := f.text(); strings.Count(text, `"task_id":"1"`) != 1 || strings.Contains(text, "MODIFIED") {
		t.Errorf("rows that did not change were written again:\n%s", text)
	}
}

func TestAsksInPartsWhenAReplyIsFull(t *testing.T) {
	f := newFake(t)
	f.rows[drivers] = []fields{{"job_id": "j", "entrypoint": "hunter2"}, {"job_id": "k"}}
	for i := range 8 {
		f.rows[tasks] = append(f.rows[tasks], task(fmt.Sprint(i), string("jjjjjkkk"[i]), "FINISHED"))
	}
	f.rows[tasks] = append(f.rows[tasks], task("8", "j", "RUNNING"))
	f.mustRecord(Options{limit: 4})
	fates, notes := f.fates()
	if len(fates) != 8 || fates["8"] != model.StillRunning || !strings.Contains(notes, "1 of its 9 tasks") {
		t.Errorf("got %v, with the notes %s", fates, notes)
	}
}

func TestRefusesAnotherCluster(t *testing.T) {
	f := newFake(t)
	during := f.record(Options{}, func() { f.rows[nodes] = []fields{head("1b")} })
	for _, err := range []error{during, f.record(Options{})} {
		if err == nil || !strings.Contains(err.Error(), "another cluster") {
			t.Errorf("got %v", err)
		}
	}
	if strings.Contains(f.text(), `"1b"`) {
		t.Error("the other cluster was recorded")
	}
}

func TestCredentials(t *testing.T) {
	f := newFake(t)
	f.token = "sesame"
	f.url = strings.Replace(f.url, "//", "//ann:hunter2@", 1)
	err := f.record(Options{})
	if err == nil || !strings.Contains(err.Error(), "--token-file") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
	f.mustRecord(Options{Token: "sesame"})
	if text := f.text(); strings.Contains(text, "sesame") || !strings.Contains(text, "MARK") {
		t.Errorf("got %s", text)
	}
}

func TestTheAddressMustBeHTTP(t *testing.T) {
	for _, address := range []string{"", "auto", "ray://", "8265"} {
		if _, err := newClient(address, "", maxRows); err == nil {
			t.Errorf("%q was taken", address)
		}
	}
}
