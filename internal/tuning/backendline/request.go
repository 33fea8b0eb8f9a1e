package backendline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/rehearse/rehearse/backend"
	"github.com/rehearse/rehearse/internal/base/input"
)

// request reads a line's arguments and keeps the first fault. An argument that
// nobody asked for is a fault too, so call check before acting.
type request struct {
	fields map[string]json.RawMessage
	// asked begins with the keys that a recorded step has beside its arguments.
	asked []string
	err   error
}

func parseRequest(line []byte) (*request, error) {
	r := &request{asked: []string{"result", "state"}}
	err := json.Unmarshal(line, &r.fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("the line is not one JSON object: %w at byte %d", err, syntax.Offset)
	} else if err != nil || r.fields == nil {
		return nil, errors.New(`the line is not one JSON object, such as {"op":"update"}`)
	}
	return r, nil
}

// optional reports whether the argument was given.
func (r *request) optional(name string, into any) bool {
	r.asked = append(r.asked, name)
	raw, given := r.fields[name]
	if !given || string(raw) == "null" {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := input.Mismatch(decoder.Decode(into))
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%s: %w", name, err)
	}
	return true
}

// snapshot reads a state. Its version goes first, since a later one may hold anything.
func (r *request) snapshot(name string) backend.State {
	var head struct{ Version int }
	if err := json.Unmarshal(r.fields[name], &head); err == nil && head.Version > backend.StateVersion {
		r.asked = append(r.asked, name)
		return backend.State{Version: head.Version} // for Restore to refuse
	}
	return required[backend.State](r, name)
}

func required[T any](r *request, name string) (value T) {
	if !r.optional(name, &value) && r.err == nil {
		r.err = fmt.Errorf("%s is missing", name)
	}
	return value
}

func (r *request) check() error {
	for _, name := range slices.Sorted(maps.Keys(r.fields)) {
		if !slices.Contains(r.asked, name) {
			return input.Unknown("argument", name, r.asked[2:])
		}
	}
	return r.err
}

// row is a trial as Ax's records have it: [index, runtime, queued, started, ended].
type row backend.Trial

func (t row) MarshalJSON() ([]byte, error) {
	return json.Marshal([]any{t.Index, t.Runtime, t.Queued, t.Started, t.Ended})
}

func (t *row) UnmarshalJSON(text []byte) error {
	var cells []*float64
	err := json.Unmarshal(text, &cells)
	if err != nil || len(cells) != 5 || cells[0] == nil || cells[1] == nil ||
		*cells[0] != math.Trunc(*cells[0]) || math.Abs(*cells[0]) > 1<<53 {
		return errors.New("a trial is [index, runtime, queued, started, ended], where only the times may be null")
	}
	*t = row{Index: int(*cells[0]), Runtime: *cells[1], Queued: cells[2], Started: cells[3], Ended: cells[4]}
	return nil
}

func (t row) as(status backend.Status) backend.Trial {
	t.Status = status
	return backend.Trial(t)
}
