// Package elastic holds the policies that choose each job's size: ElasticFlow
// (Gu et al., ASPLOS 2023) and its baseline, earliest deadline first.
//
// Jobs with a deadline or several sizes are planned, as if afresh at every decision.
// The others are fillers: they take what is left in order of arrival, and give
// way only to a planned job's promised share.
package elastic

import (
	"slices"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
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
	oracle   engine.Oracle // only ElasticFlow has one, and only if it may plan a job

	buddy buddy

	queues    []books // by ID
	tasks     map[engine.Index]*task
	serial    int     // of the last task
	lines     []*line // by class
	stale     bool    // something has happened since the last decision
	decidedAt model.Time
	resizeAt  model.Time // the next change in any plan
	overheads overheads

	// These are kept for their buffers.
	unpromised unpromised
	proposals  proposals
	tiers      []tier // largest first
}

func newScheduler(method Method, s Settings, c *cluster.Cluster, placer *cluster.Placer) *Scheduler {
	_, repeatable := placer.Chooser.(*cluster.Index)
	return &Scheduler{
		Settings: s, method: method, sizer: &Sizer{Scaling: s.Scaling},
		buddy:  buddy{c: c, placer: placer, repeatable: repeatable, omissions: omissions{spanning: map[span]int{}}},
		queues: make([]books, len(c.Pools)), tasks: map[engine.Index]*task{},
		decidedAt: -model.Never, resizeAt: model.Never,
	}
}

// Enqueue implements engine.Scheduler.
func (s *Scheduler) Enqueue(_ engine.View, j *engine.Job) {
	s.stale = true
	q, l := &s.queues[j.Class().Queue().ID()], s.lineOf(j.Class())
	q.idleAt = situation{}
	if t := s.tasks[j.Index()]; t != nil {
		if !t.over && !t.recalled() {
			return
		}
		q.roster.drop(t)
	}
	sizes := s.sizer.sizes(j.Submission())
	if sizes == nil && (!j.HasDeadline() || j.Endless()) {
		q.fillers.enqueue(l, j)
		return
	}
	s.serial++
	t := &task{
		job: j, index: j.Index(), enqueued: j.Ref(), line: l, deadline: j.Deadline(), serial: s.serial, sizes: sizes,
	}
	if sizes == nil {
		t.sizes = append(t.inline[:0], size{j.Request(), j.Shape().Sum.GPU, 1})
	} else if s.method == ElasticFlow {
		t.sizes = worthwhile(sizes)
	}
	s.tasks[j.Index()] = t
	q.roster.activate(t)
}

// Observe keeps the books of running jobs, and notes that a decision is due.
func (s *Scheduler) Observe(v engine.View, ev engine.Event) {
	s.stale = true
	j := ev.Job
	if j == nil {
		return
	}
	q, t := &s.queues[j.Class().Queue().ID()], s.tasks[j.Index()]
	switch {
	case ev.Kind == engine.Started:
		q.started(j, t)
		s.buddy.countRunning(j, 1)
		for _, slot := range j.Slots() {
			for _, sharing := range v.QueuesOf(v.Inventory().Nodes[slot.Node].Group) {
				s.queues[sharing.ID()].idleAt = situation{}
			}
		}
	case ev.Kind.Stopped():
		q.stopped(j, t)
		q.roster.lostNodes = q.roster.lostNodes || ev.Kind == engine.Failed
		s.buddy.countRunning(j, -1)
	}
	if t != nil && (ev.Kind == engine.Ended || ev.Kind == engine.Dropped) {
		q.roster.drop(t)
		delete(s.tasks, j.Index())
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
	for i := range s.queues {
		s.queues[i].fillers.fresh = s.queues[i].fillers.fresh[:0]
	}
	if s.Overheads {
		s.overheads.charge(p)
	}
	s.stale = false
	p.Wake(s.resizeAt)
}

func (s *Scheduler) decide(p engine.Pass, q *engine.Queue) (changed int) {
	own := &s.queues[q.ID()]
	r, f := &own.roster, &own.fillers
	if s.method == EDF && own.idleAt == situationOf(p.View(), q) { // its targets do not depend on the time
		return 0
	}
	if q.Admitted() < q.Waiting() || r.lostNodes {
		r.dropRecalled()
	}
	r.prune()
	totals := q.Pool().Totals()
	capacity := totals.FreeGPU() + own.held
	var spare model.Amount
	if s.method == EDF {
		spare = byDeadline(r, capacity, p.Now())
	} else {
		s.admit(p, r, capacity)
		spare = s.promised(r, capacity, p.Now())
	}
	spare, yielding := f.giveWay(spare)
	if s.method == ElasticFlow && slices.ContainsFunc(r.active, (*task).mayGrow) {
		s.upgrade(r.active, f.less(spare))
	}
	retargeted := r.noteTargets()
	now := situationOf(p.View(), q)
	if len(r.active)+q.Admitted() > 0 && (retargeted || yielding != nil || own.idleAt != now) {
		d := s.draft(p, q, yielding)
		f.dropPlaced()
		changed = d.Commit(s.cost)
	}
	own.idleAt = situation{}
	if changed == 0 && s.buddy.repeatable {
		own.idleAt = now
	}
	r.settle(capacity, func(t *task) (model.Time, bool) { return s.steady(t, p.Now()) })
	return changed
}

// draft returns an open draft in which some fillers have stopped, tasks have their targets and fillers the rest.
func (s *Scheduler) draft(p engine.Pass, q *engine.Queue, yielding []*engine.Job) *schedule.Draft {
	b, own, roomy := &s.buddy, &s.queues[q.ID()], q.WithRoom()
	b.thorough = b.thorough[:0]
	for {
		b.open(p, q)
		for _, j := range yielding {
			b.release(j)
		}
		s.arrange(own.roster.active)
		s.fill(&own.fillers, roomy)
		if !b.spoilt {
			return b.Draft
		}
		b.Rewind(0)
		b.Commit(s.cost) // changes nothing, and closes it
	}
}

// steady reports whether a task would be given what it has at every decision
// with enough GPUs, for as long as it is left running, and when its plan ends.
func (s *Scheduler) steady(t *task, now model.Time) (end model.Time, ok bool) {
	if len(t.sizes) > 1 || !t.onTarget() {
		return 0, false
	}
	if s.method == EDF {
		return model.Never, true
	}
	j := t.job
	if t.plan == nil || s.Slot > 0 || s.Overheads || t.target.rate != 1 || j.Rate() != 1 || j.Resumes() > now {
		return 0, false
	}
	promised, until := t.plan.at(now)
	end = s.oracle.End(j)
	return end, promised != nil && until == end && t.plan.end() == end && end <= t.deadline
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
