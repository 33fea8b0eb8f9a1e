package outdir

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rehearse/rehearse/internal/base/input"
)

func text(name, content string) File {
	return File{name, func(w io.Writer) error { _, err := io.WriteString(w, content); return err }}
}

// want checks every file in the folder but the manifest, so it also sees leftovers.
func want(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	got := map[string]string{}
	for _, e := range entries {
		data, readErr := os.ReadFile(filepath.Join(dir, e.Name()))
		got[e.Name()], err = string(data), errors.Join(err, readErr)
	}
	delete(got, manifestName)
	if err != nil || !maps.Equal(got, files) {
		t.Fatalf("the folder holds %v (%v), want %v", got, err, files)
	}
}

func TestAFailureLeavesTheEarlierResultWhole(t *testing.T) {
	dir, earlier := t.TempDir(), map[string]string{"a": "1", "b": "1"}
	if err := Write(t.Context(), dir, text("a", "1"), text("b", "1")); err != nil {
		t.Fatal(err)
	}
	full := File{"b", func(io.Writer) error { return syscall.ENOSPC }}
	if err := Write(t.Context(), dir, text("a", "2"), full); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v, want a full disk", err)
	}
	want(t, dir, earlier)
	ctx, interrupt := context.WithCancel(t.Context())
	interrupted := File{"b", func(w io.Writer) error { interrupt(); return text("", "2").Write(w) }}
	if err := Write(ctx, dir, text("a", "2"), interrupted); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want an interrupt", err)
	}
	want(t, dir, earlier)
}

func TestOnlyOurOwnFilesAreReplacedOrRemoved(t *testing.T) {
	dir := t.TempDir()
	err := errors.Join(Write(t.Context(), dir, text("a", "1"), text("stale", "1"), text("edited", "1")),
		os.WriteFile(filepath.Join(dir, "edited"), []byte("mine"), 0o644),
		os.WriteFile(filepath.Join(dir, "notes"), []byte("mine"), 0o644))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"edited", "notes"} {
		if err := Write(t.Context(), dir, text("a", "2"), text(name, "2")); !input.IsBad(err) {
			t.Errorf("replacing %s: got %v, want a refusal", name, err)
		}
	}
	if err := Write(t.Context(), dir, text("a", "3")); err != nil {
		t.Fatal(err)
	}
	want(t, dir, map[string]string{"a": "3", "edited": "mine", "notes": "mine"})
}

func TestAddedFilesAndResultsLeaveEachOtherAlone(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	err := errors.Join(Write(ctx, dir, text("a", "1")), Add(ctx, dir, text("weights", "1")),
		Add(ctx, dir, text("weights", "2")))
	if err != nil {
		t.Fatal(err)
	}
	want(t, dir, map[string]string{"a": "1", "weights": "2"})
	if err := errors.Join(Write(ctx, dir, text("b", "1")), Check(dir, "weights")); err != nil {
		t.Fatal(err)
	}
	want(t, dir, map[string]string{"b": "1", "weights": "2"})
}

func TestAManifestOfVersion1IsHonoured(t *testing.T) {
	const v1 = `{"version":1,"files":{"a":["6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"]}}`
	dir := t.TempDir()
	err := errors.Join(os.WriteFile(filepath.Join(dir, manifestName), []byte(v1), 0o644),
		os.WriteFile(filepath.Join(dir, "a"), []byte("1"), 0o644),
		Write(t.Context(), dir, text("a", "2")))
	if err != nil {
		t.Fatal(err)
	}
	want(t, dir, map[string]string{"a": "2"})
}
