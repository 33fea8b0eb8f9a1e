//go:build !linux

package main

import (
	"os"

	"github.com/rehearse/rehearse/internal/model"
)

func peakMemory(*os.ProcessState) model.Bytes { return 0 }
