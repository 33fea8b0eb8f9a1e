package read

import (
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/read/ray"
	"github.com/rehearse/rehearse/internal/read/source"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/trace"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// formats is tried in order, so a format comes before any looser one that would
// also match its files. Formats of YAML come last, because testing for one
// consumes the file.
var formats = []format{
	{matchText: trace.MatchSWF, readText: trace.ReadSWF},
	{matchText: trace.MatchPhilly, readText: trace.ReadPhilly},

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
	{table: native.ClusterTable},

	{
		matchText: func(head string, _ table.Options) bool { return ray.IsKubeRay(head) },
		readText:  func(f *source.File, _ table.Options) (*model.Document, error) { return ray.ReadKubeRay(f) },
	},
	{
		matchText: func(head string, _ table.Options) bool { return ray.IsCluster(head) },
		readText:  func(f *source.File, _ table.Options) (*model.Document, error) { return ray.ReadCluster(f) },
	},

	{matchYAML: native.MatchYAML, readYAML: func(docs []yamldoc.Value, opts Options) (*model.Document, error) {
		return native.ReadYAML(docs, opts.TimeZone)
	}},
}
