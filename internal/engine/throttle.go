package engine

import "github.com/rehearse/rehearse/internal/model"

// throttle keeps an array to its limit by letting no more tasks arrive than may run.
type throttle struct {
	turns   int     // tasks that have one
	waiting []Index // for a turn, in order
}

// throttleOf returns nil for a job that is in no throttled array.
func (e *Engine) throttleOf(spec *model.Job) *throttle {
	array := spec.Array()
	if array == nil || array.Throttle == 0 {
		return nil
	}
	if e.throttles[array] == nil {
		e.throttles[array] = &throttle{}
	}
	return e.throttles[array]
}

// takeTurn counts a job that arrives or starts against its array's limit.
func (e *Engine) takeTurn(j *Job) {
	if t := e.throttleOf(j.spec); t != nil && !j.hasTurn {
		j.hasTurn = true
		t.turns++
	}
}

// PassTurn lets another task of a waiting job's array arrive. It is for a policy
// that itself keeps the tasks that run to the array's Throttle.
func (p Pass) PassTurn(j *Job) { p.e.passTurn(j) }

func (e *Engine) passTurn(j *Job) {
	if !j.hasTurn {
		return
	}
	t := e.throttleOf(j.spec)
	j.hasTurn = false
	t.turns--
	if len(t.waiting) > 0 && t.turns < j.Array().Throttle {
		e.arrivals.expect(t.waiting[0], e.now)
		t.waiting = t.waiting[1:]
	}
}

// throttled removes and returns the tasks that still wait for a turn, in no order.
func (e *Engine) throttled() (all []Index) {
	for _, t := range e.throttles {
		all = append(all, t.waiting...)
		t.waiting = nil
	}
	return all
}
