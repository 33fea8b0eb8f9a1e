package kubernetes

import (
	"encoding/json"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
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

// ReadJSON reads objects, lists of them, arrays of them and events about them, one at a time.
func ReadJSON(f *source.File, opts table.Options) (*model.Document, error) {
	d := newDump(opts.SkipBadRows)
	d.prices = opts.Prices
	if MatchHistory(f.Head(), opts) && !eventStart.MatchString(f.Head()) {
		if err := d.readLines(f); err != nil {
			return nil, err
		}
	}
	r := jsonReader{dump: d, stream: jsondoc.New(f)}
	top := r.readValue
	if strings.HasPrefix(strings.TrimSpace(f.Head()), "[") {
		top = r.readArray
	}
	if err := r.stream.All(top); err != nil && !r.torn {
		return nil, err
	}
	if r.torn {
		d.Note("The last object was cut short, as when a watch is stopped, and is left out.")
	}
	return d.document(f.Name)
}

type jsonReader struct {
	*dump
	stream *jsondoc.Stream
	torn   bool // a stream ended within an object
}

// readArray reads what jq makes of any of the other forms.
func (r *jsonReader) readArray() error {
	r.beginListing()
	defer r.endListing()
	return r.stream.Array(r.readValue)
}

func (r *jsonReader) readItems() error {
	r.beginListing()
	defer r.endListing()
	return jsondoc.Items(r.stream, r.add)
}

// readValue reads a list, an event or an object.
func (r *jsonReader) readValue() error {
	parts, isList := map[string]json.RawMessage{}, false
	err := r.stream.Object(func(key string) error {
		if key == "items" {
			isList = true
			return r.readItems()
		}
		var part json.RawMessage
		err := r.stream.Decode(&part)
		parts[key] = part
		return err
	})
	if err != nil {
		r.torn = r.watched && !isList && r.stream.CutShort()
		return err
	}
	whole, _ := json.Marshal(parts) // they have just been read as JSON
	if parts["metadata"] == nil && (parts["type"] != nil || parts["rehearse"] != nil) {
		var e event
		if err := input.DecodeJSON(whole, &e); err != nil {
			return err
		}
		return r.addEvent(&e)
	}
	var o object
	err = input.DecodeJSON(whole, &o)
	if err != nil || o.Metadata.Name == "" && !o.isStanding() { // a list has no name
		return err
	}
	return r.add(&o)
}
