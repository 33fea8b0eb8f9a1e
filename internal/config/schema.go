package config

import (
	"encoding"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
)

// Schema is the part of JSON Schema that scenario files need.
type Schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Examples    []string           `json:"examples,omitempty"` // editors offer them, and names ignore case
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Patterns    map[string]*Schema `json:"patternProperties,omitempty"`
	Additional  *bool              `json:"additionalProperties,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
}

// Schema describes scenario files. A key may be written whole, or nested at
// any of its dots.
func (v *Values) Schema() *Schema {
	root := objectOf(v.keys)
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "Rehearse scenario"
	*root.property("version") = Schema{
		Description: "the version of the file format, which is 1", Type: []string{"integer"},
	}
	for _, f := range v.families {
		if f.Names != nil {
			root.under(f.Prefix, map[string]*Schema{"(" + strings.Join(f.Names, "|") + `)(\..+)?$`: {}})
			continue
		}
		entry := objectOf(f.Keys)
		for _, field := range f.Fields {
			entry.property(field)
		}
		if f.ListDoc != "" {
			entry.property("name")
			*root.property(f.Prefix) = Schema{Description: f.ListDoc, Type: []string{"array"}, Items: entry}
		}
		root.under(f.Prefix, named(entry))
	}
	return root
}

func objectOf(keys []*Key) *Schema {
	s := &Schema{Type: []string{"object"}}
	for _, k := range keys {
		s.add(k.Name, k)
		s.add(k.ShortName(), k)
	}
	return s
}

// named returns the patterns for NAME.FIELD and for NAME with its fields nested.
// A name may hold dots.
func named(entry *Schema) map[string]*Schema {
	endsInField := `.+\.(` + strings.Join(slices.Sorted(maps.Keys(entry.Properties)), "|") + `)$`
	return map[string]*Schema{endsInField: {}, "(?!" + endsInField + ").+$": entry}
}

// under allows keys that match the patterns after a prefix, which may be nested
// at any of its dots.
func (s *Schema) under(prefix string, patterns map[string]*Schema) {
	if s.Patterns == nil {
		s.Patterns, s.Additional = map[string]*Schema{}, new(false)
	}
	start := "^"
	if prefix != "" {
		start += regexp.QuoteMeta(prefix + ".")
		s.object(prefix).under("", patterns)
	}
	if first, rest, nested := strings.Cut(prefix, "."); nested {
		s.object(first).under(rest, patterns)
	}
	for pattern, value := range patterns {
		s.Patterns[start+pattern] = value
	}
}

func (s *Schema) property(key string) *Schema {
	if s.Properties == nil {
		s.Properties, s.Additional = map[string]*Schema{}, new(false)
	}
	if s.Properties[key] == nil {
		s.Properties[key] = &Schema{}
	}
	return s.Properties[key]
}

func (s *Schema) object(key string) *Schema {
	s.property(key).allow("object")
	return s.property(key)
}

func (s *Schema) add(name string, k *Key) {
	leaf := s.property(name)
	leaf.Description, leaf.Examples = k.Help(), k.Choices
	leaf.allow(typesOf(k)...)
	// A type that reads its own text may take words beside numbers.
	if k.orNone || reflect.PointerTo(k.valueType()).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		leaf.allow("string")
	}
	if first, rest, nested := strings.Cut(name, "."); nested {
		s.object(first).add(rest, k)
	}
}

func (s *Schema) allow(types ...string) {
	for _, t := range types {
		if !slices.Contains(s.Type, t) {
			s.Type = append(s.Type, t)
		}
	}
}

func typesOf(k *Key) []string {
	switch kind := k.valueType().Kind(); {
	case k.closed || holds[Path](k):
		return []string{"string"}
	case kind == reflect.Bool:
		return []string{"boolean"}
	case kind == reflect.Int || kind == reflect.Uint64:
		return []string{"integer"}
	case kind == reflect.Float64:
		return []string{"number"}
	case holds[model.Time](k):
		return []string{"string", "number"}
	case k.pairs:
		return []string{"string", "array", "object"}
	}
	return []string{"string", "number", "array"}
}
