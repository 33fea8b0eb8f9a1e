// Package read turns a user's file into the model, recognising its format by
// content. Each format has a subpackage and a line in formats.go.
package read

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rehearse/rehearse/internal/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/read/slurm"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/trace"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// Options are what a user can say about a file. The zero value is the default.
type Options struct {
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

	// matchYAML and readYAML see all documents, of which there is at least one.
	matchYAML func(docs []yamldoc.Value) bool
	readYAML  func(docs []yamldoc.Value, opts Options) (*model.Document, error)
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
	layouts := []*table.Layout{native.WorkloadTable}
	for _, format := range formats {
		switch {
		case format.table != nil && mapsToOwn(opts) && !format.table.Cluster && format.table != native.WorkloadTable:
		case format.table != nil:
			layouts = append(layouts, format.table)
			t, err := table.Find(f, format.table, tableOpts)
			if err != nil {
				return nil, err
			}
			if t != nil {
				return format.table.Read(t)
			}
		case format.matchText != nil && format.matchText(f.Head(), tableOpts):
			return format.readText(f, tableOpts)
		}
	}
	if !yamlStart.MatchString(f.Head()) {
		return nil, cmp.Or(table.Explain(f, layouts, tableOpts), unknownFormat(f.Name))
	}
	text, err := f.Text()
	if err != nil {
		return nil, err
	}
	docs, err := yamldoc.ParseAll(f.Name, text)
	if err != nil {
		return nil, err
	}
	for _, format := range formats {
		if format.matchYAML != nil && len(docs) > 0 && format.matchYAML(docs) {
			return format.readYAML(docs, opts)
		}
	}
	return nil, unknownFormat(f.Name)
}

// mapsToOwn reports whether the user's columns are those of our own table, in
// which case a likeness to some trace does not count.
func mapsToOwn(opts Options) bool {
	for _, ours := range []string{"id", "submit", "gpus", "cpus", "memory", "instances", "gpu_model", "priority", "time_limit"} {
		if opts.Columns[ours] != "" {
			return true
		}
	}
	return false
}

// yamlStart matches text whose first line, after comments, opens YAML or JSON.
var yamlStart = regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\n)*[ \t]*(?:---|%YAML|- |[\[{]|["']?[\w./-]+["']?[ \t]*:)`)

func unknownFormat(name string) error {
	return input.Errorf("the format is not one that Rehearse knows").At(name, 0).
		Fix("its own are YAML with a `nodes:` or `jobs:` list and CSV with submit and duration columns; docs/inputs.md has the rest")
}

// ParseColumns reads the setting workload.columns: either pairs, as in
// "submit=Created,duration=Runtime", or the names of all columns in order for a
// table with no header, where "-" or nothing passes one over.
func ParseColumns(s string) (map[string]string, error) {
	if strings.TrimSpace(s) == "" {
		return nil, nil
	}
	columns := map[string]string{}
	paired := strings.Contains(s, "=")
	separator := ","
	if !paired && strings.Contains(s, "|") {
		separator = "|" // a header pasted from sacct
	}
	for i, item := range strings.Split(s, separator) {
		ours, theirs, isPair := strings.Cut(item, "=")
		ours, theirs = strings.TrimSpace(ours), strings.TrimSpace(theirs)
		if !paired {
			theirs = strconv.Itoa(i + 1)
			if ours == "" || ours == "-" {
				ours = "-" + theirs
			}
		}
		switch {
		case isPair != paired || ours == "" || theirs == "":
			return nil, input.Errorf("%q is not a pair", item).Fix("write OURS=THEIRS, as in submit=Created,duration=Runtime")
		case columns[ours] != "":
			return nil, input.Errorf("the column %q is given twice", ours)
		}
		columns[ours] = theirs
	}
	return columns, nil
}

// forTables checks the options, and turns positions into a header.
func (o Options) forTables() (table.Options, error) {
	const mostColumns = 1000
	opts := table.Options{SkipBadRows: o.SkipBadRows, Units: o.Units, TimeZone: o.TimeZone, With: o.With}
	if units := []string{"percent", "whole"}; o.Units != "" && !slices.Contains(units, o.Units) {
		return opts, input.Unknown("unit", o.Units, units).In("workload.units")
	}
	var header []string
	for ours, theirs := range o.Columns {
		position, err := strconv.Atoi(theirs)
		if err != nil {
			opts.Columns = o.Columns
			return opts, nil
		}
		if position < 1 || position > mostColumns {
			return opts, input.Errorf("positions of columns run from 1 to %d", mostColumns).In("workload.columns")
		}
		header = append(header, make([]string, max(0, position-len(header)))...)
		if header[position-1] != "" {
			return opts, input.Errorf("two columns have the same position").In("workload.columns")
		}
		header[position-1] = ours
	}
	for i, name := range header {
		if strings.HasPrefix(name, "-") {
			header[i] = ""
		}
	}
	opts.Header = header
	return opts, nil
}
