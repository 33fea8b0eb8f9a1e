package scenario

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/control/schedule/recorded"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

const recordedPolicy = "recorded"

func hasRecord(j model.Job) bool { return j.Recorded() != nil && !j.Carried() }

func buildRecorded(w *wiring) (engine.Scheduler, error) {
	if !slices.ContainsFunc(w.Jobs, hasRecord) && slices.ContainsFunc(w.Jobs, func(j model.Job) bool { return !j.Carried() }) {
		return nil, input.Errorf("policy recorded needs a workload with real start times, such as sacct's, and with its own submit times").
			At(string(w.Workload.File), 0).Fix("choose another policy")
	}
	if slices.ContainsFunc(w.given, func(s model.Setting) bool { return strings.HasPrefix(s.Key, nodesPrefix) }) {
		w.policyNotef("starts no job before its real time, so more nodes shorten no wait; for a what-if, choose another policy.")
	}
	history := recorded.NewHistory(w.world.Clock(), w.recordedPlacer())
	w.finish = append(w.finish, func(*result.Result) {
		if history.Late > 0 {
			w.Notef("Jobs that found no room at their recorded time (%d) started later: the cluster file has less than the real cluster had, or nodes were oversubscribed.", history.Late)
		}
	})
	return history, nil
}

func (w *wiring) recordedPlacer() *recorded.Placer {
	oracle := w.world.Oracle()
	record := func(j *engine.Job) *model.Recorded { return oracle.Spec(j.Submission()).Recorded() }
	return recorded.NewPlacer(w.cluster, record, w.placer)
}

// wireHistory adds what a record of the real cluster brings to any policy: the
// jobs that were running when it began, its outages, and a check of the waits.
func wireHistory(w *wiring) error {
	// Such jobs come first, though not before all others of their instant.
	opening := w.Jobs
	if i := slices.IndexFunc(opening, func(j model.Job) bool { return j.Submit > w.Jobs[0].Submit }); i >= 0 {
		opening = opening[:i]
	}
	if slices.ContainsFunc(opening, func(j model.Job) bool { return j.Carried() }) {
		w.engine.Stages.PlaceCarried = w.recordedPlacer().Place
	}
	if closed := w.closures(); len(closed) > 0 {
		w.engine.Stages.Begin = append(w.engine.Stages.Begin, func() { closed.begin(w.world) })
	}
	w.finish = append(w.finish, func(res *result.Result) {
		if res.Recorded != nil && !res.Recorded.Agrees {
			res.Recorded.Reasons = w.whyWaitsDiffer(res)
		}
	})
	return nil
}

// closure is a model.Closure with its nodes found.
type closure struct {
	model.Outage
	nodes []*cluster.Node
}

// findClosures returns the outages or the reservations that bear on this run.
func (w *wiring) findClosures(reservations bool) []closure {
	var found []closure
	var byName map[string]*cluster.Node
	for _, c := range w.Nodes.Outages {
		if (c.Reservation != "") != reservations {
			continue
		}
		if !w.Dated && (c.From > 0 || c.To < model.Never) {
			w.Notef("Outages and reservations are left out, because they have dates and the workload does not.")
			continue
		}
		if byName == nil {
			byName = w.cluster.ByName()
		}
		nodes := w.cluster.Nodes
		if c.Nodes != nil {
			nodes = nil
		}
		for _, name := range c.Nodes {
			if n := byName[name]; n != nil {
				nodes = append(nodes, n)
			} else {
				w.Notef("Some outages or reservations name nodes that the cluster does not have.")
			}
		}
		found = append(found, closure{c, nodes})
	}
	return found
}

// closures is the engine.Source that closes nodes and opens them again.
type closures []closure

func (w *wiring) closures() closures {
	if w.policyName == recordedPolicy { // the record already shows their effect
		return nil
	}
	closed := w.findClosures(false)
	if w.policyName == slurmPolicy {
		return closed
	}
	for _, r := range w.findClosures(true) {
		w.policyNotef("does not plan around reservations: one that no job uses is an outage, and the others are ignored.")
		if !slices.ContainsFunc(w.Jobs, func(j model.Job) bool { return j.Owner.Reservation == r.Reservation }) {
			closed = append(closed, r)
		}
	}
	return closed
}

func (all closures) begin(e engine.World) {
	for _, c := range all {
		each := func(do func(*cluster.Node)) func() {
			return func() {
				for _, n := range c.nodes {
					do(n)
				}
				e.Reschedule()
			}
		}
		if c.To > max(c.From, e.Now()) {
			e.At(c.From, engine.Incidental, each(e.Cordon))
			e.At(c.To, engine.WhileJobsWait, each(e.Uncordon))
		}
	}
}

// whyWaitsDiffer lists what this run lacks that the real cluster had.
func (w *wiring) whyWaitsDiffer(res *result.Result) []string {
	var reasons []string
	add := func(holds bool, reason string) {
		if holds {
			reasons = append(reasons, reason)
		}
	}
	isSlurm, cfg := w.policyName == slurmPolicy, &w.Slurm.Config
	fromSacct := slices.ContainsFunc(w.Documents, func(d *model.Document) bool { return d.Scheduler == "Slurm" })
	add(slices.ContainsFunc(w.given, changesTheCluster), "this run changes the policy, the cluster or its settings, and the record is of the cluster as it was")
	add(fromSacct && !isSlurm, "the jobs ran under Slurm, and this run used policy "+w.policyName)
	add(res.Recorded.NotRun > 0, "the cluster file has less than the cluster had, or jobs were placed otherwise than they really were (policy recorded keeps their nodes)")
	add(isSlurm && cfg.WeightFairshare > 0 && len(cfg.Accounts)+len(cfg.Users) == 0, "fair share counts, but no shares were given (workload.shares)")
	add(isSlurm && len(cfg.QOS) == 0, "no QOS limits or priorities were given (slurm.exports)")
	add(len(w.Nodes.Outages) == 0, "no outages or reservations were given")
	add(slices.ContainsFunc(w.Skipped, func(s model.Skip) bool { return !s.Redundant }), "jobs that were skipped also queued, and took turns or room")
	return append(reasons, "the record may lack some users' jobs, or what jobs asked for (named nodes, features, licences, holds)")
}

func changesTheCluster(s model.Setting) bool {
	for _, prefix := range []string{"policy", "placement", "autoscaler", "faults.", nodesPrefix, "slurm.", "kubernetes."} {
		if strings.HasPrefix(s.Key, prefix) {
			return s.Key != "slurm.exports" && s.Key != "slurm.timings"
		}
	}
	return false
}

// carriedInto returns what is left at an instant of the jobs before it that are
// known to have held nodes, followed by the later jobs.
func carriedInto(at model.Time, earlier, later []model.Job) []model.Job {
	var kept []model.Job
	for _, j := range earlier {
		if r := j.Recorded(); r != nil && len(r.Nodes) > 0 && j.OpenAt(at) {
			kept = append(kept, j)
		}
	}
	if kept == nil {
		return later
	}
	return append(kept, later...)
}

// rewriteRequests gives the setup its own jobs if change alters any request.
func (w *Setup) rewriteRequests(change func(r model.Request, queue string) (model.Request, bool)) {
	type asked struct {
		request *model.Request
		queue   string
	}
	if w.trials != nil {
		if r, ok := change(*w.trials.Request, w.trials.Owner.Queue); ok {
			w.trials = new(*w.trials)
			w.trials.Request = &r
		}
	}
	var shared model.Requests
	changed, copied := map[asked]*model.Request{}, false
	for i, j := range w.Jobs {
		key := asked{j.Request, j.Owner.Queue}
		if changed[key] == nil {
			changed[key] = j.Request
			if r, ok := change(*j.Request, key.queue); ok {
				changed[key] = shared.Intern(r)
			}
		}
		if r := changed[key]; r != j.Request {
			if !copied {
				w.Jobs, copied = slices.Clone(w.Jobs), true
			}
			w.Jobs[i].Request = r
		}
	}
}
