package slurm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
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
		if takesShares(shape.Parts[0].Need) {
			return 0
		}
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

// takesShares reports whether a need is for shards or MPS, which Slurm does not count as GPUs.
func takesShares(need *cluster.Need) bool {
	return slices.ContainsFunc(need.Named, model.Named.CountsShares)
}

// quota is one limit on one group of jobs.
type quota struct {
	key        string // the setting that makes it
	measure    measure
	gpuModel   string // in lower case, if only GPUs of one type count
	most, used int64
}

type quotaKey struct{ key, gpuModel, holder string }

// asked returns how much of the quota a waiting job needs. A limit on one type of
// GPU stops only the jobs that ask for it by name, as in Slurm.
func (q *quota) asked(j *engine.Job) (sum int64) {
	if q.gpuModel == "" {
		return q.measure.of(j)
	}
	for _, part := range j.Class().Shape().Parts {
		sum += int64(q.askedByName(j, part.Need)) * int64(part.Count)
	}
	return sum
}

// askedByName returns how many of the GPUs in one of a job's bundles must be of the quota's type.
func (q *quota) askedByName(j *engine.Job, need *cluster.Need) model.Amount {
	models := j.Request().Models
	switch {
	case takesShares(need):
		return 0
	case slices.ContainsFunc(need.Named, model.Named.CountsModel):
		return need.NamedAmount(model.ModelPrefix + q.gpuModel)
	case len(models) == 1 && strings.EqualFold(models[0], q.gpuModel):
		return need.GPU
	}
	return 0
}

// held returns how much of the quota a job takes on its nodes, whatever type of GPU it asked for.
// On a node with several types, only the GPUs that it asked for by name are known to be of one.
func (q *quota) held(j *engine.Job, c *cluster.Cluster) (sum int64) {
	if q.gpuModel == "" {
		return q.measure.of(j)
	}
	for _, slot := range j.Slots() {
		each := q.askedByName(j, slot.Need)
		if strings.EqualFold(c.Nodes[slot.Node].Group.GPUModel, q.gpuModel) && !takesShares(slot.Need) {
			each = slot.Need.GPU
		}
		sum += int64(each) * int64(slot.Count)
	}
	return sum
}

// limit is one field of Limits. Its key is max_, its measure and its scope.
type limit struct {
	measure measure
	scope   string
	most    *int64 // nil if it is not set
}

func count(n *int) *int64 {
	if n == nil {
		return nil
	}
	return new(int64(min(*n, 1<<40)) * int64(model.One))
}

func (l *Limits) list() []limit {
	return []limit{
		{gpus, "", count(l.GPUs)}, {cpus, "", count(l.CPUs)},
		{jobs, "", count(l.Jobs)}, {memory, "", (*int64)(l.Memory)},
		{gpus, perUser, count(l.GPUsPerUser)}, {cpus, perUser, count(l.CPUsPerUser)},
		{jobs, perUser, count(l.JobsPerUser)}, {memory, perUser, (*int64)(l.MemoryPerUser)},
		{gpus, perAccount, count(l.GPUsPerAccount)}, {cpus, perAccount, count(l.CPUsPerAccount)},
		{jobs, perAccount, count(l.JobsPerAccount)}, {memory, perAccount, (*int64)(l.MemoryPerAccount)},
		{gpus, perJob, count(l.GPUsPerJob)}, {cpus, perJob, count(l.CPUsPerJob)},
		{nodes, perJob, count(l.NodesPerJob)}, {memory, perJob, (*int64)(l.MemoryPerJob)},
	}
}

// typedLimit is a limit, and the type of GPU that it is on if it is on only one.
type typedLimit struct {
	limit
	gpuModel string
}

// set lists the limits that are set.
func (l *Limits) set() (all []typedLimit) {
	for _, plain := range l.list() {
		if plain.most != nil {
			all = append(all, typedLimit{limit: plain})
		}
	}
	scopes := []string{"", perUser, perAccount, perJob}
	for i, text := range []GPUCounts{l.ByType, l.ByTypePerUser, l.ByTypePerAccount, l.ByTypePerJob} {
		counts, _ := text.byModel() // it was checked when it was set
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			all = append(all, typedLimit{limit{gpus, scopes[i], count(new(counts[name]))}, name})
		}
	}
	return all
}

func (l typedLimit) field() string {
	if l.gpuModel != "" {
		return "max_gpus_by_type" + l.scope
	}
	return "max_" + l.measure.String() + l.scope
}

// The scopes of a limit, beside all jobs together.
const perUser, perAccount, perJob = "_per_user", "_per_account", "_per_job"

// addLimits gives an owner its quotas. Where the partition's QOS, the job's QOS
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
		for _, l := range limits.set() {
			kind := l.field() + "=" + l.gpuModel
			if yields && decided[kind] {
				continue
			}
			decided[kind] = decided[kind] || decides
			holder := map[string]string{perUser: o.User, perAccount: o.Account}[l.scope]
			key := quotaKey{prefix + l.field(), l.gpuModel, holder}
			if s.quotas[key] == nil {
				s.quotas[key] = &quota{key: key.key, measure: l.measure, gpuModel: l.gpuModel, most: *l.most}
			}
			own.perJob = append(own.perJob, s.quotas[key])
			if l.scope != perJob {
				own.quotas = append(own.quotas, s.quotas[key])
			}
		}
	}
	partitionLimits := own.partition.Limits
	if own.qos.PartitionTimeLimit {
		partitionLimits.Time = 0
	}
	apply("slurm.", s.cfg.Limits, false, false)
	apply("slurm.partition."+own.partitionName+".", partitionLimits, false, false)
	for _, name := range own.qosOrder() {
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
		if q.asked(w.job) > q.most {
			return "it is over the limit " + q.key + " on its own"
		}
	}
	return ""
}

// count adds a job that has started to its owner's quotas, or takes off one that has stopped.
func (own *owner) count(j *engine.Job, c *cluster.Cluster, sign int64) {
	for _, q := range own.quotas {
		q.used += sign * q.held(j, c)
	}
}

// suppose counts a waiting job as if it ran, or takes that back.
func (w *waiter) suppose(sign int64) {
	for _, q := range w.quotas {
		q.used += sign * q.asked(w.job)
	}
	w.permit.Count(model.Amount(sign))
}

// obstacle returns why a job may not run even if there is room, if there is a reason.
func (w *waiter) obstacle(now model.Time) (engine.Reason, bool) {
	if now < w.notBefore && w.reservation != nil && now < w.reservation.From {
		return engine.Reason{Cause: model.Reserved, Detail: "its reservation has not begun"}, true
	}
	if now < w.notBefore {
		return engine.Reason{Cause: model.Limit, Detail: "a requeued job is held for a while"}, true
	}
	if w.array.full() {
		return engine.Reason{Cause: model.Limit, Detail: "its array's throttle"}, true
	}
	for _, q := range w.quotas {
		if asked := q.asked(w.job); asked > 0 && q.used+asked > q.most {
			return engine.Reason{Cause: model.Limit, Detail: q.key}, true
		}
	}
	return w.permit.Obstacle(w.permitChanged)
}

// mayRun reports whether a job waits and is neither held nor over a limit.
func (w *waiter) mayRun(now model.Time) bool {
	if w.gone() {
		return false
	}
	_, obstructed := w.obstacle(now)
	return !obstructed
}
