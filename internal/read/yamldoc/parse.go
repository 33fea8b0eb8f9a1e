// Package yamldoc reads YAML (and so most JSON) into values that know their
// file, line and key, so that every complaint can name its place.
package yamldoc

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/source"
)

// Load reads the one document in a file, or in stdin if the path is "-".
func Load(path string, stdin io.Reader) (Value, error) {
	text, err := source.ReadAll(path, stdin)
	if err != nil {
		return Value{}, err
	}
	return Parse(source.NameOf(path), text)
}

// Parse reads text that must hold exactly one document.
func Parse(file, text string) (Value, error) {
	docs, err := ParseAll(file, text)
	switch {
	case err != nil:
		return Value{}, err
	case len(docs) == 0:
		return Value{}, input.Errorf("the file holds nothing but comments").At(file, 0)
	case len(docs) > 1:
		return Value{}, docs[1].Errorf("a second YAML document starts here").Fix("keep one document to a file")
	}
	return docs[0], nil
}

// ParseAll reads every document that is not empty. In the trees it returns,
// aliases and merge keys are resolved, no key occurs twice in a mapping, and
// the limits on nesting and aliases hold, so they are safe to walk.
func ParseAll(file, text string) ([]Value, error) { return parseAfter(file, text, 0) }

// parseAfter is ParseAll for text that comes after some lines of its file.
func parseAfter(file, text string, lines int) ([]Value, error) {
	// Each mark brings at most two values, so this bounds memory before any is taken.
	marks := 0
	for _, mark := range ",:-?[{" {
		marks += strings.Count(text, string(mark))
	}
	if marks > input.MaxYAMLMarks {
		return nil, input.Errorf("the document has more than the limit of %d commas, colons, dashes and brackets",
			input.MaxYAMLMarks).At(file, lines+1).Fix(inAnotherFormat)
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	r := resolver{file: file, before: lines, done: map[*yaml.Node]extent{}}
	var docs []Value
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		if err != nil {
			return nil, syntaxError(file, text, lines, err)
		}
		if _, err := r.resolve(&doc, 0); err != nil {
			return nil, err
		}
		if root := (Value{File: file, Node: doc.Content[0]}); root.Exists() {
			docs = append(docs, root)
		}
	}
}

// inAnotherFormat is the remedy for a document that is too large.
const inAnotherFormat = "give jobs or nodes as CSV, or Kubernetes objects as `kubectl get -o json` prints them"

var errorLine = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?([^\n]*)`)

func syntaxError(file, text string, before int, err error) error {
	line, cause := 0, err.Error()
	if m := errorLine.FindStringSubmatch(cause); m != nil {
		line, _ = strconv.Atoi(m[1]) // 0 if there is none
		cause = m[2]
	}
	remedy := "check the indentation, brackets and quotes on this line and the next"
	switch {
	case before > 0 && strings.HasPrefix(cause, "unknown anchor"):
		remedy = "a file this long is read in pieces, so write its aliases out"
	case strings.Contains(text, "\n\t"):
		remedy = "indent with spaces, not tabs"
	case strings.Contains(text, ":\u00a0") || strings.Contains(text, "\n\u00a0"):
		remedy = "replace its no-break spaces, which a copy from a web page brings, with plain ones"
	}
	return input.Errorf("not valid YAML: %s", cause).At(file, before+line).Fix("%s", remedy)
}

// extent is the size of a tree with its aliases written out.
type extent struct{ nodes, height int }

type resolver struct {
	file    string
	before  int                   // lines of the file before the text
	done    map[*yaml.Node]extent // anchored nodes that are resolved
	aliased int
}

func (r *resolver) errorf(n *yaml.Node, format string, args ...any) *input.Error {
	return input.Errorf(format, args...).At(r.file, n.Line)
}

// resolve replaces the aliases under n by what they stand for.
func (r *resolver) resolve(n *yaml.Node, depth int) (extent, error) {
	whole := extent{nodes: 1}
	for i, child := range n.Content {
		var part extent
		var err error
		child.Line += r.before
		switch {
		case child.Kind == yaml.AliasNode:
			part, err = r.follow(child)
			n.Content[i] = child.Alias
		case depth <= input.MaxNesting:
			part, err = r.resolve(child, depth+1)
		}
		if err != nil {
			return whole, err
		}
		if depth+part.height > input.MaxNesting {
			return whole, r.errorf(child, "nested deeper than the limit of %d levels", input.MaxNesting)
		}
		whole = extent{whole.nodes + part.nodes, max(whole.height, part.height+1)}
	}
	if n.Anchor != "" {
		r.done[n] = whole
	}
	if n.Kind == yaml.MappingNode {
		return whole, r.merge(n)
	}
	return whole, nil
}

func (r *resolver) follow(alias *yaml.Node) (extent, error) {
	target, ok := r.done[alias.Alias]
	if !ok {
		return target, r.errorf(alias, "the alias *%s is inside what it stands for", alias.Value)
	}
	r.aliased += target.nodes
	if r.aliased > input.MaxAliased {
		return target, r.errorf(alias, "aliases expand to more than the limit of %d values", input.MaxAliased)
	}
	return target, nil
}

// merge refuses repeated keys, then writes out what "<<" brings in.
func (r *resolver) merge(n *yaml.Node) error {
	lines := make(map[string]int, len(n.Content)/2)
	var merged []*yaml.Node
	own := n.Content[:0]
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		first, repeated := lines[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			return r.errorf(key, "a key must be plain text").Fix("if this is a template, fill it in first")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case repeated:
			return r.errorf(key, "the key %q was already given on line %d", key.Value, first).Fix("keep one of them")
		default:
			lines[key.Value] = key.Line
			own = append(own, key, value)
		}
	}
	for _, from := range merged {
		if from.Kind != yaml.MappingNode {
			return r.errorf(from, "only a mapping can be merged with <<")
		}
		for i := 0; i+1 < len(from.Content); i += 2 {
			if key := from.Content[i]; lines[key.Value] == 0 {
				lines[key.Value] = key.Line
				own = append(own, key, from.Content[i+1])
			}
		}
	}
	n.Content = own
	return nil
}
