package schedule

import (
	"cmp"
	"math"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/control"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// DynamicPriority ranks waiting and running jobs on one scale, lowest first. A
// running job wins a tie.
type DynamicPriority interface {
	// Waiting returns the rank of a job that has just begun to wait.
	Waiting(j *engine.Job) int64
	// Running returns the rank, plus Drift, of a job that is running now, and
	// the instant at which to ask again, or Never.
	Running(j *engine.Job, now model.Time) (rank int64, until model.Time)
	// Drift is how far the ranks of all running jobs have fallen by now.
	Drift(now model.Time) int64
}

// Preemptive is the scheme of the Helios simulator. It walks down the ranking
// with a budget of all that the pool has. A job within the budget is chosen and
// any other is passed over. Running jobs that were not chosen are preempted,
// then chosen waiting ones are placed if they can be.
//
// Running jobs ranked above every waiting one are bound to be chosen, so only
// the bottom of the ranking is visited, and only as far as room is wanted.
type Preemptive struct {
	clock    engine.Clock
	priority DynamicPriority
	placer   Placer
	cost     RestartCost
	interval model.Time // between rounds; 0 for a round at every change

	waiting []Ranked // by class
	running []Ranked // by queue; keys are negated, so the worst comes first

	heads     heap.Heap[*engine.Class]
	displaced []RankedJob // popped from running, worst first
	chosen    []RankedJob
	evicted   []*engine.Job
}

// NewPreemptive returns the scheduler of a policy that has Preemption among its settings.
func NewPreemptive(b *control.PolicyBuilder, d DynamicPriority, round model.Time) *Preemptive {
	return &Preemptive{clock: b.Clock, priority: d, placer: b.Placer, cost: NewRestartCost(b), interval: round}
}

// Enqueue implements engine.Scheduler.
func (s *Preemptive) Enqueue(_ engine.View, j *engine.Job) {
	dense.At(&s.waiting, j.Class().ID()).Add(s.priority.Waiting(j), j)
}

// Observe keeps the ranking of running jobs, whoever starts or moves them.
func (s *Preemptive) Observe(_ engine.View, ev engine.Event) {
	if ev.Kind == engine.Started {
		s.rankRunning(ev.Job)
	}
}

func (s *Preemptive) rankRunning(j *engine.Job) {
	rank, until := s.priority.Running(j, s.clock.Now())
	running := dense.At(&s.running, j.Class().Queue().ID())
	running.Sweep(len(s.clock.Running()))
	running.Add(-rank, j)
	if until == model.Never {
		return
	}
	// Ranks only worsen here, so the new entry surfaces before the old.
	s.clock.WhileRunning(j, until, engine.WhileJobsWait, func() {
		s.rankRunning(j)
		s.clock.Reschedule()
	})
}

// Schedule implements engine.Scheduler.
func (s *Preemptive) Schedule(p engine.Pass) {
	if p.Admitted() == 0 {
		return
	}
	if s.interval > 0 {
		if next := p.NextRound(p.Now(), s.interval); next > p.Now() {
			AwaitRound(p, next)
			return
		}
	}
	preempted := false
	for _, q := range p.Queues() {
		if q.Admitted() > 0 {
			s.choose(q, p.Now())
			s.apply(p, q)
			preempted = preempted || len(s.evicted) > 0
		}
	}
	p.EndRound()
	if preempted {
		// A preemption lowers the victim's rank and may free nodes that another
		// queue shares, either of which may let a job in.
		AwaitRound(p, p.NextRound(p.Now()+1, max(s.interval, model.Second)))
	}
}

// budget is what is left to hand out. A resource that some node does not limit
// starts too large to run out.
type budget struct {
	gpu, cpu model.Amount
	memory   model.Bytes
}

func freeIn(pool *cluster.Pool) budget {
	t := pool.Totals()
	b := budget{t.FreeGPU(), t.FreeCPU, t.FreeMemory}
	for _, g := range pool.Groups {
		if !g.LimitsCPU {
			b.cpu = model.Unlimited
		}
		if !g.LimitsMemory {
			b.memory = model.Unlimited
		}
	}
	return b
}

func (b *budget) covers(r *model.Resources) bool {
	return b.gpu >= r.GPU && b.cpu >= r.CPU && b.memory >= r.Memory
}

func (b *budget) add(r *model.Resources, sign int64) {
	b.gpu += r.GPU * model.Amount(sign)
	b.cpu += r.CPU * model.Amount(sign)
	b.memory += r.Memory * model.Bytes(sign)
}

// choose fills s.chosen and s.evicted, each in the order of the ranking.
func (s *Preemptive) choose(q *engine.Queue, now model.Time) {
	s.chosen = s.chosen[:0]
	s.evicted = s.evicted[:0]
	running := dense.At(&s.running, q.ID())
	drift := s.priority.Drift(now)
	left := freeIn(q.Pool())
	for class := range q.Classes {
		s.offer(class)
	}
	var kept []RankedJob
	// judge gives their turn to the displaced jobs that rank at or above rank.
	judge := func(rank int64) {
		for n := len(s.displaced); n > 0 && -s.displaced[n-1].Key-drift <= rank; n-- {
			item := s.displaced[n-1]
			s.displaced = s.displaced[:n-1]
			if sum := &item.Value.Shape().Sum; left.covers(sum) {
				left.add(sum, -1)
				kept = append(kept, item)
			} else {
				s.evicted = append(s.evicted, item.Value)
			}
		}
	}
	for len(s.heads) > 0 {
		head := s.heads.Pop()
		class, wanted := head.Value, &head.Value.Shape().Sum
		judge(head.Key)
		for !left.covers(wanted) {
			worst := running.First()
			if worst == nil || -worst.Key-drift <= head.Key {
				break
			}
			item := running.Pop()
			if rank, _ := s.priority.Running(item.Value, now); rank <= -item.Key { // else outdated
				left.add(&item.Value.Shape().Sum, 1)
				s.displaced = append(s.displaced, item)
			}
		}
		if left.covers(wanted) {
			left.add(wanted, -1)
			s.chosen = append(s.chosen, s.waiting[class.ID()].Pop())
			s.offer(class)
		}
	}
	judge(math.MaxInt64)
	for _, item := range kept {
		running.Restore(item)
	}
}

func (s *Preemptive) offer(class *engine.Class) {
	if first := s.waiting[class.ID()].First(); first != nil {
		s.heads.Push(first.Key, first.Tie, class)
	}
}

func (s *Preemptive) apply(p engine.Pass, q *engine.Queue) {
	for _, j := range s.evicted {
		p.Preempt(j, s.cost.Charge(p, j))
	}
	var ahead engine.Submission // a job that could not be placed, and has the budget
	for _, item := range s.chosen {
		j := item.Value
		slots := s.placer.Place(j.Shape())
		if slots != nil {
			p.Start(j, slots)
			continue
		}
		s.waiting[j.Class().ID()].Restore(item)
		ahead = cmp.Or(ahead, j.Submission())
	}
	p.RefuseQueue(q, engine.Reason{Cause: model.Behind, Ahead: ahead})
}
