package engine

import (
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Queue is the waiting jobs of one pool.
type Queue struct {
	*cluster.Pool
	// Classes lists the classes that have waiting jobs, in no meaningful order.
	// Starting or dropping a job may reorder it.
	Classes []*Class
	Waiting int
	// Freed rises whenever the pool gains room. A job that did not fit need not
	// be tried again until it has.
	Freed uint64
	// Waited is the job-seconds spent waiting so far, by cause.
	Waited [model.NumCauses]float64

	taken     uint64 // rises when the pool loses room to a job
	fallback  Reason
	refused   []*Class // those with a reason
	singles   []*Job   // those with a reason of their own
	idleCause model.Cause
	wantsGPUs bool
}

// Class is the waiting jobs that have one shape, in the order they began to
// wait. What does not fit one of them fits none.
type Class struct {
	Shape   *cluster.Shape
	Queue   *Queue
	First   *Job
	Waiting int
	ID      int // dense, from 0
	// Scaling is set by an autoscaler to a cause from NodeStarting on, and back
	// to 0. While set, it replaces a cause that says there is no room.
	// ScalingDetail likewise says, in words, why no node is coming.
	Scaling       model.Cause
	ScalingDetail string

	last       *Job
	position   int // in Queue.Classes
	reason     Reason
	refused    bool
	lack       model.Cause // why it last had no room
	diagnosed  uint64      // the version of its queue for which lack holds
	singles    int
	impossible string
	judged     int // the nodes.epoch at which impossible was worked out
}

type classes struct {
	byShape map[classKey]*Class
	byGroup [][]*Queue
}

type classKey struct {
	request *model.Request
	pool    *cluster.Pool
}

func (e *Engine) makeQueues() {
	e.classes = classes{byShape: map[classKey]*Class{}, byGroup: make([][]*Queue, len(e.Cluster.Groups))}
	for _, p := range e.Cluster.Pools {
		q := &Queue{Pool: p, Freed: 1}
		e.Queues = append(e.Queues, q)
		for _, g := range p.Groups {
			e.classes.byGroup[g.ID] = append(e.classes.byGroup[g.ID], q)
		}
	}
}

// QueuesOf returns the queues that may use a group of nodes.
func (e *Engine) QueuesOf(g *cluster.Group) []*Queue { return e.classes.byGroup[g.ID] }

// ClassOf returns the class of a shape, or nil if no job has waited with it.
func (e *Engine) ClassOf(s *cluster.Shape) *Class {
	return e.classes.byShape[classKey{s.Request, s.Pool}]
}

func (e *Engine) classFor(spec *model.Job) *Class {
	key := classKey{spec.Request, e.Cluster.Pool(spec.Owner.Queue)}
	if e.cfg.Smallest != nil {
		key.request = e.cfg.Smallest(spec)
	}
	class := e.classes.byShape[key]
	if class == nil {
		class = &Class{Shape: e.Cluster.Shape(key.request, key.pool), Queue: e.Queues[key.pool.ID], ID: len(e.classes.byShape), judged: -1, lack: model.Full}
		e.classes.byShape[key] = class
	}
	return class
}

// freed notes that a node has gained room.
func (e *Engine) freed(n *cluster.Node) {
	for _, q := range e.classes.byGroup[n.Group.ID] {
		q.Freed++
	}
	e.changed = true
}

// took notes that a job has taken room.
func (e *Engine) took(j *Job) {
	for _, s := range j.Slots {
		for _, q := range e.classes.byGroup[e.Cluster.Nodes[s.Node].Group.ID] {
			q.taken++
		}
	}
}

// join makes a job wait, at the back of its class.
func (e *Engine) join(j *Job) {
	class, q := j.Class, j.Class.Queue
	j.State, j.Since, j.Generation = Waiting, e.now, e.nextSequence()
	if class.Waiting == 0 {
		class.First, class.position = j, len(q.Classes)
		q.Classes = append(q.Classes, class)
	} else {
		class.last.next, j.prev = j, class.last
	}
	class.last = j
	class.Waiting++
	q.Waiting++
	e.Waiting++
	e.changed = true
}

// leave ends a job's wait.
func (e *Engine) leave(j *Job) {
	class, q := j.Class, j.Class.Queue
	j.Waited += e.now - j.Since
	if j.prev != nil {
		j.prev.next = j.next
	} else {
		class.First = j.next
	}
	if j.next != nil {
		j.next.prev = j.prev
	} else {
		class.last = j.prev
	}
	j.prev, j.next = nil, nil
	q.forgetSingle(j)
	class.Waiting--
	q.Waiting--
	e.Waiting--
	if class.Waiting > 0 {
		return
	}
	moved := q.Classes[len(q.Classes)-1]
	q.Classes[class.position], moved.position = moved, class.position
	q.Classes = q.Classes[:len(q.Classes)-1]
	class.Scaling, class.ScalingDetail, class.diagnosed = 0, "", 0
	q.forgetClass(class)
	if q.Waiting == 0 {
		q.fallback = Reason{}
	}
}
