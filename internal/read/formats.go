package read

import (
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/katib"
	"github.com/rehearse/rehearse/internal/read/kubernetes"
	"github.com/rehearse/rehearse/internal/read/native"
	"github.com/rehearse/rehearse/internal/read/ray"
	"github.com/rehearse/rehearse/internal/read/slurm"
	"github.com/rehearse/rehearse/internal/read/table"
	"github.com/rehearse/rehearse/internal/read/trace"
	"github.com/rehearse/rehearse/internal/read/yamldoc"
)

// formats is tried in order, so a format comes before any looser one that would
// also match its files. Formats of YAML come last, because testing for one
// consumes the file.
var formats = []format{
	{matchText: trace.MatchSWF, readText: trace.ReadSWF},
	{matchText: trace.MatchPhilly, readText: trace.ReadPhilly, onlyJobs: true},
	{matchText: slurm.MatchSacctJSON, readText: slurm.ReadSacctJSON, onlyJobs: true},
	{matchText: slurm.MatchSacct, readText: slurm.ReadSacct, onlyJobs: true},
	{matchText: slurm.MatchSite, readText: slurm.ReadSite},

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

	{matchText: ray.MatchKubeRay, readText: ray.ReadKubeRay},
	{matchText: ray.MatchCluster, readText: ray.ReadCluster},
	{matchText: kubernetes.MatchJSON, readText: kubernetes.ReadJSON},

	{matchYAML: katib.Match, readYAML: refuseExperiment},
	{matchYAML: native.MatchYAML, readYAML: native.ReadYAML},
	{matchYAML: kubernetes.MatchYAML, readYAML: kubernetes.ReadYAML},
}

func refuseExperiment(docs []yamldoc.Value, _ *yamldoc.Pieces, _ table.Options) (*model.Document, error) {
	return nil, input.Errorf("this is a Katib Experiment, which lists neither nodes nor jobs").At(docs[0].File, 0).
		Fix("give it to `rehearse tune`, with --simulate to run nothing, or use --set experiment=FILE")
}
