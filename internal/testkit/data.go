// Package testkit gives tests the data that cannot be kept in the repository.
package testkit

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Data returns the path of a file or folder under REHEARSE_DATA, which defaults
// to ../shared/data beside the repository. Without that folder it skips the
// test, or fails it under CI=true.
func Data(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("REHEARSE_DATA")
	if dir == "" {
		dir = filepath.Join("..", "shared", "data")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(Root(), dir)
	}
	if _, err := os.Stat(dir); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("the data folder is required under CI=true: %v", err)
		}
		t.Skipf("no data folder at %s; set REHEARSE_DATA to run this test", dir)
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Root returns the repository's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}
