package assemble

import (
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/random"
)

// Sections is the settings that this package reads.
var Sections = []config.Section{
	&Settings{}, &DemandSettings{}, &WindowSettings{}, &NodeSettings{}, &ExperimentSettings{},
}

// Settings say which files to read and what to keep of them.
type Settings struct {
	Cluster config.Path
	// Exports and Shares are read along with the cluster's file.
	Exports config.Paths
	Shares  config.Path
	// Manifests replace their namesakes in the files of the cluster and the workload.
	Manifests config.Paths
	// Prices goes before the built-in list of machines.
	Prices   config.Path
	Workload WorkloadSettings
	Seed     random.Seed
}

// Declare implements config.Section.
func (s *Settings) Declare(k config.Keys) {
	k.Add("cluster", &s.Cluster, "the file that lists the nodes")
	k.Add("slurm.exports", &s.Exports, "more files about the cluster, with commas: slurm.conf, "+
		"scontrol's nodes, partitions or reservations, sacctmgr's assoc, qos or event").Always()
	k.Add("workload.shares", &s.Shares,
		"the accounts' shares for Slurm's fair share, from sacctmgr show assoc or sshare")
	k.Add("kubernetes.manifests", &s.Manifests, "files of Kueue's objects, Karpenter's NodePools, DaemonSets and "+
		"a scheduler's configuration, with commas; they replace their namesakes in the cluster's file")
	k.Add("prices", &s.Prices, "a table of instance types, whose prices and sizes replace the built-in ones")
	k.Add("seed", &s.Seed, "selects the random numbers").Default("42")
	s.Workload.declare(k.Under("workload."))
}

// WorkloadSettings say how to read the workload and how to reshape it.
type WorkloadSettings struct {
	File, Typical            config.Path
	Add                      config.Paths
	Columns, Units, TimeZone string
	SkipBadRows              bool

	// The shaping steps apply in this order.
	Rows         RowRange
	From, To     string
	Interarrival model.Time
	Load         float64
	Deadlines    random.Range
}

func (w *WorkloadSettings) declare(k config.Keys) {
	k.Add("file", &w.File, "the file that lists the jobs").Main()
	k.Add("add", &w.Add, "more workloads, with commas, to play together with the first; a job in several counts once")
	k.Add("typical", &w.Typical,
		"the workload that fgd, lookahead and drr take as typical; the default is all of the workload's file")
	k.Add("columns", &w.Columns, "maps an unfamiliar table, as in submit=Created,duration=Runtime; "+
		"or names the columns of one with no header").Pairs()
	k.Add("units", &w.Units, "the unit of plan_cpu and plan_gpu in a PAI table").OneOf("percent", "whole")
	k.Add("time_zone", &w.TimeZone, "the zone of dates that name none").Default("UTC")
	k.Add("skip_bad_rows", &w.SkipBadRows, "count faulty rows and go on, in place of refusing the file")
	k.Add("rows", &w.Rows, "keep jobs A:B of the file, from 0 and without B, before sorting by time")
	k.Add("from", &w.From, "keep jobs submitted at or after this time or date")
	k.Add("to", &w.To, "keep jobs submitted before this time or date")
	k.Add("interarrival", &w.Interarrival, "replace the submit times with Poisson arrivals at this mean gap").
		Above("0").Max("365d")
	k.Add("load", &w.Load, "divide the gaps between submissions by this, which shortens the day; see workload.demand").
		Default("1").Min("0.000001")
	k.Add("deadlines", &w.Deadlines,
		"give each job with no deadline one, LOW-HIGH times its duration after it arrives, such as 0.5-1.5")
}

// Retimed reports whether jobs arrive at other times than their file gives.
func (w *WorkloadSettings) Retimed() bool { return w.Load != 1 || w.Interarrival > 0 }
