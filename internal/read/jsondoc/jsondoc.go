// Package jsondoc reads large JSON files a record at a time, within the limit
// on nesting and with a line number for every fault.
package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/source"
)

// Resembles reports whether a file's head opens with one of the given brackets and has all the keys.
func Resembles(head, brackets string, keys ...string) bool {
	lacks := func(key string) bool { return !strings.Contains(head, `"`+key+`"`) }
	head = strings.TrimSpace(head)
	return head != "" && strings.Contains(brackets, head[:1]) && !slices.ContainsFunc(keys, lacks)
}

// Stream is a position in a JSON file.
type Stream struct {
	file    *source.File
	decoder *json.Decoder
}

// New starts at the beginning of f.
func New(f *source.File) *Stream {
	return &Stream{f, json.NewDecoder(&depthLimit{file: f})}
}

// line returns the line that the stream has reached. It is slow.
func (s *Stream) line() int {
	ahead, _ := io.ReadAll(s.decoder.Buffered()) // from memory
	return s.file.Line() + 1 - bytes.Count(ahead, []byte("\n"))
}

// Decode reads the next value, ignoring the keys that into lacks.
func (s *Stream) Decode(into any) error { return s.wrap(s.decoder.Decode(into)) }

// CutShort reports, after an error, whether all that was wrong is that the file ended.
func (s *Stream) CutShort() bool {
	if s.file.Head() != "" || s.file.Err() != nil {
		return false
	}
	rest, _ := io.ReadAll(s.decoder.Buffered()) // from memory
	rest = bytes.TrimSpace(bytes.TrimLeft(rest, ",: \t\n"))
	err := json.NewDecoder(bytes.NewReader(rest)).Decode(new(json.RawMessage))
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// AtArray reports whether the next value at the top of the file is an array. It is for the function given to All.
func (s *Stream) AtArray() bool {
	var next [1]byte
	ahead := s.decoder.Buffered()
	for {
		n, _ := ahead.Read(next[:]) // from memory
		if n == 0 || !strings.Contains(" \t\n", string(next[:])) {
			return n == 1 && next[0] == '['
		}
	}
}

// Skip passes over the next value.
func (s *Stream) Skip() error { return s.Decode(new(json.RawMessage)) }

// Items calls take with each item of the next array. A null is an empty array.
func Items[T any](s *Stream, take func(*T) error) error {
	return s.Array(func() error {
		var item T
		if err := s.Decode(&item); err != nil {
			return err
		}
		return take(&item)
	})
}

// Array calls item, which must consume one value, for each of the next array's.
func (s *Stream) Array(item func() error) error { return s.each('[', item) }

// ItemsUnder calls take with each item of the array under a key of the objects that a file holds.
func ItemsUnder[T any](f *source.File, key string, take func(*T) error) error {
	s := New(f)
	field := func(k string) error {
		if k == key {
			return Items(s, take)
		}
		return s.Skip()
	}
	return s.All(func() error { return s.Object(field) })
}

// Object calls field, which must consume one value, for each of the next
// object's keys. A null is an empty object.
func (s *Stream) Object(field func(key string) error) error {
	return s.each('{', func() error {
		token, err := s.decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string) // the decoder allows nothing else here
		return field(key)
	})
}

func (s *Stream) each(open json.Delim, item func() error) error {
	token, err := s.decoder.Token()
	if err != nil || token == nil {
		return s.wrap(err)
	}
	if token != open {
		return s.wrap(input.Errorf("expected %q but found %.40v", open, token))
	}
	for err == nil && s.decoder.More() {
		err = item()
	}
	if err == nil {
		_, err = s.decoder.Token()
	}
	return s.wrap(err)
}

// All calls value, which must consume one, for each value at the top of the
// file: exports that were joined end to end have several.
func (s *Stream) All(value func() error) error {
	for s.decoder.More() {
		if err := value(); err != nil {
			return s.wrap(err)
		}
	}
	if _, err := s.decoder.Token(); !errors.Is(err, io.EOF) {
		return s.wrap(err)
	}
	return nil
}

// wrap places an error at the stream's position, unless it has a place.
func (s *Stream) wrap(err error) error {
	if err == nil {
		return nil
	}
	worded := input.Mismatch(err)
	e := input.From(worded)
	if e.File != "" {
		return e
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return input.Errorf("the JSON is cut short").At(s.file.Name, s.file.Line()).Fix("copy or export it again")
	}
	if input.IsBad(worded) && !input.IsBad(err) {
		e.Cause += " in the record that ends here"
	} else if !input.IsBad(err) {
		e = input.Errorf("not valid JSON in the record that starts here: %v", err)
	}
	return e.At(s.file.Name, s.line())
}

// depthLimit passes a file on, and fails where brackets nest too deeply.
type depthLimit struct {
	file    *source.File
	nesting input.Nesting
	err     error // kept, because Decoder.More drops an error and reads again
}

func (d *depthLimit) Read(p []byte) (int, error) {
	if d.err != nil {
		return 0, d.err
	}
	line := d.file.Line() + 1
	n, err := d.file.Read(p)
	offset, tooDeep := d.nesting.Scan(p[:n])
	if tooDeep != nil {
		d.err = input.From(tooDeep).At(d.file.Name, line+bytes.Count(p[:offset], []byte("\n")))
		return 0, d.err
	}
	return n, err
}
