package history

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed kept.yaml
var keptYAML []byte

// rule says what is kept of a value. The zero rule keeps a scalar, or a list or map of scalars.
type rule struct {
	all    bool
	fields map[string]rule
}

func (r *rule) UnmarshalYAML(node *yaml.Node) error {
	if node.Value == "all" {
		r.all = true
		return nil
	}
	// Through pointers, since the decoder may leave out a key whose value is null.
	var fields map[string]*rule
	err := node.Decode(&fields)
	r.fields = map[string]rule{}
	for name, field := range fields {
		r.fields[name] = rule{}
		if field != nil {
			r.fields[name] = *field
		}
	}
	return err
}

type allowed struct {
	Common rule
	Kinds  map[string]rule
}

var allowList = sync.OnceValue(func() allowed {
	var list allowed
	err := yaml.Unmarshal(keptYAML, &list)
	if err != nil {
		panic(err)
	}
	for _, kind := range list.Kinds {
		maps.Copy(kind.fields, list.Common.fields)
	}
	return list
})

// apply returns the allowed part of a decoded JSON value, or nil.
func (r rule) apply(value any) any {
	if r.all {
		return value
	}
	switch value := value.(type) {
	case []any:
		items := []any{}
		for _, item := range value {
			kept := r.apply(item)
			if kept != nil {
				items = append(items, kept)
			}
		}
		return items
	case map[string]any:
		fields := map[string]any{}
		for name, field := range value {
			kept := r.applyToField(name, field)
			if kept != nil {
				fields[name] = kept
			}
		}
		return fields
	}
	if r.fields != nil {
		return nil
	}
	return value
}

func (r rule) applyToField(name string, value any) any {
	if r.fields == nil {
		switch value.(type) {
		case []any, map[string]any:
			return nil
		}
		return value
	}
	for _, key := range []string{name, "*"} {
		inner, listed := r.fields[key]
		if listed {
			return inner.apply(value)
		}
	}
	return nil
}

// Kind is a kind of object in any version. The core group is "".
type Kind struct{ Group, Name string }

// Object is the allowed part of a Kubernetes object. Keep is the only way to make one.
type Object struct {
	kind      Kind
	name, uid string
	text      json.RawMessage // with sorted keys, so that equal objects have equal text
}

// Keep returns what kept.yaml allows of an object in JSON. The caller gives the version and kind, since the items of
// a list have none.
func Keep(apiVersion, kind string, text []byte) (Object, error) {
	var whole map[string]any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&whole)
	if err != nil || whole == nil {
		return Object{}, errors.New("an object is not valid JSON")
	}
	whole["apiVersion"] = apiVersion
	whole["kind"] = kind
	fields, known := allowList().Kinds[kind]
	if !known {
		fields = allowList().Common
	}
	kept, err := json.Marshal(fields.apply(whole))
	if err != nil {
		return Object{}, err
	}
	return identify(kept)
}

// identify wraps text that holds only what is allowed.
func identify(text []byte) (Object, error) {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name, UID string }
	}
	err := json.Unmarshal(text, &head)
	if err != nil || head.Metadata.UID == "" {
		return Object{}, errors.New("an object has no metadata.uid")
	}
	group, _, hasGroup := strings.Cut(head.APIVersion, "/")
	if !hasGroup {
		group = ""
	}
	return Object{kind: Kind{group, head.Kind}, name: head.Metadata.Name, uid: head.Metadata.UID, text: text}, nil
}
