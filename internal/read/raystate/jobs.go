package raystate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/internal/read/collect"
)

// work is a task, an actor or a placement group on its way to being a job. Its life has no end if it had none
// by the end of the record, and no start either if it was still waiting.
type work struct {
	name string
	demand
	life
	nodes   []id // of a group; other work has its one in demand
	earlier []model.Run
	outcome model.FinalState
	// carried work was running before the record begins.
	carried bool
	// guessed is set if its end is only that of the last thing that it did.
	guessed bool
}

const holdsNoResources = "a task or an actor that holds no resources"

// addJobs turns all that was read into the workload.
func (e *Exports) addJobs() error {
	attempts := slices.SortedFunc(maps.Values(e.attempts), func(a, b *attempt) int {
		return cmp.Or(cmp.Compare(a.task, b.task), a.number-b.number)
	})
	all := e.inGroups(append(e.taskWork(attempts), e.actorWork(attempts)...))
	all = slices.DeleteFunc(all, func(w *work) bool {
		idle := holdsNothing(w.request)
		if idle {
			e.jobs.SkipRedundant(holdsNoResources, 0)
		}
		return idle
	})
	var begin model.Time
	for _, w := range all {
		begin = earlier(begin, earlier(w.asked, w.start))
	}
	begin = cmp.Or(begin, e.opened, e.until)
	if e.until-begin > 20*model.Year {
		return input.Errorf("the times span more than 20 years, so some are not in milliseconds as Ray's are").
			Fix("give the export as Ray wrote it")
	}
	for _, w := range all {
		if w.carried {
			w.start = begin
		}
		w.asked = cmp.Or(earlier(w.asked, w.start), e.until)
	}
	slices.SortStableFunc(all, func(a, b *work) int { return cmp.Compare(a.asked, b.asked) })
	e.jobs.Dated = e.until > 0
	for i, w := range all {
		if err := e.jobs.Add(e.job(w), i); err != nil {
			return err
		}
	}
	e.noteWork(all)
	return nil
}

func (e *Exports) job(w *work) model.Job {
	job := model.Job{ID: w.name, Submit: w.asked, Request: w.request}
	job.Owner = e.jobs.Owner(model.Owner{Account: string(w.job)})
	if e.until == 0 { // a list of actors, with nothing that has a time
		job.Duration = model.Never
		return job
	}
	r := &model.Recorded{Start: w.start, Nodes: names(append(w.nodes, w.node)...), Carried: w.carried}
	job.Extra = &model.Extra{Recorded: r, FinalState: model.Unfinished}
	switch {
	case w.start > 0 && w.end > 0:
		job.Duration, job.Extra.FinalState = max(0, w.end-w.start), w.outcome
	case w.start > 0:
		job.Duration, r.Fate = max(0, e.until-w.start), model.StillRunning
	case w.end > 0:
		*r = model.Recorded{Start: model.Never, Fate: model.CancelledInQueue}
		job.Extra.Cancelled = max(w.end, w.asked)
	default:
		*r = model.Recorded{Start: e.until, Fate: model.StillPending}
	}
	r.Earlier = collect.InTurn(w.earlier, job.Submit, r.Start)
	return job
}

// names returns the names that known nodes have in the cluster.
func names(nodes ...id) (all []string) {
	for _, node := range nodes {
		if node != "" {
			all = append(all, string(node))
		}
	}
	return all
}
