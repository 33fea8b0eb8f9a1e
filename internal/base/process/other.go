//go:build !unix

// Package process starts other programs so that they can be stopped whole.
package process

import (
	"context"
	"os/exec"
)

// Isolate does nothing. Without process groups, stopping a command kills only its first process.
func Isolate(*exec.Cmd) {}

// KillRest does nothing either.
func KillRest(*exec.Cmd) {}

// Shell returns a command that has the system's shell run a line.
func Shell(ctx context.Context, line string) *exec.Cmd {
	return exec.CommandContext(ctx, "cmd", "/C", line)
}
