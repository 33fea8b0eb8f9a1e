// Package outdir writes the files of --out. It never replaces a file that
// Rehearse did not write, and a failure leaves the earlier files whole.
package outdir

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
)

// manifestName is the file that says which others are Rehearse's.
const manifestName = ".rehearse.json"

const manifestVersion = 1

type manifest struct {
	Version int `json:"version"`
	// Files maps a name to the SHA-256 of each content that Rehearse may have
	// left under it. There are two while a file is being replaced.
	Files map[string][]string `json:"files"`
	// Lasting names the files that Add wrote, which no later result removes.
	Lasting []string `json:"lasting,omitempty"`
}

// File is one file to write.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// Check reports, before any work is done, whether Write would refuse the names.
func Check(dir string, names ...string) error {
	m, err := readManifest(dir)
	if err != nil {
		return err
	}
	return m.check(dir, names)
}

func readManifest(dir string) (*manifest, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, input.Errorf("this is a file").At(dir, 0).Fix("give --out a folder")
	}
	m := &manifest{Version: manifestVersion, Files: map[string][]string{}}
	path := filepath.Join(dir, manifestName)
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return m, nil
	case err != nil:
		return nil, err
	case json.Unmarshal(data, m) != nil || m.Files == nil || m.Version != manifestVersion:
		return nil, input.Errorf("this list of Rehearse's files is damaged or from a newer version").At(path, 0).
			Fix("give --out another folder")
	}
	return m, nil
}

func (m *manifest) check(dir string, names []string) error {
	for _, name := range names {
		switch ours, err := m.owns(dir, name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !ours:
			return input.Errorf("Rehearse did not write this file, or it has been changed since, "+
				"so it will not be replaced").At(filepath.Join(dir, name), 0).
				Fix("move it, or give --out another folder")
		}
	}
	return nil
}

func (m *manifest) owns(dir, name string) (bool, error) {
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || m.Files[name] == nil {
		return false, err
	}
	sum, err := Sum(path)
	return slices.Contains(m.Files[name], sum), err
}

// Sum returns the SHA-256 of a file, in hex.
func Sum(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, f.Close())
}

// Write puts the files in dir. All are written in full before any takes its
// name. Files that an earlier call wrote and this one does not are removed, so
// that the folder never mixes two results.
func Write(ctx context.Context, dir string, files ...File) error {
	return write(ctx, dir, files, false)
}

// Add is Write for files that stand apart from a result, such as trained weights.
// It removes nothing, and no Write removes them.
func Add(ctx context.Context, dir string, files ...File) error { return write(ctx, dir, files, true) }

func write(ctx context.Context, dir string, files []File, lasting bool) error {
	m, err := readManifest(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var names []string
	staged, sums := map[string]string{}, map[string][]string{}
	defer func() {
		for _, temp := range staged {
			_ = os.Remove(temp) // gone already, unless something failed
		}
	}()
	for _, f := range files {
		temp, sum, err := stage(ctx, dir, f)
		if err != nil {
			return err
		}
		names = append(names, f.Name)
		staged[f.Name] = temp
		sums[f.Name] = []string{sum}
	}
	if err := m.check(dir, names); err != nil {
		return err
	}
	// Until the files have their names, the manifest owns both the old contents and the new.
	for name, sum := range sums {
		m.Files[name] = append(m.Files[name], sum...)
	}
	if lasting {
		m.Lasting = slices.Compact(slices.Sorted(slices.Values(append(m.Lasting, names...))))
	}
	if err := m.save(ctx, dir); err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Rename(staged[name], filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for name := range m.Files {
		if sums[name] != nil || !filepath.IsLocal(name) {
			continue
		}
		if lasting || slices.Contains(m.Lasting, name) {
			sums[name] = m.Files[name]
			continue
		}
		if ours, _ := m.owns(dir, name); !ours { // it has become the user's
			continue
		}
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	m.Files = sums
	return m.save(context.WithoutCancel(ctx), dir)
}

func (m *manifest) save(ctx context.Context, dir string) error {
	encode := func(w io.Writer) error { return json.NewEncoder(w).Encode(m) }
	return Replace(ctx, filepath.Join(dir, manifestName), encode)
}

// Replace writes one file, which appears whole or not at all. The caller has
// made sure that the name is its own to take.
func Replace(ctx context.Context, path string, write func(io.Writer) error) error {
	temp, _, err := stage(ctx, filepath.Dir(path), File{filepath.Base(path), write})
	if err != nil {
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return nil
}

// stage writes a file under a temporary name and flushes it to the disk.
func stage(ctx context.Context, dir string, f File) (temp, sum string, err error) {
	temp = filepath.Join(dir, "."+f.Name+"."+rand.Text()+".tmp")
	// Unlike os.CreateTemp, this leaves the permissions to the user's umask.
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", "", err
	}
	hash := sha256.New()
	out := bufio.NewWriterSize(interruptible{ctx, io.MultiWriter(file, hash)}, 1<<16)
	err = f.Write(out)
	if err == nil {
		err = cmp.Or(out.Flush(), file.Sync())
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return "", "", errors.Join(fmt.Errorf("writing %s: %w", filepath.Join(dir, f.Name), err), os.Remove(temp))
	}
	return temp, hex.EncodeToString(hash.Sum(nil)), nil
}

type interruptible struct {
	ctx context.Context
	w   io.Writer
}

func (i interruptible) Write(p []byte) (int, error) {
	if err := i.ctx.Err(); err != nil {
		return 0, err
	}
	return i.w.Write(p)
}
