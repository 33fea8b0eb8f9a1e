package main

import (
	"os"
	"syscall"

	"github.com/rehearse/rehearse/internal/model"
)

func peakMemory(p *os.ProcessState) model.Bytes {
	return model.Bytes(p.SysUsage().(*syscall.Rusage).Maxrss) * model.KiB
}
