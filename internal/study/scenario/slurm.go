package scenario

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control/schedule/slurm"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

const slurmPolicy = "slurm"

// SlurmSettings is the slurm.* keys.
type SlurmSettings struct {
	Exports config.Paths `key:"exports" doc:"more files about the cluster, with commas: slurm.conf, scontrol's nodes, partitions or reservations, sacctmgr's assoc, qos or event"`
	Timings int          `key:"timings" min:"0" max:"1000" doc:"play this many timings of Slurm's loops and keep the one nearest their average; 0 is up to 31, and fewer for a larger workload"`
	Config  slurm.Config `key:""`

	timing int // which one was chosen, from 1, or 0
	tried  *result.Timings
}

// The tables of the keys slurm.partition.NAME.*, slurm.qos.NAME.*,
// slurm.account.NAME.* and slurm.user.ACCOUNT/USER.*.
var (
	partitionKeys   = sync.OnceValue(config.NewTable[slurm.Partition])
	qosKeys         = sync.OnceValue(config.NewTable[slurm.QOS])
	associationKeys = sync.OnceValue(config.NewTable[slurm.Association])
)

// KeyFamily is the keys Prefix.Name.FIELD, where Name stands for one that the user chooses.
type KeyFamily struct {
	Prefix, Name string
	Keys         []config.Key
}

// KeyFamilies lists the keys of Slurm's partitions, QOS, accounts and users.
func KeyFamilies() []KeyFamily {
	return []KeyFamily{
		{"slurm.partition", "NAME", partitionKeys().Keys}, {"slurm.qos", "NAME", qosKeys().Keys},
		{"slurm.account", "NAME", associationKeys().Keys}, {"slurm.user", "ACCOUNT/USER", associationKeys().Keys},
	}
}

// setNamed applies a setting whose key holds a name, and reports whether it is one.
func (s *SlurmSettings) setNamed(setting model.Setting) (bool, error) {
	parts := strings.SplitN(setting.Key, ".", 3)
	if len(parts) < 3 || parts[0] != "slurm" {
		return false, nil
	}
	switch cfg := &s.Config; parts[1] {
	case "partition":
		return true, setEntry(&cfg.Partitions, partitionKeys(), parts[2], setting)
	case "qos":
		return true, setEntry(&cfg.QOS, qosKeys(), parts[2], setting)
	case "account":
		return true, setEntry(&cfg.Accounts, associationKeys(), parts[2], setting)
	case "user":
		return true, setEntry(&cfg.Users, associationKeys(), parts[2], setting)
	}
	return false, nil
}

func setEntry[T any](entries *map[string]T, keys *config.Table[T], nameAndField string, setting model.Setting) error {
	dot, whole := strings.LastIndexByte(nameAndField, '.'), setting.Key
	if dot < 0 {
		return input.Errorf("this is not a key").At(setting.File, setting.Line).In(whole).Fix("write the name and then a field, as in slurm.partition.gpu.max_time")
	}
	if *entries == nil {
		*entries = map[string]T{}
	}
	name := nameAndField[:dot]
	entry, ok := (*entries)[name]
	if !ok {
		entry = keys.Defaults()
	}
	setting.Key = nameAndField[dot+1:]
	if err := keys.Set(&entry, setting); err != nil {
		return input.From(err).In(whole)
	}
	(*entries)[name] = entry
	return nil
}

// exports lists the files that are read along with the cluster's.
func (s *Settings) exports() config.Paths {
	return s.Slurm.Exports.With(s.Workload.Shares)
}

func buildSlurm(w *wiring) (engine.Scheduler, error) {
	cfg := &w.Slurm.Config
	if err := w.checkSlurmNames(); err != nil {
		return nil, err
	}
	if cfg.Priority != "basic" && cfg.WeightFairshare > 0 {
		w.Notef("Fair share starts with no usage from before the workload, unless sshare's output gives it.")
		if len(cfg.Accounts)+len(cfg.Users) == 0 {
			w.Notef("No shares were given, so all accounts and users have equal ones; set workload.shares to the output of `sacctmgr -P show assoc format=Account,User,ParentName,Fairshare`.")
		}
	}
	if cfg.Scheduler == "backfill" && w.anyJob(func(j model.Job) bool { return j.TimeLimit == 0 }) {
		w.Notef("A job with no time limit has its partition's default or maximum, or else a year, which keeps it out of backfill's gaps.")
	}
	if cfg.Scheduler == "backfill" && len(w.cluster.Nodes) == 1 {
		w.Notef("Backfill reserves whole nodes and this cluster is one node; if it stands for many, give a cluster file that lists them.")
	}
	if tried := w.Slurm.tried; tried != nil {
		w.Notef("Slurm's results depend on when its loops happen to tick. Of %d timings, the one shown has the mean wait nearest to their average (slurm.timings).", tried.Count)
		w.finish = append(w.finish, func(res *result.Result) { res.Timings = tried })
	}
	var placer *cluster.Placer
	if w.Placement != "" && !sameName(w.Placement, slurmPolicy) || w.scenario.plugins.Placement != nil {
		placer = w.placer
	} else {
		w.placementName = slurmPolicy
	}
	var reservations []slurm.Reservation
	for _, c := range w.findClosures(true) {
		reservations = append(reservations, slurm.Reservation{Outage: c.Outage, Nodes: c.nodes})
	}
	if len(reservations) > 0 && w.typesWhere(func(t *model.NodeType) bool { return t.Max > 0 }) != nil {
		w.Notef("An autoscaler takes idle reserved nodes for room, and so launches too few during a reservation.")
	}
	if cfg.Preempt != "none" && !hasPreemptMode(cfg) {
		w.Notef("No job is preempted, because slurm.preempt_mode is off, and so is that of every partition and QOS.")
	}
	var owners []*model.Owner
	for j := range w.everyJob {
		if cfg.WeightFairshare > 0 && !slices.Contains(owners, j.Owner) {
			owners = append(owners, j.Owner)
		}
	}
	return slurm.New(cfg, slurm.Site{
		Clock: w.world.Clock(), Cluster: w.cluster, Placer: placer, Reservations: reservations, Owners: owners, Dated: w.Dated,
		Random: w.Seed.Stream("slurm timing " + strconv.Itoa(w.Slurm.timing)),
	})
}

func hasPreemptMode(cfg *slurm.Config) bool {
	modes := []string{cfg.PreemptMode}
	for _, p := range cfg.Partitions {
		modes = append(modes, p.PreemptMode)
	}
	for _, q := range cfg.QOS {
		modes = append(modes, q.PreemptMode)
	}
	return slices.Contains(modes, "requeue") || slices.Contains(modes, "cancel")
}

// withTypicalTiming plays a small workload under several timings of Slurm's
// loops, and keeps the one nearest to the average mean wait. On a few hundred jobs, one
// tick that falls before or after one job's end can move that mean by a tenth, in
// the real Slurm as here, and a single timing would pass such luck off as a result.
func (s *Setup) withTypicalTiming(ctx context.Context) (*Setup, error) {
	const maxTimings, jobsInAll = 31, 20_000
	if !sameName(s.Policy, slurmPolicy) {
		return s, nil
	}
	jobs := len(s.Jobs)
	if s.trials != nil {
		jobs += s.trials.Spec.MaxTrials
	}
	count := cmp.Or(s.Slurm.Timings, min(maxTimings, jobsInAll/max(jobs, 1)))
	if count < 3 {
		return s, nil
	}
	trials, means, sum := make([]*Setup, count), make([]float64, count), 0.0
	for i := range trials {
		trials[i] = new(*s)
		trials[i].Slurm.timing = i + 1
		res, err := trials[i].play(ctx, Options{})
		if err != nil {
			return nil, err
		}
		means[i], sum = res.Wait.Mean, sum+res.Wait.Mean
	}
	off := func(trial *Setup) float64 { return math.Abs(means[trial.Slurm.timing-1] - sum/float64(count)) }
	typical := slices.MinFunc(trials, func(a, b *Setup) int { return cmp.Compare(off(a), off(b)) })
	typical.Slurm.tried = &result.Timings{Count: count, Lowest: slices.Min(means), Highest: slices.Max(means)}
	return typical, nil
}

// checkSlurmNames refuses a setting of the user's for a partition, QOS, account
// or user that neither the files nor the jobs have, since it would do nothing.
func (w *wiring) checkSlurmNames() error {
	var known map[string][]string
	for _, given := range w.given {
		parts := strings.SplitN(given.Key, ".", 3)
		if len(parts) < 3 || parts[0] != "slurm" {
			continue
		}
		if known == nil {
			known = w.slurmNames()
		}
		if name := parts[2][:strings.LastIndexByte(parts[2], '.')]; !slices.Contains(known[parts[1]], name) {
			return input.Unknown(parts[1], name, known[parts[1]]).At(given.File, given.Line).In(given.Key)
		}
	}
	return nil
}

func (w *wiring) slurmNames() map[string][]string {
	names := map[string][]string{"qos": {"normal"}}
	add := func(kind, name string) {
		if name != "" {
			names[kind] = append(names[kind], name)
		}
	}
	owners := map[*model.Owner]bool{}
	for j := range w.everyJob {
		if o := j.Owner; !owners[o] {
			owners[o] = true
			add("partition", o.Queue)
			add("qos", o.QOS)
			add("account", o.Account)
			add("user", cmp.Or(o.Account, "root")+"/"+o.User)
		}
	}
	for _, doc := range w.Documents {
		for _, s := range doc.Settings {
			if parts := strings.SplitN(s.Key, ".", 3); len(parts) == 3 && parts[0] == "slurm" {
				add(parts[1], parts[2][:strings.LastIndexByte(parts[2], '.')])
			}
		}
	}
	cfg := &w.Slurm.Config
	add("partition", cfg.DefaultPartition)
	for _, p := range cfg.Partitions {
		add("qos", p.QOS)
	}
	for _, a := range cfg.Accounts {
		add("account", a.Parent)
	}
	for kind, list := range names {
		slices.Sort(list)
		names[kind] = slices.Compact(list)
	}
	return names
}

func takeWholeNodes(w *Setup) {
	cfg := &w.Slurm.Config
	if cfg.Exclusive || slices.ContainsFunc(slices.Collect(maps.Values(cfg.Partitions)), func(p slurm.Partition) bool { return p.Exclusive }) {
		w.rewriteRequests(func(r model.Request, queue string) (model.Request, bool) {
			_, p := cfg.PartitionOf(queue)
			r.Exclusive = r.Exclusive || cfg.Exclusive || p.Exclusive
			return r, true
		})
	}
}
