//go:build unix

package store

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives a copy to the owner of the original, since only its owner may set a file's
// mode or times. Without the privilege to do that, the copy is still open to everyone.
func keepOwner(copied *os.File, original fs.FileInfo) {
	if stat, ok := original.Sys().(*syscall.Stat_t); ok {
		_ = copied.Chown(int(stat.Uid), int(stat.Gid))
	}
}
