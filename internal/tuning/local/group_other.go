//go:build !unix

package local

import "os/exec"

// Without process groups, stopping a trial kills only its first process, and
// nothing ends the trials of a runner that was killed.

func isolate(*exec.Cmd) {}

type warden struct{}

func startWarden() (*warden, error) { return &warden{}, nil }

func (*warden) add(*exec.Cmd)    {}
func (*warden) finish(*exec.Cmd) {}
func (*warden) close()           {}
