//go:build unix

package cli

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestNoChildOfASchedulerOutlivesTheRun(t *testing.T) {
	const child = `trap "" TERM; sleep 100 & trap - TERM; `
	for ending, c := range map[string]struct{ script, timeout, want string }{
		"success": {"while read turn; do echo {}; done", "1m", ""},
		"crash":   {"exit 3", "1m", "exit status 3"},
		"hang":    {"wait", "0.3s", "did not reply"},
		"mistake": {`read turn; echo '{"wake":1e30}'`, "1m", "no run lasts that long"},
	} {
		// The pipe ends only when every process that shares this standard error has.
		said, stderr, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		args := append(strings.Fields("run --workload - --set nodes.a.count=1 --set nodes.a.gpu=1"),
			"--policy-command", child+c.script, "--policy-timeout", c.timeout)
		Execute(t.Context(), args, strings.NewReader("submit,duration,gpus\n0,1,1\n"), io.Discard, stderr)
		_, _ = stderr.Close(), said.SetReadDeadline(time.Now().Add(30*time.Second))
		text, err := io.ReadAll(said)
		_ = said.Close()
		if err != nil || !strings.Contains(string(text), c.want) {
			t.Errorf("%s: got %v and %q, want %q", ending, err, text, c.want)
		}
	}
}
