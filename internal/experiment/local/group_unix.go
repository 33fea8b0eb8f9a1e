//go:build unix

package local

import (
	"os/exec"
	"syscall"
)

// isolate gives a trial its own process group, so that stopping it also stops
// its data loaders, and a terminal's Ctrl-C reaches only the runner.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

// killLeftovers ends what remains of a trial's group, as the end of a pod would.
func killLeftovers(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // usually there is nobody left
}
