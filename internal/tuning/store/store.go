// Package store keeps one experiment on disk: a journal of its trials and a
// directory for each. The Katib service and the local runner share it.
//
// Every path is resolved inside the experiment's directory, so neither a name
// nor a link that a trial leaves behind can reach anything else. A crash at any
// point leaves each checkpoint whole or absent, and the journal a prefix of itself.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/rehearse/rehearse/internal/tuning/journal"
)

// No trial's name holds a dot, so these and the journal's cannot collide with one.
const (
	lockName = "rehearse.lock"
	incoming = "rehearse.incoming" // a copy that is not yet whole
	outgoing = "rehearse.outgoing" // a directory that is being removed
)

// ErrBusy means that another process has the experiment open.
var ErrBusy = errors.New("another process is using this experiment's directory")

// Store is an open experiment directory. It is not safe for concurrent use.
type Store struct {
	// Shared says that trials may run as other users, as in a cluster. New checkpoints
	// are then open to all, and one that may not be read is an error, not a lost donor.
	Shared bool
	// Warn receives one sentence about anything that was worked around.
	Warn func(string)

	root    *os.Root
	lock    *flock.Flock
	journal *os.File
	size    int64 // of the journal's whole lines
	pending []byte

	warnOfScratch sync.Once
}

// Open locks a directory, and takes over root whether or not it succeeds. The
// lock ends with the process and is not passed on to children.
func Open(root *os.Root) (*Store, error) {
	s := &Store{root: root, Warn: func(string) {}}
	s.lock = flock.New(s.Path(lockName), flock.SetPermissions(0o644))
	if err := s.open(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) open() error {
	for _, name := range []string{lockName, journal.FileName} {
		if info, err := s.root.Lstat(name); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", s.Path(name))
		}
	}
	// A child that a killed runner had forked holds the lock until it execs or dies.
	wait, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := s.lock.TryLockContext(wait, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrBusy
	} else if err != nil {
		return err
	}
	s.journal, err = s.root.OpenFile(journal.FileName, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(s.clear(incoming), s.clear(outgoing))
}

// Close releases the directory. Entries that were not committed are lost.
func (s *Store) Close() {
	// Whatever matters has been synced, so these have nothing left to report.
	_ = s.journal.Close() // a nil file only returns an error
	_ = s.lock.Close()
	_ = s.root.Close()
}

// Root gives access to the directory.
func (s *Store) Root() *os.Root { return s.root }

// Path returns where a name is, for messages and for trials.
func (s *Store) Path(name string) string { return filepath.Join(s.root.Name(), name) }

// CheckRoom returns the error, if any, of writing a small file.
func (s *Store) CheckRoom() error {
	const size = 64 << 10
	return errors.Join(s.root.WriteFile(incoming, make([]byte, size), 0o644), s.clear(incoming))
}

// Remove deletes a directory, if it is there, without leaving part of it behind
// under its own name.
func (s *Store) Remove(name string) error {
	if _, err := s.root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := s.clear(outgoing); err != nil {
		return err
	}
	if err := s.root.Rename(name, outgoing); err != nil {
		return err
	}
	return s.clear(outgoing)
}

// clear empties a scratch name. What cannot be deleted, such as a directory of
// another user's, is moved aside so that it does not block later work.
func (s *Store) clear(name string) error {
	err := s.root.RemoveAll(name)
	if err == nil {
		return nil
	}
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.%d", name, n)
		if _, taken := s.root.Lstat(aside); taken != nil {
			s.Warn(fmt.Sprintf("%s was left behind: %v", s.Path(aside), err))
			return s.root.Rename(name, aside)
		}
	}
}

// syncDir makes a directory's entries durable. Windows has no such call.
func syncDir(root *os.Root, name string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
