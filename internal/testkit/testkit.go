// Package testkit holds what tests share: where their data and scratch files are, and
// how they behave under the race detector and the fuzzer.
package testkit

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
)

// Gunzipped returns the text of a compressed file.
func Gunzipped(t testing.TB, path string) io.Reader {
	t.Helper()
	packed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// Data returns the path of a file or folder under REHEARSE_DATA, which defaults
// to ../shared/data beside the repository. Without that folder it skips the
// test, or fails it under CI=true.
func Data(t testing.TB, elem ...string) string {
	t.Helper()
	dir := cmp.Or(os.Getenv("REHEARSE_DATA"), "../shared/data")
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

// SkipUnderRace skips a long check of accuracy when the race detector, which makes
// it ten times longer, is on. Shorter tests must cover whatever it does concurrently.
func SkipUnderRace(t testing.TB) {
	t.Helper()
	info, ok := debug.ReadBuildInfo()
	if ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("too slow under the race detector")
	}
}

// MinimiseBriefly makes a short fuzzing run worth having. By default Go spends
// up to a minute shrinking each input that finds new coverage, and tries nothing
// new meanwhile. An explicit -fuzzminimizetime still wins.
func MinimiseBriefly(f *testing.F) {
	const name = "test.fuzzminimizetime"
	given := false
	flag.Visit(func(set *flag.Flag) { given = given || set.Name == name })
	if given {
		return
	}
	if err := flag.Set(name, "10x"); err != nil {
		f.Fatal(err)
	}
}
