package kubernetes

import (
	"encoding/json"
	"strings"

	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
)

// MatchJSON reports whether a file starts like Kubernetes objects in JSON.
func MatchJSON(head string, _ table.Options) bool {
	has := func(key string) bool { return jsondoc.Resembles(head, "[{", "metadata", key) }
	return has("apiVersion") || has("allocatable") || has("containers")
}

// ReadJSON reads objects, lists of them and arrays of them, an object at a time.
func ReadJSON(f *source.File, opts table.Options) (*model.Document, error) {
	d, stream := newDump(opts.SkipBadRows), jsondoc.New(f)
	items := func() error { return jsondoc.Items(stream, d.add) }
	top := func() error {
		parts := map[string]json.RawMessage{}
		err := stream.Object(func(key string) error {
			if key == "items" {
				return items()
			}
			var part json.RawMessage
			err := stream.Decode(&part)
			parts[key] = part
			return err
		})
		if err != nil {
			return err
		}
		var o object
		whole, _ := json.Marshal(parts)                                                       // they have just been read as JSON
		if err := decode(whole, &o); err != nil || o.Metadata.Name == "" && !o.isStanding() { // a list has no name
			return err
		}
		return d.add(&o)
	}
	if strings.HasPrefix(strings.TrimSpace(f.Head()), "[") {
		top = items
	}
	if err := stream.All(top); err != nil {
		return nil, err
	}
	return d.document(f.Name)
}
