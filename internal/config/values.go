package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// Values is every setting of a run, decided. It is only read, so runs may share it.
type Values struct {
	// Entries is the settings in the order in which they were applied: first the
	// Implied ones, from input files, and then those Given by the user.
	Entries, Implied, Given []Entry

	sections map[reflect.Type]Section
	keys     []*Key // by short name
	families []*Family
}

// Entry is a setting, with the key or the family that it belongs to.
type Entry struct {
	model.Setting
	// Family is the prefix of a family's key, and Name and Field are the rest of it.
	Family, Name, Field string
	// Main, Always and Passive are as its key was declared.
	Main, Always, Passive bool

	key     *Key // nil in a family
	section reflect.Type
}

// Parse applies settings to copies of the sections, of which later ones win. A
// section may be listed more than once.
func Parse(sections []Section, implied, given []model.Setting) (*Values, error) {
	v := Defaults(sections)
	for _, s := range slices.Concat(implied, given) {
		if err := v.apply(s); err != nil {
			return nil, err
		}
	}
	v.Implied, v.Given = v.Entries[:len(implied)], v.Entries[len(implied):]
	return v, nil
}

// Defaults returns copies of the sections with nothing set.
func Defaults(sections []Section) *Values {
	v := &Values{sections: map[reflect.Type]Section{}}
	for _, original := range sections {
		t := reflect.TypeOf(original)
		if v.sections[t] != nil {
			continue
		}
		own := reflect.New(t.Elem())
		own.Elem().Set(reflect.ValueOf(original).Elem())
		v.sections[t] = own.Interface().(Section)
		v.sections[t].Declare(Keys{values: v, section: t})
	}
	slices.SortFunc(v.keys, func(a, b *Key) int { return strings.Compare(a.ShortName(), b.ShortName()) })
	return v
}

func (v *Values) apply(s model.Setting) error {
	e, family := v.entry(s)
	v.Entries = append(v.Entries, e)
	switch {
	case e.key != nil:
		return e.key.set(s)
	case family == nil:
		return v.unknown(s.Key).At(s.File, s.Line)
	case e.Name == "":
		return input.Errorf("this is not a key").At(s.File, s.Line).In(s.Key).Fix("%s", family.Remedy)
	case family.Set != nil:
		return family.Set(e)
	}
	return nil
}

func (v *Values) entry(s model.Setting) (Entry, *Family) {
	for _, f := range v.families {
		name, field, ours := f.claim(s.Key)
		if !ours {
			continue
		}
		always := slices.ContainsFunc(f.Keys, func(k *Key) bool { return k.Name == field && k.always })
		return Entry{Setting: s, Family: f.Prefix, Name: name, Field: field, Always: always, section: f.section}, f
	}
	k := v.Find(s.Key)
	if k == nil {
		return Entry{Setting: s}, nil
	}
	return Entry{Setting: s, Main: k.alias != "", Always: k.always, Passive: k.passive, key: k, section: k.section}, nil
}

func (v *Values) unknown(key string) *input.Error {
	var names []string
	for _, k := range v.keys {
		names = append(names, k.ShortName())
	}
	slices.Sort(names)
	return input.Unknown("setting", key, names)
}

// Get returns the section of a type, which must be among those that were parsed.
func Get[T any](v *Values) *T { return any(v.sections[reflect.TypeFor[*T]()]).(*T) }

// Keys lists the keys that are in no family.
func (v *Values) Keys() []*Key { return v.keys }

// Families lists the families.
func (v *Values) Families() []*Family { return v.families }

// Find returns the key with a name or an alias, or nil.
func (v *Values) Find(name string) *Key {
	for _, k := range v.keys {
		if k.Name == name || k.ShortName() == name {
			return k
		}
	}
	return nil
}

// IsSet reports whether the user, and not a default or an input file, set a key.
func (v *Values) IsSet(name string) bool {
	return slices.ContainsFunc(v.Given, func(e Entry) bool { return e.Canonical() == name })
}

// Text returns the value of a key as it was last written, or else its default, or "".
func (v *Values) Text(name string) string {
	wanted, _ := v.entry(model.Setting{Key: name})
	for _, e := range slices.Backward(v.Entries) {
		if e.Canonical() == wanted.Canonical() {
			return strings.TrimSpace(e.Value)
		}
	}
	if wanted.key == nil {
		return ""
	}
	return wanted.key.preset
}

// Help returns what each key does, by its name or pattern.
func (v *Values) Help() map[string]string {
	help := map[string]string{}
	for _, k := range v.keys {
		help[k.ShortName()] = k.Help()
	}
	for _, f := range v.families {
		pattern := f.Prefix + "." + f.Pattern
		if f.Keys == nil {
			help[pattern] = f.Doc
		}
		for _, k := range f.Keys {
			help[pattern+"."+k.Name] = k.Help()
		}
	}
	return help
}

// Canonical returns the one name of a setting that has two.
func (e Entry) Canonical() string {
	if e.key != nil {
		return e.key.Name
	}
	return e.Key
}

// In reports whether one of the sections declares the setting.
func (e Entry) In(sections ...Section) bool {
	return slices.ContainsFunc(sections, func(s Section) bool { return reflect.TypeOf(s) == e.section })
}

// Matches reports whether the setting's key starts with one of the prefixes, in
// which * stands for the name of a family's key.
func (e Entry) Matches(prefixes ...string) bool {
	key := e.Canonical()
	if e.Family != "" {
		key = e.Family + ".*." + e.Field
	}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}
