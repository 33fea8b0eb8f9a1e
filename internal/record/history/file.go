// Package history writes a cluster's history as JSON lines, in the format of docs/history.md.
package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/rehearse/rehearse/internal/base/input"
)

const header = `{"rehearse":"kubernetes-history","version":1}` + "\n"

// The types of lines.
const (
	added    = "ADDED"
	modified = "MODIFIED"
	deleted  = "DELETED"
	gap      = "GAP"
	mark     = "MARK"
)

type line struct {
	Type   string          `json:"type"`
	From   time.Time       `json:"from,omitzero"`
	Time   time.Time       `json:"time"`
	Kind   string          `json:"kind,omitempty"`
	Object json.RawMessage `json:"object,omitempty"`
}

// File is a history that is open for appending. It is not safe for concurrent use.
// Lines are buffered, and Flush and Close report any failure to write them.
type File struct {
	file *os.File
	lock *flock.Flock
	out  *bufio.Writer
	err  error
	live map[string]Object // by uid
	last time.Time
}

// Open creates a history, or goes on with one. It refuses any other file, and one that another process is writing.
func Open(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, input.From(err)
	}
	// The lock is a file of its own, since on Windows it would keep readers out.
	f := &File{file: file, lock: flock.New(path + ".lock"), out: bufio.NewWriter(file), live: map[string]Object{}}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = input.Errorf("another recorder is writing this file").At(path, 0)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	err = f.resume()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Last returns the time of the latest line, or zero if there is none.
func (f *File) Last() time.Time { return f.last }

// Put records that an object exists, unless the file already has it just so.
func (f *File) Put(at time.Time, o Object) {
	old, known := f.live[o.uid]
	f.live[o.uid] = o
	switch {
	case !known:
		f.write(line{Type: added, Time: at, Object: o.text})
	case !bytes.Equal(old.text, o.text):
		f.write(line{Type: modified, Time: at, Object: o.text})
	}
}

// Delete records that an object has gone, and its last state.
func (f *File) Delete(at time.Time, o Object) {
	delete(f.live, o.uid)
	f.write(line{Type: deleted, Time: at, Object: o.text})
}

// Replace records that these are all the objects of a kind. Those that have gone come first, since a new one may
// have taken the name of one.
func (f *File) Replace(at time.Time, kind Kind, all []Object) {
	present := map[string]bool{}
	for _, o := range all {
		present[o.uid] = true
	}
	for _, uid := range slices.Sorted(maps.Keys(f.live)) {
		if f.live[uid].kind == kind && !present[uid] {
			f.Delete(at, f.live[uid])
		}
	}
	for _, o := range all {
		f.Put(at, o)
	}
}

// IsOfAnotherCluster reports whether some objects and the file's differ in the uid of the namespace kube-system,
// which lasts as long as its cluster.
func (f *File) IsOfAnotherCluster(objects []Object) bool {
	isSystem := func(o Object) bool { return o.kind == Kind{Name: "Namespace"} && o.name == "kube-system" }
	i := slices.IndexFunc(objects, isSystem)
	if i < 0 {
		return false
	}
	for _, o := range f.live {
		if isSystem(o) {
			return o.uid != objects[i].uid
		}
	}
	return false
}

// Gap records a time in which a kind was not watched, or every kind if it is "".
func (f *File) Gap(from, to time.Time, kind string) {
	f.write(line{Type: gap, From: from, Time: to, Kind: kind})
}

// Mark records that the cluster was being watched, but for the gaps.
func (f *File) Mark(at time.Time) {
	f.write(line{Type: mark, Time: at})
}

// write keeps times in order even if the clock is set back.
func (f *File) write(l line) {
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
func (f *File) Flush() error {
	if f.err == nil {
		f.err = f.out.Flush()
	}
	return f.err
}

// Close flushes the file and lets another process open it.
func (f *File) Close() error {
	err := errors.Join(f.Flush(), f.file.Close(), f.lock.Unlock())
	_ = os.Remove(f.lock.Path()) // one that is left does no harm
	return err
}
