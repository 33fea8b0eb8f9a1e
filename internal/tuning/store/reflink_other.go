//go:build !linux

package store

import "os"

func reflink(_, _ *os.File) bool { return false }
