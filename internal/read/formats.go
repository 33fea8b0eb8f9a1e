package read

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/read/kubernetes"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/read/ray"
	"github.com/rehearse/rehearse/internal/read/slurm"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/trace"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// format is a kind of table, or a kind of text with its pair of functions.
type format struct {
	table *table.Layout

	// match sees the first lines, and read then gets the unread file.
	match func(head string, opts table.Options) bool
	read  func(*source.File, table.Options) (*model.Document, error)
	// slurmJobs stands for the formats of slurm.Exports, which gives its document later.
	slurmJobs bool
	onlyJobs  bool // the text never lists nodes
}

// formats is tried in order, so a format comes before any looser one that would
// also match its files. Those of readYAML come last, because testing for one
// consumes the file.
var formats = []format{
	{match: kubernetes.MatchHistory, read: kubernetes.ReadJSON},
	{match: trace.MatchSWF, read: trace.ReadSWF},
	{match: trace.MatchPhilly, read: trace.ReadPhilly, onlyJobs: true},
	{slurmJobs: true, onlyJobs: true},
	{match: slurm.MatchSite, read: slurm.ReadSite},

	{table: trace.OpenBNodes},
	{table: trace.OpenBPods},
	{table: trace.PAIMachines},
	{table: trace.PAIJobs},
	{table: trace.PAITasks},
	{table: trace.Helios},
	{table: trace.Acme},
	{table: trace.VCs},
	{table: trace.DatedVCs},
	{table: trace.PhillyMachines},
	{table: trace.ElasticFlow},
	{table: trace.ITP},
	{table: native.WorkloadTable},
	{table: native.RecordTable},
	{table: native.ClusterTable},

	{match: matchKubeRay, read: readKubeRay},
	{match: ray.MatchCluster, read: ray.ReadCluster},
	{match: kubernetes.MatchJSON, read: kubernetes.ReadJSON},
}

// recognise reads a file. For one that it adds to the exports it returns no document.
func recognise(
	f *source.File, opts Options, tableOpts table.Options, exports *slurm.Exports,
) (*model.Document, error) {
	head := f.Head()
	explain := func() error { return table.Explain(f, head, layoutsFor(opts), tableOpts) }
	for _, format := range formats {
		doc, err := format.try(f, opts, tableOpts)
		taken := false
		if format.slurmJobs {
			taken, err = exports.Read(f, tableOpts)
		}
		listsNoNodes := format.onlyJobs || format.table != nil && !format.table.Cluster
		if err != nil && opts.Role == AsCluster && listsNoNodes {
			// The file only looked like jobs, or is the wrong one. Mending its jobs would not help.
			return nil, cmp.Or(explain(), err)
		}
		if doc != nil || taken || err != nil {
			return doc, err
		}
	}
	if yamlStart.MatchString(head) {
		return readYAML(f, opts.Role, tableOpts)
	}
	return nil, cmp.Or(explain(), unknownFormat(f.Name, opts.Role))
}

// try reads f if it is of this format, and otherwise returns nothing.
func (format format) try(f *source.File, opts Options, tableOpts table.Options) (*model.Document, error) {
	if format.match != nil && format.match(f.Head(), tableOpts) {
		return format.read(f, tableOpts)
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

// isTableFor passes over the tables of traces if the user has mapped columns to our own.
func (format format) isTableFor(opts Options) bool {
	own := strings.Fields("id submit start end gpus cpus memory instances gpu_model priority time_limit")
	mapsToOwn := slices.ContainsFunc(own, func(name string) bool { return opts.Columns[name] != "" })
	l := format.table
	return l != nil && (l.Cluster || l.Format == native.WorkloadTable.Format || !mapsToOwn)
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

// readYAML goes by the documents of the file's first piece.
func readYAML(f *source.File, role Role, opts table.Options) (*model.Document, error) {
	pieces := yamldoc.InPieces(f)
	docs, err := pieces.Next()
	switch {
	case err != nil:
		return nil, err
	case len(docs) == 0:
	case katib.Match(docs):
		return nil, input.Errorf("this is a Katib Experiment, which lists neither nodes nor jobs").At(f.Name, 0).
			Fix("give it to `rehearse tune`, with --simulate to run nothing, or use --set experiment=FILE")
	case native.MatchYAML(docs):
		return native.ReadYAML(docs, pieces, opts)
	case kubernetes.MatchYAML(docs):
		return kubernetes.ReadYAML(docs, pieces, opts)
	}
	return nil, unknownFormat(f.Name, role)
}

func unknownFormat(name string, role Role) error {
	own := "YAML with a `nodes:` or `jobs:` list and CSV with submit and duration columns"
	if role == AsCluster {
		own = "YAML with a `nodes:` list and CSV with name and count columns"
	}
	return input.Errorf("the format is not one that Rehearse knows").At(name, 0).
		Fix("its own are %s; docs/reference/inputs.md has the rest", own)
}
