package testkit

import (
	"os"
	"testing"
)

// Scratch is t.TempDir in memory, where the system offers that. It is for tests
// that would otherwise spend their time waiting for thousands of syncs.
func Scratch(t testing.TB) string {
	dir, err := os.MkdirTemp("/dev/shm", "rehearse-test-")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return dir
}
