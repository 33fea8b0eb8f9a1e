package slurm

import (
	"fmt"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// measure is a thing that a limit counts.
type measure uint8

const (
	gpus measure = iota
	cpus
	memory
	jobs
	nodes
)

func (m measure) String() string { return [...]string{"gpus", "cpus", "memory", "jobs", "nodes"}[m] }

// of returns a job's size, in the units of model.Amount or in bytes.
func (m measure) of(j *engine.Job) int64 {
	switch shape := j.Class().Shape(); m {
	case gpus:
		return int64(shape.Sum.GPU)
	case cpus:
		return int64(shape.Sum.CPU)
	case memory:
		return int64(shape.Sum.Memory)
	case nodes:
		if shape.Request.Strategy == model.StrictSpread {
			return int64(shape.Size) * int64(model.One)
		}
	}
	return int64(model.One)
}

// quota is one limit on one group of jobs.
type quota struct {
	key        string // the setting that makes it
	measure    measure
	most, used int64
}

type quotaKey struct{ key, holder string }

// limit is one field of Limits that is set.
type limit struct {
	scope   string // the suffix of its key
	measure measure
	most    int64
}

func (l *Limits) list() (list []limit) {
	for _, group := range []struct {
		scope             string
		gpus, cpus, count *int
		memory            *model.Bytes
	}{
		{"", l.GPUs, l.CPUs, l.Jobs, l.Memory},
		{"_per_user", l.GPUsPerUser, l.CPUsPerUser, l.JobsPerUser, l.MemoryPerUser},
		{"_per_account", l.GPUsPerAccount, l.CPUsPerAccount, l.JobsPerAccount, l.MemoryPerAccount},
		{"_per_job", l.GPUsPerJob, l.CPUsPerJob, l.NodesPerJob, l.MemoryPerJob},
	} {
		for m, n := range []*int{gpus: group.gpus, cpus: group.cpus, jobs: group.count} {
			if m := measure(m); n != nil {
				if m == jobs && group.scope == "_per_job" {
					m = nodes
				}
				list = append(list, limit{group.scope, m, int64(min(*n, 1<<40)) * int64(model.One)})
			}
		}
		if group.memory != nil {
			list = append(list, limit{group.scope, memory, int64(*group.memory)})
		}
	}
	return list
}

// addLimits gives a class its quotas. Where the partition's QOS, the job's QOS
// and the associations set the same limit, the first of those decides.
func (s *Scheduler) addLimits(own *owner, o *model.Owner) {
	decided := map[string]bool{}
	apply := func(prefix string, limits Limits, yields, decides bool) {
		if t := model.Time(limits.Time); t > 0 && (!yields || !decided["time"]) {
			decided["time"] = decided["time"] || decides
			if own.maxTime == 0 || t < own.maxTime {
				own.maxTime, own.maxTimeOf = t, prefix+"max_time"
			}
		}
		for _, l := range limits.list() {
			field := "max_" + l.measure.String() + l.scope
			if yields && decided[field] {
				continue
			}
			decided[field] = decided[field] || decides
			key := quotaKey{prefix + field, map[string]string{"_per_user": o.User, "_per_account": o.Account}[l.scope]}
			if s.quotas[key] == nil {
				s.quotas[key] = &quota{key: key.key, measure: l.measure, most: l.most}
			}
			own.perJob = append(own.perJob, s.quotas[key])
			if l.scope != "_per_job" {
				own.quotas = append(own.quotas, s.quotas[key])
			}
		}
	}
	partitionLimits := own.partition.Limits
	if own.qos.PartitionTimeLimit {
		partitionLimits.Time = 0
	}
	apply("slurm.", s.cfg.Limits, false, false)
	apply("slurm.partition."+own.partition.name+".", partitionLimits, false, false)
	order := []string{own.partition.QOS, own.qosName}
	if own.qos.OverPartQOS {
		order[0], order[1] = order[1], order[0]
	}
	for _, name := range order {
		apply("slurm.qos."+name+".", s.cfg.QOS[name].Limits, true, true)
	}
	apply("slurm.user."+own.share.name+".", s.cfg.Users[own.share.name].Limits, true, false)
	for account := own.share.account; account != nil; account = account.account {
		apply("slurm.account."+account.name+".", s.cfg.Accounts[account.name].Limits, true, false)
	}
}

// neverAllowed names a limit that the job is over on its own, or returns "".
func (w *waiter) neverAllowed() string {
	if w.maxTime > 0 && w.job.TimeLimit() > w.maxTime {
		return fmt.Sprintf("its time limit is above %s, which is %v", w.maxTimeOf, w.maxTime)
	}
	for _, q := range w.perJob {
		if q.measure.of(w.job) > q.most {
			return "it is over the limit " + q.key + " on its own"
		}
	}
	return ""
}

func (own *owner) count(j *engine.Job, sign int64) {
	for _, q := range own.quotas {
		q.used += sign * q.measure.of(j)
	}
}

// obstacle returns why a job may not run even if there is room, if there is a reason.
func (w *waiter) obstacle(now model.Time) (engine.Reason, bool) {
	if now < w.notBefore && w.reservation != nil {
		return engine.Reason{Cause: model.Reserved, Detail: "its reservation has not begun"}, true
	}
	if now < w.notBefore {
		return engine.Reason{Cause: model.NextRound, Detail: "a requeued job is held for a while"}, true
	}
	for _, q := range w.quotas {
		if q.used+q.measure.of(w.job) > q.most {
			return engine.Reason{Cause: model.Limit, Detail: q.key}, true
		}
	}
	return engine.Reason{}, false
}

// mayRun reports whether a job waits and is neither held nor over a limit.
func (s *Scheduler) mayRun(w *waiter, now model.Time) bool {
	if !w.waiting() {
		return false
	}
	_, obstructed := w.obstacle(now)
	return !obstructed
}
