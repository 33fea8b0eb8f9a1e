package scenario

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/tuning/tune"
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

// FileSchema describes scenario files. A key may be written whole, or nested at
// any of its dots.
func FileSchema() *Schema {
	root := objectOf(Keys().Keys)
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "Rehearse scenario"
	node := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{"name": {}}, Additional: new(false)}
	for _, field := range native.NodeFields {
		node.Properties[field] = &Schema{}
	}
	root.Properties["version"] = &Schema{Description: "the version of the file format, which is 1", Type: []string{"integer"}}
	root.Properties["nodes"] = &Schema{
		Description: "a list of node types in place of a cluster file, or changes to the cluster's types by name",
		Type:        []string{"array", "object"}, Items: node,
	}
	root.under("nodes", named(node))
	for _, family := range KeyFamilies() {
		root.under(family.Prefix, named(objectOf(family.Keys)))
	}
	root.under("tune", map[string]*Schema{"(" + strings.Join(append(tune.Algorithms(), tune.Stoppers()...), "|") + `)(\..+)?$`: {}})
	return root
}

func objectOf(keys []config.Key) *Schema {
	s := &Schema{Type: []string{"object"}}
	for _, k := range keys {
		s.add(k.Name, &k)
		if k.Alias != "" {
			s.add(k.Alias, &k)
		}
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

func (s *Schema) add(name string, k *config.Key) {
	leaf := s.property(name)
	leaf.Description, leaf.Examples = Describe(k), Choices(k)
	leaf.allow(typesOf(k)...)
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

func typesOf(k *config.Key) []string {
	switch kind := k.Type.Kind(); {
	case k.OneOf != nil || k.Type == reflect.TypeFor[config.Path]():
		return []string{"string"}
	case kind == reflect.Bool:
		return []string{"boolean"}
	case kind == reflect.Int || kind == reflect.Uint64:
		return []string{"integer"}
	case kind == reflect.Float64:
		return []string{"number"}
	case k.Type == reflect.TypeFor[model.Time]():
		return []string{"string", "number"}
	case takesPairs(k.Name):
		return []string{"string", "array", "object"}
	}
	return []string{"string", "number", "array"}
}

// Describe returns what a key does, with its default.
func Describe(k *config.Key) string {
	s := k.Doc
	if k.OneOf != nil {
		s += " (" + strings.Join(k.OneOf, ", ") + ")"
	}
	if k.Default != "" {
		s += "; default " + k.Default
	}
	return s
}

// Choices returns the names that a key takes, if it takes names.
func Choices(k *config.Key) []string {
	switch k.ShortName() {
	case "policy":
		return Policies()
	case "placement":
		return Placements()
	case "autoscaler":
		return Autoscalers()
	}
	return k.OneOf
}
