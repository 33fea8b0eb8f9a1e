package assemble

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/config"
)

// Fingerprint identifies a run by its settings and the contents of its files,
// not their names, so that two machines can tell if they ran the same thing.
func (in *Inputs) Fingerprint() (string, error) {
	hash := sha256.New()
	if err := in.Values.Fingerprint(hash, in.contentSum); err != nil {
		return "", err
	}
	err := json.NewEncoder(hash).Encode(in.Nodes)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// contentSum hashes a file, or every file in a folder. Stdin and pipes cannot be
// read twice, so the jobs that were read stand for them.
func (in *Inputs) contentSum(path config.Path) (string, error) {
	type contentOf config.Path
	return Memoise(in.Files, contentOf(path), func() (string, error) {
		hash, write := sha256.New(), in.writeJobs
		if info, err := os.Stat(string(path)); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
			write = func(w io.Writer) error { return writeSums(w, string(path)) }
		}
		err := write(hash)
		return hex.EncodeToString(hash.Sum(nil)), err
	})
}

// writeSums writes the sum of a file, or the name and sum of each in a folder.
func writeSums(w io.Writer, path string) error {
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		sum, err := outdir.Sum(name)
		fmt.Fprintln(w, filepath.ToSlash(name[len(root):]), sum)
		return err
	})
}

func (in *Inputs) writeJobs(w io.Writer) error {
	out := json.NewEncoder(w)
	for i := range in.asked {
		if err := out.Encode(&in.asked[i]); err != nil {
			return err
		}
	}
	return nil
}
