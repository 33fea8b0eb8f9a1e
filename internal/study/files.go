package study

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/study/scenario"
)

// FileKey is the key of the axis whose values are the names of scenario files. It is no setting.
const FileKey = "scenario"

// VaryFiles makes scenario files the sweep's first axis, in place of its Base. Each is named
// without its folder and ending or, where that would not tell two apart, with them.
func (s *Sweep) VaryFiles(paths []string, scenarios []*scenario.Scenario) error {
	axis := Axis{Key: FileKey}
	s.files = map[string]*scenario.Scenario{}
	for i, path := range paths {
		name, distinct := nameAmong(paths, path)
		if !distinct {
			return input.Errorf("this file is given twice").At(path, 0).Fix("give each scenario once")
		}
		axis.Values = append(axis.Values, name)
		s.files[name] = scenarios[i]
	}
	s.Base, s.Axes = scenarios[0], slices.Insert(s.Axes, 0, axis)
	return nil
}

func nameAmong(paths []string, path string) (name string, distinct bool) {
	for _, nameOf := range []func(string) string{stem, withoutEnding, filepath.Clean} {
		name = nameOf(path)
		others := slices.DeleteFunc(slices.Clone(paths), func(other string) bool { return nameOf(other) != name })
		if len(others) == 1 {
			return name, true
		}
	}
	return "", false
}

func stem(path string) string { return filepath.Base(withoutEnding(path)) }

func withoutEnding(path string) string {
	return strings.TrimSuffix(filepath.Clean(path), filepath.Ext(path))
}
