// Package manifest has what the readers of Kubernetes objects share. It also changes the
// fields of standing objects, and prints them for kubectl.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// Scalar is any one value, since a file may or may not quote a number.
type Scalar string

// UnmarshalJSON implements json.Unmarshaler.
func (s *Scalar) UnmarshalJSON(b []byte) error {
	if b[0] == '"' || b[0] == '{' || b[0] == '[' || b[0] == 'n' {
		return json.Unmarshal(b, (*string)(s))
	}
	*s = Scalar(b)
	return nil
}

// Texts returns labels, or the like, as strings. The map is never nil.
func Texts(scalars map[string]Scalar) map[string]string {
	texts := map[string]string{}
	for key, value := range scalars {
		texts[key] = string(value)
	}
	return texts
}

// Tree is a JSON object.
type Tree = map[string]any

// Lacks is the error of an edit for an object that has no such part.
type Lacks struct{ Why error }

func (e Lacks) Error() string { return e.Why.Error() }
func (e Lacks) Unwrap() error { return e.Why }

// EditSpecs returns the manifests with the spec of one object of a kind changed, or of all if the name is *.
// It then passes over those that lack the part to be changed, unless all do.
func EditSpecs(
	all model.Manifests, kind, name string, edit func(*model.Manifest, Tree) error,
) (model.Manifests, error) {
	all = slices.Clone(all)
	var names []string
	var lacking []error
	for i, m := range all {
		if m.Kind != kind {
			continue
		}
		names = append(names, m.Name)
		if name != "*" && name != m.Name {
			continue
		}
		edited, err := Change(&m, func(spec Tree) error { return edit(&m, spec) }, "spec")
		if _, lacks := errors.AsType[Lacks](err); lacks && name == "*" {
			lacking = append(lacking, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		all[i] = edited
	}
	if name != "*" && !slices.Contains(names, name) || len(names) == 0 {
		return nil, input.Unknown(kind, name, names)
	}
	if len(lacking) == len(names) {
		return nil, lacking[0]
	}
	return all, nil
}

// Change returns a manifest with the part at a path changed.
func Change(m *model.Manifest, edit func(Tree) error, path ...string) (model.Manifest, error) {
	var whole Tree
	decoder := json.NewDecoder(bytes.NewReader(m.JSON))
	decoder.UseNumber()
	if err := decoder.Decode(&whole); err != nil {
		return *m, err
	}
	if err := edit(Descend(whole, path...)); err != nil {
		return *m, err
	}
	edited := *m
	edited.Edited = true
	var err error
	edited.JSON, err = json.Marshal(whole)
	return edited, err
}

// Descend returns the object at a path, and makes what is missing on its way.
func Descend(t Tree, path ...string) Tree {
	for _, key := range path {
		next, isObject := t[key].(Tree)
		if !isObject {
			next = Tree{}
			t[key] = next
		}
		t = next
	}
	return t
}

// ObjectsIn returns those in the list that a key holds.
func ObjectsIn(t Tree, key string) (objects []Tree) {
	list, _ := t[key].([]any)
	for _, item := range list {
		if object, isObject := item.(Tree); isObject {
			objects = append(objects, object)
		}
	}
	return objects
}

// Write adds an object as a YAML document for kubectl apply. What the API server keeps for itself is left out.
func Write(text *bytes.Buffer, m *model.Manifest) error {
	var object struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
		Metadata   struct {
			Name                string
			Labels, Annotations map[string]string `yaml:",omitempty"`
		}
		Spec Tree
	}
	if err := yaml.Unmarshal(m.JSON, &object); err != nil {
		return err
	}
	delete(object.Metadata.Annotations, "kubectl.kubernetes.io/last-applied-configuration")
	text.WriteString("---\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(object), encoder.Close())
}

// Blame returns an error about an object as one about the setting that changed it.
func Blame(err error, s model.Setting) error {
	plain := input.From(err)
	plain.File, plain.Line, plain.Column = s.File, s.Line, s.Key
	return plain
}
