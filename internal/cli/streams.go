package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rehearse/rehearse/internal/base/outdir"
)

// streams stands for stdin in a command that has --out. It keeps what is read from stdin
// and from pipes, which could not be read again to reproduce the report.
type streams struct {
	stdin io.Reader

	mu     sync.Mutex
	copies []*streamCopy
}

// streamCopy is what has been read from a path, in a temporary file.
type streamCopy struct {
	path string // "-" for stdin
	file *os.File
	err  error
}

// Write never fails, since a run is worth having without the copy.
func (c *streamCopy) Write(p []byte) (int, error) {
	if c.err == nil {
		_, c.err = c.file.Write(p)
	}
	return len(p), nil
}

func (s *streams) Read(p []byte) (int, error) { return s.stdin.Read(p) }

// Tap implements source.Tapper.
func (s *streams) Tap(path string, r io.Reader) io.Reader {
	if path != "-" && !isFleeting(path) {
		return r
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.copies, func(c *streamCopy) bool { return c.path == path }) {
		return r
	}
	c := &streamCopy{path: path}
	c.file, c.err = os.CreateTemp("", "rehearse-input-")
	if c.file != nil {
		_ = os.Remove(c.file.Name()) // where an open file can be removed, not even a kill leaves it behind
	}
	s.copies = append(s.copies, c)
	return io.TeeReader(r, c)
}

// isFleeting reports whether a path is a pipe, or names a descriptor of this process.
func isFleeting(path string) bool {
	info, err := os.Stat(path)
	isDescriptor := path == "/dev/stdin" ||
		strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/")
	return isDescriptor || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// keep returns the copies as files for a folder, and where each path's will then be.
func (s *streams) keep(dir string) (files []outdir.File, places map[string]string, err error) {
	dir, err = filepath.Abs(dir)
	places = map[string]string{}
	slices.SortFunc(s.copies, func(a, b *streamCopy) int { return cmp.Compare(a.path, b.path) })
	for i, c := range s.copies {
		if c.err != nil {
			err = c.err
			continue
		}
		name := fmt.Sprintf("input-%d", i+1)
		places[c.path] = filepath.Join(dir, name)
		files = append(files, outdir.File{Name: name, Write: c.copyTo})
	}
	return files, places, err
}

func (c *streamCopy) copyTo(w io.Writer) error {
	if _, err := c.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := io.Copy(w, c.file)
	return err
}

// discard removes the temporary files.
func (s *streams) discard() {
	for _, c := range s.copies {
		if c.file != nil {
			_ = c.file.Close()
			_ = os.Remove(c.file.Name())
		}
	}
}
