// Package native reads Rehearse's own cluster and workload files.
package native

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// version is the newest version of the YAML formats.
const version = 1

// MatchYAML reports whether a file has a list of nodes or jobs at its top.
func MatchYAML(docs []yamldoc.Value) bool {
	return docs[0].Get("nodes").Node != nil || docs[0].Get("jobs").Node != nil
}

// ReadYAML reads a cluster, a workload, or both from one document.
func ReadYAML(docs []yamldoc.Value, rest *yamldoc.Pieces, opts table.Options) (*model.Document, error) {
	more, err := rest.Next()
	if err != nil {
		return nil, err
	}
	docs = append(docs, more...)
	if len(docs) > 1 {
		return nil, docs[1].Errorf("a second YAML document starts here").Fix("keep one document to a file")
	}
	root, r := docs[0], &reader{calendar: parse.Calendar{Zone: opts.TimeZone}}
	if v := yamldoc.Read(r, root.Get("version"), parse.Count, version); v > version {
		r.Fail(root.Get("version").Errorf("the file is of version %d, and this Rehearse reads up to %d", v, version).
			Fix("upgrade Rehearse"))
	}
	r.Fail(root.Only("version", "nodes", "resizes", "jobs", "request_resources"))
	doc := &model.Document{Format: "rehearse-cluster"}
	if list := root.Get("jobs"); list.Node != nil {
		doc, err = r.workload(list)
		if err != nil {
			return nil, err
		}
	}
	r.capacityRequests(root.Get("request_resources"), doc.Workload)
	if list := root.Get("nodes"); list.Node != nil || root.Get("resizes").Exists() {
		doc.Cluster = &model.Cluster{Types: r.nodeTypes(list)}
		r.resizes(root.Get("resizes"), doc.Cluster)
		doc.Notes = slices.Compact(append(doc.Notes, tinyNodes(doc.Cluster.Types)...))
	}
	if r.Err != nil {
		return nil, r.Err
	}
	return doc, nil
}

// reader reads the parts of a YAML document.
type reader struct {
	yamldoc.Reader
	calendar parse.Calendar
}

// names reads a YAML list, or one written as a,b.
func (r *reader) names(v yamldoc.Value) []string {
	if v.IsList() {
		return r.Texts(v)
	}
	return yamldoc.Read(r, v, splitList, nil)
}

// eachPair calls set with every key of a mapping and its scalar value.
func (r *reader) eachPair(v yamldoc.Value, set func(key, value string) error) {
	const maxPairs = 1000
	fields := r.Fields(v)
	if len(fields) > maxPairs {
		r.Fail(v.Errorf("more entries than the limit of %d", maxPairs))
		return
	}
	for _, f := range fields {
		r.Fail(f.Wrap(set(f.Key, r.Text(f.Value))))
	}
}

// addResources reads the mapping under an entry's key "resources", which must not
// repeat what the entry gives under a key of its own.
func (r *reader) addResources(to *model.Resources, entry yamldoc.Value, ownKeys ...string) {
	singular := func(name string) string { return strings.TrimSuffix(strings.ToLower(name), "s") }
	r.eachPair(entry.Get("resources"), func(name, value string) error {
		for _, key := range ownKeys {
			if entry.Get(key).Exists() && singular(key) == singular(name) {
				return input.Errorf("this is also given as %q", key).Fix("keep one of them")
			}
		}
		return setResource(to, name, value)
	})
}

// clock reads the instants of a list, which must all be dates or all be bare.
type clock struct {
	calendar    parse.Calendar
	used, dated bool
	dateCheck   parse.DateCheck
}

func (c *clock) instant(s string) (model.Time, error) {
	t, dated, err := c.calendar.Instant(s)
	if err == nil && c.used && dated != c.dated {
		return 0, input.Errorf("dates and bare times are mixed").Fix("use one kind throughout")
	}
	c.used, c.dated = true, dated
	if !dated {
		c.dateCheck.See(s, t)
	}
	return t, err
}

// check refuses bare times that look like dates.
func (c *clock) check() error {
	if err := c.dateCheck.Err(); err != nil {
		return err.Fix("write dates as 2024-03-04 10:30, or seconds with their unit, as in 45355s")
	}
	return nil
}
