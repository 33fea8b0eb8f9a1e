package schedule

import (
	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// DynamicPriority ranks waiting and running jobs on one scale, lowest first. A running
// job wins a tie.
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
	priority DynamicPriority
	placer   Placer
	cost     RestartCost
	interval model.Time // between rounds; 0 for a round at every change

	waiting []ranked // by class
	running []ranked // by queue; keys are negated, so the worst comes first

	heads     heap.Heap[*engine.Class]
	displaced []heap.Item[*engine.Job] // popped from running, worst first
	chosen    []heap.Item[*engine.Job]
	evicted   []*engine.Job
	refused   []*engine.Class
}

// NewPreemptive returns the policy.
func NewPreemptive(s DynamicPriority, placer Placer, cost RestartCost, interval model.Time) *Preemptive {
	return &Preemptive{priority: s, placer: placer, cost: cost, interval: interval}
}

// Enqueue implements engine.Scheduler.
func (p *Preemptive) Enqueue(_ *engine.Engine, j *engine.Job) {
	grow(&p.waiting, j.Class.ID).Push(p.priority.Waiting(j), j.Generation, j)
}

// Observe keeps the ranking of running jobs, whoever starts or moves them.
func (p *Preemptive) Observe(e *engine.Engine, ev engine.Event) {
	if ev.Kind == engine.Started {
		p.rankRunning(e, ev.Job)
	}
}

// Elapse implements engine.Observer.
func (*Preemptive) Elapse(*engine.Engine, model.Time) {}

func (p *Preemptive) rankRunning(e *engine.Engine, j *engine.Job) {
	rank, until := p.priority.Running(j, e.Now())
	grow(&p.running, j.Class.Queue.ID).add(-rank, j, len(e.Running))
	if generation := j.Generation; until < j.End {
		// Ranks only worsen here, so the new entry surfaces before the old.
		e.At(until, engine.WhileJobsWait, func() {
			if j.Generation == generation {
				p.rankRunning(e, j)
				e.Reschedule()
			}
		})
	}
}

// Schedule implements engine.Scheduler.
func (p *Preemptive) Schedule(e *engine.Engine) {
	if e.Waiting == 0 {
		return
	}
	if p.interval > 0 {
		if next := e.Now().Ceil(p.interval); next > e.Now() {
			AwaitRound(e, next)
			return
		}
	}
	preempted := false
	for _, q := range e.Queues {
		if q.Waiting > 0 {
			q.ClearReasons()
			p.choose(e, q)
			p.apply(e)
			preempted = preempted || len(p.evicted) > 0
		}
	}
	if preempted {
		// A preemption lowers the victim's rank and may free nodes that another
		// queue shares, either of which may let a job in.
		AwaitRound(e, (e.Now() + 1).Ceil(max(p.interval, model.Second)))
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

// choose fills p.chosen and p.evicted, each in the order of the ranking.
func (p *Preemptive) choose(e *engine.Engine, q *engine.Queue) {
	p.chosen, p.evicted, p.displaced, p.refused = p.chosen[:0], p.evicted[:0], p.displaced[:0], p.refused[:0]
	running, drift, left := grow(&p.running, q.ID), p.priority.Drift(e.Now()), freeIn(q.Pool)
	for _, class := range q.Classes {
		p.offer(class)
	}
	var kept []heap.Item[*engine.Job]
	// judge gives their turn to the displaced jobs that rank at or above rank.
	judge := func(rank int64) {
		for n := len(p.displaced); n > 0 && -p.displaced[n-1].Key-drift <= rank; n-- {
			item := p.displaced[n-1]
			p.displaced = p.displaced[:n-1]
			if sum := &item.Value.Shape.Sum; left.covers(sum) {
				left.add(sum, -1)
				kept = append(kept, item)
			} else {
				p.evicted = append(p.evicted, item.Value)
			}
		}
	}
	for len(p.heads) > 0 {
		head := p.heads.Pop()
		class := head.Value
		judge(head.Key)
		for !left.covers(&class.Shape.Sum) {
			worst := running.first()
			if worst == nil || -worst.Key-drift <= head.Key {
				break
			}
			item := running.Pop()
			if rank, _ := p.priority.Running(item.Value, e.Now()); rank <= -item.Key { // else outdated
				left.add(&item.Value.Shape.Sum, 1)
				p.displaced = append(p.displaced, item)
			}
		}
		if !left.covers(&class.Shape.Sum) {
			p.refused = append(p.refused, class)
			continue
		}
		left.add(&class.Shape.Sum, -1)
		p.chosen = append(p.chosen, p.waiting[class.ID].Pop())
		p.offer(class)
	}
	judge(1<<63 - 1)
	for _, item := range kept {
		running.Push(item.Key, item.Tie, item.Value)
	}
}

func (p *Preemptive) offer(class *engine.Class) {
	if first := p.waiting[class.ID].first(); first != nil {
		p.heads.Push(first.Key, first.Tie, class)
	}
}

func (p *Preemptive) apply(e *engine.Engine) {
	for _, j := range p.evicted {
		e.Preempt(j, p.cost.Of(j))
		p.refused = append(p.refused, j.Class)
	}
	var ahead *model.Job
	for _, item := range p.chosen {
		j := item.Value
		if slots := p.placer.Place(j.Shape); slots != nil {
			e.Start(j, slots)
			continue
		}
		p.waiting[j.Class.ID].Push(item.Key, item.Tie, j)
		p.refused = append(p.refused, j.Class)
		if ahead == nil {
			ahead = j.Job
		}
	}
	for _, class := range p.refused {
		if class.Waiting > 0 && e.RefuseUnlessRoom(class) { // a job that could not be placed has the budget
			class.Refuse(engine.Reason{Cause: model.Behind, Ahead: ahead})
		}
	}
}
