package elastic

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// task is a planned job.
type task struct {
	deadline model.Time
	admitted bool
	running  bool
	settled  bool
	over     bool // it has ended, or was dropped or recalled
	index    engine.Index
	// wants is no less than this decision would give or promise it at any time, if GPUs were plentiful.
	wants  model.Amount
	work   float64 // that this decision plans for, unless it is settled
	sizes  []size
	inline [1]size // backs the sizes of a rigid job, which a pass then finds at hand
	plan   plan
	target *size // what it is to hold after this decision
	noted  *size // its target at the last one

	job      *engine.Job
	enqueued engine.Ref
	line     *line      // of its class
	serial   int        // rises with each task, and breaks ties
	end      model.Time // of a settled task's plan, or Never if it has none
}

// recalled reports whether the job's admission was taken back, which the engine does not announce,
// or it was evicted and does not wait again yet.
func (t *task) recalled() bool {
	return t.job.State() == engine.Pending || t.job.FirstStart() == model.Never && !t.enqueued.Current()
}

// gpus returns what the task is to hold after this decision.
func (t *task) gpus() model.Amount {
	if t.target == nil {
		return 0
	}
	return t.target.gpus
}

// onTarget reports whether the job runs at its target size.
func (t *task) onTarget() bool {
	return t.target != nil && t.running && t.job.Shape().Request == t.target.request
}

func inTurn(a, b *task) int { return cmp.Or(cmp.Compare(a.deadline, b.deadline), a.serial-b.serial) }

func byEnd(a, b *task) int { return cmp.Or(cmp.Compare(a.end, b.end), a.serial-b.serial) }

// roster is the tasks of one queue. Most are settled: they have one size, and run at it as planned. Deciding
// afresh changes nothing for such a task while there are GPUs for it and for all those with earlier deadlines,
// so a decision sets their sum aside and looks only at the active ones.
type roster struct {
	active      []*task // in turn
	settled     []*task // in turn
	ending      []*task // the settled, by end
	settledGPUs model.Amount
	littered    bool // some active tasks are over
	lostNodes   bool // some have, since dropRecalled
}

func insert[T any](list []T, element T, order func(a, b T) int) []T {
	at, _ := slices.BinarySearchFunc(list, element, order)
	return slices.Insert(list, at, element)
}

// remove does nothing if the element is not listed.
func remove[T any](list []T, element T, order func(a, b T) int) []T {
	at, listed := slices.BinarySearchFunc(list, element, order)
	if !listed {
		return list
	}
	return slices.Delete(list, at, at+1)
}

func (r *roster) activate(t *task) { r.active = insert(r.active, t, inTurn) }

// drop is for a task that is over, and not settled.
func (r *roster) drop(t *task) {
	t.over = true
	r.littered = true
}

func (r *roster) dropRecalled() {
	r.lostNodes = false
	for _, t := range r.active {
		if !t.over && t.recalled() {
			r.drop(t)
		}
	}
}

// prune clears out the tasks that were dropped.
func (r *roster) prune() {
	if r.littered {
		r.active = slices.DeleteFunc(r.active, func(t *task) bool { return t.over })
		r.littered = false
	}
}

// noteTargets reports whether any target has changed since the last call.
func (r *roster) noteTargets() (changed bool) {
	for _, t := range r.active {
		changed = changed || t.noted != t.target
		t.noted = t.target
	}
	return changed
}

// unsettle makes a settled task active.
func (r *roster) unsettle(t *task) {
	r.settled = remove(r.settled, t, inTurn)
	r.ending = remove(r.ending, t, byEnd)
	r.settledGPUs -= t.gpus()
	t.settled, t.wants = false, t.gpus()
	r.activate(t)
}

// nextEnd returns when the first plan of a settled task ends.
func (r *roster) nextEnd() model.Time {
	if len(r.ending) == 0 {
		return model.Never
	}
	return r.ending[0].end
}

// setAside returns the GPUs that the settled tasks leave. It first unsettles those
// that might lose theirs to what the active tasks before them want.
func (r *roster) setAside(capacity model.Amount, now model.Time) model.Amount {
	wanted := r.settledGPUs
	for _, t := range r.active {
		wanted += t.wants
	}
	for before := len(r.active); wanted > capacity && len(r.settled) > 0; {
		last := r.settled[len(r.settled)-1]
		if before > 0 && inTurn(last, r.active[before-1]) < 0 {
			before--
			wanted -= r.active[before].wants
			continue
		}
		wanted -= last.gpus()
		r.unsettle(last)
		last.work = float64(last.end - now)
	}
	return capacity - r.settledGPUs
}

// settle settles the active tasks for which steady gives an end, but none that setAside would take straight back.
func (r *roster) settle(capacity model.Amount, steady func(*task) (end model.Time, ok bool)) {
	wanted, had := r.settledGPUs, len(r.settled)
	for _, t := range r.active {
		wanted += t.wants
		if wanted > capacity {
			break
		}
		if !t.running || t.over {
			continue
		}
		t.end, t.settled = steady(t)
		if t.settled {
			r.settled = insert(r.settled, t, inTurn)
			r.ending = insert(r.ending, t, byEnd)
			r.settledGPUs += t.gpus()
		}
	}
	if len(r.settled) > had {
		r.active = slices.DeleteFunc(r.active, func(t *task) bool { return t.settled })
	}
}
