package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

// dependencies links jobs through barriers: one for each id that is waited for, one for
// each list of ids, and one for each dependent job. So a thousand jobs that wait for
// another thousand cost a few thousand links, and not a million.
type dependencies struct {
	byID    map[string]*barrier
	started map[string]*barrier // for the ids whose start is waited for
	blocked map[Index]bool      // the dependent jobs that are neither released nor dropped
}

// barrier opens when enough of what it waits for has completed.
type barrier struct {
	unmet int
	// spare is how many of those may fail to complete before it is broken for good.
	spare int
	// tolerant is set if what will never complete counts as if it had.
	tolerant, settled bool
	delay             model.Time // from then until it opens
	// These wait for it in turn.
	next []*barrier
	job  *Index
}

// linkDependencies resolves the jobs' conditions. An id that several jobs share stands
// for all of them.
func (e *Engine) linkDependencies() error {
	d, jobs := &e.dependencies, e.arrivals.listed
	if !slices.ContainsFunc(jobs, func(j model.Job) bool { return len(j.Conditions()) > 0 }) {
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
		await  model.Await
		delay  model.Time
	}
	lists := map[sharedList]*barrier{}
	for i := range jobs {
		conditions := jobs[i].Conditions()
		if len(conditions) == 0 {
			continue
		}
		own := &barrier{unmet: len(conditions), job: new(Index(i))}
		if jobs[i].Extra.Either {
			own.unmet, own.spare = 1, len(conditions)-1
		}
		for _, c := range conditions {
			key := sharedList{&c.IDs[0], len(c.IDs), c.Await, c.Delay}
			if lists[key] == nil {
				lists[key] = &barrier{unmet: len(c.IDs), tolerant: c.Await != model.Completion, delay: c.Delay}
				if err := d.link(lists[key], c, jobs[i].ID); err != nil {
					return err
				}
			}
			lists[key].next = append(lists[key].next, own)
		}
		d.blocked[Index(i)] = true
	}
	return nil
}

func (d *dependencies) link(list *barrier, c model.Condition, dependent string) error {
	for _, id := range c.IDs {
		parent := d.byID[id]
		if parent == nil {
			return input.Errorf("job %q is to run after %q, which is not in the workload", dependent, id).
				Fix("correct the id, or widen workload.rows or the time window to include it")
		}
		if c.Await == model.AnyStart {
			d.started[id] = cmp.Or(d.started[id], &barrier{unmet: parent.unmet})
			parent = d.started[id]
		}
		parent.next = append(parent.next, list)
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
	if b.tolerant || final == Completed {
		b.unmet--
		final = Completed
	} else {
		b.spare--
	}
	if b.settled || b.unmet > 0 && b.spare >= 0 {
		return
	}
	b.settled = true
	if b.delay > 0 {
		e.World().At(e.now+b.delay, Always, func() { e.passOn(b, final) })
	} else {
		e.passOn(b, final)
	}
}

func (e *Engine) passOn(b *barrier, final State) {
	for _, next := range b.next {
		e.reach(next, final)
	}
	if b.job == nil {
		return
	}
	i, spec := *b.job, e.arrivals.spec(*b.job)
	if final != Completed {
		why := fmt.Sprintf("it is to run after a job that is %v", final)
		e.World().At(spec.Submit, Always, func() { e.dropPending(i, why) })
	} else if e.dependencies.blocked[i] {
		delete(e.dependencies.blocked, i)
		e.arrivals.expect(i, max(e.now, spec.Eligible()))
	}
}

func (e *Engine) dropPending(i Index, why string) {
	if e.dependencies.blocked[i] {
		delete(e.dependencies.blocked, i)
		e.drop(e.newJob(i), Unschedulable, why)
	}
}
