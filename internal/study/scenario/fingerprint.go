package scenario

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/outdir"
	"github.com/rehearse/rehearse/internal/config"
)

// trialModelKey takes a built-in name or a path.
const trialModelKey = "trial.model"

func exists(path config.Path) bool {
	_, err := os.Stat(string(path))
	return err == nil
}

// NamesFile reports whether a key's value may be the name of a file or folder.
func NamesFile(key string) bool {
	k := Keys().Find(key)
	return key == trialModelKey || k != nil && (k.Type == reflect.TypeFor[config.Path]() || k.Type == reflect.TypeFor[config.Paths]())
}

// Fingerprint identifies the scenario by its settings and the contents of its
// files, not their names, so that two machines can tell if they ran the same thing.
func (s *Scenario) Fingerprint() (string, error) {
	setup, err := s.Resolve()
	if err != nil {
		return "", err
	}
	values := map[string]string{}
	for _, doc := range setup.Documents { // which covers the files that those include
		for _, setting := range doc.Settings {
			values[setting.Key] = setting.Value
		}
	}
	for _, setting := range s.given {
		values[setting.Key] = setting.Value
		if !NamesFile(setting.Key) || setting.Key == trialModelKey && !exists(config.Resolve(setting.Value, setting.File)) {
			continue
		}
		paths := []string{setting.Value}
		if Keys().Find(setting.Key).Type == reflect.TypeFor[config.Paths]() {
			paths = strings.Split(setting.Value, ",")
		}
		sums := ""
		for _, path := range slices.DeleteFunc(paths, func(p string) bool { return p == "" }) {
			sum, err := s.files.contentSum(config.Resolve(strings.TrimSpace(path), setting.File), setup)
			if err != nil {
				return "", err
			}
			sums += sum
		}
		delete(values, setting.Key)
		values[Keys().Find(setting.Key).Name] = sums
	}
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(hash, "%q=%q\n", key, values[key])
	}
	if err := json.NewEncoder(hash).Encode(setup.Nodes); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// contentSum hashes a file, or every file in a folder. Stdin and pipes cannot be
// read twice, so the jobs that were read stand for them.
func (f *files) contentSum(path config.Path, setup *Setup) (string, error) {
	type contentOf config.Path
	return remember(f, contentOf(path), func() (string, error) {
		hash := sha256.New()
		root, err := filepath.EvalSymlinks(string(path))
		if err != nil {
			return hashJobs(setup)
		}
		stream := false
		err = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				stream = stream || err == nil && name == root && !entry.IsDir()
				return err
			}
			sum, err := outdir.Sum(name)
			fmt.Fprintln(hash, filepath.ToSlash(name[len(root):]), sum)
			return err
		})
		if stream {
			return hashJobs(setup)
		}
		return hex.EncodeToString(hash.Sum(nil)), err
	})
}

func hashJobs(setup *Setup) (string, error) {
	hash := sha256.New()
	out := json.NewEncoder(hash)
	for i := range setup.Jobs {
		if err := out.Encode(&setup.Jobs[i]); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
