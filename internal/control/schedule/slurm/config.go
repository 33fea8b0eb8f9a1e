package slurm

import (
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// Config is Slurm's scheduling parameters, with Slurm's defaults. Package
// settings explains the tags.
type Config struct {
	Scheduler string `key:"scheduler" default:"backfill" oneof:"backfill,builtin" doc:"SchedulerType"`

	SchedInterval     model.Time `key:"sched_interval" default:"60s" doc:"the time between full passes of the main loop; never turns the loop off"`
	BatchSchedDelay   model.Time `key:"batch_sched_delay" default:"3s" max:"1d" doc:"the least time between passes that submissions cause"`
	Epilog            bool       `key:"epilog" default:"false" doc:"the site has an Epilog, so a job's end starts a pass at once; the epilog itself takes no time"`
	Defer             bool       `key:"defer" default:"false" doc:"even with an epilog, a job's end only asks for a pass, as a submission does"`
	DefaultQueueDepth int        `key:"default_queue_depth" default:"100" min:"0" doc:"the jobs that a pass caused by an event looks at"`
	PartitionJobDepth int        `key:"partition_job_depth" min:"0" doc:"the jobs of each partition that a pass looks at; 0 is all"`

	BFInterval            model.Time `key:"bf_interval" default:"30s" doc:"the time between backfill cycles; never turns them off"`
	BFResolution          model.Time `key:"bf_resolution" default:"60s" min:"1s" max:"1d" doc:"the grid on which backfill reserves nodes"`
	BFWindow              Minutes    `key:"bf_window" default:"1d" doc:"how far ahead backfill plans; a bare number is minutes"`
	BFWindowLinear        model.Time `key:"bf_window_linear" max:"1d" doc:"the step by which the search for a start time widens; 0 doubles it"`
	BFMaxJobTest          int        `key:"bf_max_job_test" default:"500" min:"1" doc:"the jobs that a backfill cycle tests"`
	BFMaxJobUser          int        `key:"bf_max_job_user" min:"0" doc:"the same for each user; 0 is no limit"`
	BFMaxJobPart          int        `key:"bf_max_job_part" min:"0" doc:"the same for each partition"`
	BFMaxJobAssoc         int        `key:"bf_max_job_assoc" min:"0" doc:"the same for each user in each account"`
	BFMaxJobUserPart      int        `key:"bf_max_job_user_part" min:"0" doc:"the same for each user in each partition"`
	BFMaxJobStart         int        `key:"bf_max_job_start" min:"0" doc:"the jobs that a backfill cycle starts; 0 is no limit"`
	BFJobPartCountReserve int        `key:"bf_job_part_count_reserve" min:"0" doc:"the jobs of each partition that may reserve nodes; 0 is no limit"`
	BFNodeSpaceSize       int        `key:"bf_node_space_size" min:"0" doc:"the slices of time that a plan may have; 0 is bf_max_job_test"`
	BFMinAgeReserve       model.Time `key:"bf_min_age_reserve" max:"365d" doc:"how long a job must have waited to reserve nodes"`
	BFMinPrioReserve      int        `key:"bf_min_prio_reserve" min:"0" doc:"the priority that a job needs to reserve nodes"`

	Priority            string  `key:"priority" default:"multifactor" oneof:"basic,multifactor" doc:"PriorityType"`
	WeightAge           int     `key:"weight_age" min:"0" doc:"PriorityWeightAge"`
	WeightFairshare     int     `key:"weight_fairshare" min:"0" doc:"PriorityWeightFairshare"`
	WeightJobSize       int     `key:"weight_job_size" min:"0" doc:"PriorityWeightJobSize"`
	WeightPartition     int     `key:"weight_partition" min:"0" doc:"PriorityWeightPartition"`
	WeightQOS           int     `key:"weight_qos" min:"0" doc:"PriorityWeightQOS"`
	WeightTRES          Weights `key:"weight_tres" doc:"PriorityWeightTRES, as in cpu=1000,gres/gpu=3000"`
	FavorSmall          bool    `key:"favor_small" default:"false" doc:"PriorityFavorSmall"`
	SmallRelativeToTime bool    `key:"small_relative_to_time" default:"false" doc:"the priority flag of that name"`
	NoNormalPart        bool    `key:"no_normal_part" default:"false" doc:"the priority flag of that name"`
	NoNormalQOS         bool    `key:"no_normal_qos" default:"false" doc:"the priority flag of that name"`
	NoNormalTRES        bool    `key:"no_normal_tres" default:"false" doc:"the priority flag of that name"`
	MaxTRES             bool    `key:"max_tres" default:"false" doc:"the priority flag of that name"`
	DecayHalfLife       Minutes `key:"decay_half_life" default:"7d" doc:"PriorityDecayHalfLife; 0 is no decay; a bare number is minutes"`
	CalcPeriod          Minutes `key:"calc_period" default:"5m" doc:"PriorityCalcPeriod; a bare number is minutes"`
	MaxAge              Minutes `key:"max_age" default:"7d" doc:"PriorityMaxAge; a bare number is minutes"`

	Exclusive        bool   `key:"exclusive" default:"false" doc:"every job takes whole nodes, as under select/linear"`
	LLN              bool   `key:"lln" default:"false" doc:"choose the least loaded nodes"`
	DefaultPartition string `key:"default_partition" doc:"whose settings apply to jobs that name no partition"`

	Preempt           string     `key:"preempt" default:"none" oneof:"none,partition_prio,qos" doc:"PreemptType"`
	PreemptMode       string     `key:"preempt_mode" default:"off" oneof:"off,requeue,cancel" doc:"PreemptMode"`
	PreemptExemptTime Minutes    `key:"preempt_exempt_time" doc:"PreemptExemptTime; a bare number is minutes"`
	JobRequeue        bool       `key:"job_requeue" default:"true" doc:"JobRequeue; without it a preempted job is cancelled"`
	RequeueDelay      model.Time `key:"requeue_delay" default:"120s" max:"1d" doc:"how long a requeued job is held"`

	Limits Limits `key:""`

	// The keys of these have a name in them, as in slurm.partition.NAME.tier.
	Partitions map[string]Partition
	QOS        map[string]QOS
	Accounts   map[string]Association
	Users      map[string]Association // by ACCOUNT/USER
}

// Partition is the settings of one partition.
type Partition struct {
	Tier        int     `key:"tier" default:"1" min:"0" doc:"PriorityTier"`
	JobFactor   int     `key:"job_factor" default:"1" min:"0" doc:"PriorityJobFactor"`
	DefaultTime Minutes `key:"default_time" doc:"the time limit of a job that has none"`
	Exclusive   bool    `key:"exclusive" default:"false" doc:"its jobs take whole nodes"`
	LLN         bool    `key:"lln" default:"false" doc:"choose the least loaded nodes"`
	PreemptMode string  `key:"preempt_mode" oneof:"off,requeue,cancel" doc:"what is done to its jobs"`
	QOS         string  `key:"qos" doc:"the QOS whose limits it has"`
	Billing     Weights `key:"billing" doc:"TRESBillingWeights; the default counts CPUs"`
	Limits      Limits  `key:""`
}

// QOS is the settings of one quality of service.
type QOS struct {
	Priority           int     `key:"priority" min:"0" doc:"its part in a job's priority"`
	Preempt            string  `key:"preempt" doc:"the QOS whose jobs it may preempt, with commas"`
	PreemptMode        string  `key:"preempt_mode" oneof:"off,requeue,cancel" doc:"what is done to its jobs"`
	UsageFactor        float64 `key:"usage_factor" default:"1" min:"0" max:"1e9" doc:"scales what its jobs add to usage"`
	OverPartQOS        bool    `key:"over_part_qos" default:"false" doc:"its limits override those of the partition's QOS"`
	PartitionTimeLimit bool    `key:"partition_time_limit" default:"false" doc:"its jobs may exceed the partition's max_time"`
	Limits             Limits  `key:""`
}

// Association is an account, or a user in one.
type Association struct {
	Parent string  `key:"parent" default:"root" doc:"the account above an account"`
	Shares Shares  `key:"shares" default:"1" doc:"its shares among its siblings, or parent"`
	Usage  float64 `key:"usage" min:"0" max:"1e30" doc:"a user's usage at the start, in billing-seconds"`
	Limits Limits  `key:""`
}

// Limits bounds the running jobs of whatever has it. Nil is no limit.
type Limits struct {
	GPUs             *int         `key:"max_gpus" min:"0" doc:"a limit on all running jobs together"`
	CPUs             *int         `key:"max_cpus" min:"0" doc:"a limit on all running jobs together"`
	Memory           *model.Bytes `key:"max_memory" doc:"a limit on all running jobs together"`
	Jobs             *int         `key:"max_jobs" min:"0" doc:"a limit on the number of running jobs"`
	GPUsPerUser      *int         `key:"max_gpus_per_user" min:"0" doc:"a limit on each user's running jobs"`
	CPUsPerUser      *int         `key:"max_cpus_per_user" min:"0" doc:"a limit on each user's running jobs"`
	MemoryPerUser    *model.Bytes `key:"max_memory_per_user" doc:"a limit on each user's running jobs"`
	JobsPerUser      *int         `key:"max_jobs_per_user" min:"0" doc:"a limit on each user's running jobs"`
	GPUsPerAccount   *int         `key:"max_gpus_per_account" min:"0" doc:"a limit on each account's running jobs"`
	CPUsPerAccount   *int         `key:"max_cpus_per_account" min:"0" doc:"a limit on each account's running jobs"`
	MemoryPerAccount *model.Bytes `key:"max_memory_per_account" doc:"a limit on each account's running jobs"`
	JobsPerAccount   *int         `key:"max_jobs_per_account" min:"0" doc:"a limit on each account's running jobs"`
	GPUsPerJob       *int         `key:"max_gpus_per_job" min:"0" doc:"larger jobs are rejected"`
	CPUsPerJob       *int         `key:"max_cpus_per_job" min:"0" doc:"larger jobs are rejected"`
	MemoryPerJob     *model.Bytes `key:"max_memory_per_job" doc:"larger jobs are rejected"`
	NodesPerJob      *int         `key:"max_nodes_per_job" min:"0" doc:"larger jobs are rejected"`
	Time             Minutes      `key:"max_time" doc:"jobs with a longer time limit are rejected; 0 is no limit"`
}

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
			return input.Errorf("%s is not a weight", parse.Quote(item)).Fix("write a list such as cpu=1,mem=0.25G,gres/gpu=2")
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
