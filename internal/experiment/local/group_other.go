//go:build !unix

package local

import "os/exec"

// Without process groups, stopping a trial kills only its first process.

func isolate(*exec.Cmd) {}

func killLeftovers(*exec.Cmd) {}
