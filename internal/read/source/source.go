// Package source opens a user's file as UTF-8 text with LF line ends, however
// it was compressed or saved, and refuses what is not text.
package source

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
)

const chunkSize = 256 << 10

// File is an open text file. Its methods share one position.
type File struct {
	// Name is the path as the user gave it, or "stdin".
	Name string
	// Size is the length of the text in bytes if that is known, or 0. It is
	// only a hint for preallocation.
	Size int64

	decoded io.Reader
	closers []io.Closer
	buffer  []byte // read but not yet a whole line
	rest    string // whole lines not yet handed out
	line    int    // lines handed out
	fenced  bool   // the text began with a Markdown code fence
	unended bool   // the last line had no end
	blanked string // the text of lines that read as empty
	err     error  // why no more can be read; io.EOF at the end
}

// Open opens a path, or stdin if the path is "-". A file with no text in it is
// an error.
func Open(path string, stdin io.Reader) (*File, error) {
	if path == "-" {
		return New(NameOf(path), tapped(stdin, path, cmp.Or[io.Reader](stdin, os.Stdin)))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	f := &File{Name: path, closers: []io.Closer{file}}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		f.Size = info.Size()
	}
	return f.start(tapped(stdin, path, file))
}

// Tapper is a stdin that wants to see the bytes of whatever is opened with it, itself included.
type Tapper interface {
	// Tap returns what to read in place of r. It may be called by several goroutines.
	Tap(path string, r io.Reader) io.Reader
}

func tapped(stdin io.Reader, path string, r io.Reader) io.Reader {
	if t, taps := stdin.(Tapper); taps {
		return t.Tap(path, r)
	}
	return r
}

// NameOf returns what messages call a path.
func NameOf(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// With opens a path, hands it to read and closes it.
func With(path string, read func(*File) error) error {
	f, err := Open(path, nil)
	if err != nil {
		return err
	}
	defer f.Close()
	return read(f)
}

// New reads from r, which it does not close. name is for messages.
func New(name string, r io.Reader) (*File, error) {
	return (&File{Name: name}).start(r)
}

// ReadAll returns the whole text of a path, or of stdin if the path is "-".
func ReadAll(path string, stdin io.Reader) (string, error) {
	f, err := Open(path, stdin)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return f.Text()
}

func (f *File) start(r io.Reader) (*File, error) {
	err := f.decode(r)
	if err == nil {
		f.fill()
		err = f.Err()
	}
	if err == nil && f.err != nil && strings.TrimSpace(f.rest) == "" {
		err = input.Errorf("the file is empty").At(f.Name, 0).Fix("check the command that wrote it")
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close releases the file.
func (f *File) Close() {
	for _, c := range f.closers {
		_ = c.Close() // nothing was written, so nothing can be lost
	}
}

// Head returns the next whole lines without consuming them: at the start of a
// file, about 256 KiB of it.
func (f *File) Head() string {
	if f.rest == "" {
		f.fill()
	}
	return f.rest
}

// Next returns the next line without its end. It returns false at the end of
// the file or on an error, which Err then gives. The line is part of a large
// string, so clone whatever is kept for long.
func (f *File) Next() (string, bool) {
	if f.rest == "" && !f.fill() {
		return "", false
	}
	end := strings.IndexByte(f.rest, '\n')
	line := f.rest[:end]
	f.rest = f.rest[end+1:]
	f.line++
	return line, true
}

// Blank makes the lines that have just this text read as empty, from now on.
func (f *File) Blank(line string) {
	f.blanked = line
	f.rest = f.blank(f.rest)
}

func (f *File) blank(lines string) string {
	if f.blanked == "" || !strings.Contains(lines, f.blanked) {
		return lines
	}
	var kept strings.Builder
	for line := range strings.Lines(lines) {
		if strings.TrimSpace(line) == f.blanked {
			line = "\n"
		}
		kept.WriteString(line)
	}
	return kept.String()
}

// Line returns the number, from 1, of the last line that was read.
func (f *File) Line() int { return f.line }

// Unended reports, once all is read, whether the last line lacked its end. The
// file may then have been cut short, or only saved by a program that adds none.
func (f *File) Unended() bool { return f.unended }

// Read implements io.Reader.
func (f *File) Read(p []byte) (int, error) {
	if f.rest == "" && !f.fill() {
		return 0, f.err
	}
	n := copy(p, f.rest)
	f.line += strings.Count(f.rest[:n], "\n")
	f.rest = f.rest[n:]
	return n, nil
}

// Text returns all that is left of the file, up to input.MaxWholeBytes.
func (f *File) Text() (string, error) {
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(f, input.MaxWholeBytes+1)); err != nil {
		return "", err
	}
	if text.Len() > input.MaxWholeBytes {
		return "", input.Errorf("the file is larger than the limit of %d MiB for its format", input.MaxWholeBytes>>20).
			At(f.Name, 0).Fix("check that this is the right file")
	}
	return text.String(), nil
}

// Err returns what stopped the reading, or nil if nothing did but the end.
func (f *File) Err() error {
	if errors.Is(f.err, io.EOF) {
		return nil
	}
	return f.err
}

// fill puts the next chunk of whole lines in rest, which must be empty.
func (f *File) fill() bool {
	for f.rest == "" && f.err == nil {
		f.readChunk()
		if len(f.buffer) > input.MaxLineBytes && !bytes.ContainsAny(f.buffer[:input.MaxLineBytes+1], "\r\n") {
			f.err = input.Errorf("the line is longer than the limit of %d MiB", input.MaxLineBytes>>20).
				At(f.Name, f.line+1).Fix("check that this is the right file; JSON can be broken into lines with `jq .`")
			return false
		}
		if errors.Is(f.err, io.EOF) && len(f.buffer) > 0 && f.buffer[len(f.buffer)-1] != '\n' {
			f.unended = f.buffer[len(f.buffer)-1] != '\r' && !f.fenced
			f.buffer = append(f.buffer, '\n')
		}
		// A CR at the very end may be half of a CRLF, so it waits.
		whole := bytes.LastIndexAny(bytes.TrimSuffix(f.buffer, []byte("\r")), "\r\n") + 1
		f.rest = f.blank(f.tidy(string(f.buffer[:whole])))
		f.buffer = f.buffer[:copy(f.buffer, f.buffer[whole:])]
	}
	return f.rest != ""
}

func (f *File) readChunk() {
	want := len(f.buffer) + max(chunkSize, len(f.buffer))
	if cap(f.buffer) < want {
		f.buffer = append(make([]byte, 0, want+chunkSize/8), f.buffer...)
	}
	// io.ReadFull would not tell a short last chunk from a truncated archive.
	for len(f.buffer) < want && f.err == nil {
		n, err := f.decoded.Read(f.buffer[len(f.buffer):want])
		f.buffer = f.buffer[:len(f.buffer)+n]
		f.err = err
		if f.Err() != nil {
			f.err = unreadable(f.Name, err)
		}
	}
}

func unreadable(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		if errors.Is(err, fs.ErrNotExist) {
			return input.Errorf("no such file").At(name, 0).Fix("check the path")
		}
		return input.Errorf("cannot be read: %v", pathErr.Err).At(name, 0)
	}
	return input.Errorf("the file is damaged or cut short (%v)", err).At(name, 0).Fix("copy or export it again")
}
