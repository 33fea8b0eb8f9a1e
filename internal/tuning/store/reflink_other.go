//go:build !linux

package store

import "os"

func reflink(_, _ *os.File) error { return os.ErrInvalid }
