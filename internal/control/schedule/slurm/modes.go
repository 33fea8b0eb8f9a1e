package slurm

// SchedulerType says whether jobs may be backfilled.
type SchedulerType string

const (
	backfilling SchedulerType = "backfill"
	builtIn     SchedulerType = "builtin"
)

// PriorityType says how jobs are ranked.
type PriorityType string

const (
	basicPriority PriorityType = "basic"
	multifactor   PriorityType = "multifactor"
)

// PreemptType says who may preempt whom.
type PreemptType string

const (
	preemptNone        PreemptType = "none"
	preemptByPartition PreemptType = "partition_prio"
	preemptByQOS       PreemptType = "qos"
)

// PreemptMode says what is done to a preempted job. It is empty for a partition or QOS that has the cluster's.
type PreemptMode string

const (
	modeOff     PreemptMode = "off"
	modeRequeue PreemptMode = "requeue"
	modeCancel  PreemptMode = "cancel"
)

var preemptModes = spelt(modeOff, modeRequeue, modeCancel)

// OverLimit says which jobs ask for less when they are over a limit on their own.
type OverLimit string

const (
	clampRecorded OverLimit = "clamp_recorded"
	clampAll      OverLimit = "clamp"
	rejectAll     OverLimit = "reject"
)

// spelt returns modes as a setting has them.
func spelt[Mode ~string](modes ...Mode) (words []string) {
	for _, m := range modes {
		words = append(words, string(m))
	}
	return words
}
