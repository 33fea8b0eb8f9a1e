//go:build unix

package local

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/rehearse/rehearse/internal/base/process"
)

// wardenScript keeps the last whole line that it was sent. Its input ends when
// the runner does, however that happens, and it then kills the groups in that line.
const wardenScript = `trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done`

// warden sees that no process of a trial outlives the trial or the runner, and
// so none holds a GPU that has been dealt out again. Linux's parent-death signal
// would miss the children of a wrapper such as sh, torchrun or go run.
type warden struct {
	shell *exec.Cmd
	pipe  io.WriteCloser // nil if the shell did not start

	mu     sync.Mutex
	groups []string
}

// startWarden returns a usable warden even with an error, though one that does
// not survive the runner.
func startWarden() (*warden, error) {
	w := &warden{shell: exec.Command("/bin/sh", "-c", wardenScript)}
	w.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := w.shell.StdinPipe()
	if err == nil {
		err = w.shell.Start()
	}
	if err == nil {
		w.pipe = pipe
	}
	return w, err
}

// add takes charge of a trial that has started.
func (w *warden) add(cmd *exec.Cmd) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups = append(w.groups, strconv.Itoa(cmd.Process.Pid))
	w.send()
}

// finish ends what remains of a trial's group, as the end of a pod would.
func (w *warden) finish(cmd *exec.Cmd) {
	process.KillRest(cmd)
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.Index(w.groups, strconv.Itoa(cmd.Process.Pid))
	w.groups = slices.Delete(w.groups, i, i+1)
	w.send()
}

func (w *warden) send() {
	if w.pipe != nil {
		_, _ = fmt.Fprintln(w.pipe, strings.Join(w.groups, " ")) // trials can go on without the shell
	}
}

// close is called once every trial has finished, when the shell has nothing to do or report.
func (w *warden) close() {
	if w.pipe != nil {
		_ = w.pipe.Close()
		_ = w.shell.Wait()
	}
}
