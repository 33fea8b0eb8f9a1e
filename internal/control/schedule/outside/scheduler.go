// Package outside lets a scheduler that is not part of Rehearse run the cluster:
// a policy.Scheduler in Go, or a program that speaks the same turns as JSON lines.
package outside

import (
	"io"
	"slices"
	"sync"

	"github.com/rehearse/rehearse/internal/base/input"
	"github.com/rehearse/rehearse/internal/config"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	"github.com/rehearse/rehearse/policy"
)

// Policy returns a component that makes a new scheduler for each run. One that is an io.Closer is closed at the end.
func Policy(name string, newScheduler func() policy.Scheduler) *control.Policy {
	build := func(b *control.PolicyBuilder) (engine.Scheduler, error) {
		s := &scheduler{
			name: name, builder: b, theirs: newScheduler(), news: newNews(b.Cluster),
			wakes: map[model.Time]bool{},
		}
		s.cost = sync.OnceValue(func() schedule.RestartCost { return schedule.NewRestartCost(b) })
		if closer, ok := s.theirs.(io.Closer); ok {
			b.OnClose(closer.Close)
		}
		return s, nil
	}
	return &control.Policy{
		Name: name, Settings: []config.Section{&schedule.Preemption{}}, UsesPriority: true, Build: build,
	}
}

// scheduler is the engine.Scheduler that stands for an outside one.
type scheduler struct {
	*news
	name    string
	builder *control.PolicyBuilder
	theirs  policy.Scheduler
	// cost is asked for when it is first needed, since that adds a note.
	cost func() schedule.RestartCost

	greeted bool
	wakes   map[model.Time]bool // those asked for that are still to come
	// blockers has the job that holds up each blocked pool, as of the last turn.
	blockers []engine.Ref
	inOrder  bool // it has said that it takes jobs as they were submitted
}

// Schedule implements engine.Scheduler.
func (s *scheduler) Schedule(p engine.Pass) {
	if err := s.takeTurns(p); err != nil {
		p.Abort(err)
		return
	}
	s.giveReasons(p)
}

func (s *scheduler) takeTurns(p engine.Pass) error {
	s.withdrawEvicted(p.View())
	if s.inOrder && !s.wakes[p.Now()] && s.isStillBlocked(p) {
		return nil
	}
	s.blockers = s.blockers[:0]
	if !s.greeted {
		s.greeted = true
		if _, err := s.take(p, s.greeting(p.View(), s.builder.Seed)); err != nil {
			return err
		}
	}
	due := p.Admitted() > 0 || s.wakes[p.Now()]
	delete(s.wakes, p.Now())
	// Ten turns for each job is far more than any scheduler needs that is getting somewhere.
	mostTurns := 1000 + 10*(p.Admitted()+len(p.Running()))
	for turns := 0; due; turns++ {
		if turns == mostTurns {
			return input.Errorf("policy %s has taken %d turns at %v, and keeps undoing its decisions",
				s.name, turns, p.Now()).Fix("reply with no decisions to let time pass")
		}
		turn := s.tell(p.View())
		for _, ref := range s.blockers {
			turn.Blocked = append(turn.Blocked, ref.Job().Class().Queue().ID())
		}
		changed, err := s.take(p, turn)
		if err != nil {
			return err
		}
		due = changed && slices.ContainsFunc(p.Queues(), s.mayGoOn)
	}
	return nil
}

// isStillBlocked reports whether a scheduler that takes jobs in order could start none.
func (s *scheduler) isStillBlocked(p engine.Pass) bool {
	for _, ref := range s.blockers {
		j := ref.Job()
		// A placement may find room for unequal bundles where the engine finds none.
		if !ref.Current() || s.oldestUntold < j.Eligible() || len(j.Shape().Parts) > 1 || j.Class().HasRoom() {
			return false
		}
	}
	return !slices.ContainsFunc(p.Queues(), s.mayGoOn)
}

func (s *scheduler) mayGoOn(q *engine.Queue) bool { return q.Admitted() > 0 && s.blockerOf(q) == nil }

// blockerOf returns nil unless the queue's pool is blocked.
func (s *scheduler) blockerOf(q *engine.Queue) *engine.Job {
	for _, ref := range s.blockers {
		if ref.Job().Class().Queue() == q {
			return ref.Job()
		}
	}
	return nil
}

// take plays one turn, and reports whether the reply changed anything.
func (s *scheduler) take(p engine.Pass, turn policy.Turn) (changed bool, err error) {
	reply, err := s.theirs.Schedule(turn)
	if err != nil {
		return false, err
	}
	if reply.RunTimes && s.oracle == nil {
		s.oracle = s.builder.Oracle()
	}
	s.inOrder = s.inOrder || reply.InOrder
	for _, d := range reply.Decisions {
		acted, fault := s.carryOut(p, d)
		if fault != nil {
			return false, s.wrong(p, d, fault)
		}
		changed = changed || acted
	}
	if fault := s.planWake(p, reply.Wake); fault != nil {
		return false, s.wrong(p, policy.Reply{Wake: reply.Wake}, fault)
	}
	return changed, nil
}

func (s *scheduler) giveReasons(p engine.Pass) {
	for _, q := range p.Queues() {
		first := s.blockerOf(q)
		if first == nil {
			p.RefuseQueue(q, engine.Reason{Cause: model.Behind, Detail: "the scheduler did not start it"})
			continue
		}
		p.ClearReasons(q)
		p.NoRoom(first.Class())
		p.RefuseRest(q, engine.Reason{Cause: model.Behind, Ahead: first.Submission()})
	}
}
