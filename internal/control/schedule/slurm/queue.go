package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// owner is what follows from a model.Owner: its partition, QOS and association.
type owner struct {
	partition     Partition
	partitionName string
	qosName       string
	qos           QOS
	share         *share
	rank          int // orders owners before priority does
	preemptMode   string
	preemptees    []string
	quotas        []*quota // on its running jobs
	perJob        []*quota // that each job must meet on its own
	cycleLimits   []cycleLimit
	maxTime       model.Time    // 0 for none
	maxTimeOf     string        // the setting that gives maxTime
	running       []*engine.Job // kept only where jobs may be preempted
}

// PartitionOf returns the name and settings of the partition that serves a queue.
func (c *Config) PartitionOf(queue string) (string, Partition) {
	name := cmp.Or(queue, c.DefaultPartition)
	if p, ok := c.Partitions[name]; ok {
		return name, p
	}
	return name, Partition{Tier: 1, JobFactor: 1}
}

func (s *Scheduler) ownerOf(o *model.Owner) *owner {
	if own := s.owners[o]; own != nil {
		return own
	}
	name, settings := s.cfg.PartitionOf(o.Queue)
	own := &owner{
		partition: settings, partitionName: name, share: s.tree.user(o.Account, o.User),
		qosName: cmp.Or(o.QOS, "normal"), qos: QOS{UsageFactor: 1}, cycleLimits: s.cfg.cycleLimits(o, name),
		rank: settings.Tier, preemptMode: cmp.Or(settings.PreemptMode, s.cfg.PreemptMode),
	}
	if qos, ok := s.cfg.QOS[own.qosName]; ok {
		own.qos, own.preemptees = qos, preemptees(qos)
	}
	if s.cfg.Preempt == "qos" {
		const aboveAnyTier = 1 << 20
		own.rank += s.qosRanks[own.qosName] * aboveAnyTier
		own.preemptMode = cmp.Or(own.qos.PreemptMode, s.cfg.PreemptMode)
	}
	s.addLimits(own, o)
	s.owners[o] = own
	return own
}

// waiter is a job in the queue.
type waiter struct {
	*owner
	job         *engine.Job
	ref         engine.Ref
	class       *class
	array       *array     // nil if it is no task
	again       bool       // it has been requeued
	submitted   model.Time // what breaks a tie in priority
	since       model.Time // when it began to age
	notBefore   model.Time
	limit       model.Time // what backfill plans with
	base        float64    // the part of its priority that never changes
	priority    int64
	reservation *reservation
	index       engine.Index
}

// gone reports whether the job has started or been dropped since it was queued.
func (w *waiter) gone() bool { return !w.ref.Current() }

// before is Slurm's order: reservations, then tiers, then priority, then submission.
func before(a, b *waiter) int {
	switch {
	case a.reservation != nil && b.reservation == nil:
		return -1
	case a.reservation == nil && b.reservation != nil:
		return 1
	case a.rank != b.rank:
		return cmp.Compare(b.rank, a.rank)
	case a.priority != b.priority:
		return cmp.Compare(b.priority, a.priority)
	case a.submitted != b.submitted:
		return cmp.Compare(a.submitted, b.submitted)
	}
	return cmp.Compare(a.index, b.index)
}

// limitOf returns how long Slurm expects a job to run.
func (own *owner) limitOf(j *engine.Job) model.Time {
	const unlimited = 365 * model.Day
	if j.Unlimited() {
		return cmp.Or(own.maxTime, unlimited)
	}
	return cmp.Or(j.TimeLimit(), model.Time(own.partition.DefaultTime), own.maxTime, unlimited)
}

// insert puts a job that has begun to wait in its place in the queue.
func (s *Scheduler) insert(w *waiter, now model.Time) {
	j := w.job
	w.class = s.classOf(j.Class())
	w.index = j.Index()
	s.date(w, now)
	if j.Class().Oldest() == j {
		w.class.verdict = engine.Reason{} // no cycle has seen it yet
	}
	if name := j.Owner().Reservation; name != "" {
		w.reservation = s.reservationOf(name, now)
	}
	if w.reservation != nil {
		w.notBefore = max(w.notBefore, w.reservation.From)
	}
	w.limit = w.limitOf(j)
	w.base = s.basePriority(w)
	w.priority = s.priorityAt(w, now)
	i, _ := slices.BinarySearchFunc(s.queue, w, before)
	s.queue = slices.Insert(s.queue, i, w)
	s.testsAll = s.testsAll && w.notBefore == 0 && len(w.quotas)+len(w.cycleLimits) == 0 && w.array == nil
}

// date sets when a job counts as submitted, when it begins to age and how long it is held.
func (s *Scheduler) date(w *waiter, now model.Time) {
	j := w.job
	w.submitted, w.since = j.Submit(), now
	switch {
	case w.again:
		w.notBefore = now + s.cfg.RequeueDelay
		w.since = w.notBefore
		s.timers.At(w.notBefore, engine.WhileJobsWait, s.disturb)
		if s.cfg.Priority != "basic" { // which gives a job its place for good
			w.submitted = now
		}
	case j.Aged() > 0:
		w.since = j.Eligible() - j.Aged()
	}
	if w.sharesRecord() {
		w.array.since = min(w.array.since, w.since)
		w.since = w.array.since
	}
}

// compact drops the jobs that have left the queue. They are near its head, so
// the jobs before them move back and the long tail stays where it is.
func (s *Scheduler) compact() {
	s.fresh = slices.DeleteFunc(s.fresh, (*waiter).gone)
	gone, end := len(s.queue)+len(s.fresh)-s.timers.Waiting(), 0
	for ; gone > 0 && end < len(s.queue); end++ {
		if s.queue[end].gone() {
			gone--
		}
	}
	kept := slices.DeleteFunc(s.queue[:end], (*waiter).gone)
	s.queue = s.queue[end-len(kept):]
	copy(s.queue, kept)
}
