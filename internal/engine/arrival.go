package engine

import (
	"fmt"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

type arrivals struct {
	cursor    int // in Config.Jobs
	submitted []*model.Job
	later     heap.Heap[Index] // submitted, held or released jobs, by eligible time
	settled   int

	dependents map[Index][]Index // by the job that they wait for
	unmet      map[Index]int     // by waiting job; absent once released or dropped
}

// Jobs returns how many jobs the run has, counting those yet to arrive.
func (e *Engine) Jobs() int { return len(e.cfg.Jobs) + len(e.arrival.submitted) }

// Spec returns the description of any job of the run.
func (e *Engine) Spec(i Index) *model.Job {
	if int(i) < len(e.cfg.Jobs) {
		return &e.cfg.Jobs[i]
	}
	return e.arrival.submitted[int(i)-len(e.cfg.Jobs)]
}

// Submit adds a job. A Submit time in the past is moved to now. Extra.After is
// ignored: submit the job when the others have ended.
func (e *Engine) Submit(spec model.Job) Index {
	spec.Submit = max(spec.Submit, e.now)
	i := Index(e.Jobs())
	if int(i) >= input.MaxJobs {
		e.Abort(input.Errorf("the run would pass the limit of %d jobs", input.MaxJobs))
	}
	e.arrival.submitted = append(e.arrival.submitted, &spec)
	e.arrival.later.Push(int64(spec.Eligible()), uint64(i), i)
	return i
}

// MoreToCome reports whether any job has yet to reach its eligible time.
func (e *Engine) MoreToCome() bool { return e.nextArrival() < model.Never }

// Working reports whether any job has yet to arrive, or runs and will end.
func (e *Engine) Working() bool { return e.finite > 0 || e.MoreToCome() }

func (e *Engine) nextArrival() model.Time {
	a, next := &e.arrival, model.Never
	if a.cursor < len(e.cfg.Jobs) {
		next = e.cfg.Jobs[a.cursor].Submit
	}
	if len(a.later) > 0 {
		next = min(next, model.Time(a.later[0].Key))
	}
	return next
}

// admitArrivals lets in the jobs that are due, in the order of their Index.
func (e *Engine) admitArrivals() {
	a := &e.arrival
	for e.err == nil {
		listed := a.cursor < len(e.cfg.Jobs) && e.cfg.Jobs[a.cursor].Submit <= e.now
		if len(a.later) > 0 && model.Time(a.later[0].Key) <= e.now && (!listed || int(a.later[0].Value) < a.cursor) {
			e.arrive(a.later.Pop().Value)
			continue
		}
		if !listed {
			return
		}
		i, spec := Index(a.cursor), &e.cfg.Jobs[a.cursor]
		a.cursor++
		switch {
		case spec.Extra != nil && len(spec.Extra.After) > 0:
			e.release(i) // of its own submission
		case spec.Eligible() > e.now:
			a.later.Push(int64(spec.Eligible()), uint64(i), i)
		default:
			e.arrive(i)
		}
	}
}

func (e *Engine) arrive(i Index) {
	e.quiet = 0
	j := e.newJob(i)
	j.Class = e.classFor(j.Job)
	j.Shape = j.Class.Shape
	if why := e.impossible(j.Class); why != "" {
		e.drop(j, Unschedulable, why)
		return
	}
	e.join(j)
	e.emit(Event{Kind: Arrived, Job: j})
	e.cfg.Scheduler.Enqueue(e, j)
}

// linkDependencies resolves Extra.After. An id that several jobs share stands
// for all of them.
func (e *Engine) linkDependencies() error {
	a := &e.arrival
	var byID map[string][]Index
	for i := range e.cfg.Jobs {
		spec := &e.cfg.Jobs[i]
		if spec.Extra == nil || len(spec.Extra.After) == 0 {
			continue
		}
		if byID == nil {
			byID, a.dependents, a.unmet = map[string][]Index{}, map[Index][]Index{}, map[Index]int{}
			for k := range e.cfg.Jobs {
				byID[e.cfg.Jobs[k].ID] = append(byID[e.cfg.Jobs[k].ID], Index(k))
			}
		}
		a.unmet[Index(i)] = 1
		for _, id := range spec.Extra.After {
			if byID[id] == nil {
				return input.Errorf("job %q is to run after %q, which is not in the workload", spec.ID, id).
					Fix("correct the id, or widen workload.rows or the time window to include it")
			}
			for _, first := range byID[id] {
				a.dependents[first] = append(a.dependents[first], Index(i))
				a.unmet[Index(i)]++
			}
		}
	}
	return nil
}

// release meets one of the conditions that a dependent job waits for.
func (e *Engine) release(i Index) {
	a := &e.arrival
	switch a.unmet[i] {
	case 0: // already dropped
	case 1:
		delete(a.unmet, i)
		a.later.Push(int64(max(e.now, e.Spec(i).Eligible())), uint64(i), i)
	default:
		a.unmet[i]--
	}
}

// settle passes a job's fate on to those that depend on it.
func (e *Engine) settle(j *Job) {
	a := &e.arrival
	a.settled++
	e.quiet = 0
	if a.dependents == nil {
		return
	}
	for _, i := range a.dependents[j.Index] {
		if j.State == Completed {
			e.release(i)
		} else {
			why := fmt.Sprintf("it is to run after a job that is %v", j.State)
			e.At(e.Spec(i).Submit, Always, func() { e.dropPending(i, why) })
		}
	}
}

func (e *Engine) dropPending(i Index, why string) {
	if e.arrival.unmet[i] == 0 {
		return
	}
	delete(e.arrival.unmet, i)
	j := e.newJob(i)
	j.Class = e.classFor(j.Job)
	j.Shape = j.Class.Shape
	e.drop(j, Unschedulable, why)
}
