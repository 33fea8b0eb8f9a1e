package engine

import (
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/model"
)

type arrivals struct {
	listed    []model.Job
	cursor    int // the first of listed whose Submit has not come
	submitted []*model.Job
	later     heap.Heap[Index] // submitted, deferred or released jobs, by eligible time
	carried   []*Job           // jobs from before the run that have arrived and are yet to be placed
	settled   int              // jobs in a final state
}

func (a *arrivals) count() int { return len(a.listed) + len(a.submitted) }

func (a *arrivals) spec(i Index) *model.Job {
	if int(i) < len(a.listed) {
		return &a.listed[i]
	}
	return a.submitted[int(i)-len(a.listed)]
}

func (a *arrivals) expect(i Index, at model.Time) { a.later.Push(int64(at), uint64(i), i) }

func (a *arrivals) next() model.Time {
	next := model.Never
	if a.cursor < len(a.listed) {
		next = a.listed[a.cursor].Submit
	}
	if len(a.later) > 0 {
		next = min(next, model.Time(a.later[0].Key))
	}
	return next
}

// Submit adds a job. A Submit time in the past is moved to now. Its Conditions are
// ignored: submit the job when the others have ended.
func (w World) Submit(spec model.Job) Index {
	a := &w.e.arrivals
	spec.Submit = max(spec.Submit, w.Now())
	i := Index(a.count())
	if int(i) >= input.MaxJobs {
		w.e.Abort(input.Errorf("the run would pass the limit of %d jobs", input.MaxJobs))
	}
	a.submitted = append(a.submitted, &spec)
	a.expect(i, spec.Eligible())
	return i
}

// MoreToCome reports whether any job has yet to reach its eligible time.
func (e *Engine) MoreToCome() bool { return e.arrivals.next() < model.Never }

// takeArrivals lets in the jobs that are due, in the order of their Index.
func (e *Engine) takeArrivals() {
	a := &e.arrivals
	for e.err == nil {
		listedDue := a.cursor < len(a.listed) && a.listed[a.cursor].Submit <= e.now
		laterDue := len(a.later) > 0 && model.Time(a.later[0].Key) <= e.now
		if laterDue && (!listedDue || int(a.later[0].Value) < a.cursor) {
			e.arrive(a.later.Pop().Value)
			continue
		}
		if !listedDue {
			return
		}
		i, spec := Index(a.cursor), &a.listed[a.cursor]
		a.cursor++
		switch {
		case spec.Extra != nil && len(spec.Conditions()) > 0: // its barrier lets it in
		case spec.Eligible() > e.now:
			a.expect(i, spec.Eligible())
		default:
			e.arrive(i)
		}
	}
}

func (e *Engine) arrive(i Index) {
	e.quiet = 0
	spec := e.arrivals.spec(i)
	if t := e.throttleOf(spec); t != nil && t.turns >= spec.Array().Throttle && !spec.Carried() {
		t.waiting = append(t.waiting, i)
		return
	}
	j := e.newJob(i)
	e.takeTurn(j)
	if spec.Extra != nil && spec.Extra.Cancelled > 0 {
		e.World().At(spec.Extra.Cancelled, WhileJobsWait, func() { e.cancel(j, i) })
	}
	if why := e.impossible(j); why != "" {
		e.drop(j, Unschedulable, why)
		return
	}
	e.join(j)
	e.emit(Event{Kind: Arrived, Job: j})
	if e.Stages.PlaceCarried != nil && j.Carried() {
		e.arrivals.carried = append(e.arrivals.carried, j)
		return
	}
	e.seekAdmission(j)
}

// cancel ends a job as its owner did, unless it is over.
func (e *Engine) cancel(j *Job, i Index) {
	switch {
	case j.index != i: // its value has been recycled
	case j.state == Running:
		e.World().Finish(j)
	case j.state == Waiting || j.backingOff:
		e.endBackOff(j)
		e.drop(j, Cancelled, "its owner cancelled it")
	}
}

// startCarried puts the jobs that were already running back on their nodes.
func (e *Engine) startCarried() {
	for _, j := range e.arrivals.carried {
		if !j.Waiting() { // it was cancelled
			continue
		}
		slots := e.Stages.PlaceCarried(j)
		if slots != nil {
			e.World().Start(j, slots)
		} else {
			e.seekAdmission(j)
		}
	}
	e.arrivals.carried = nil
}
