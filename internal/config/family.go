package config

import (
	"reflect"
	"slices"
	"strings"
)

// Family is the keys PREFIX.NAME.FIELD, in which the user chooses the name.
type Family struct {
	Prefix string
	// Pattern stands for what follows the prefix in help, as in NAME.FIELD.
	Pattern, Doc string
	// Remedy says how to write a key, for one that lacks a name or a field.
	Remedy string
	// Names, if set, are the only ones. The field may then hold dots, and otherwise the name may.
	Names []string
	// Fields lists the fields for editors, and Pairs those among them that may be mappings.
	Fields, Pairs []string
	// ListDoc, if set, describes the list that a scenario file may give in place of the keys.
	ListDoc string
	// Set, if not nil, is called with each setting. Otherwise the owner reads Values.Entries.
	Set func(Entry) error
	// Keys is the fields of a family that Named declared.
	Keys []*Key

	section reflect.Type
}

// Family declares keys whose fields and values their owner checks.
func (k Keys) Family(f Family) {
	f.Prefix, f.section = k.prefix+f.Prefix, k.section
	k.values.families = append(k.values.families, &f)
}

// Named declares a family that fills a map, by name, with a T whose keys are the
// fields. f.Pattern stands for the name alone.
func Named[T any, P interface {
	*T
	Section
}](k Keys, f Family, entries *map[string]T) {
	var scratch T
	fields := &Values{}
	P(&scratch).Declare(Keys{values: fields})
	defaults := scratch
	*entries = map[string]T{}
	f.Keys = fields.keys
	f.Set = func(e Entry) error {
		key := fields.Find(e.Field)
		if key == nil {
			return fields.unknown(e.Field).At(e.File, e.Line).In(e.Key)
		}
		var found bool
		scratch, found = (*entries)[e.Name]
		if !found {
			scratch = defaults
		}
		err := key.set(e.Setting)
		(*entries)[e.Name] = scratch
		return err
	}
	k.Family(f)
}

// claim reports whether a key is of the family. The name or the field of a malformed one is empty.
func (f *Family) claim(key string) (name, field string, ours bool) {
	rest, ours := strings.CutPrefix(key, f.Prefix+".")
	if f.Names != nil {
		name, field, _ = strings.Cut(rest, ".")
		return name, field, ours && field != "" && slices.Contains(f.Names, name)
	}
	dot := strings.LastIndexByte(rest, '.')
	return rest[:max(dot, 0)], rest[dot+1:], ours
}
