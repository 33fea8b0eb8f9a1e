package config

import (
	"os"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// fileVersion is the newest version of the scenario file. A file without a
// version is version 1.
const fileVersion = 1

// File is what a scenario file says.
type File struct {
	Settings []model.Setting
	// Lists holds the lists that stand in place of a family's keys, by its prefix.
	Lists map[string]yamldoc.Value
}

// ReadFile reads a scenario file, in which keys may be nested or joined by dots.
// It leaves checking them to Parse.
func (v *Values) ReadFile(doc yamldoc.Value) (*File, error) {
	if !doc.IsMapping() || doc.Get("jobs").IsList() {
		return nil, doc.Errorf("this is not a scenario file, which holds settings such as `policy: fifo`").
			Fix("give a workload as --workload FILE and a cluster as --cluster FILE")
	}
	written := doc.Get("version")
	version, err := yamldoc.As(written, parse.Count, fileVersion)
	if err != nil {
		return nil, err
	}
	if version < 1 || version > fileVersion {
		return nil, written.Errorf("this Rehearse reads scenario files of version %d, not %d", fileVersion, version).
			Fix("upgrade Rehearse")
	}
	file := &File{Lists: map[string]yamldoc.Value{}}
	return file, v.flatten(file, doc, "")
}

func (v *Values) flatten(into *File, mapping yamldoc.Value, prefix string) error {
	fields, err := mapping.Fields()
	for _, f := range fields {
		key := prefix + f.Key
		takesList := func(family *Family) bool { return family.Prefix == key && family.ListDoc != "" }
		switch {
		case key == "version":
		case f.IsList() && slices.ContainsFunc(v.families, takesList):
			into.Lists[key] = f.Value
		case !f.Exists():
			err = f.Errorf("the setting has no value").Fix("give it one, or remove the line")
		case f.IsMapping() && !v.takesPairs(key):
			err = v.flatten(into, f.Value, key+".")
		default:
			setting := model.Setting{Key: key, File: f.File, Line: f.Line()}
			setting.Value, err = valueText(f.Value, v.Find(key))
			into.Settings = append(into.Settings, setting)
		}
		if err != nil {
			break
		}
	}
	return err
}

// takesPairs reports whether a key's value is written k=v,k=v on a command line.
func (v *Values) takesPairs(key string) bool {
	e, family := v.entry(model.Setting{Key: key})
	return e.key != nil && e.key.pairs || family != nil && e.Name != "" && slices.Contains(family.Pairs, e.Field)
}

// valueText writes a value as --set would take it. key may be nil.
func valueText(v yamldoc.Value, key *Key) (string, error) {
	if !v.IsMapping() {
		items, err := v.Texts()
		for i, item := range items {
			// An item with a comma is one file if there is such a file, and otherwise several.
			if _, missing := os.Stat(string(Resolve(item, v.File))); missing == nil && key != nil && holds[Paths](key) {
				items[i] = parse.Join([]string{item})
			}
		}
		return strings.Join(items, ","), err
	}
	fields, err := v.Fields()
	var pairs []string
	for _, f := range fields {
		text, err := f.Text()
		if err != nil {
			return "", err
		}
		pairs = append(pairs, f.Key+"="+text)
	}
	return parse.Join(pairs), err
}
