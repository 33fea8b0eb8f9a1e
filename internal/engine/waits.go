package engine

import (
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/model"
)

// This file charges waiting to its causes. A queue counts its jobs by cause, and
// counts a class again only when something that its cause depends on has changed.

// ofQueue stands, among the causes, for whichever is the queue's own.
const ofQueue = model.NumCauses

// queueWaits is a queue's books.
type queueWaits struct {
	jobs       [ofQueue + 1]int
	seconds    [model.NumCauses]float64
	ownCauses  CauseTimes // for how long each was the queue's own, while jobs waited
	touched    []*Class
	allRefused bool // as it was counted
	// blocked is the classes that want GPUs and whose first job is held or refused, by that job's generation.
	blocked heap.Heap[*Class]

	round   int
	roundAt model.Time
	// awaited is the time since then for which the queue's own cause was NextRound.
	awaited model.Time
	// kept is the job-seconds under NextRound after which the job did start.
	kept float64
}

// classWaits is what a class stands for in them.
type classWaits struct {
	cause, limitCause model.Cause
	admitted, limited int
	blockedSince      uint64 // the key of its entry in blocked, or 0

	// awaited is the time under NextRound in a round, up to an instant at which the queue's was queueAwaited.
	round                     int
	awaited, at, queueAwaited model.Time
}

// touch has a class counted again before time passes.
func (c *Class) touch() {
	if !c.touched {
		c.touched = true
		c.queue.waits.touched = append(c.queue.waits.touched, c)
	}
}

// runWaitClocks charges a span to the cause of every waiting job.
func (e *Engine) runWaitClocks(span model.Time) {
	e.cluster.Settle()
	for _, q := range e.queues {
		if q.waiting > 0 {
			q.recount()
			q.charge(span)
		}
	}
}

func (q *Queue) recount() {
	w := &q.waits
	if w.allRefused != q.allRefused {
		w.allRefused = q.allRefused
		for _, class := range q.classes {
			class.touch()
		}
	}
	for _, class := range w.touched {
		class.recount()
		class.touched = false
	}
	w.touched = w.touched[:0]
	if len(w.blocked) > 2*len(q.classes)+64 {
		w.blocked.Keep(isStillBlocked)
	}
}

func (c *Class) recount() {
	w, books := &c.waits, &c.queue.waits
	w.awaited = c.awaited()
	w.round, w.at, w.queueAwaited = books.round, c.queue.e.now, books.awaited
	books.jobs[w.cause] -= w.admitted
	books.jobs[w.limitCause] -= w.limited
	cause, limitCause := w.cause, w.limitCause
	w.cause, w.admitted, w.limited = ofQueue, c.Admitted(), c.limited
	c.hasReason = c.hasReason && !c.LacksRoom()
	if w.admitted > 0 {
		if why, isQueues := c.why(); !isQueues {
			w.cause = why.Cause
		}
	}
	if w.limited > 0 {
		w.limitCause = c.whyLimited()
	}
	books.jobs[w.cause] += w.admitted
	books.jobs[w.limitCause] += w.limited
	c.queue.turn(&c.admittedClock, cause, w.cause)
	c.queue.turn(&c.limitedClock, limitCause, w.limitCause)

	was := w.blockedSince
	w.blockedSince = 0
	if c.waiting > 0 && c.wantsGPUs && (c.isRefused() || c.held > 0 && c.first.held) {
		w.blockedSince = c.since
	}
	if w.blockedSince != 0 && w.blockedSince != was {
		books.blocked.Push(0, w.blockedSince, c)
	}
}

func isStillBlocked(item *heap.Item[*Class]) bool { return item.Value.waits.blockedSince == item.Tie }

func (q *Queue) charge(span model.Time) {
	w, seconds := &q.waits, span.Seconds()
	for cause, jobs := range w.jobs[:ofQueue] {
		w.seconds[cause] += float64(float64(jobs) * seconds)
	}
	w.seconds[q.fallback.Cause] += float64(float64(w.jobs[ofQueue]) * seconds)
	w.ownCauses[q.fallback.Cause] += span
	if q.fallback.Cause == model.NextRound {
		w.awaited += span
	}
}

// countCause adds a hold's cause to the books, or with a sign of -1 takes it off.
func (c *Class) countCause(why Reason, sign int) {
	if why.Cause == model.Limit {
		c.limited += sign
	} else {
		c.queue.waits.jobs[why.Cause] += sign
	}
	c.touch()
}

// EndRound tells the engine that a policy which decides in rounds has started all the jobs that this one will.
func (p Pass) EndRound() {
	for _, q := range p.e.queues {
		q.waits.round++
		q.waits.roundAt, q.waits.awaited = p.e.now, 0
	}
}

// Rounds counts those that have ended. A job waited for the next round only if it starts before
// the count rises. If it does not, others went first, and that time is charged to Behind.
func (q *Queue) Rounds() int { return q.waits.round }

// awaited returns for how long, in this round, the class's cause has been NextRound.
func (c *Class) awaited() model.Time {
	w, books := c.waits, &c.queue.waits
	if w.round != books.round {
		w.awaited, w.at, w.queueAwaited = 0, books.roundAt, 0
	}
	switch w.cause {
	case model.NextRound:
		return w.awaited + c.queue.e.now - w.at
	case ofQueue:
		return w.awaited + books.awaited - w.queueAwaited
	}
	return w.awaited
}

// countAwaited adds its class's time under NextRound to a job's, with
// a sign of -1 when the job begins to compete, and of 1 when it stops.
func (j *Job) countAwaited(sign model.Time) {
	if round := j.class.queue.waits.round; j.round != round {
		j.round, j.awaited = round, 0
	}
	j.awaited += sign * j.class.awaited()
}

// keepAwaited is for a job that has left its class to start.
func (j *Job) keepAwaited() {
	j.class.queue.waits.kept += j.awaited.Seconds()
	j.kept += j.awaited
	j.awaited = 0
}

// Waited returns the job-seconds spent waiting so far, by cause.
func (q *Queue) Waited() [model.NumCauses]float64 {
	const rounding = 1e-9 // of sums that should be equal
	seconds := q.waits.seconds
	if passedOver := seconds[model.NextRound] - q.waits.kept; passedOver > rounding*q.waits.kept {
		seconds[model.NextRound] = q.waits.kept
		seconds[model.Behind] += passedOver
	}
	return seconds
}

// IdleCause says why the pool's free GPUs stay free while its jobs wait for some: it is the cause of
// the held or refused job that has waited longest. It is valid in Meter.Elapse, while any are wanted.
func (q *Queue) IdleCause() (cause model.Cause, wanted model.Amount) {
	blocked := &q.waits.blocked
	if q.gpusWanted == 0 {
		return 0, 0
	}
	for len(*blocked) > 0 && !isStillBlocked(&(*blocked)[0]) {
		blocked.Pop()
	}
	if len(*blocked) == 0 {
		return q.fallback.Cause, q.gpusWanted
	}
	class := (*blocked)[0].Value
	if class.first.held || class.waits.cause == ofQueue {
		return class.first.Why().Cause, q.gpusWanted
	}
	return class.waits.cause, q.gpusWanted
}
