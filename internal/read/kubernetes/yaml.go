package kubernetes

import (
	"bytes"
	"encoding/json"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// objectsIn returns the objects of a document: itself, or its items.
func objectsIn(doc yamldoc.Value) ([]yamldoc.Value, error) {
	if doc.IsList() {
		return doc.List()
	}
	if items := doc.Get("items"); items.Node != nil {
		return items.List()
	}
	return []yamldoc.Value{doc}, nil
}

// MatchYAML reports whether the documents are Kubernetes objects.
func MatchYAML(docs []yamldoc.Value) bool {
	objects, _ := objectsIn(docs[0]) // none if it is malformed
	return docs[0].Get("apiVersion").Exists() || len(objects) > 0 && objects[0].Get("metadata").IsMapping()
}

// ReadYAML reads the same as ReadJSON from YAML documents.
func ReadYAML(docs []yamldoc.Value, skipBadRows bool) (*model.Document, error) {
	d := newDump(skipBadRows)
	var buffer bytes.Buffer
	for _, doc := range docs {
		objects, err := objectsIn(doc)
		if err != nil {
			return nil, err
		}
		for _, v := range objects {
			var o object
			buffer.Reset()
			writeJSON(&buffer, v.Node)
			err := json.Unmarshal(buffer.Bytes(), &o)
			if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				err = input.Errorf("unexpected %s", mismatch.Value).In(mismatch.Field)
			} else if err == nil {
				err = d.add(&o)
			}
			if err != nil {
				return nil, input.From(err).At(v.File, v.Line())
			}
		}
	}
	return d.document(docs[0].File)
}

// writeJSON writes a tree with every scalar as a string.
func writeJSON(b *bytes.Buffer, n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		quoted, _ := json.Marshal(n.Value) // a string always can be
		if n.Tag == "!!null" {
			quoted = []byte("null")
		}
		b.Write(quoted)
		return
	}
	brackets, separators := "[]", ",,"
	if n.Kind == yaml.MappingNode {
		brackets, separators = "{}", ",:"
	}
	b.WriteByte(brackets[0])
	for i, child := range n.Content {
		if i > 0 {
			b.WriteByte(separators[i%2])
		}
		writeJSON(b, child)
	}
	b.WriteByte(brackets[1])
}
