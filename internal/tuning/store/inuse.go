package store

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// InUse reports whether a process has a directory open. It creates nothing, and
// holds the lock so briefly that Open, which waits a while, is not turned away.
func InUse(root *os.Root) bool {
	info, err := root.Lstat(lockName)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	lock := flock.New(filepath.Join(root.Name(), lockName), flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}
