package engine

import (
	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Queue is the waiting jobs of one pool.
type Queue struct {
	e          *Engine
	pool       *cluster.Pool
	classes    []*Class // those with waiting jobs
	waiting    int
	gpusWanted model.Amount
	holds      []hold
	freed      uint64 // rises when the pool gains room

	fallback   Reason   // from RefuseRest
	refused    []*Class // one by one
	allRefused bool
	waits      queueWaits

	monitored int        // of the classes with waiting jobs
	roomy     []*Class   // those among them that fit
	resting   [32]*Class // the last to have had a monitor and no job
	rests     int
}

// ID numbers the queues from 0, as their pools are numbered.
func (q *Queue) ID() int { return q.pool.ID }

// Pool returns the nodes that the queue may use.
func (q *Queue) Pool() *cluster.Pool { return q.pool }

// Waiting counts the queue's jobs, admitted or not.
func (q *Queue) Waiting() int { return q.waiting }

// Admitted counts the queue's jobs that compete for nodes.
func (q *Queue) Admitted() int { return q.waiting - len(q.holds) }

// Freed rises whenever the pool gains room. A job that did not fit need not be
// tried again until it has.
func (q *Queue) Freed() uint64 { return q.freed }

// Classes yields the classes that have admitted jobs, in no meaningful order.
// No job may be started or dropped meanwhile.
func (q *Queue) Classes(yield func(*Class) bool) {
	for _, class := range q.classes {
		if class.Admitted() > 0 && !yield(class) {
			return
		}
	}
}

// Class is the waiting jobs that have one shape, in the order they began to
// wait. What does not fit one of them fits none.
type Class struct {
	// What a change of room reads comes first, to share a line of the cache.
	queue          *Queue
	id             int
	waiting, held  int
	monitor        *cluster.Monitor
	inRoomy        int
	roomy, resting bool
	touched        bool // it is to be counted again
	// refused is set if it was by name, and hasReason if reason was given then.
	refused, hasReason bool
	wantsGPUs          bool

	// What counting it again reads comes next.
	limited int    // of the held jobs, those whose cause is Limit
	since   uint64 // the generation of its first job
	waits   classWaits
	scaling Reason // from Fleet.Explain

	shape       *cluster.Shape
	position    int // in Queue.classes
	first, last *Job

	reason    Reason
	inRefused int

	impossible string             // why its jobs can never run, if they cannot
	judged     *cluster.Potential // the one for which impossible holds

	admittedClock, limitedClock causeClock
}

// ID is that of its shape.
func (c *Class) ID() int { return c.id }

// Shape returns what each of the class's jobs waits for.
func (c *Class) Shape() *cluster.Shape { return c.shape }

// Queue returns the queue that the class is in.
func (c *Class) Queue() *Queue { return c.queue }

// Admitted counts the class's jobs that compete for nodes.
func (c *Class) Admitted() int { return c.waiting - c.held }

// Jobs yields the class's admitted jobs, oldest first.
func (c *Class) Jobs(yield func(*Job) bool) {
	for j := c.first; j != nil; j = j.next {
		if !j.held && !yield(j) {
			return
		}
	}
}

// First returns the admitted job that has waited longest, or nil.
func (c *Class) First() *Job {
	for j := range c.Jobs {
		return j
	}
	return nil
}

func (e *Engine) makeQueues() {
	e.queuesByGroup = make([][]*Queue, len(e.cluster.Groups))
	for _, p := range e.cluster.Pools {
		q := &Queue{e: e, pool: p, freed: 1}
		e.queues = append(e.queues, q)
		for _, g := range p.Groups {
			e.queuesByGroup[g.ID] = append(e.queuesByGroup[g.ID], q)
		}
	}
}

// QueuesOf returns the queues that may use a group of nodes.
func (v View) QueuesOf(g *cluster.Group) []*Queue { return v.e.queuesByGroup[g.ID] }

// ClassOf returns the class of a shape, or nil if no job has waited with it.
func (v View) ClassOf(s *cluster.Shape) *Class {
	return *dense.At(&v.e.classes, s.ID)
}

func (e *Engine) classFor(spec *model.Job) *Class {
	request, pool := spec.Request, e.cluster.Pool(spec.Owner.Queue)
	if e.Stages.Smallest != nil {
		request = e.Stages.Smallest(Submission{spec})
	}
	return e.classOf(e.cluster.Shape(request, pool))
}

func (e *Engine) classOf(shape *cluster.Shape) *Class {
	class := dense.At(&e.classes, shape.ID)
	if *class == nil {
		*class = &Class{shape: shape, id: shape.ID, queue: e.queues[shape.Pool.ID], wantsGPUs: shape.Sum.GPU > 0}
	}
	return *class
}

// waitAs gives another class to a job that is in none.
func (e *Engine) waitAs(j *Job, shape *cluster.Shape) { j.class, j.shape = e.classOf(shape), shape }

// freed notes that a node has gained room.
func (e *Engine) freed(n *cluster.Node) {
	for _, q := range e.queuesByGroup[n.Group.ID] {
		q.freed++
	}
	e.changed = true
}

// freedEverywhere notes that a pod has come or gone, which may let another pass its cluster.Filter on any node.
func (e *Engine) freedEverywhere() {
	for _, q := range e.queues {
		q.freed++
	}
}

// enter begins a new generation of a job.
func (e *Engine) enter(j *Job, state State) {
	j.state = state
	j.since = e.now
	j.generation = e.nextSequence()
}

// join makes a job wait, at the back of its class.
func (e *Engine) join(j *Job) {
	class, q := j.class, j.class.queue
	e.enter(j, Waiting)
	if class.waiting == 0 {
		class.first, class.since = j, j.generation
		class.position = len(q.classes)
		q.classes = append(q.classes, class)
		class.wake()
	} else {
		class.last.next, j.prev = j, class.last
	}
	class.last = j
	class.waiting++
	class.touch()
	j.countAwaited(-1)
	j.timeAdmitted(-1)
	q.gpusWanted += class.shape.Sum.GPU
	q.waiting++
	e.waiting++
	e.changed = true
}

// leave ends a job's wait.
func (e *Engine) leave(j *Job) {
	class, q := j.class, j.class.queue
	j.waited += e.now - j.since
	if j.held {
		e.liftHold(j)
	}
	j.countAwaited(1)
	j.timeAdmitted(1)
	class.unlink(j)
	class.waiting--
	class.touch()
	q.gpusWanted -= class.shape.Sum.GPU
	q.waiting--
	e.waiting--
	if class.waiting > 0 {
		return
	}
	removeAt(&q.classes, class.position).position = class.position
	class.forgetReasons()
	class.rest()
}

func (c *Class) unlink(j *Job) {
	if j.prev != nil {
		j.prev.next = j.next
	} else {
		c.first = j.next
	}
	if j.next != nil {
		j.next.prev = j.prev
	} else {
		c.last = j.prev
	}
	if j.prev == nil && j.next != nil {
		c.since = j.next.generation
	}
	j.prev, j.next = nil, nil
}

// removeAt fills a position of a list with its last element, which it returns.
func removeAt[T any](list *[]T, position int) (moved T) {
	last := len(*list) - 1
	moved = (*list)[last]
	(*list)[position] = moved
	*list = (*list)[:last]
	return moved
}
