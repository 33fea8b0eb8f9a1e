package recorded

import (
	"slices"

	"github.com/rehearse/rehearse/internal/assemble"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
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
		if res.Recorded != nil && !res.Recorded.Agrees {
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

// whyWaitsDiffer lists what this run lacks that the real cluster had.
func whyWaitsDiffer(w *control.Wiring, res *result.Result) (reasons []string) {
	add := func(holds bool, reason string) {
		if holds && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	isChange := func(e config.Entry) bool { return !e.Passive && !e.In(&assemble.Settings{}) && w.WhyIdle(e) == "" }
	add(slices.ContainsFunc(w.Values.Given, isChange),
		"this run changes the policy, the cluster or its settings, and the record is of the cluster as it was")
	for _, doc := range w.Documents {
		add(doc.Scheduler != "" && doc.Scheduler != w.Policy.StandsFor,
			"the jobs ran under "+doc.Scheduler+", and this run used policy "+w.Policy.Name)
	}
	add(res.Recorded.NotRun > 0, "the cluster file has less than the cluster had, "+
		"or jobs were placed otherwise than they really were (policy recorded keeps their nodes)")
	reasons = append(reasons, w.Lacks...)
	add(len(w.Nodes.Outages) == 0, "no outages or reservations were given")
	add(slices.ContainsFunc(w.Skipped, func(s model.Skip) bool { return !s.Redundant }),
		"jobs that were skipped also queued, and took turns or room")
	return append(reasons,
		"the record may lack some users' jobs, or what jobs asked for (named nodes, features, licences, holds)")
}
