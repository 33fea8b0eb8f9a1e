package yamldoc

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/input"
)

// Value is a place in a document. It may be absent, so that Get can be chained.
// A null counts as absent.
type Value struct {
	File string
	// Path leads here from the top, as in "nodes[2].memory".
	Path string
	Node *yaml.Node // nil if absent

	line int // of the key, or of the parent if absent; 0 to use the node's
}

// Field is one entry of a mapping.
type Field struct {
	Key string
	Value
}

// Exists reports whether there is a value here other than null.
func (v Value) Exists() bool { return v.Node != nil && v.Node.Tag != "!!null" }

// IsMapping reports whether v holds keys and values.
func (v Value) IsMapping() bool { return v.Node != nil && v.Node.Kind == yaml.MappingNode }

// IsList reports whether v is a sequence.
func (v Value) IsList() bool { return v.Node != nil && v.Node.Kind == yaml.SequenceNode }

// Line returns where v is, or where its parent is if it is absent.
func (v Value) Line() int {
	if v.line == 0 && v.Node != nil {
		return v.Node.Line
	}
	return v.line
}

// Errorf returns an error placed at v.
func (v Value) Errorf(format string, args ...any) *input.Error {
	return input.Errorf(format, args...).At(v.File, v.Line()).In(v.Path)
}

// Wrap places err at v. It returns nil for nil.
func (v Value) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return input.From(err).At(v.File, v.Line()).In(v.Path)
}

// Get follows keys down through mappings. The result is absent if one is missing.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		next := v.child(key, nil, v.Line())
		for i := 0; v.IsMapping() && i+1 < len(v.Node.Content); i += 2 {
			if k := v.Node.Content[i]; k.Value == key {
				next.Node, next.line = v.Node.Content[i+1], k.Line
				break
			}
		}
		v = next
	}
	return v
}

func (v Value) child(key string, n *yaml.Node, line int) Value {
	if v.Path != "" {
		key = v.Path + "." + key
	}
	return Value{File: v.File, Path: key, Node: n, line: line}
}

// Fields returns a mapping's entries in the file's order, or none if v is absent.
func (v Value) Fields() ([]Field, error) {
	if !v.Exists() {
		return nil, nil
	}
	if !v.IsMapping() {
		return nil, v.Errorf("expected keys and values, found %s", v.kind()).
			Fix("write `key: value`, with a space after the colon")
	}
	fields := make([]Field, len(v.Node.Content)/2)
	for i := range fields {
		key := v.Node.Content[2*i]
		fields[i] = Field{key.Value, v.child(key.Value, v.Node.Content[2*i+1], key.Line)}
	}
	return fields, nil
}

// Only checks that v is absent or a mapping with none but the known keys.
func (v Value) Only(known ...string) error {
	fields, err := v.Fields()
	for _, f := range fields {
		if !slices.Contains(known, f.Key) {
			return input.Unknown("key", f.Key, known).At(v.File, f.Line()).In(v.Path)
		}
	}
	return err
}

// List returns a sequence's items, or none if v is absent.
func (v Value) List() ([]Value, error) {
	if !v.Exists() {
		return nil, nil
	}
	if !v.IsList() {
		return nil, v.Errorf("expected a list, found %s", v.kind()).Fix("start each item with `- `")
	}
	items := make([]Value, len(v.Node.Content))
	for i, n := range v.Node.Content {
		items[i] = Value{File: v.File, Path: fmt.Sprintf("%s[%d]", v.Path, i), Node: n}
	}
	return items, nil
}

// Text returns a scalar as it was written, or "" if v is absent.
func (v Value) Text() (string, error) {
	if !v.Exists() {
		return "", nil
	}
	if v.Node.Kind != yaml.ScalarNode {
		return "", v.Errorf("expected a single value, found %s", v.kind())
	}
	return v.Node.Value, nil
}

// Texts returns a list of scalars. A lone scalar is a list of one.
func (v Value) Texts() ([]string, error) {
	if v.Exists() && v.Node.Kind == yaml.ScalarNode {
		return []string{v.Node.Value}, nil
	}
	items, err := v.List()
	var texts []string
	for _, item := range items {
		text, err := item.Text()
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, err
}

func (v Value) kind() string {
	switch {
	case v.IsMapping():
		return "keys and values"
	case v.IsList():
		return "a list"
	}
	return fmt.Sprintf("%.40q", v.Node.Value)
}

// As reads a scalar with a function such as parse.Span and places any error.
// It returns fallback if v is absent.
func As[T any](v Value, read func(string) (T, error), fallback T) (T, error) {
	text, err := v.Text()
	if err != nil || !v.Exists() {
		return fallback, err
	}
	result, err := read(text)
	return result, v.Wrap(err)
}
