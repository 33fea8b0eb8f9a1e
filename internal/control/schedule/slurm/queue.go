package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/admit"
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
	lane          *lane // nil unless preemption goes by QOS
	preemptMode   PreemptMode
	exempt, grace model.Time // how long its jobs run before they may be preempted, and after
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
	}
	if qos, ok := s.cfg.QOS[own.qosName]; ok {
		own.qos, own.preemptees = qos, preemptees(qos)
	}
	s.addPreemption(own)
	s.addLimits(own, o)
	s.owners[o] = own
	return own
}

// waiter is a job in the queue.
type waiter struct {
	*owner
	job           *engine.Job
	ref           engine.Ref
	class         *class
	array         *array     // nil if it is no task
	again         bool       // it has been requeued
	submitted     model.Time // what breaks a tie in priority
	since         model.Time // when it began to age
	preemptsAgain model.Time // not before then
	notBefore     model.Time
	limit         model.Time // what backfill plans with
	base          float64    // the part of its priority that never changes
	priority      int64
	reservation   *reservation
	index         engine.Index
	permit        *admit.Permit
	permitChanged func()
}

// gone reports whether the job has started or been dropped since it was queued.
func (w *waiter) gone() bool { return !w.ref.Current() }

// qosOrder returns the QOS of the partition and of the jobs, with the one that prevails first.
func (own *owner) qosOrder() []string {
	if own.qos.OverPartQOS {
		return []string{own.qosName, own.partition.QOS}
	}
	return []string{own.partition.QOS, own.qosName}
}

// limitOf returns how long Slurm expects a job to run.
func (s *Scheduler) limitOf(own *owner, j *engine.Job) model.Time {
	const unlimited = 365 * model.Day
	switch {
	case j.Unlimited():
		return cmp.Or(own.maxTime, unlimited)
	case j.TimeLimit() > 0 && j.Preemptions() > 0: // a carried job's limit is only what its first run had left
		return j.TimeLimit() + s.ranBefore(j)
	}
	return cmp.Or(j.TimeLimit(), model.Time(own.partition.DefaultTime), own.maxTime, unlimited)
}

// insert puts a job that has begun to wait in its place in the queue.
func (s *Scheduler) insert(w *waiter, now model.Time) {
	j := w.job
	w.class = s.classOf(j.Class())
	w.index = j.Index()
	s.date(w, now)
	if name := j.Owner().Reservation; name != "" {
		w.reservation = s.reservationOf(name, now)
	}
	if w.reservation != nil && !w.reservation.Flexible {
		w.notBefore = max(w.notBefore, w.reservation.From)
	}
	w.limit = s.limitOf(w.owner, j)
	w.base = s.basePriority(w)
	w.priority = s.priorityAt(w, now)
	s.enqueue(w)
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
		if s.cfg.Priority != basicPriority { // which gives a job its place for good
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
