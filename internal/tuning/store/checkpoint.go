package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/rehearse/rehearse/internal/tuning/journal"
	"github.com/rehearse/rehearse/internal/tuning/tune"
)

// errUnreadable marks a fault of the donor's, which another donor may not have.
// Any other error, such as a full disk, would be met again.
var errUnreadable = errors.New("the checkpoint cannot be read")

// Breed asks the search for a trial and fills the directory dest for it. If the
// donor's checkpoint has gone, it records that and asks again. dirOf gives the
// checkpoint directory of a finished trial.
func (s *Store) Breed(search *tune.Search, dirOf func(tune.ID) string, dest string) (tune.Proposal, error) {
	for {
		p := search.Ask()
		donor := p.Donor()
		if donor == tune.None {
			return p, s.fill(dest, "")
		}
		if !search.Trial(donor).Checkpoint {
			s.warnOfScratch.Do(func() {
				s.Warn("no trial in the population has a checkpoint, so new trials inherit values but train from " +
					"scratch; check that the training code saves into " + tune.SettingTrialDir)
			})
			return p, s.fill(dest, "")
		}
		err := s.fill(dest, dirOf(donor))
		if !errors.Is(err, errUnreadable) {
			return p, err
		}
		s.Warn(fmt.Sprintf("%v; choosing another donor", err))
		search.LoseCheckpoint(donor)
		s.Append(journal.Entry{LostCheckpoint: &donor})
	}
}

// Refill makes the directory of a trial that was handed out earlier. It is too
// late for another donor, so a checkpoint that has gone leaves it empty.
func (s *Store) Refill(search *tune.Search, id tune.ID, dirOf func(tune.ID) string, dest string) error {
	if donor := search.Trial(id).Donor(); donor != tune.None && search.Trial(donor).Checkpoint {
		err := s.fill(dest, dirOf(donor))
		if !errors.Is(err, errUnreadable) {
			return err
		}
		s.Warn(fmt.Sprintf("%v; %s starts from scratch", err, dest))
	}
	return s.fill(dest, "")
}

// HasFiles reports whether name is a real directory with something in it. One that may
// not be opened counts, so that the attempt to copy it says what is wrong.
func (s *Store) HasFiles(name string) bool {
	if info, err := s.root.Lstat(name); err != nil || !info.IsDir() {
		return false
	}
	dir, err := s.root.Open(name)
	if err != nil {
		return errors.Is(err, fs.ErrPermission)
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(1)
	return len(names) > 0
}

// fill replaces dest with a copy of the directory from, or with an empty one if
// from is "". The copy appears whole or not at all. Links are copied as links,
// and times are kept because training code often loads the newest file.
func (s *Store) fill(dest, from string) error {
	if from != "" && !s.HasFiles(from) {
		return fmt.Errorf("%w: %s is missing or empty", errUnreadable, s.Path(from))
	}
	if err := s.clear(incoming); err != nil {
		return err
	}
	err := s.copyTree(from, dest)
	if err == nil {
		err = s.Remove(dest)
	}
	if err == nil {
		err = s.root.Rename(incoming, dest)
	}
	if err != nil {
		return errors.Join(err, s.clear(incoming))
	}
	return syncDir(s.root, path.Dir(dest))
}

func (s *Store) makeDir(name string) error {
	err := s.root.Mkdir(name, 0o777)
	if err != nil || !s.Shared {
		return err
	}
	return s.root.Chmod(name, 0o777) // past the umask
}

// copyTree makes incoming, as it is to be once it is named dest.
func (s *Store) copyTree(from, dest string) error {
	if from == "" {
		return s.makeDir(incoming)
	}
	c := copier{Store: s, fromPath: s.Path(from), destPath: s.Path(dest)}
	source, err := s.root.OpenRoot(from)
	if err != nil {
		return c.cannotRead(err)
	}
	defer func() { _ = source.Close() }()
	c.source = source
	return c.dir(".")
}

// copier copies one checkpoint into incoming. Names are relative to both.
type copier struct {
	*Store
	source             *os.Root
	fromPath, destPath string
}

func (c *copier) dir(name string) error {
	if err := c.makeDir(path.Join(incoming, name)); err != nil {
		return err
	}
	dir, err := c.source.Open(name)
	if err != nil {
		return c.cannotRead(err)
	}
	info, statErr := dir.Stat()
	entries, err := dir.ReadDir(-1)
	if err := errors.Join(statErr, err, dir.Close()); err != nil {
		return c.cannotRead(err)
	}
	for _, entry := range entries {
		switch child := path.Join(name, entry.Name()); {
		case entry.IsDir():
			err = c.dir(child)
		case entry.Type().IsRegular():
			err = c.file(child)
		case entry.Type() == fs.ModeSymlink:
			err = c.link(child)
		default:
			special := filepath.Join(c.fromPath, child)
			c.Warn(fmt.Sprintf("%q is not a file, directory or link, and was not copied", special))
		}
		if err != nil {
			return err
		}
	}
	return c.finishDir(path.Join(incoming, name), info)
}

func (c *copier) finishDir(target string, original fs.FileInfo) error {
	if c.Shared {
		dir, err := c.root.Open(target)
		if err != nil {
			return err
		}
		defer func() { _ = dir.Close() }()
		keepOwner(dir, original)
	}
	return syncDir(c.root, target)
}

func (c *copier) file(name string) error {
	in, err := c.source.Open(name)
	if err != nil {
		return c.cannotRead(err)
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	target, mode := path.Join(incoming, name), info.Mode().Perm()
	if c.Shared {
		mode |= 0o666
	}
	out, err := c.root.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = reflink(out, in)
	if err != nil {
		_, err = io.Copy(out, in)
	}
	if err == nil {
		err = errors.Join(out.Chmod(mode), c.root.Chtimes(target, info.ModTime(), info.ModTime()), out.Sync())
	}
	if c.Shared {
		keepOwner(out, info)
	}
	return errors.Join(err, out.Close())
}

// link points an absolute link into the donor's checkpoint at the same file of
// the copy. Otherwise the child would read, or overwrite, its parent's.
func (c *copier) link(name string) error {
	target, err := c.source.Readlink(name)
	if err != nil {
		return c.cannotRead(err)
	}
	inside, err := filepath.Rel(c.fromPath, target)
	if err == nil && filepath.IsAbs(target) && filepath.IsLocal(inside) {
		target = filepath.Join(c.destPath, inside)
	}
	return c.root.Symlink(target, path.Join(incoming, name))
}

// cannotRead decides whether another donor is worth trying. Where trials run as another user,
// all their checkpoints are as private as this one, and to pass over each would end all inheritance.
func (c *copier) cannotRead(err error) error {
	denied := errors.Is(err, fs.ErrPermission)
	switch {
	case denied && c.Shared:
		return fmt.Errorf("cannot read the checkpoint %s: %w", c.fromPath, err)
	case denied, errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: %w", errUnreadable, err)
	}
	return err
}
