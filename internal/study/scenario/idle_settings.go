package scenario

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/control/schedule/slurm"
)

// readBy is settings that only one part of a run reads. A setting that nothing
// reads is noted, since varying it would seem to show that it does not matter.
type readBy struct {
	prefixes string // of keys, separated by spaces; a node's fields are nodes.*.FIELD
	present  func(*wiring) bool
	without  string // ends "KEY has no effect"
}

func underPolicy(prefixes string, names ...string) readBy {
	return readBy{prefixes, func(w *wiring) bool { return slices.Contains(names, w.policyName) }, "except under policy " + strings.Join(names, " or ")}
}

// readers is searched in order, and the first absent one is blamed.
var readers = []readBy{
	underPolicy("tiresias.", "tiresias"),
	underPolicy("preemption.", "srtf", "tiresias"),
	underPolicy("elasticflow.joint_admission elasticflow.overheads", "elasticflow"),
	underPolicy("elasticflow. workload.throughputs", "elasticflow", "edf"),
	underPolicy("rp.", "rp"),
	underPolicy("hops.", "hops"),
	underPolicy("kubernetes.scoring kubernetes.preemption", "kubernetes"),
	underPolicy("slurm. workload.shares nodes.*.weight", slurmPolicy),
	{"kubernetes.gpu_weight", func(w *wiring) bool { return strings.HasSuffix(w.placementName, "-allocated") }, "except under placement least-allocated or most-allocated"},
	{"drr.", func(w *wiring) bool { return w.placementName == "drr" }, "except under placement drr"},
	{"slurm.bf_", func(w *wiring) bool { return w.Slurm.Config.Scheduler == "backfill" }, "unless slurm.scheduler is backfill"},
	{"slurm.weight_ slurm.decay_half_life slurm.calc_period slurm.max_age slurm.favor_small",
		func(w *wiring) bool { return w.Slurm.Config.Priority != "basic" }, "unless slurm.priority is multifactor"},
	{"slurm.preempt_", func(w *wiring) bool { return w.Slurm.Config.Preempt != "none" }, "unless slurm.preempt is set"},
	{"rescheduler.", (*wiring).reschedules, "unless rescheduler is true"},
	{"autoscaler. run.until nodes.*.startup_delay nodes.*.idle_timeout nodes.*.sold_out nodes.*.reported_memory",
		func(w *wiring) bool { return w.controller != nil }, "with no autoscaler"},
	{"faults.checkpoint faults.retries faults.repair",
		func(w *wiring) bool { return w.Faults.ReclaimRate+w.Faults.FailureRate > 0 }, "unless faults.failure_rate or faults.reclaim_rate is set"},
}

// alwaysRead is the keys under those prefixes that choose a part or add to the cluster.
var alwaysRead = []string{"autoscaler.name", "rescheduler.enabled", "slurm.exports", "slurm.exclusive"}

func (r readBy) covers(key string) bool {
	if _, field, ok := splitNodeKey(key); ok {
		key = nodesPrefix + "*." + field
	}
	return !slices.Contains(alwaysRead, key) &&
		slices.ContainsFunc(strings.Fields(r.prefixes), func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func noteIdleSettings(w *wiring) error {
	for _, g := range w.given {
		if i := slices.IndexFunc(readers, func(r readBy) bool { return r.covers(g.Key) && !r.present(w) }); i >= 0 {
			w.Notef("%s has no effect %s.", g.Key, readers[i].without)
		}
	}
	if w.policyName != slurmPolicy && w.policyName != recordedPolicy && hasLimits(&w.Slurm.Config) {
		w.policyNotef("ignores Slurm's limits.")
	}
	return nil
}

func hasLimits(cfg *slurm.Config) bool {
	all := []slurm.Limits{cfg.Limits}
	for _, p := range cfg.Partitions {
		all = append(all, p.Limits)
	}
	for _, q := range cfg.QOS {
		all = append(all, q.Limits)
	}
	for _, associations := range []map[string]slurm.Association{cfg.Accounts, cfg.Users} {
		for _, a := range associations {
			all = append(all, a.Limits)
		}
	}
	// A longest time only rejects jobs, which a record of jobs that ran does not hold.
	return slices.ContainsFunc(all, func(l slurm.Limits) bool { return l != slurm.Limits{Time: l.Time} })
}

// noteIdleInPacking notes the settings that need a clock or a queue.
func (w *wiring) noteIdleInPacking() {
	read := readBy{prefixes: "cluster workload seed placement nodes. drr.weights kubernetes.gpu_weight"}
	for _, g := range w.given {
		switch {
		case g.Key == "policy":
			w.Notef("Packing has no queue, so the policy only chooses the placement.")
		case !read.covers(g.Key) && g.Key != "slurm.exports":
			w.Notef("%s has no effect on packing, which has no clock.", g.Key)
		}
	}
}
