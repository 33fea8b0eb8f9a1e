package katib

import (
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// mapping is YAML to be written, with its keys in order. A value is a mapping, a text, a list of either, or a number.
type mapping []entry

type entry struct {
	key   string
	value any
}

func (m *mapping) set(key string, value any) { *m = append(*m, entry{key, value}) }

// MarshalYAML implements yaml.Marshaler.
func (m mapping) MarshalYAML() (any, error) { return nodeOf(m), nil }

// nodeOf quotes every text but the simplest, since Kubernetes reads 1e-4, on and y as other types.
func nodeOf(value any) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	switch v := value.(type) {
	case mapping:
		n.Kind = yaml.MappingNode
		for _, e := range v {
			n.Content = append(n.Content, nodeOf(e.key), nodeOf(e.value))
		}
	case []mapping:
		for _, item := range v {
			n.Content = append(n.Content, nodeOf(item))
		}
	case []string:
		for _, item := range v {
			n.Content = append(n.Content, nodeOf(item))
		}
	case string:
		n.Kind, n.Tag, n.Value = yaml.ScalarNode, "!!str", v
		if !simpleText.MatchString(v) || otherType.MatchString(v) {
			n.Style = yaml.DoubleQuotedStyle
		}
	default:
		n.Kind, n.Value = yaml.ScalarNode, fmt.Sprint(v)
	}
	return n
}

var (
	simpleText = regexp.MustCompile(`^[A-Za-z][\w./-]*$`)
	otherType  = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)
