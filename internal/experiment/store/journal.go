package store

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/tune"
)

// Version is that of the journal's format.
const Version = 1

// Header is the journal's first line. It holds what must not change while an
// experiment lasts.
type Header struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	Metric  string `json:"metric"`
	// Strategy is empty in the service, where the controller applies it.
	Strategy string      `json:"strategy,omitempty"`
	Search   tune.Config `json:"search"`
	// Prefix begins the name of each trial.
	Prefix string `json:"prefix"`
}

// Differs names the first thing in which two experiments differ, or returns "".
func (h *Header) Differs(o *Header) string {
	switch a, b := &h.Search, &o.Search; {
	case h.Name != o.Name:
		return "name"
	case h.Metric != o.Metric || h.Strategy != o.Strategy || a.Direction != b.Direction:
		return "objective"
	// Printing treats a nil list and an empty one alike, as a trip through JSON does.
	case fmt.Sprintf("%q", a.Parameters) != fmt.Sprintf("%q", b.Parameters):
		return "search space"
	case a.Algorithm.Name != b.Algorithm.Name || !maps.Equal(a.Algorithm.Settings, b.Algorithm.Settings):
		return "algorithm or setting"
	case a.Seed != b.Seed:
		return "seed"
	}
	return ""
}

// Entry is a later line of the journal. Exactly one field is set.
type Entry struct {
	Added *Added `json:"add,omitempty"`
	Ended *Ended `json:"end,omitempty"`
	// LostCheckpoint names a finished trial whose checkpoint could not be read.
	LostCheckpoint *tune.ID `json:"lost_checkpoint,omitempty"`
}

// Added records a trial that was handed out. Its ID is the number of those before it.
type Added struct {
	Name       string    `json:"name"`
	Values     []string  `json:"values"`
	Move       tune.Move `json:"move"`
	Parent     tune.ID   `json:"parent"`
	Generation int       `json:"generation"`
	Group      int       `json:"group"`
	// Position is the trial's place in Katib's list of assignments.
	Position int        `json:"position,omitempty"`
	At       model.Time `json:"at_us,omitempty"`

	// Point is Values as numbers. It is set when reading.
	Point tune.Point `json:"-"`
}

// NewAdded describes a proposal.
func NewAdded(name string, space tune.Space, p tune.Proposal) *Added {
	return &Added{Name: name, Values: space.Format(p.Point), Point: p.Point, Move: p.Move, Parent: p.Parent, Generation: p.Generation, Group: p.Group}
}

// Proposal is the inverse of NewAdded.
func (a *Added) Proposal() tune.Proposal {
	return tune.Proposal{Point: a.Point, Move: a.Move, Parent: a.Parent, Generation: a.Generation, Group: a.Group}
}

// Ended records how a trial ended. The service knows only the first four fields.
type Ended struct {
	ID         tune.ID    `json:"id"`
	State      tune.State `json:"state"`
	Score      Score      `json:"score"`
	Checkpoint bool       `json:"checkpoint"`

	// Dir is the directory of the attempt that ended.
	Dir     string           `json:"dir,omitempty"`
	At      model.Time       `json:"at_us,omitempty"`
	Took    model.Time       `json:"took_us,omitempty"`
	GPUs    int              `json:"gpus,omitempty"`
	Reports []Report         `json:"reports,omitempty"`
	Metrics map[string]Score `json:"metrics,omitempty"`
	Reason  string           `json:"reason,omitempty"`
}

// Outcome returns what the search is told.
func (e *Ended) Outcome() tune.Outcome {
	return tune.Outcome{State: e.State, Score: float64(e.Score), Checkpoint: e.Checkpoint}
}

// Report is one value of the objective, and how long after its start the trial gave it.
type Report struct {
	After model.Time `json:"us"`
	Score Score      `json:"score"`
}

// Score is a number that is stored as null if it is NaN.
type Score float64

// MarshalJSON implements json.Marshaler.
func (s Score) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(s)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(s))
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Score) UnmarshalJSON(text []byte) error {
	*s = Score(math.NaN())
	return json.Unmarshal(text, (*float64)(s))
}

// Reader reads a journal and checks that each entry follows from those before it.
type Reader struct {
	// Header is nil if the journal is empty.
	Header *Header

	file   string
	in     *bufio.Reader
	line   int
	size   int64
	space  tune.Space
	trials tune.ID
}

// NewReader reads the header. file is for messages.
func NewReader(file string, in io.Reader) (*Reader, error) {
	r := &Reader{file: file, in: bufio.NewReader(in)}
	var h Header
	found, err := r.next(&h)
	if !found || err != nil {
		return r, err
	}
	if h.Version != Version {
		return nil, input.Errorf("this state has format version %d, and this program reads version %d", h.Version, Version).
			At(file, 1).Fix("use the release that wrote it, or another directory")
	}
	if r.space, err = tune.NewSpace(h.Search.Parameters); err != nil {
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
	r.size += int64(len(line))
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
		if found, err := r.next(&e); !found {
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

// Load replays the journal. It calls begin with the header and then visit with
// each entry, and reports false, having called neither, if the journal is empty.
func (s *Store) Load(begin func(*Header) error, visit func(Entry)) (found bool, err error) {
	r, err := NewReader(s.Path(JournalName), io.NewSectionReader(s.journal, 0, math.MaxInt64))
	if err != nil || r.Header == nil {
		return false, err
	}
	if err := begin(r.Header); err != nil {
		return true, err
	}
	if err := r.Each(visit); err != nil {
		return true, err
	}
	s.size = r.size
	return true, s.journal.Truncate(s.size)
}

// Begin replaces the journal with a header.
func (s *Store) Begin(h Header) error {
	h.Version = Version
	s.size, s.pending = 0, nil
	s.queue(h)
	if err := s.journal.Truncate(0); err != nil {
		return err
	}
	return errors.Join(s.Commit(), syncDir(s.root, "."))
}

// Append queues an entry for the next Commit.
func (s *Store) Append(e Entry) { s.queue(e) }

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
	if s.pending = nil; len(lines) == 0 {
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
