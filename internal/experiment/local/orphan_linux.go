package local

import "syscall"

// dieWithParent has the kernel kill a trial if the runner is killed.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
