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
	"github.com/rehearse/rehearse/internal/model/random"
)

// Path is a file or folder. One written in a file is relative to that file.
type Path string

// Paths is several of Path, written as a list.
type Paths []Path

// Resolve returns a path that was written in a file, or on the command line if
// writtenIn is empty.
func Resolve(path, writtenIn string) Path {
	if writtenIn == "" || path == "" || path == "-" || filepath.IsAbs(path) {
		return Path(path)
	}
	return Path(filepath.Join(filepath.Dir(writtenIn), path))
}

func resolveAll(list, writtenIn string) (Paths, error) {
	names, err := parse.List(list)
	var all Paths
	for _, name := range names {
		if name != "" {
			all = append(all, Resolve(name, writtenIn))
		}
	}
	return all, err
}

// Split reads KEY=VALUE.
func Split(pair string) (model.Setting, error) {
	key, value, ok := strings.Cut(pair, "=")
	if !ok || strings.TrimSpace(key) == "" {
		return model.Setting{}, input.Errorf("%s is not a setting", parse.Quote(pair)).
			Fix("write KEY=VALUE, as in nodes.a100.count=10")
	}
	return model.Setting{Key: strings.TrimSpace(key), Value: value}, nil
}

// set gives the key's field a setting's value. Its error says where that was written.
func (k *Key) set(s model.Setting) error {
	text := strings.TrimSpace(s.Value)
	if k.orNone && strings.EqualFold(text, "none") {
		k.field.SetZero()
		return nil
	}
	value, err := k.read(text, s.File)
	switch {
	case err != nil:
		return input.From(err).At(s.File, s.Line).In(s.Key)
	case k.field.Kind() == reflect.Pointer:
		k.field.Set(value.Addr())
	default:
		k.field.Set(value)
	}
	return nil
}

func (k *Key) read(text, writtenIn string) (reflect.Value, error) {
	if k.closed {
		i := slices.IndexFunc(k.Choices, func(word string) bool { return strings.EqualFold(word, text) })
		if i < 0 {
			return reflect.Value{}, input.Unknown("value", text, k.Choices)
		}
		text = k.Choices[i]
	}
	value, err := convert(k.valueType(), text, writtenIn)
	if err != nil {
		return value, err
	}
	for _, b := range k.bounds {
		limit, err := convert(k.valueType(), b.limit, "")
		if err != nil {
			panic(fmt.Sprintf("config: bad bound on %s: %v", k.Name, err))
		}
		float := reflect.TypeFor[float64]()
		if !b.holds(value.Convert(float).Float(), limit.Convert(float).Float()) {
			return value, input.Errorf("%s is out of range", parse.Quote(text)).
				Fix("it must be %s %s", b.words, b.limit)
		}
	}
	return value, nil
}

func convert(t reflect.Type, text, writtenIn string) (v reflect.Value, err error) {
	v = reflect.New(t).Elem()
	switch p := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		err = p.UnmarshalText([]byte(text))
	case *string:
		*p = text
	case *Path:
		*p = Resolve(text, writtenIn)
	case *Paths:
		*p, err = resolveAll(text, writtenIn)
	case *bool:
		*p, err = parse.Bool(text)
	case *int:
		*p, err = parse.Int(text)
	case *float64:
		*p, err = parse.Signed(text)
	case *model.Time:
		*p, err = parse.Span(text)
	case *model.Amount:
		*p, err = parse.Amount(text)
	case *model.Bytes:
		*p, err = parse.Bytes(text)
	case *random.Seed:
		var n int
		n, err = parse.Count(text)
		*p = random.Seed(n)
	default:
		if t.Kind() != reflect.String {
			panic("config: no way to read a " + t.String())
		}
		v.SetString(text)
	}
	return v, err
}
