package slurm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/place"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Policy is Slurm.
var Policy = &control.Policy{
	Name: "slurm", StandsFor: "Slurm", Build: build, Amend: clampRequests,
	Timings: timings, Deployed: true, Guesses: guesses,
	Settings: []config.Section{&Config{}}, Reads: []string{"workload.shares", "nodes.*.weight"},
	Placement: place.FirstFit, ChoosesNodes: true, ReservesNodes: true, IgnoresPodRules: true,
}

// Part is what a Slurm site's settings mean under any policy.
var Part = &control.Part{Amend: takeWholeNodes, Build: func(w *control.Wiring) error {
	cfg := config.Get[Config](w.Values)
	if w.Policy != Policy && !w.ReplaysRecord && cfg.hasLimits() {
		w.PolicyNotef("ignores Slurm's limits.")
	}
	return cfg.checkNames(w)
}}

// timings bounds the work: it is on a few hundred jobs that one tick, before or
// after one job's end, can move the mean wait by a tenth, in the real Slurm as here.
func timings(settings *config.Values, jobs int) int {
	const maxTimings, jobsInAll = 31, 20_000
	return cmp.Or(config.Get[Config](settings).Timings, min(maxTimings, jobsInAll/max(jobs, 1)))
}

func build(b *control.PolicyBuilder) (engine.Scheduler, error) {
	cfg := config.Get[Config](b.Settings)
	cfg.notePriority(b)
	cfg.noteBackfill(b)
	random, played := b.Timing()
	if played > 0 {
		b.Notef("Slurm's results depend on when its loops happen to tick. Of %d timings, "+
			"the one shown is nearest to their average (slurm.timings).", played)
	}
	// By luck alone, two ranges of three timings miss each other 1 time in 10, and two of four 1 time in 35.
	const fewestToJudgeBy = 4
	if played < fewestToJudgeBy {
		b.Draws("when Slurm's loops tick")
	}
	site := Site{Clock: b.Clock, Cluster: b.Cluster, Placer: b.Placer, Dated: b.Dated, Random: random}
	site.Reservations, site.RanBefore = b.Reservations(), b.RanBefore
	scalable := func(g *cluster.Group) bool { return g.Max > 0 }
	if len(site.Reservations) > 0 && slices.ContainsFunc(b.Cluster.Groups, scalable) {
		b.Notef("An autoscaler takes idle reserved nodes for room, and so launches too few during a reservation.")
	}
	if cfg.Preempt == preemptNone {
		b.Unread("unless slurm.preempt is set", "slurm.preempt_")
	} else if !cfg.hasPreemptMode() {
		b.Notef("No job is preempted, because slurm.preempt_mode is off, and so is that of every partition and QOS.")
	}
	if cfg.WeightFairshare > 0 {
		site.Owners = b.Owners()
		site.Used = cfg.pastUse(b)
	}
	site.Tasks = arraySizes(b)
	return New(cfg, site)
}

func arraySizes(b *control.PolicyBuilder) map[*model.Array]int {
	sizes := map[*model.Array]int{}
	for j := range b.Submissions {
		if a := j.Array(); a != nil {
			sizes[a]++
		}
	}
	return sizes
}

// pastUse returns what fair share starts from, or nothing if the settings give usage.
func (c *Config) pastUse(b *control.PolicyBuilder) []control.Use {
	for _, user := range c.Users {
		if user.Usage > 0 {
			return nil
		}
	}
	billsByModel := false
	for _, p := range c.Partitions {
		billsByModel = billsByModel || len(p.Billing.byModel) > 0
	}
	used := b.PastUse(model.Time(c.DecayHalfLife), billsByModel)
	switch {
	case c.Priority == basicPriority: // fair share has no effect, so there is nothing to note
	case len(used) > 0:
		b.Notef("Fair share starts from the usage that the export shows before the run; " +
			"sshare's output would give all of it.")
	default:
		b.Notef("Fair share starts with no usage from before the workload, unless sshare's output gives it.")
	}
	return used
}

func (c *Config) notePriority(b *control.PolicyBuilder) {
	noShares := c.WeightFairshare > 0 && len(c.Accounts)+len(c.Users) == 0
	if noShares {
		b.Lacks("fair share counts, but no shares were given (workload.shares)")
	}
	if len(c.QOS) == 0 {
		b.Lacks("no QOS limits or priorities were given (slurm.exports)")
	}
	if c.Priority == basicPriority {
		b.Unread("unless slurm.priority is multifactor",
			"slurm.weight_", "slurm.decay_half_life", "slurm.calc_period", "slurm.max_age", "slurm.favor_small")
		return
	}
	if noShares {
		b.Notef("No shares were given, so all accounts and users have equal ones; set workload.shares to the " +
			"output of `sacctmgr -P show assoc format=Account,User,ParentName,Fairshare`.")
	}
}

func (c *Config) noteBackfill(b *control.PolicyBuilder) {
	if c.Scheduler != backfilling {
		b.Unread("unless slurm.scheduler is backfill", "slurm.bf_")
		return
	}
	if b.Count(func(j engine.Submission) bool { return j.TimeLimit() == 0 && !j.Unlimited() }) > 0 {
		b.Notef("A job with no time limit has its partition's default or maximum, or else a year, " +
			"which keeps it out of backfill's gaps.")
	}
	if len(b.Cluster.Nodes) == 1 {
		b.Notef("Backfill reserves whole nodes and this cluster is one node; " +
			"if it stands for many, give a cluster file that lists them.")
	}
}

func (c *Config) hasPreemptMode() bool {
	modes := []PreemptMode{c.PreemptMode}
	for _, p := range c.Partitions {
		modes = append(modes, p.PreemptMode)
	}
	for _, q := range c.QOS {
		modes = append(modes, q.PreemptMode)
	}
	return slices.Contains(modes, modeRequeue) || slices.Contains(modes, modeCancel)
}

func (c *Config) hasLimits() bool {
	// A longest time only rejects jobs, which a record of jobs that ran does not hold.
	return slices.ContainsFunc(c.allLimits(), func(l Limits) bool { return l != Limits{Time: l.Time} })
}

func (c *Config) allLimits() []Limits {
	all := []Limits{c.Limits}
	for _, p := range c.Partitions {
		all = append(all, p.Limits)
	}
	for _, q := range c.QOS {
		all = append(all, q.Limits)
	}
	for _, associations := range []map[string]Association{c.Accounts, c.Users} {
		for _, a := range associations {
			all = append(all, a.Limits)
		}
	}
	return all
}

// checkNames refuses a setting of the user's for a partition, QOS, account or
// user that neither the files nor the jobs have, since it would do nothing.
func (c *Config) checkNames(w *control.Wiring) error {
	var known map[string][]string
	for _, e := range w.Values.Given {
		kind, named := strings.CutPrefix(e.Family, prefix)
		if !named {
			continue
		}
		if known == nil {
			known = c.knownNames(w)
		}
		switch {
		case slices.Contains(known[kind], e.Name):
		case w.Policy == Policy:
			names := slices.Compact(slices.Sorted(slices.Values(known[kind])))
			return input.Unknown(kind, e.Name, names).At(e.File, e.Line).In(e.Key)
		case e.Always: // any other is noted as one that only Slurm reads
			w.Notef("%s has no effect, as no job or file names that %s.", e.Key, kind)
		}
	}
	return nil
}

// knownNames lists names by their kind, with repeats.
func (c *Config) knownNames(w *control.Wiring) map[string][]string {
	names := map[string][]string{"qos": {"normal"}}
	add := func(kind, name string) {
		if name != "" {
			names[kind] = append(names[kind], name)
		}
	}
	for _, o := range w.Owners() {
		add("partition", o.Queue)
		add("qos", o.QOS)
		add("account", o.Account)
		add("user", cmp.Or(o.Account, "root")+"/"+o.User)
	}
	for _, e := range w.Values.Implied {
		add(strings.TrimPrefix(e.Family, prefix), e.Name)
	}
	add("partition", c.DefaultPartition)
	for _, p := range c.Partitions {
		add("qos", p.QOS)
	}
	for _, a := range c.Accounts {
		add("account", a.Parent)
	}
	return names
}

// takeWholeNodes makes the jobs of exclusive partitions ask for whole nodes.
func takeWholeNodes(in *assemble.Inputs) error {
	cfg := config.Get[Config](in.Values)
	partitions := slices.Collect(maps.Values(cfg.Partitions))
	if cfg.Exclusive || slices.ContainsFunc(partitions, func(p Partition) bool { return p.Exclusive }) {
		in.RewriteRequests(func(r model.Request, queue string) (model.Request, bool) {
			_, p := cfg.PartitionOf(queue)
			r.Exclusive = r.Exclusive || cfg.Exclusive || p.Exclusive
			return r, true
		})
	}
	return nil
}
