//go:build !unix

package local

import "os/exec"

// warden does nothing. Without process groups, nothing ends the trials of a runner that was killed.
type warden struct{}

func startWarden() (*warden, error) { return &warden{}, nil }

func (*warden) add(*exec.Cmd)    {}
func (*warden) finish(*exec.Cmd) {}
func (*warden) close()           {}
