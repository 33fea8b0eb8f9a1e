package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// reflink makes out share in's blocks, where the file system can (XFS, Btrfs).
func reflink(out, in *os.File) error { return unix.IoctlFileClone(int(out.Fd()), int(in.Fd())) }
