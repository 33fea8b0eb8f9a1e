package raystate

import (
	"go.yaml.in/yaml/v3"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/read/collect"
	"github.com/rehearse/rehearse/internal/read/jsondoc"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// readJSON reads values that follow one another, each a record or a list of them.
func (e *Exports) readJSON(f *source.File) error {
	stream := jsondoc.New(f)
	inLog := false // the last value was a line of a file that grows a line at a time
	err := stream.All(func() error {
		defer e.endListing()
		if stream.AtArray() {
			inLog = false
			return jsondoc.Items(stream, func(item *any) error { return e.add(*item) })
		}
		var fields map[string]any
		if err := stream.Decode(&fields); err != nil {
			return err
		}
		inLog = fields["time"] != nil || fields["event_data"] != nil
		return e.add(fields)
	})
	if err != nil && inLog && stream.CutShort() {
		e.jobs.Note("The last line was cut short, as when a file is still being written, and is left out.")
		return nil
	}
	return err
}

// readYAML reads lists of rows.
func (e *Exports) readYAML(f *source.File) error {
	pieces := yamldoc.InPieces(f)
	for {
		docs, err := pieces.Next()
		if err != nil || len(docs) == 0 {
			return err
		}
		for _, doc := range docs {
			if err := e.addYAML(doc); err != nil {
				return err
			}
		}
	}
}

func (e *Exports) addYAML(doc yamldoc.Value) error {
	rows, err := doc.List()
	if err != nil {
		return err
	}
	for _, row := range rows {
		if err := e.add(plain(row.Node)); err != nil {
			return input.From(err).At(row.File, row.Line())
		}
	}
	return nil
}

// plain returns YAML as decoded JSON, but with every scalar as text, since an id such as 1e000000 is no number.
func plain(n *yaml.Node) any {
	switch {
	case n.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for i := 0; i+1 < len(n.Content); i += 2 {
			fields[n.Content[i].Value] = plain(n.Content[i+1])
		}
		return fields
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = plain(item)
		}
		return items
	case n.Tag == "!!null":
		return nil
	}
	return n.Value
}

// add takes in one record of any of the formats.
func (e *Exports) add(value any) error {
	o := object{record: &record{Exports: e}}.wrap("", value)
	switch {
	case o.has("rehearse"):
		return o.checkHeader()
	case o.has("data") && o.has("result"):
		return o.addReply()
	case o.has("event_data"):
		o.addExportEvent()
	case o.has("eventType") || o.has("event_type"):
		o.snakeCased().addHTTPEvent()
	case o.has("time") && (o.has("type") || o.has("object")):
		o.addRecordedLine()
	default:
		e.listed[o.addRow(0)]++
	}
	return e.settle(o.err)
}

// settle deals with a record's fault, if it has one, and checks that there is room for more.
func (e *Exports) settle(fault error) error {
	if fault != nil && !e.opts.SkipBadRows {
		return input.From(fault).Fix("export it again, or pass over such records with workload.skip_bad_rows=true")
	}
	if fault != nil {
		e.jobs.Skip("a faulty record", 0)
	}
	if len(e.nodes) > input.MaxNodes {
		return collect.TooManyNodes()
	}
	return collect.CheckJobs(len(e.attempts) + len(e.actors) + len(e.groups))
}
