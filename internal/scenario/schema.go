package scenario

import (
	"reflect"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/settings"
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
	root := &Schema{Dialect: "http://json-schema.org/draft-07/schema#", Title: "Rehearse scenario", Type: []string{"object"}}
	for _, k := range Keys().Keys {
		root.add(k.Name, &k)
		if k.Alias != "" {
			root.add(k.Alias, &k)
		}
	}
	node := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{"name": {}}, Additional: new(false)}
	for _, field := range native.NodeFields {
		node.Properties[field] = &Schema{}
	}
	oneField := `\.(` + strings.Join(native.NodeFields, "|") + `)$`
	root.Properties["version"] = &Schema{Description: "the version of the file format, which is 1", Type: []string{"integer"}}
	root.Properties["nodes"] = &Schema{
		Description: "a list of node types in place of a cluster file, or changes to the cluster's types by name",
		Type:        []string{"array", "object"}, Items: node,
	}
	root.Patterns = map[string]*Schema{`^nodes\..+` + oneField: {}, `^nodes\.[^.]+$`: node}
	return root
}

func (s *Schema) add(name string, k *settings.Key) {
	if s.Properties == nil {
		s.Properties, s.Additional = map[string]*Schema{}, new(false)
	}
	property := func(key string) *Schema {
		if s.Properties[key] == nil {
			s.Properties[key] = &Schema{}
		}
		return s.Properties[key]
	}
	leaf := property(name)
	leaf.Description, leaf.Examples = Describe(k), Choices(k)
	leaf.allow(typesOf(k)...)
	if first, rest, nested := strings.Cut(name, "."); nested {
		property(first).allow("object")
		property(first).add(rest, k)
	}
}

func (s *Schema) allow(types ...string) {
	for _, t := range types {
		if !slices.Contains(s.Type, t) {
			s.Type = append(s.Type, t)
		}
	}
}

func typesOf(k *settings.Key) []string {
	switch kind := k.Type.Kind(); {
	case k.OneOf != nil || k.Type == reflect.TypeFor[settings.Path]():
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
func Describe(k *settings.Key) string {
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
func Choices(k *settings.Key) []string {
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
