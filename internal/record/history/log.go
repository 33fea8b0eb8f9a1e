package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/rehearse/rehearse/internal/base/input"
)

// The types of lines that every history has.
const (
	Added    = "ADDED"
	Modified = "MODIFIED"
	Deleted  = "DELETED"
	gap      = "GAP"
	mark     = "MARK"
)

// Line is one after the header.
type Line struct {
	Type   string          `json:"type"`
	From   time.Time       `json:"from,omitzero"`
	Time   time.Time       `json:"time"`
	Kind   string          `json:"kind,omitempty"`
	Object json.RawMessage `json:"object,omitempty"`
}

// Log is a history that is open for appending. It is not safe for concurrent use.
// Lines are buffered, and Flush and Close report any failure to write them.
type Log struct {
	file *os.File
	lock *flock.Flock
	out  *bufio.Writer
	err  error
	last time.Time
}

// OpenLog creates a history that starts with a header line, or goes on with one and hands replay each of its lines
// that has an object. It refuses any other file, and one that another process is writing.
func OpenLog(path, header string, replay func(Line) error) (*Log, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, input.From(err)
	}
	// The lock is a file of its own, since on Windows it would keep readers out.
	f := &Log{file: file, lock: flock.New(path + ".lock"), out: bufio.NewWriter(file)}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = input.Errorf("another recorder is writing this file").At(path, 0)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	err = f.resume(header, replay)
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Last returns the time of the latest line, or zero if there is none.
func (f *Log) Last() time.Time { return f.last }

// Gap records a time in which a kind was not watched, or every kind if it is "".
func (f *Log) Gap(from, to time.Time, kind string) {
	f.Write(Line{Type: gap, From: from, Time: to, Kind: kind})
}

// Mark records that the cluster was being watched, but for the gaps.
func (f *Log) Mark(at time.Time) {
	f.Write(Line{Type: mark, Time: at})
}

// Write adds a line. It keeps times in order even if the clock is set back.
func (f *Log) Write(l Line) {
	l.From = l.From.UTC().Truncate(time.Millisecond)
	l.Time = l.Time.UTC().Truncate(time.Millisecond)
	if l.Time.Before(f.last) {
		l.Time = f.last
	}
	f.last = l.Time
	if f.err == nil {
		f.err = json.NewEncoder(f.out).Encode(l)
	}
}

// Flush hands the lines so far to the operating system.
func (f *Log) Flush() error {
	if f.err == nil {
		f.err = f.out.Flush()
	}
	return f.err
}

// Close flushes the file and lets another process open it.
func (f *Log) Close() error {
	err := errors.Join(f.Flush(), f.file.Close(), f.lock.Unlock())
	_ = os.Remove(f.lock.Path()) // one that is left does no harm
	return err
}
