package kubernetes

import (
	"bytes"
	"encoding/json"

	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/table"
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

// ReadYAML reads the same as ReadJSON from YAML documents, a piece at a time.
func ReadYAML(docs []yamldoc.Value, rest *yamldoc.Pieces, opts table.Options) (_ *model.Document, err error) {
	d, file := newDump(opts.SkipBadRows), docs[0].File
	d.prices = opts.Prices
	d.beginListing()
	var unfinished error // kubectl prints a list's kind after its items
	for len(docs) > 0 {
		for _, doc := range docs {
			starts := doc.Get("apiVersion").Exists()
			switch items := doc.Get("items"); {
			case starts && unfinished != nil:
				return nil, unfinished
			case doc.Get("kind").Exists():
				unfinished = nil
			case starts && items.Node != nil:
				unfinished = items.Errorf("the list has no `kind` after it, so it was cut short").
					Fix("copy or export it again")
			}
			if starts && doc.Get("items").Node != nil {
				d.beginListing()
			}
			if err := d.addYAML(doc); err != nil {
				return nil, err
			}
		}
		docs, err = rest.Next()
		if err != nil {
			return nil, err
		}
	}
	if unfinished != nil {
		return nil, unfinished
	}
	return d.document(file)
}

func (d *dump) addYAML(doc yamldoc.Value) error {
	objects, err := objectsIn(doc)
	var buffer bytes.Buffer
	for _, v := range objects {
		var o object
		d.line = v.Line()
		buffer.Reset()
		writeJSON(&buffer, v.Node)
		err := input.DecodeJSON(buffer.Bytes(), &o)
		if err == nil {
			err = d.add(&o)
		}
		if err != nil {
			return input.From(err).At(v.File, v.Line())
		}
	}
	return err
}

// writeJSON writes a tree. A scalar is a string unless JSON would spell it the same.
func writeJSON(b *bytes.Buffer, n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		quoted, _ := json.Marshal(n.Value) // a string always can be
		if n.Tag == "!!null" {
			quoted = []byte("null")
		} else if n.Tag != "!!str" && json.Valid([]byte(n.Value)) {
			quoted = []byte(n.Value)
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
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			child = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: child.Value}
		}
		writeJSON(b, child)
	}
	b.WriteByte(brackets[1])
}
