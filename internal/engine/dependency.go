package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// dependencies links jobs through barriers: one for each id that is waited for,
// and one for each list of ids. So a thousand jobs that wait for another thousand
// cost two thousand links, and not a million.
type dependencies struct {
	byID    map[string]*barrier
	started map[string]*barrier // for the ids whose start is waited for
	blocked map[Index]bool      // the dependent jobs that are neither released nor dropped
}

// barrier opens when all that it waits for has completed.
type barrier struct {
	unmet  int
	broken bool // something that it waits for will never complete
	// tolerant is set if what will never complete counts as if it had.
	tolerant bool
	// These wait for it in turn.
	lists []*barrier
	jobs  []Index
}

func after(spec *model.Job) []string {
	if spec.Extra == nil {
		return nil
	}
	return spec.Extra.After
}

// linkDependencies resolves Extra.After. An id that several jobs share stands
// for all of them.
func (e *Engine) linkDependencies() error {
	d, jobs := &e.dependencies, e.arrivals.listed
	if !slices.ContainsFunc(jobs, func(j model.Job) bool { return len(after(&j)) > 0 }) {
		return nil
	}
	d.byID, d.started, d.blocked = map[string]*barrier{}, map[string]*barrier{}, map[Index]bool{}
	for i := range jobs {
		if d.byID[jobs[i].ID] == nil {
			d.byID[jobs[i].ID] = &barrier{}
		}
		d.byID[jobs[i].ID].unmet++
	}
	// Jobs that were expanded from one entry share the memory of their list.
	type sharedList struct {
		first  *string
		length int
	}
	lists := map[sharedList]*barrier{}
	for i := range jobs {
		ids := after(&jobs[i])
		if len(ids) == 0 {
			continue
		}
		key := sharedList{&ids[0], len(ids)}
		if lists[key] == nil {
			lists[key] = &barrier{unmet: len(ids), tolerant: jobs[i].Extra.Await != model.Completion}
			if err := d.link(lists[key], &jobs[i]); err != nil {
				return err
			}
		}
		lists[key].jobs = append(lists[key].jobs, Index(i))
		d.blocked[Index(i)] = true
	}
	return nil
}

func (d *dependencies) link(list *barrier, spec *model.Job) error {
	for _, id := range after(spec) {
		if d.byID[id] == nil {
			return input.Errorf("job %q is to run after %q, which is not in the workload", spec.ID, id).
				Fix("correct the id, or widen workload.rows or the time window to include it")
		}
		parent := d.byID[id]
		if spec.Extra.Await == model.AnyStart {
			d.started[id] = cmp.Or(d.started[id], &barrier{unmet: parent.unmet})
			parent = d.started[id]
		}
		parent.lists = append(parent.lists, list)
	}
	return nil
}

// settle passes a job's final state on to those that depend on it.
func (e *Engine) settle(j *Job) {
	e.arrivals.settled++
	e.quiet = 0
	e.passTurn(j)
	if e.dependencies.byID != nil && int(j.index) < len(e.arrivals.listed) {
		if j.firstStart == model.Never {
			e.noteStart(j)
		}
		e.reach(e.dependencies.byID[j.ID()], j.state)
	}
}

// noteStart is for a job that starts for the first time, or never will.
func (e *Engine) noteStart(j *Job) {
	if len(e.dependencies.started) == 0 || int(j.index) >= len(e.arrivals.listed) {
		return
	}
	if b := e.dependencies.started[j.ID()]; b != nil {
		e.reach(b, Completed)
	}
}

// reach tells a barrier how one of the things that it waits for has ended.
func (e *Engine) reach(b *barrier, final State) {
	b.unmet--
	if b.tolerant {
		final = Completed
	}
	if b.broken || final == Completed && b.unmet > 0 {
		return
	}
	b.broken = final != Completed
	for _, list := range b.lists {
		e.reach(list, final)
	}
	for _, i := range b.jobs {
		spec := e.arrivals.spec(i)
		if b.broken {
			why := fmt.Sprintf("it is to run after a job that is %v", final)
			e.World().At(spec.Submit, Always, func() { e.dropPending(i, why) })
		} else if e.dependencies.blocked[i] {
			delete(e.dependencies.blocked, i)
			e.arrivals.expect(i, max(e.now, spec.Eligible()))
		}
	}
}

func (e *Engine) dropPending(i Index, why string) {
	if e.dependencies.blocked[i] {
		delete(e.dependencies.blocked, i)
		e.drop(e.newJob(i), Unschedulable, why)
	}
}
