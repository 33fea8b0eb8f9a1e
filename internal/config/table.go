// Package config sets the fields of a struct from KEY=VALUE text. The struct's
// tags are the one place that says what a key is called and means:
//
//	key      its name; a struct's name is the prefix of its fields' names
//	default  its value until set
//	doc      what it does, for help and the schema
//	min, max bounds on a number or a time; above is a bound that is itself excluded
//	oneof    the words that it may be, separated by commas
//
// A field may be a string, Path, bool, int, uint64, float64, model.Time,
// model.Amount, model.Bytes, an encoding.TextUnmarshaler, or a pointer to one of
// these, which stays nil until set. The field of a struct that is tagged
// main:"true" also answers to the struct's own name.
package config

import (
	"encoding"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// Path is a file or folder. One written in a file is relative to that file.
type Path string

// Key describes one setting.
type Key struct {
	Name, Default, Doc string
	// Alias is the shorter name of a main field, or empty.
	Alias string
	OneOf []string
	Type  reflect.Type // without any pointer

	index []int
	tag   reflect.StructTag
}

// Table is the keys of a struct type.
type Table[T any] struct {
	Keys     []Key // by name
	defaults T
}

// NewTable reads T's tags. It panics if they are wrong.
func NewTable[T any]() *Table[T] {
	t := &Table[T]{Keys: keysOf(reflect.TypeFor[T](), "", nil)}
	slices.SortFunc(t.Keys, func(a, b Key) int { return strings.Compare(a.ShortName(), b.ShortName()) })
	for _, k := range t.Keys {
		if k.Default == "" {
			continue
		}
		if err := t.Set(&t.defaults, model.Setting{Key: k.Name, Value: k.Default}); err != nil {
			panic(fmt.Sprintf("bad default: %v", err))
		}
	}
	return t
}

var textType = reflect.TypeFor[encoding.TextUnmarshaler]()

func keysOf(t reflect.Type, prefix string, index []int) []Key {
	var keys []Key
	for f := range t.Fields() {
		name, tagged := f.Tag.Lookup("key")
		if !tagged {
			continue
		}
		at, typ := slices.Concat(index, f.Index), f.Type
		if typ.Kind() == reflect.Struct && !reflect.PointerTo(typ).Implements(textType) {
			keys = append(keys, keysOf(typ, strings.TrimPrefix(strings.TrimSuffix(prefix+name, ".")+".", "."), at)...)
			continue
		}
		if typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		k := Key{Name: prefix + name, Default: f.Tag.Get("default"), Doc: f.Tag.Get("doc"), Type: typ, index: at, tag: f.Tag}
		if words := f.Tag.Get("oneof"); words != "" {
			k.OneOf = strings.Split(words, ",")
		}
		if f.Tag.Get("main") == "true" {
			k.Alias = strings.TrimSuffix(prefix, ".")
		}
		keys = append(keys, k)
	}
	return keys
}

// Defaults returns a value with every default set.
func (t *Table[T]) Defaults() T { return t.defaults }

// Find returns the key with this name or alias, or nil.
func (t *Table[T]) Find(name string) *Key {
	for i := range t.Keys {
		if k := &t.Keys[i]; k.Name == name || k.Alias == name && name != "" {
			return k
		}
	}
	return nil
}

// Set applies one setting. Its error says where the setting was written.
func (t *Table[T]) Set(into *T, s model.Setting) error {
	k := t.Find(s.Key)
	if k == nil {
		var names []string
		for _, k := range t.Keys {
			names = append(names, k.ShortName())
		}
		return input.Unknown("setting", s.Key, names).At(s.File, s.Line)
	}
	value, err := k.read(s)
	if err != nil {
		return input.From(err).At(s.File, s.Line).In(s.Key)
	}
	field := reflect.ValueOf(into).Elem().FieldByIndex(k.index)
	if field.Kind() == reflect.Pointer {
		field.Set(value.Addr())
	} else {
		field.Set(value)
	}
	return nil
}

// ShortName returns the name by which the key is usually written.
func (k *Key) ShortName() string {
	if k.Alias != "" {
		return k.Alias
	}
	return k.Name
}

func (k *Key) read(s model.Setting) (reflect.Value, error) {
	text := strings.TrimSpace(s.Value)
	if k.OneOf != nil {
		i := slices.IndexFunc(k.OneOf, func(word string) bool { return strings.EqualFold(word, text) })
		if i < 0 {
			return reflect.Value{}, input.Unknown("value", text, k.OneOf)
		}
		text = k.OneOf[i]
	}
	if k.Type == reflect.TypeFor[Path]() {
		text = string(Resolve(text, s.File))
	}
	if k.Type == reflect.TypeFor[Paths]() {
		text = string(resolveAll(text, s.File))
	}
	value, err := convert(k.Type, text)
	if err != nil {
		return value, err
	}
	return value, k.checkBounds(value, text)
}

// Resolve returns a path that was written in a file, or on the command line if
// writtenIn is empty.
func Resolve(path, writtenIn string) Path {
	if writtenIn == "" || path == "" || path == "-" || filepath.IsAbs(path) {
		return Path(path)
	}
	return Path(filepath.Join(filepath.Dir(writtenIn), path))
}

func convert(t reflect.Type, text string) (v reflect.Value, err error) {
	v = reflect.New(t).Elem()
	switch p := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return v, p.UnmarshalText([]byte(text))
	case *model.Time:
		*p, err = parse.Span(text)
	case *model.Amount:
		*p, err = parse.Amount(text)
	case *model.Bytes:
		*p, err = parse.Bytes(text)
	default:
		return v, convertBasic(v, text)
	}
	return v, err
}

func convertBasic(v reflect.Value, text string) error {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
		return nil
	case reflect.Bool:
		b, err := parse.Bool(text)
		v.SetBool(b)
		return err
	case reflect.Int:
		n, err := parse.Int(text)
		v.SetInt(int64(n))
		return err
	case reflect.Uint64:
		n, err := parse.Count(text)
		v.SetUint(uint64(n))
		return err
	case reflect.Float64:
		f, err := parse.Signed(text)
		v.SetFloat(f)
		return err
	}
	panic("settings: no way to read a " + v.Type().String())
}

func (k *Key) checkBounds(value reflect.Value, text string) error {
	for _, b := range []struct {
		tag, words string
		holds      func(value, bound float64) bool
	}{
		{"min", "at least", func(v, b float64) bool { return v >= b }},
		{"above", "more than", func(v, b float64) bool { return v > b }},
		{"max", "at most", func(v, b float64) bool { return v <= b }},
	} {
		written := k.tag.Get(b.tag)
		if written == "" {
			continue
		}
		bound, err := convert(k.Type, written)
		if err != nil {
			panic(fmt.Sprintf("settings: bad bound on %s: %v", k.Name, err))
		}
		float := reflect.TypeFor[float64]()
		if !b.holds(value.Convert(float).Float(), bound.Convert(float).Float()) {
			return input.Errorf("%s is out of range", parse.Quote(text)).Fix("it must be %s %s", b.words, written)
		}
	}
	return nil
}

// Split reads KEY=VALUE.
func Split(pair string) (model.Setting, error) {
	key, value, ok := strings.Cut(pair, "=")
	if !ok || strings.TrimSpace(key) == "" {
		return model.Setting{}, input.Errorf("%s is not a setting", parse.Quote(pair)).Fix("write KEY=VALUE, as in nodes.a100.count=10")
	}
	return model.Setting{Key: strings.TrimSpace(key), Value: value}, nil
}
