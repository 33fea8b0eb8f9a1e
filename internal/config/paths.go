package config

import "strings"

// Paths is several of Path, written with commas. It is a string, so that it can
// be compared, and holds them a line each, since a folder's name may have a comma.
type Paths string

func resolveAll(list, writtenIn string) (all Paths) {
	for path := range strings.SplitSeq(list, ",") {
		all = all.With(Resolve(strings.TrimSpace(path), writtenIn))
	}
	return all
}

// With returns the list with one more path, unless that is empty.
func (p Paths) With(path Path) Paths {
	return Paths(strings.Trim(string(p)+"\n"+string(path), "\n"))
}

// List returns the paths.
func (p Paths) List() []string {
	return strings.FieldsFunc(string(p), func(r rune) bool { return r == '\n' })
}
