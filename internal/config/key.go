// Package config turns KEY=VALUE text into typed settings. Each part of Rehearse
// declares its keys in a Section, much as a program declares flags. Help, the
// schema of scenario files and fingerprints all follow from the declarations.
package config

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// Section is a pointer to a struct of settings.
type Section interface {
	// Declare ties each field to its key.
	Declare(Keys)
}

// Keys is what a Section declares its keys in.
type Keys struct {
	values  *Values
	section reflect.Type
	prefix  string
}

// Under returns the Keys that put a prefix, such as "slurm.", before each name.
func (k Keys) Under(prefix string) Keys {
	k.prefix += prefix
	return k
}

// Add declares a key. field points to a string of any type, Path, Paths, bool, int, float64,
// model.Time, model.Amount, model.Bytes, random.Seed or encoding.TextUnmarshaler,
// or to a pointer to one of these, which stays nil until it is set.
func (k Keys) Add(name string, field any, doc string) *Key {
	key := &Key{Name: k.prefix + name, Doc: doc, field: reflect.ValueOf(field).Elem(), section: k.section}
	if key.field.Kind() == reflect.Bool {
		key.preset = "false"
	}
	k.values.keys = append(k.values.keys, key)
	return key
}

// Key is one setting. The methods that return it complete its declaration.
type Key struct {
	Name, Doc string
	// Choices lists the names that it takes, if it takes names.
	Choices []string

	alias   string
	preset  string
	closed  bool // nothing but the Choices is accepted
	bounds  []bound
	field   reflect.Value
	section reflect.Type

	pairs, mayNameFile, always, passive, orNone bool
}

// bound is a limit on a number or a time.
type bound struct {
	words, limit string
	holds        func(value, limit float64) bool
}

// Default gives the key its value until it is set. It panics if that is wrong.
func (k *Key) Default(text string) *Key {
	k.preset = text
	if err := k.set(model.Setting{Key: k.Name, Value: text}); err != nil {
		panic(fmt.Sprintf("config: bad default: %v", err))
	}
	return k
}

// Min, Above and Max bound the value. A limit is written as a value would be.
func (k *Key) Min(limit string) *Key {
	return k.limit(bound{"at least", limit, func(v, limit float64) bool { return v >= limit }})
}

func (k *Key) Above(limit string) *Key {
	return k.limit(bound{"more than", limit, func(v, limit float64) bool { return v > limit }})
}

func (k *Key) Max(limit string) *Key {
	return k.limit(bound{"at most", limit, func(v, limit float64) bool { return v <= limit }})
}

// Finite refuses never, for a time to which that gives no meaning.
func (k *Key) Finite() *Key {
	return k.limit(bound{"a length of time, and not", "never", func(v, never float64) bool { return v < never }})
}

func (k *Key) limit(b bound) *Key {
	k.bounds = append(k.bounds, b)
	return k
}

// OneOf accepts only these words, in any case.
func (k *Key) OneOf(words ...string) *Key {
	k.closed = true
	return k.Suggest(words)
}

// Suggest lists names for help and editors, and leaves checking them to the section's owner.
func (k *Key) Suggest(names []string) *Key {
	k.Choices = names
	return k
}

// Main makes a key such as autoscaler.name answer to autoscaler too.
func (k *Key) Main() *Key {
	k.alias = k.Name[:strings.LastIndexByte(k.Name, '.')]
	return k
}

// Pairs lets a scenario file give the value k=v,k=v as a mapping.
func (k *Key) Pairs() *Key {
	k.pairs = true
	return k
}

// OrNone lets a limit be lifted by the word none, which gives its field the zero value.
func (k *Key) OrNone() *Key {
	k.orNone = true
	return k
}

// MayNameFile marks a string that is either a built-in name or a path.
func (k *Key) MayNameFile() *Key {
	k.mayNameFile = true
	return k
}

// Always marks a key that takes effect even in a run without its owner.
func (k *Key) Always() *Key {
	k.always = true
	return k
}

// Passive marks a key that says how to compute the answer, and changes nothing about the cluster.
func (k *Key) Passive() *Key {
	k.passive = true
	return k
}

// ShortName returns the name by which the key is usually written.
func (k *Key) ShortName() string { return cmp.Or(k.alias, k.Name) }

// Help returns what the key does, with its default.
func (k *Key) Help() string {
	help := k.Doc
	if k.closed {
		help += " (" + strings.Join(k.Choices, ", ") + ")"
	}
	if k.orNone {
		help += "; none lifts it"
	}
	if k.preset != "" {
		help += "; default " + k.preset
	}
	return help
}

// NamesFile reports whether the key's value may be the name of a file or folder. k may be nil.
func (k *Key) NamesFile() bool {
	return k != nil && (k.mayNameFile || holds[Path](k) || holds[Paths](k))
}

// valueType returns the type of the key's field, without any pointer.
func (k *Key) valueType() reflect.Type {
	if k.field.Kind() == reflect.Pointer {
		return k.field.Type().Elem()
	}
	return k.field.Type()
}

func holds[T any](k *Key) bool { return k.valueType() == reflect.TypeFor[T]() }
