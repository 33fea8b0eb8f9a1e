package slurm

import (
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

const prefix = "slurm."

// Config is Slurm's scheduling parameters, with Slurm's defaults.
type Config struct {
	Scheduler SchedulerType

	SchedInterval, BatchSchedDelay       model.Time
	Epilog, Defer                        bool
	DefaultQueueDepth, PartitionJobDepth int

	BFInterval, BFResolution, BFWindowLinear, BFMinAgeReserve               model.Time
	BFWindow                                                                Minutes
	BFMaxJobTest, BFMaxJobUser, BFMaxJobPart, BFMaxJobAssoc                 int
	BFMaxJobUserPart, BFMaxJobStart, BFJobPartCountReserve, BFNodeSpaceSize int
	BFMinPrioReserve, BFMaxJobArrayResv                                     int

	Priority                                                                 PriorityType
	WeightAge, WeightFairshare, WeightJobSize, WeightPartition, WeightQOS    int
	WeightTRES                                                               Weights
	FavorSmall, SmallRelativeToTime, NoNormalPart, NoNormalQOS, NoNormalTRES bool
	MaxTRES                                                                  bool
	DecayHalfLife, CalcPeriod, MaxAge                                        Minutes

	Exclusive, LLN   bool
	DefaultPartition string

	Preempt           PreemptType
	PreemptMode       PreemptMode
	PreemptExemptTime Minutes
	JobRequeue        bool
	RequeueDelay      model.Time

	Limits Limits
	// OverLimit and Timings are Rehearse's own.
	OverLimit OverLimit
	Timings   int

	// The keys of these have a name in them, as in slurm.partition.NAME.tier.
	Partitions map[string]Partition
	QOS        map[string]QOS
	Accounts   map[string]Association
	Users      map[string]Association // by ACCOUNT/USER
}

// Declare implements config.Section.
func (c *Config) Declare(k config.Keys) {
	k = k.Under(prefix)
	k.Add("scheduler", &c.Scheduler, "SchedulerType").
		OneOf(spelt(backfilling, builtIn)...).Default(string(backfilling))

	k.Add("sched_interval", &c.SchedInterval,
		"the time between full passes of the main loop; never turns the loop off").Default("60s")
	k.Add("batch_sched_delay", &c.BatchSchedDelay, "the least time between passes that submissions cause").
		Default("3s").Max("1d")
	k.Add("epilog", &c.Epilog,
		"the site has an Epilog, so a job's end starts a pass at once; the epilog itself takes no time")
	k.Add("defer", &c.Defer, "even with an epilog, a job's end only asks for a pass, as a submission does")
	k.Add("default_queue_depth", &c.DefaultQueueDepth, "the jobs that a pass caused by an event looks at").
		Default("100").Min("0")
	k.Add("partition_job_depth", &c.PartitionJobDepth, "the jobs of each partition that a pass looks at; 0 is all").
		Min("0")

	k.Add("bf_interval", &c.BFInterval, "the time between backfill cycles; never turns them off").Default("30s")
	k.Add("bf_resolution", &c.BFResolution, "the grid on which backfill reserves nodes").
		Default("60s").Min("1s").Max("1d")
	k.Add("bf_window", &c.BFWindow, "how far ahead backfill plans; a bare number is minutes").Default("1d")
	k.Add("bf_window_linear", &c.BFWindowLinear, "the step by which the search for a start time widens; 0 doubles it").
		Max("1d")
	k.Add("bf_max_job_test", &c.BFMaxJobTest, "the jobs that a backfill cycle tests").Default("500").Min("1")
	k.Add("bf_max_job_user", &c.BFMaxJobUser, "the same for each user; 0 is no limit").Min("0")
	k.Add("bf_max_job_part", &c.BFMaxJobPart, "the same for each partition").Min("0")
	k.Add("bf_max_job_assoc", &c.BFMaxJobAssoc, "the same for each user in each account").Min("0")
	k.Add("bf_max_job_user_part", &c.BFMaxJobUserPart, "the same for each user in each partition").Min("0")
	k.Add("bf_max_job_start", &c.BFMaxJobStart, "the jobs that a backfill cycle starts; 0 is no limit").Min("0")
	k.Add("bf_job_part_count_reserve", &c.BFJobPartCountReserve,
		"the jobs of each partition that may reserve nodes; 0 is no limit").Min("0")
	k.Add("bf_max_job_array_resv", &c.BFMaxJobArrayResv, "the waiting tasks of an array that may reserve nodes").
		Default("20").Min("0").Max("1000")
	k.Add("bf_node_space_size", &c.BFNodeSpaceSize, "the slices of time that a plan may have; 0 is bf_max_job_test").
		Min("0")
	k.Add("bf_min_age_reserve", &c.BFMinAgeReserve, "how long a job must have waited to reserve nodes").Max("365d")
	k.Add("bf_min_prio_reserve", &c.BFMinPrioReserve, "the priority that a job needs to reserve nodes").Min("0")

	k.Add("priority", &c.Priority, "PriorityType").
		OneOf(spelt(basicPriority, multifactor)...).Default(string(multifactor))
	k.Add("weight_age", &c.WeightAge, "PriorityWeightAge").Min("0")
	k.Add("weight_fairshare", &c.WeightFairshare, "PriorityWeightFairshare").Min("0")
	k.Add("weight_job_size", &c.WeightJobSize, "PriorityWeightJobSize").Min("0")
	k.Add("weight_partition", &c.WeightPartition, "PriorityWeightPartition").Min("0")
	k.Add("weight_qos", &c.WeightQOS, "PriorityWeightQOS").Min("0")
	k.Add("weight_tres", &c.WeightTRES, "PriorityWeightTRES, as in cpu=1000,gres/gpu=3000")
	k.Add("favor_small", &c.FavorSmall, "PriorityFavorSmall")
	k.Add("small_relative_to_time", &c.SmallRelativeToTime, "the priority flag of that name")
	k.Add("no_normal_part", &c.NoNormalPart, "the priority flag of that name")
	k.Add("no_normal_qos", &c.NoNormalQOS, "the priority flag of that name")
	k.Add("no_normal_tres", &c.NoNormalTRES, "the priority flag of that name")
	k.Add("max_tres", &c.MaxTRES, "the priority flag of that name")
	k.Add("decay_half_life", &c.DecayHalfLife, "PriorityDecayHalfLife; 0 is no decay; a bare number is minutes").
		Default("7d")
	k.Add("calc_period", &c.CalcPeriod, "PriorityCalcPeriod; a bare number is minutes").Default("5m")
	k.Add("max_age", &c.MaxAge, "PriorityMaxAge; a bare number is minutes").Default("7d")

	k.Add("exclusive", &c.Exclusive, "every job takes whole nodes, as under select/linear").Always()
	k.Add("lln", &c.LLN, "choose the least loaded nodes")
	k.Add("default_partition", &c.DefaultPartition, "whose settings apply to jobs that name no partition")

	k.Add("preempt", &c.Preempt, "PreemptType").
		OneOf(spelt(preemptNone, preemptByPartition, preemptByQOS)...).Default(string(preemptNone))
	k.Add("preempt_mode", &c.PreemptMode, "PreemptMode").OneOf(preemptModes...).Default(string(modeOff))
	k.Add("preempt_exempt_time", &c.PreemptExemptTime, "PreemptExemptTime; a bare number is minutes")
	k.Add("job_requeue", &c.JobRequeue, "JobRequeue; without it a preempted job is cancelled").Default("true")
	k.Add("requeue_delay", &c.RequeueDelay, "how long a requeued job is held").Default("120s").Max("1d")

	c.Limits.declare(k)
	k.Add("over_limit", &c.OverLimit, "whether a job that is over a limit on its own asks for less; "+
		"by default only one that really ran does").
		OneOf(spelt(clampRecorded, clampAll, rejectAll)...).Default(string(clampRecorded))
	k.Add("timings", &c.Timings, "play this many timings of Slurm's loops and keep the one nearest their average; "+
		"0 is up to 31, and fewer for a larger workload").Min("0").Max("1000").Passive()

	const remedy = "write the name and then a field, as in slurm.partition.gpu.max_time"
	config.Named(k, config.Family{Prefix: "partition", Pattern: "NAME", Remedy: remedy}, &c.Partitions)
	config.Named(k, config.Family{Prefix: "qos", Pattern: "NAME", Remedy: remedy}, &c.QOS)
	config.Named(k, config.Family{Prefix: "account", Pattern: "NAME", Remedy: remedy}, &c.Accounts)
	config.Named(k, config.Family{Prefix: "user", Pattern: "ACCOUNT/USER", Remedy: remedy}, &c.Users)
}

// Partition is the settings of one partition.
type Partition struct {
	Tier, JobFactor int
	DefaultTime     Minutes
	GraceTime       model.Time
	Exclusive, LLN  bool
	PreemptMode     PreemptMode
	QOS             string
	Billing         Weights
	Limits          Limits
}

// Declare implements config.Section.
func (p *Partition) Declare(k config.Keys) {
	k.Add("tier", &p.Tier, "PriorityTier").Default("1").Min("0")
	k.Add("job_factor", &p.JobFactor, "PriorityJobFactor").Default("1").Min("0")
	k.Add("default_time", &p.DefaultTime, "the time limit of a job that has none")
	k.Add("exclusive", &p.Exclusive, "its jobs take whole nodes").Always()
	k.Add("lln", &p.LLN, "choose the least loaded nodes")
	k.Add("preempt_mode", &p.PreemptMode, "what is done to its jobs").OneOf(preemptModes...)
	k.Add("grace_time", &p.GraceTime, "how long its jobs go on once preempted").Max("365d")
	k.Add("qos", &p.QOS, "the QOS whose limits it has")
	k.Add("billing", &p.Billing, "TRESBillingWeights; the default counts CPUs")
	p.Limits.declare(k)
}

// QOS is the settings of one quality of service.
type QOS struct {
	Priority                        int
	Preempt                         string
	PreemptMode                     PreemptMode
	PreemptExemptTime               *Minutes
	GraceTime                       model.Time
	UsageFactor                     float64
	OverPartQOS, PartitionTimeLimit bool
	Limits                          Limits
}

// Declare implements config.Section.
func (q *QOS) Declare(k config.Keys) {
	k.Add("priority", &q.Priority, "its part in a job's priority").Min("0")
	k.Add("preempt", &q.Preempt, "the QOS whose jobs it may preempt, with commas")
	k.Add("preempt_mode", &q.PreemptMode, "what is done to its jobs").OneOf(preemptModes...)
	k.Add("preempt_exempt_time", &q.PreemptExemptTime, "replaces the cluster's; a bare number is minutes")
	k.Add("grace_time", &q.GraceTime, "how long its jobs go on once preempted").Max("365d")
	k.Add("usage_factor", &q.UsageFactor, "scales what its jobs add to usage").Default("1").Min("0").Max("1e9")
	k.Add("over_part_qos", &q.OverPartQOS, "its limits override those of the partition's QOS")
	k.Add("partition_time_limit", &q.PartitionTimeLimit, "its jobs may exceed the partition's max_time")
	q.Limits.declare(k)
}

// Association is an account, or a user in one.
type Association struct {
	Parent string
	Shares Shares
	Usage  float64
	Limits Limits
}

// Declare implements config.Section.
func (a *Association) Declare(k config.Keys) {
	k.Add("parent", &a.Parent, "the account above an account").Default("root")
	k.Add("shares", &a.Shares, "its shares among its siblings, or parent").Default("1")
	k.Add("usage", &a.Usage, "a user's usage at the start, in billing-seconds").Min("0").Max("1e30")
	a.Limits.declare(k)
}

// Limits bounds the running jobs of whatever has it. Nil is no limit.
type Limits struct {
	GPUs, CPUs, Jobs, GPUsPerUser, CPUsPerUser, JobsPerUser, GPUsPerAccount *int
	CPUsPerAccount, JobsPerAccount, GPUsPerJob, CPUsPerJob, NodesPerJob     *int
	Memory, MemoryPerUser, MemoryPerAccount, MemoryPerJob                   *model.Bytes
	ByType, ByTypePerUser, ByTypePerAccount, ByTypePerJob                   GPUCounts
	Time                                                                    Minutes
}

func (l Limits) any() bool { return l != Limits{} }

func (l *Limits) declare(k config.Keys) {
	k.Add("max_gpus", &l.GPUs, "a limit on all running jobs together").Min("0").OrNone()
	k.Add("max_cpus", &l.CPUs, "a limit on all running jobs together").Min("0").OrNone()
	k.Add("max_memory", &l.Memory, "a limit on all running jobs together").OrNone()
	k.Add("max_jobs", &l.Jobs, "a limit on the number of running jobs").Min("0").OrNone()
	k.Add("max_gpus_per_user", &l.GPUsPerUser, "a limit on each user's running jobs").Min("0").OrNone()
	k.Add("max_cpus_per_user", &l.CPUsPerUser, "a limit on each user's running jobs").Min("0").OrNone()
	k.Add("max_memory_per_user", &l.MemoryPerUser, "a limit on each user's running jobs").OrNone()
	k.Add("max_jobs_per_user", &l.JobsPerUser, "a limit on each user's running jobs").Min("0").OrNone()
	k.Add("max_gpus_per_account", &l.GPUsPerAccount, "a limit on each account's running jobs").Min("0").OrNone()
	k.Add("max_cpus_per_account", &l.CPUsPerAccount, "a limit on each account's running jobs").Min("0").OrNone()
	k.Add("max_memory_per_account", &l.MemoryPerAccount, "a limit on each account's running jobs").OrNone()
	k.Add("max_jobs_per_account", &l.JobsPerAccount, "a limit on each account's running jobs").Min("0").OrNone()
	k.Add("max_gpus_per_job", &l.GPUsPerJob, "a limit on one job; see slurm.over_limit").Min("0").OrNone()
	k.Add("max_cpus_per_job", &l.CPUsPerJob, "a limit on one job; see slurm.over_limit").Min("0").OrNone()
	k.Add("max_memory_per_job", &l.MemoryPerJob, "a limit on one job; see slurm.over_limit").OrNone()
	k.Add("max_nodes_per_job", &l.NodesPerJob, "a limit on one job; see slurm.over_limit").Min("0").OrNone()
	k.Add("max_gpus_by_type", &l.ByType, "max_gpus for single types, as in a100=8,l40=4").OrNone()
	k.Add("max_gpus_by_type_per_user", &l.ByTypePerUser, "max_gpus_per_user for single types").OrNone()
	k.Add("max_gpus_by_type_per_account", &l.ByTypePerAccount, "max_gpus_per_account for single types").OrNone()
	k.Add("max_gpus_by_type_per_job", &l.ByTypePerJob, "max_gpus_per_job for single types").OrNone()
	k.Add("max_time", &l.Time, "the longest time limit; see slurm.over_limit").OrNone()
}

// GPUCounts is a number of GPUs for each of some types. It is kept as text so that Limits can be compared.
type GPUCounts string

// UnmarshalText reads "a100=8,l40=4".
func (c *GPUCounts) UnmarshalText(text []byte) error {
	*c = GPUCounts(text)
	_, err := c.byModel()
	return err
}

// byModel has the types in lower case.
func (c GPUCounts) byModel() (map[string]int, error) {
	counts := map[string]int{}
	for item := range strings.FieldsFuncSeq(strings.ToLower(string(c)), isSeparator) {
		name, value, _ := strings.Cut(item, "=")
		n, err := parse.Count(value)
		if name == "" || err != nil {
			return nil, input.Errorf("%s is not a type of GPU and a number", parse.Quote(item)).
				Fix("write a list such as a100=8,l40=4")
		}
		counts[name] = n
	}
	return counts, nil
}

// isSeparator allows for the lists of --vary, which take the comma for themselves.
func isSeparator(r rune) bool { return r == ',' || r == '|' || r == ' ' }

// Minutes is a span that slurm.conf gives in minutes, so a bare number means that.
type Minutes model.Time

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Minutes) UnmarshalText(text []byte) error {
	t, err := parse.SpanIn(string(text), model.Minute)
	*m = Minutes(min(t, model.MaxTime))
	return err
}

// Shares is a number of shares, or ParentShares.
type Shares float64

// ParentShares is Slurm's Fairshare=parent.
const ParentShares Shares = -1

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Shares) UnmarshalText(text []byte) error {
	if word := string(text); strings.EqualFold(word, "parent") || word == "2147483647" {
		*s = ParentShares
		return nil
	}
	n, err := parse.Count(string(text))
	*s = Shares(n)
	return err
}

// Weights values a CPU, a MiB of memory, a GPU and a node.
type Weights struct {
	cpu, memory, gpu, node float64
	byModel                map[string]float64 // of GPU, in lower case
	given                  bool
}

// UnmarshalText reads "CPU=1,Mem=0.25G,GRES/gpu=2", where 0.25G is for each GiB.
func (w *Weights) UnmarshalText(text []byte) error {
	*w = Weights{byModel: map[string]float64{}, given: true}
	for item := range strings.SplitSeq(strings.ToLower(string(text)), ",") {
		name, value, ok := strings.Cut(strings.TrimSpace(item), "=")
		if !ok {
			return input.Errorf("%s is not a weight", parse.Quote(item)).
				Fix("write a list such as cpu=1,mem=0.25G,gres/gpu=2")
		}
		number := strings.TrimRight(value, "kmgtp")
		weight, err := parse.Number(number)
		if err != nil || weight > 1e12 || len(value) > len(number)+1 {
			return input.Errorf("%s is not a weight", parse.Quote(item))
		}
		per := 1.0
		if number != value {
			per = float64(uint64(1) << (10 * (strings.Index("kmgtp", value[len(number):]) + 1)))
		}
		switch gpuModel, typed := strings.CutPrefix(name, "gres/gpu:"); {
		case name == "mem" && per > 1:
			w.memory = weight / per * float64(model.MiB)
		case name == "mem":
			w.memory = weight
		case name == "cpu":
			w.cpu = weight / per
		case name == "node":
			w.node = weight / per
		case name == "gres/gpu":
			w.gpu = weight / per
		case typed:
			w.byModel[gpuModel] = weight / per
		}
	}
	return nil
}
