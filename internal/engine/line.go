package engine

import (
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Queue is the waiting jobs of one pool.
type Queue struct {
	*cluster.Pool
	// Lines lists the lines that have waiting jobs, in no meaningful order.
	// Starting or dropping a job may reorder it.
	Lines   []*Line
	Waiting int
	// Freed rises whenever the pool gains room. A job that did not fit need not
	// be tried again until it has.
	Freed uint64
	// Waited is the job-seconds spent waiting so far, by cause.
	Waited [model.NumCauses]float64

	taken     uint64 // rises when the pool loses room to a job
	fallback  Reason
	refused   []*Line // those with a reason
	singles   []*Job  // those with a reason of their own
	idleCause model.Cause
	wantsGPUs bool
}

// Line is the waiting jobs that have one shape, in the order they began to
// wait. What does not fit one of them fits none.
type Line struct {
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
	position   int // in Queue.Lines
	reason     Reason
	refused    bool
	lack       model.Cause // why it last had no room
	diagnosed  uint64      // the version of its queue for which lack holds
	singles    int
	impossible string
	judged     int // the nodes.epoch at which impossible was worked out
}

type lines struct {
	byShape map[lineKey]*Line
	byKind  [][]*Queue
}

type lineKey struct {
	request *model.Request
	pool    *cluster.Pool
}

func (e *Engine) makeQueues() {
	e.lines = lines{byShape: map[lineKey]*Line{}, byKind: make([][]*Queue, len(e.Cluster.Kinds))}
	for _, p := range e.Cluster.Pools {
		q := &Queue{Pool: p, Freed: 1}
		e.Queues = append(e.Queues, q)
		for _, k := range p.Kinds {
			e.lines.byKind[k.ID] = append(e.lines.byKind[k.ID], q)
		}
	}
}

// QueuesOf returns the queues that may use a kind of node.
func (e *Engine) QueuesOf(k *cluster.Kind) []*Queue { return e.lines.byKind[k.ID] }

// LineOf returns the line of a shape, or nil if no job has waited with it.
func (e *Engine) LineOf(s *cluster.Shape) *Line { return e.lines.byShape[lineKey{s.Request, s.Pool}] }

func (e *Engine) lineFor(spec *model.Job) *Line {
	key := lineKey{spec.Request, e.Cluster.Pool(spec.Owner.Queue)}
	if e.cfg.Smallest != nil {
		key.request = e.cfg.Smallest(spec)
	}
	l := e.lines.byShape[key]
	if l == nil {
		l = &Line{Shape: e.Cluster.Shape(key.request, key.pool), Queue: e.Queues[key.pool.ID], ID: len(e.lines.byShape), judged: -1, lack: model.Full}
		e.lines.byShape[key] = l
	}
	return l
}

// freed notes that a node has gained room.
func (e *Engine) freed(n *cluster.Node) {
	for _, q := range e.lines.byKind[n.Kind.ID] {
		q.Freed++
	}
	e.changed = true
}

// took notes that a job has taken room.
func (e *Engine) took(j *Job) {
	for _, s := range j.Slots {
		for _, q := range e.lines.byKind[e.Cluster.Nodes[s.Node].Kind.ID] {
			q.taken++
		}
	}
}

// join makes a job wait, at the back of its line.
func (e *Engine) join(j *Job) {
	l, q := j.Line, j.Line.Queue
	j.State, j.Since, j.Stint = Waiting, e.now, e.nextSequence()
	if l.Waiting == 0 {
		l.First, l.position = j, len(q.Lines)
		q.Lines = append(q.Lines, l)
	} else {
		l.last.next, j.prev = j, l.last
	}
	l.last = j
	l.Waiting++
	q.Waiting++
	e.Waiting++
	e.changed = true
}

// leave ends a job's wait.
func (e *Engine) leave(j *Job) {
	l, q := j.Line, j.Line.Queue
	j.Waited += e.now - j.Since
	if j.prev != nil {
		j.prev.next = j.next
	} else {
		l.First = j.next
	}
	if j.next != nil {
		j.next.prev = j.prev
	} else {
		l.last = j.prev
	}
	j.prev, j.next = nil, nil
	q.forgetSingle(j)
	l.Waiting--
	q.Waiting--
	e.Waiting--
	if l.Waiting > 0 {
		return
	}
	moved := q.Lines[len(q.Lines)-1]
	q.Lines[l.position], moved.position = moved, l.position
	q.Lines = q.Lines[:len(q.Lines)-1]
	l.Scaling, l.ScalingDetail, l.diagnosed = 0, "", 0
	q.forgetLine(l)
	if q.Waiting == 0 {
		q.fallback = Reason{}
	}
}
