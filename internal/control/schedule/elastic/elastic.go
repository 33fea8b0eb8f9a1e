// Package elastic holds the policies that choose each job's size: ElasticFlow
// (Gu et al., ASPLOS 2023) and its baseline, earliest deadline first.
//
// Jobs with a deadline or several sizes are planned, afresh at every decision.
// The others are fillers: they take what is left in order of arrival, and give
// way only to a planned job's promised share.
package elastic

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
)

// DefaultMoveCost is what a move costs a job without a deadline.
const DefaultMoveCost = 8 * model.Second

// Method is how sizes are chosen.
type Method int

// The methods.
const (
	ElasticFlow Method = iota
	EDF
)

// Scheduler is either policy.
type Scheduler struct {
	Settings
	Artifact // zero under EDF
	method   Method
	sizer    *Sizer
	placer   schedule.Placer
	oracle   engine.Oracle // only ElasticFlow has one, and only if it may plan a job

	planned   [][]*task // by queue, in order of deadline
	tasks     map[engine.Index]*task
	fillers   map[*engine.Class][]*engine.Job // waiting, in order of arrival
	stale     bool                            // something has happened since the last decision
	decidedAt model.Time
	resizeAt  model.Time // the next change in any plan
	overheads overheads
}

// task is a planned job.
type task struct {
	job      *engine.Job
	index    engine.Index
	enqueued engine.Ref
	sizes    []size
	admitted bool
	plan     plan
	target   *size // what it is to hold after this decision
}

func (t *task) over() bool {
	recalled := t.job.FirstStart() == model.Never && !t.enqueued.Current()
	return t.job.Index() != t.index || t.job.State() >= engine.Completed || recalled
}

func newScheduler(method Method, s Settings, placer schedule.Placer) *Scheduler {
	return &Scheduler{
		Settings: s, method: method, sizer: &Sizer{Scaling: s.Scaling}, placer: placer,
		tasks: map[engine.Index]*task{}, fillers: map[*engine.Class][]*engine.Job{},
		decidedAt: -model.Never, resizeAt: model.Never,
	}
}

// Enqueue implements engine.Scheduler.
func (s *Scheduler) Enqueue(v engine.View, j *engine.Job) {
	if s.planned == nil {
		s.planned = make([][]*task, len(v.Queues()))
	}
	s.stale = true
	if t := s.tasks[j.Index()]; t != nil && !t.over() {
		return
	}
	sizes := s.sizer.sizes(j.Submission())
	if sizes == nil && (!j.HasDeadline() || j.Endless()) {
		list := s.fillers[j.Class()]
		if at, listed := slices.BinarySearchFunc(list, j, byIndex); !listed {
			s.fillers[j.Class()] = slices.Insert(list, at, j)
		}
		return
	}
	if sizes == nil {
		sizes = []size{{j.Request(), j.Shape().Sum.GPU, 1}}
	} else if s.method == ElasticFlow {
		sizes = worthwhile(sizes)
	}
	t := &task{job: j, index: j.Index(), enqueued: j.Ref(), sizes: sizes}
	list := s.planned[j.Class().Queue().ID()]
	at := len(list)
	for at > 0 && (list[at-1].over() || list[at-1].job.Deadline() > j.Deadline()) {
		at--
	}
	s.tasks[j.Index()] = t
	s.planned[j.Class().Queue().ID()] = slices.Insert(list, at, t)
}

func byIndex(a, b *engine.Job) int { return cmp.Compare(a.Index(), b.Index()) }

// Observe notes that a decision is due.
func (s *Scheduler) Observe(_ engine.View, ev engine.Event) {
	s.stale = true
	if ev.Kind == engine.Ended || ev.Kind == engine.Dropped {
		delete(s.tasks, ev.Job.Index())
	}
}

// Schedule implements engine.Scheduler.
func (s *Scheduler) Schedule(p engine.Pass) {
	// A planned resize is never put off, so slots alone make no admitted job late.
	// Under overheads a needless decision costs time, and enough of them would stall every job.
	if p.Now() < s.resizeAt && (s.Slot > 0 || s.Overheads) {
		if !s.stale {
			return
		}
		if next := s.decidedAt + s.Slot; p.Now() < next {
			schedule.AwaitRound(p, next)
			return
		}
	}
	s.decidedAt, s.resizeAt = p.Now(), model.Never
	for range len(p.Queues()) { // a queue may free nodes that an earlier one shares
		changed := 0
		for _, q := range p.Queues() {
			changed += s.decide(p, q)
		}
		if changed == 0 {
			break
		}
	}
	p.EndRound()
	p.RefuseAll(engine.Reason{Cause: model.Reserved, Detail: "the GPUs are promised to jobs with earlier deadlines"})
	if s.Overheads {
		s.overheads.charge(p)
	}
	s.stale = false
	p.Wake(s.resizeAt)
}

func (s *Scheduler) decide(p engine.Pass, q *engine.Queue) (changed int) {
	if s.planned == nil {
		return 0
	}
	s.planned[q.ID()] = slices.DeleteFunc(s.planned[q.ID()], (*task).over)
	if len(s.planned[q.ID()]) == 0 && q.Admitted() == 0 {
		return 0
	}
	var fillers []*engine.Job
	var capacity, spare model.Amount
	if len(s.planned[q.ID()]) > 0 {
		capacity, fillers = s.holdings(p, q)
		if s.method == EDF {
			spare = byDeadline(s.planned[q.ID()], capacity)
		} else {
			s.admit(p, q, capacity)
			spare = s.promised(p, s.planned[q.ID()], capacity)
		}
	}
	tasks := s.planned[q.ID()]
	b := &buddy{Draft: schedule.NewDraft(p), c: p.Cluster(), placer: s.placer, queue: q}
	for _, j := range fillers { // oldest first
		if gpus := j.Shape().Sum.GPU; gpus <= spare {
			spare -= gpus
		} else {
			b.Lift(j)
		}
	}
	if s.method == ElasticFlow && len(tasks) > 0 {
		s.upgrade(tasks, s.lessFillers(q, spare))
	}
	s.arrange(b, tasks)
	s.fill(b)
	return b.Commit(s.cost)
}

// holdings returns the GPUs that the queue may hand out, and its running fillers.
func (s *Scheduler) holdings(p engine.Pass, q *engine.Queue) (capacity model.Amount, fillers []*engine.Job) {
	totals := q.Pool().Totals()
	capacity = totals.FreeGPU()
	for _, j := range p.Running() {
		if j.Class().Queue() != q {
			continue
		}
		capacity += j.Shape().Sum.GPU
		if s.tasks[j.Index()] == nil {
			fillers = append(fillers, j)
		}
	}
	slices.SortFunc(fillers, byIndex)
	return capacity, fillers
}

// arrange gives each task its target, largest first. One that cannot be placed
// takes the largest smaller size that can.
func (s *Scheduler) arrange(b *buddy, tasks []*task) {
	var changing []*task
	for _, t := range tasks {
		if j := t.job; t.target == nil || j.State() != engine.Running || j.Shape().Request != t.target.request {
			b.Lift(j)
			if t.target != nil {
				changing = append(changing, t)
			}
		}
	}
	slices.SortStableFunc(changing, func(x, y *task) int { return cmp.Compare(y.target.gpus, x.target.gpus) })
	for _, t := range changing {
		for _, sz := range slices.Backward(t.sizes) {
			if sz.gpus > t.target.gpus {
				continue
			}
			terms := engine.Grant{Shape: b.c.Shape(sz.request, b.queue.Pool()), Rate: sz.rate}
			if j := t.job; j.State() == engine.Running && j.Shape() == terms.Shape && b.c.CanTake(j.Slots()) {
				terms.Slots = j.Slots()
				b.Put(j, terms)
				break
			}
			placed := b.place(t.job, terms)
			if placed {
				break
			}
		}
	}
}

func (s *Scheduler) cost(j *engine.Job) model.Time {
	switch {
	case s.MoveCost != nil:
		return *s.MoveCost
	case s.Overheads, j.Deadline() < model.Never:
		return 0
	}
	return DefaultMoveCost
}
