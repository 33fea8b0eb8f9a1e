package recorded

import (
	"slices"
	"strings"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/doubt"
	"github.com/rehearse/rehearse/internal/control/evidence"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// Part adds what a record of the real cluster brings to any policy: the jobs that
// were running when it began, and reasons why the waits differ.
var Part = &control.Part{Build: func(w *control.Wiring) error {
	if opensWithCarriedJobs(w.Jobs) {
		w.Engine.Stages.PlaceCarried = newPlacer(w.Cluster, w.Record, w.Placer).place
	}
	w.OnResult(func(res *result.Result) {
		if res.Recorded == nil {
			return
		}
		res.Recorded.Changed = slices.ContainsFunc(w.Values.Given, func(e config.Entry) bool { return isChange(w, e) })
		if !res.Recorded.Agrees {
			res.Recorded.Reasons = whyWaitsDiffer(w, res)
		}
	})
	return nil
}}

// opensWithCarriedJobs looks only at the first instant, at which all such jobs are submitted.
func opensWithCarriedJobs(jobs []model.Job) bool {
	for i := 0; i < len(jobs) && jobs[i].Submit == jobs[0].Submit; i++ {
		if jobs[i].Carried() {
			return true
		}
	}
	return false
}

// whyWaitsDiffer lists what this run changes or lacks, and what the record itself shows.
func whyWaitsDiffer(w *control.Wiring, res *result.Result) (reasons []string) {
	add := func(holds bool, reason string) {
		if holds && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	add(res.Recorded.Changed,
		"this run changes the cluster or its settings, and the record is of the cluster as it was")
	for _, from := range w.Origins() {
		add(from.Scheduler != "" && from.Scheduler != w.Policy.StandsFor && !w.ReplaysRecord,
			"the jobs ran under "+from.Scheduler+", and this run used policy "+w.Policy.Name)
	}
	add(res.Recorded.NotRun > 0, "the cluster file has less than the cluster had, "+
		"or jobs were placed otherwise than they really were (policy recorded keeps their nodes)")
	if _, simulated, recorded := res.Recorded.Judged(); simulated < recorded {
		reasons = append(reasons, evidence.Recorded(&w.Inputs).Describe()...)
	}
	reasons = append(reasons, w.Lacks...)
	add(slices.ContainsFunc(w.Skipped, func(s model.Skip) bool { return !s.Redundant }),
		"jobs that were skipped also queued, and took turns or room")
	add(len(reasons) == 0, "the real scheduler's rules may differ from those of policy "+w.Policy.Name+
		", or the record may lack some jobs or what they asked for")
	return reasons
}

// moneyFields are those of a node that a file such as slurm.conf cannot give, and that only a bill needs.
var moneyFields = []string{"price", "purchase_price", "life", "running_cost"}

// isChange reports whether a setting makes the run a what-if. The policy is judged apart. A value that an
// input file gives too is no change, and nor is one in a calibrated scenario's file, which describes the site.
func isChange(w *control.Wiring, e config.Entry) bool {
	calibrated := func(other config.Entry) bool { return other.Key == doubt.RecordedKey && other.File == e.File }
	if e.File != "" && slices.ContainsFunc(w.Values.Given, calibrated) {
		return false
	}
	if e.Family == assemble.NodesKey && slices.Contains(moneyFields, e.Field) {
		return false
	}
	if e.In(&assemble.DemandSettings{}) && strings.HasSuffix(e.Key, ".demand") {
		return w.Added+w.LeftOut > 0
	}
	restated := slices.ContainsFunc(w.Values.Implied, func(implied config.Entry) bool {
		return implied.Canonical() == e.Canonical() && implied.Value == e.Value
	})
	return !restated && e.Key != "policy" && !e.Passive && !e.In(&assemble.Settings{}) && w.WhyIdle(e) == ""
}
