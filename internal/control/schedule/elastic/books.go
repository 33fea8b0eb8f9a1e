package elastic

import (
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// books is what is known of one queue.
type books struct {
	roster  roster
	fillers fillers
	held    model.Amount // GPUs, by all its running jobs
	// idleAt is the situation in which the last draft changed nothing, or zero if a job has come or started since.
	idleAt situation
}

// situation changes when a queue's pool gains room, a node changes state, or a
// waiting job is dropped or recalled. It is never zero.
type situation struct {
	freed  uint64
	states int
}

func situationOf(v engine.View, q *engine.Queue) situation {
	return situation{q.Freed(), v.Inventory().StateChanges}
}

// started is for a job and its task, which is nil for a filler.
func (q *books) started(j *engine.Job, t *task) {
	q.held += j.Shape().Sum.GPU
	if t != nil {
		t.running = true
		return
	}
	q.fillers.running = insert(q.fillers.running, j, byIndex)
	q.fillers.runningGPUs += j.Shape().Sum.GPU
}

// stopped takes back started.
func (q *books) stopped(j *engine.Job, t *task) {
	q.held -= j.Shape().Sum.GPU
	if t == nil {
		q.fillers.running = remove(q.fillers.running, j, byIndex)
		q.fillers.runningGPUs -= j.Shape().Sum.GPU
		return
	}
	t.running = false
	if t.settled {
		q.roster.unsettle(t)
	}
}
