package store

import (
	"encoding/json"
	"errors"
	"io"
	"math"

	"github.com/rehearse/rehearse/internal/tuning/journal"
)

// Load replays the journal. It calls begin with the header and then visit with
// each entry, and reports false, having called neither, if the journal is empty.
func (s *Store) Load(begin func(*journal.Header) error, visit func(journal.Entry)) (found bool, err error) {
	r, err := journal.NewReader(s.Path(journal.FileName), io.NewSectionReader(s.journal, 0, math.MaxInt64))
	if err != nil || r.Header == nil {
		return false, err
	}
	if err := begin(r.Header); err != nil {
		return true, err
	}
	if err := r.Each(visit); err != nil {
		return true, err
	}
	s.size = r.Size
	return true, s.journal.Truncate(s.size)
}

// KeepCopy saves the journal under the given name, before Begin replaces it.
func (s *Store) KeepCopy(name string) error {
	out, err := s.root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, io.NewSectionReader(s.journal, 0, math.MaxInt64))
	return errors.Join(err, out.Sync(), out.Close(), syncDir(s.root, "."))
}

// Begin replaces the journal with a header.
func (s *Store) Begin(h journal.Header) error {
	h.Version = journal.Version
	s.size, s.pending = 0, nil
	s.queue(h)
	if err := s.journal.Truncate(0); err != nil {
		return err
	}
	return errors.Join(s.Commit(), syncDir(s.root, "."))
}

// Append queues an entry for the next Commit.
func (s *Store) Append(e journal.Entry) { s.queue(e) }

func (s *Store) queue(v any) {
	line, err := json.Marshal(v)
	if err != nil {
		panic(err) // the only value that could fail is NaN, which Score handles
	}
	s.pending = append(append(s.pending, line...), '\n')
}

// Commit makes the queued entries durable. After an error the caller's state is
// ahead of the journal, so it must close the store and load it again.
func (s *Store) Commit() error {
	lines := s.pending
	s.pending = nil
	if len(lines) == 0 {
		return nil
	}
	_, err := s.journal.WriteAt(lines, s.size)
	if err == nil {
		err = s.journal.Sync()
	}
	if err != nil {
		return errors.Join(err, s.journal.Truncate(s.size))
	}
	s.size += int64(len(lines))
	return nil
}
