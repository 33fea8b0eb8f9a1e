// Package read turns a user's file into the model, recognising its format by
// content. Each format has a subpackage and a line in formats.go.
package read

import (
	"cmp"
	"io"
	"regexp"
	"time"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/read/slurm"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/trace"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// Role says what a file is expected to hold.
type Role uint8

// The roles.
const (
	AsAny     Role = iota // a workload, or a file that may hold either
	AsCluster             // given as a cluster only
)

// Options are what a user can say about a file. The zero value is the default.
type Options struct {
	// Role is what the file was given as. It shapes the advice for a file that
	// is of no known format, and never how a file is read.
	Role Role
	// Stdin is read for the path "-". Nil means os.Stdin.
	Stdin io.Reader
	// Columns maps our name for a column to the file's name for it, or to its
	// position from 1 in a table with no header. See ParseColumns.
	Columns map[string]string
	// SkipBadRows counts a workload's faulty rows in place of refusing the file.
	SkipBadRows bool
	// Units is "percent" or "whole" for PAI's plan_cpu and plan_gpu, or empty.
	Units string
	// TimeZone is that of dates that name none. Nil means UTC.
	TimeZone *time.Location
	// With lists Slurm exports to be read along with a cluster: a node listing,
	// shares, QOS, outages or reservations.
	With []string
}

// format is one kind of file. It sets table, or one pair of functions.
type format struct {
	table *table.Layout

	// matchText sees the first lines, and readText then gets the unread file.
	matchText func(head string, opts table.Options) bool
	readText  func(*source.File, table.Options) (*model.Document, error)
	onlyJobs  bool // the text never lists nodes

	// matchYAML and readYAML see the first piece's documents, at least one.
	matchYAML func(docs []yamldoc.Value) bool
	readYAML  func(docs []yamldoc.Value, rest *yamldoc.Pieces, opts table.Options) (*model.Document, error)
}

// File reads a path, or stdin if the path is "-".
func File(path string, opts Options) (*model.Document, error) {
	tableOpts, err := opts.forTables()
	if err != nil {
		return nil, err
	}
	f, err := source.Open(path, opts.Stdin)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	readsOthers := len(opts.With) == 0 || slurm.MatchSite(f.Head(), tableOpts)
	doc, err := recognise(f, opts, tableOpts)
	if err != nil || readsOthers {
		return doc, err
	}
	return doc, slurm.AddExports(doc, tableOpts)
}

// Throughputs reads a folder of ElasticFlow's tables of training speeds.
func Throughputs(dir string) (model.Throughputs, error) { return trace.Throughputs(dir) }

func recognise(f *source.File, opts Options, tableOpts table.Options) (*model.Document, error) {
	head := f.Head()
	explain := func() error { return table.Explain(f.Name, head, layoutsFor(opts), tableOpts) }
	for _, format := range formats {
		doc, err := format.try(f, opts, tableOpts)
		if err != nil && opts.Role == AsCluster && format.listsNoNodes() {
			// The file only looked like jobs, or is the wrong one. Mending its jobs would not help.
			return nil, cmp.Or(explain(), err)
		}
		if doc != nil || err != nil {
			return doc, err
		}
	}
	if !yamlStart.MatchString(head) {
		return nil, cmp.Or(explain(), unknownFormat(f.Name, opts.Role))
	}
	pieces := yamldoc.InPieces(f)
	docs, err := pieces.Next()
	if err != nil {
		return nil, err
	}
	for _, format := range formats {
		if format.matchYAML != nil && len(docs) > 0 && format.matchYAML(docs) {
			return format.readYAML(docs, pieces, tableOpts)
		}
	}
	return nil, unknownFormat(f.Name, opts.Role)
}

// try reads f if it is a table or a text of this format, and otherwise returns nothing.
func (format format) try(f *source.File, opts Options, tableOpts table.Options) (*model.Document, error) {
	if format.matchText != nil && format.matchText(f.Head(), tableOpts) {
		return format.readText(f, tableOpts)
	}
	if !format.isTableFor(opts) {
		return nil, nil
	}
	t, err := table.Find(f, format.table, tableOpts)
	if t == nil || err != nil {
		return nil, err
	}
	return format.table.Read(t)
}

func (format format) listsNoNodes() bool {
	return format.onlyJobs || format.table != nil && !format.table.Cluster
}

// isTableFor passes over the tables of traces if the user has mapped columns to our own.
func (format format) isTableFor(opts Options) bool {
	l := format.table
	return l != nil && (l.Cluster || l.Format == native.WorkloadTable.Format || !mapsToOwn(opts))
}

// layoutsFor lists the tables that a file may have been meant as, our own first.
func layoutsFor(opts Options) []*table.Layout {
	layouts := []*table.Layout{native.WorkloadTable}
	if opts.Role == AsCluster {
		layouts[0] = native.ClusterTable
	}
	for _, format := range formats {
		if format.isTableFor(opts) && (format.table.Cluster || opts.Role != AsCluster) {
			layouts = append(layouts, format.table)
		}
	}
	return layouts
}

// yamlStart matches text whose first line, after comments, opens YAML or JSON.
var yamlStart = regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:---|%YAML|- |[\[{]|["']?[\w./-]+["']?[ \t]*:)`)

func unknownFormat(name string, role Role) error {
	own := "YAML with a `nodes:` or `jobs:` list and CSV with submit and duration columns"
	if role == AsCluster {
		own = "YAML with a `nodes:` list and CSV with name and count columns"
	}
	return input.Errorf("the format is not one that Rehearse knows").At(name, 0).
		Fix("its own are %s; docs/inputs.md has the rest", own)
}
