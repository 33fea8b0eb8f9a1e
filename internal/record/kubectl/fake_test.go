//go:build unix

package kubectl

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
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
)

const serverVariable = "FAKE_KUBECTL_SERVER"

// TestMain acts as kubectl when the test binary is run under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "kubectl" {
		os.Exit(m.Run())
	}
	err := fakeKubectl(os.Getenv(serverVariable), strings.Join(os.Args[1:], " "))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// fakeKubectl knows only commands that read, and reaches the cluster only if they name its context.
func fakeKubectl(server, command string) error {
	command, pinned := strings.CutSuffix(command, " --context=lab")
	target, isGet := strings.CutPrefix(command, "get --raw=")
	switch {
	case command == "config current-context":
		fmt.Println("lab")
		return nil
	case !pinned:
		return fmt.Errorf("error: no such context in %q", command)
	case strings.HasPrefix(command, "config view --minify "):
		fmt.Print(server + proxyPath)
		return nil
	case !isGet:
		return fmt.Errorf("error: unknown command %q", command)
	}
	reply, err := http.Get(server + target)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("Error from server (%s): no", strings.ReplaceAll(http.StatusText(reply.StatusCode), " ", ""))
	}
	_, err = io.Copy(os.Stdout, reply.Body)
	return err
}

// proxyPath is where the cluster is on its server, as behind Rancher.
const proxyPath = "/k8s/clusters/lab"

type event struct {
	plural string
	Type   string          `json:"type"`
	Object json.RawMessage `json:"object"`
}

// cluster is an API server. The resourceVersion after an event is its number.
type cluster struct {
	sync.Mutex
	events    []event
	oldest    int // the earliest resourceVersion that can be watched from
	down      bool
	forbidden string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{}
	server := httptest.NewServer(http.StripPrefix(proxyPath, c))
	t.Cleanup(server.Close)
	self, err := os.Executable()
	check(t, err)
	dir := t.TempDir()
	check(t, os.Symlink(self, filepath.Join(dir, "kubectl")))
	t.Setenv("PATH", dir)
	t.Setenv(serverVariable, server.URL)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	return c
}

func (c *cluster) locked(do func()) {
	c.Lock()
	defer c.Unlock()
	do()
}

// change adds an event about the object of a uid, which is named by what comes before any "#".
func (c *cluster) change(eventType, plural, uid, fields string) {
	c.locked(func() {
		name, _, _ := strings.Cut(uid, "#")
		const form = `{"metadata":{"name":%q,"uid":%q,"resourceVersion":"%d"},"status":{%s}}`
		object := fmt.Appendf(nil, form, name, uid, len(c.events)+1, fields)
		c.events = append(c.events, event{plural, eventType, object})
	})
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	has := []string{
		"/api/v1/namespaces", "/api/v1/nodes", "/api/v1/pods", "/apis/kueue.x-k8s.io/v1alpha1/cohorts",
	}
	c.Lock()
	down, forbidden := c.down, c.forbidden
	c.Unlock()
	switch {
	case down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/apis":
		fmt.Fprint(w, `{"groups":[{"name":"kueue.x-k8s.io","versions":[
			{"groupVersion":"kueue.x-k8s.io/v1beta1"},{"groupVersion":"kueue.x-k8s.io/v1alpha1"}]}]}`)
	case !slices.Contains(has, r.URL.Path):
		w.WriteHeader(http.StatusNotFound)
	case path.Base(r.URL.Path) == forbidden:
		w.WriteHeader(http.StatusForbidden)
	case r.FormValue("watch") == "true":
		c.watch(w, r)
	default:
		c.locked(func() { c.list(w, r) })
	}
}

// list gives one object a page.
func (c *cluster) list(w http.ResponseWriter, r *http.Request) {
	live := map[string]json.RawMessage{}
	for _, e := range c.events {
		var o struct{ Metadata struct{ UID string } }
		_ = json.Unmarshal(e.Object, &o)
		if e.plural != path.Base(r.URL.Path) || o.Metadata.UID < r.FormValue("continue") {
			continue
		}
		live[o.Metadata.UID] = e.Object
		if e.Type == "DELETED" {
			delete(live, o.Metadata.UID)
		}
	}
	uids := append(slices.Sorted(maps.Keys(live)), "", "")
	const form = `{"metadata":{"resourceVersion":"%d","continue":%q},"items":[%s]}`
	fmt.Fprintf(w, form, len(c.events), uids[1], string(live[uids[0]]))
}

// watch ends a short watch as soon as it has caught up. It cuts a line short when the server goes down.
func (c *cluster) watch(w http.ResponseWriter, r *http.Request) {
	at, _ := strconv.Atoi(r.FormValue("resourceVersion"))
	for {
		c.Lock()
		events, down, expired := c.events[at:], c.down, at < c.oldest
		c.Unlock()
		switch {
		case down:
			fmt.Fprint(w, `{"type":"ADD`)
			return
		case expired:
			fmt.Fprintln(w, `{"type":"ERROR","object":{"kind":"Status","metadata":{},"code":410}}`)
			return
		}
		for _, e := range events {
			at++
			if e.plural != path.Base(r.URL.Path) {
				e = event{Type: "BOOKMARK", Object: fmt.Appendf(nil, `{"metadata":{"resourceVersion":"%d"}}`, at)}
			}
			_ = json.NewEncoder(w).Encode(e)
		}
		w.(http.Flusher).Flush()
		if r.FormValue("timeoutSeconds") == "1" || !sleep(r.Context(), 5*time.Millisecond) {
			return
		}
	}
}
