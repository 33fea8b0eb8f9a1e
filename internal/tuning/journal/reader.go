package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// Version is that of the journal's format.
const Version = 1

// Reader reads a journal and checks that each entry follows from those before it.
type Reader struct {
	// Header is nil if the journal is empty.
	Header *Header
	// Size is the length in bytes of the whole lines read so far.
	Size int64

	file   string
	in     *bufio.Reader
	line   int
	space  tune.Space
	trials tune.ID
}

// NewReader reads the header. file is for messages.
func NewReader(file string, in io.Reader) (*Reader, error) {
	r := &Reader{file: file, in: bufio.NewReader(in)}
	var line json.RawMessage
	found, err := r.next(&line)
	if !found || err != nil {
		return r, err
	}
	// A field of another type, as a later version may have, does not stop the
	// rest from being read. The version is judged first, lest that be called damage.
	var h Header
	err = json.Unmarshal(line, &h)
	switch {
	case h.Version == 0:
		return nil, input.Errorf("this is not the journal of an experiment").At(file, 1).Fix("use another directory")
	case h.Version != Version:
		return nil, input.Errorf("this state has format version %d, and this program reads version %d",
			h.Version, Version).At(file, 1).Fix("use the release that wrote it, or another directory")
	case err != nil:
		return nil, r.damaged(err.Error())
	}
	r.space, err = tune.NewSpace(h.Search.Parameters)
	if err != nil {
		return nil, r.damaged(err.Error())
	}
	r.Header = &h
	return r, nil
}

// next ignores a last line with no end: it was being written during a crash, so
// nothing was promised on the strength of it.
func (r *Reader) next(into any) (found bool, err error) {
	line, err := r.in.ReadBytes('\n')
	switch {
	case errors.Is(err, io.EOF):
		return false, nil
	case err != nil:
		return false, err
	}
	r.line++
	r.Size += int64(len(line))
	if err := json.Unmarshal(line, into); err != nil {
		return false, r.damaged(err.Error())
	}
	return true, nil
}

func (r *Reader) damaged(why string) error {
	return input.Errorf("the experiment's state is damaged: %s", why).At(r.file, r.line).
		Fix("cut the file off before this line to keep the earlier trials")
}

// Each visits the entries in order.
func (r *Reader) Each(visit func(Entry)) error {
	for {
		var e Entry
		found, err := r.next(&e)
		if !found {
			return err
		}
		if !r.follows(e) {
			return r.damaged("this entry does not follow from those before it")
		}
		visit(e)
	}
}

func (r *Reader) follows(e Entry) (ok bool) {
	known := func(id tune.ID) bool { return id >= 0 && id < r.trials }
	switch {
	case e.Added != nil && e.Ended == nil && e.LostCheckpoint == nil:
		a := e.Added
		a.Point, ok = r.space.Parse(a.Values)
		ok = ok && (a.Parent == tune.None || known(a.Parent)) && a.Position >= 0 && a.At >= 0
		r.trials++
		return ok
	case e.Ended != nil && e.Added == nil && e.LostCheckpoint == nil:
		switch e.Ended.State {
		case tune.Succeeded, tune.Failed, tune.Stopped, tune.Abandoned:
			return known(e.Ended.ID) && e.Ended.Took >= 0 && e.Ended.At >= 0
		}
	case e.LostCheckpoint != nil && e.Added == nil && e.Ended == nil:
		return known(*e.LostCheckpoint)
	}
	return false
}
