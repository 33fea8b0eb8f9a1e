//go:build unix

// Package process starts other programs so that they can be stopped whole.
package process

import (
	"context"
	"os/exec"
	"syscall"
)

// Isolate gives a command its own process group, so that stopping it also stops
// its children, and a terminal's Ctrl-C reaches only Rehearse.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

// KillRest kills what is left of the group of an isolated command that has exited.
func KillRest(cmd *exec.Cmd) {
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // usually there is nobody left
}

// Shell returns an isolated command that has the system's shell run a line.
func Shell(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	Isolate(cmd)
	return cmd
}
