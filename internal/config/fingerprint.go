package config

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

// Fingerprint writes what identifies the settings. A file that the user names is
// identified by the sum of its contents; one that an input file names, by the
// settings that it implies. The text is hashed into sweep directories, so it must never change.
func (v *Values) Fingerprint(w io.Writer, sum func(Path) (string, error)) error {
	values := map[string]string{}
	for _, e := range v.Implied {
		values[e.Key] = e.Value
	}
	for _, e := range v.Given {
		key, value := e.Key, e.Value
		if paths, namesFiles := e.Paths(); namesFiles {
			delete(values, key)
			key, value = e.Canonical(), ""
			for _, path := range paths {
				contents, err := sum(path)
				if err != nil {
					return err
				}
				value += contents
			}
		}
		values[key] = value
		// A key's two spellings are both written, and the short one is taken to have come last.
		if e.Main && !e.key.NamesFile() {
			_, short := values[e.key.alias]
			delete(values, e.key.Name+" came last")
			if short && e.Key == e.key.Name {
				values[e.key.Name+" came last"] = ""
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(w, "%q=%q\n", key, values[key])
	}
	return nil
}

// TakesPaths reports whether the setting is a list of files.
func (e Entry) TakesPaths() bool { return e.key != nil && holds[Paths](e.key) }

// Paths returns the files that a setting names, if it is one that names files.
func (e Entry) Paths() (Paths, bool) {
	path := Resolve(strings.TrimSpace(e.Value), e.File)
	switch {
	case !e.key.NamesFile():
		return nil, false
	case e.TakesPaths():
		all, _ := resolveAll(e.Value, e.File) // Parse has checked it
		return all, true
	case e.key.mayNameFile:
		_, err := os.Stat(string(path))
		return Paths{path}, err == nil
	case path == "":
		return nil, true
	}
	return Paths{path}, true
}
