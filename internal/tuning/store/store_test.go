package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/journal"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(t testing.TB) string {
	text, err := os.ReadFile("../journal/testdata/v1.jsonl")
	check(t, err)
	return string(text)
}

func open(t *testing.T, dir string) (*Store, error) {
	root, err := os.OpenRoot(dir)
	check(t, err)
	s, err := Open(root)
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func holding(t *testing.T, text string) *Store {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, journal.FileName), []byte(text), 0o644))
	s, err := open(t, dir)
	check(t, err)
	return s
}

func contents(t *testing.T, s *Store, name string) string {
	text, err := os.ReadFile(s.Path(name))
	check(t, err)
	return string(text)
}

func TestVersion1IsReadAndWrittenUnchanged(t *testing.T) {
	from, to := holding(t, fixture(t)), holding(t, "")
	_, err := from.Load(func(h *journal.Header) error { return to.Begin(*h) }, to.Append)
	check(t, errors.Join(err, to.Commit()))
	if contents(t, to, journal.FileName) != fixture(t) {
		t.Errorf("got\n%s", contents(t, to, journal.FileName))
	}
}

func TestATornLastLineIsDropped(t *testing.T) {
	whole := fixture(t)
	for cut := 0; cut < len(whole); cut += 23 {
		s, entries := holding(t, whole[:cut]), 0
		kept := whole[:strings.LastIndexByte(whole[:cut], '\n')+1]
		found, err := s.Load(func(*journal.Header) error { return nil }, func(journal.Entry) { entries++ })
		if err != nil || found != (kept != "") ||
			found && (entries != strings.Count(kept, "\n")-1 || contents(t, s, journal.FileName) != kept) {
			t.Fatalf("cut at %d: found %v, %d entries, %v", cut, found, entries, err)
		}
	}
}

func TestDamageIsRefusedWithItsLine(t *testing.T) {
	for _, c := range [][3]string{
		{`"version":1`, `"version":2`, ":1: this state has format version 2"},
		{`"version":1,"name":"e"`, `"name":{},"version":2`, ":1: this state has format version 2"},
		{`"version":1,`, ``, ":1: this is not the journal"},
		{`["0.5"]`, `["half"]`, ":2:"},
		{`"id":0`, `"id":7`, ":3:"},
		{`"parent":0`, `"parent":1`, ":4:"},
		{`{"lost_checkpoint":0}`, "\x00\x00", ":5:"},
	} {
		damaged := holding(t, strings.Replace(fixture(t), c[0], c[1], 1))
		_, err := damaged.Load(func(*journal.Header) error { return nil }, func(journal.Entry) {})
		if !input.IsBad(err) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestOnlyOneHolder(t *testing.T) {
	s := holding(t, "")
	if _, err := open(t, s.Path("")); !errors.Is(err, ErrBusy) {
		t.Errorf("got %v, want ErrBusy", err)
	}
	time.AfterFunc(10*time.Millisecond, func() { _ = s.lock.Close() })
	if _, err := open(t, s.Path("")); err != nil {
		t.Errorf("a holder that was about to go gave %v", err)
	}
}

func TestACopyKeepsTimesAndPointsLinksAtItself(t *testing.T) {
	s, then := holding(t, ""), time.Unix(1e9, 0)
	check(t, os.MkdirAll(s.Path("a/step"), 0o755))
	check(t, os.WriteFile(s.Path("a/step/w"), []byte("weights"), 0o644))
	check(t, os.Chtimes(s.Path("a/step/w"), then, then))
	check(t, os.Symlink(s.Path("a/step"), s.Path("a/latest")))
	check(t, os.MkdirAll(s.Path("b/stale"), 0o755))
	check(t, s.fill("b", "a"))
	check(t, s.Remove("a"))
	info, err := os.Stat(s.Path("b/latest/w"))
	check(t, err)
	entries, _ := os.ReadDir(s.Path("b"))
	if !info.ModTime().Equal(then) || contents(t, s, "b/latest/w") != "weights" || len(entries) != 2 {
		t.Errorf("the copy holds %v, with time %v", entries, info.ModTime())
	}
}
