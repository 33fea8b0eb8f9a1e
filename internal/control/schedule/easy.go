package schedule

import (
	"slices"

	"github.com/rehearse/rehearse/internal/base/heap"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// Easy is EASY backfill: first come, first served, except that a later job may
// start if, going by estimates, that does not delay the first waiting one.
type Easy struct {
	placer Placer
	fifo   *Ordered

	shortlists []shortlist // by class
	fresh      []listed
	running    ranked // by expected end
	candidates heap.Heap[candidate]
	plan       reservation
}

type candidate struct {
	job       *engine.Job
	shortOnly bool // the class's jobs that outlast the reservation are in its way
}

// reservation is the earliest start of the first waiting job.
type reservation struct {
	job   *engine.Job
	at    model.Time               // Never if no running job's end would make room
	slots []cluster.Slot           // one way in which it could start then
	ended []heap.Item[*engine.Job] // the running jobs expected to end by then
	// tight is set if no node will have room for a bundle beyond those of slots,
	// so that the job cannot make way by starting elsewhere.
	tight bool
}

// NewEasy returns the policy.
func NewEasy(placer Placer) *Easy {
	return &Easy{placer: placer, fifo: NewOrdered(ByArrival, Strict, placer)}
}

// Enqueue implements engine.Scheduler.
func (p *Easy) Enqueue(e *engine.Engine, j *engine.Job) {
	p.fifo.Enqueue(e, j)
	p.fresh = append(p.fresh, listed{j, j.Generation})
}

// Observe keeps the running jobs in order of expected end.
func (p *Easy) Observe(e *engine.Engine, ev engine.Event) {
	if j := ev.Job; ev.Kind == engine.Started {
		p.running.add(int64(e.Now()+expectedRun(j)), j, len(e.Running))
	}
}

// Elapse implements engine.Observer.
func (*Easy) Elapse(*engine.Engine, model.Time) {}

// expectedRun is how long a job that has just started is expected to go on.
func expectedRun(j *engine.Job) model.Time {
	if j.TimeLimit > 0 {
		return max(0, j.TimeLimit-j.Ran)
	}
	return j.End - j.Since
}

// Schedule implements engine.Scheduler.
func (p *Easy) Schedule(e *engine.Engine) {
	p.fifo.Schedule(e)
	for _, l := range p.fresh { // most jobs start at once and are never listed
		if l.job.Generation == l.generation {
			grow(&p.shortlists, l.job.Class.ID).add(l.job)
		}
	}
	p.fresh = p.fresh[:0]
	for _, q := range e.Queues {
		if q.Waiting > 1 {
			p.backfill(e, q, p.fifo.lanes[q.ID].jobs.first().Value)
		}
	}
}

func (p *Easy) backfill(e *engine.Engine, q *engine.Queue, first *engine.Job) {
	for _, class := range q.Classes {
		if class != first.Class && e.RefuseUnlessRoom(class) {
			p.candidates.Push(0, class.First.Generation, candidate{job: class.First})
		}
	}
	if len(p.candidates) == 0 {
		return
	}
	p.reserve(e, first)
	for len(p.candidates) > 0 && e.Err() == nil {
		p.try(e, p.candidates.Pop().Value)
	}
	for _, item := range p.plan.ended {
		if item.Tie != 0 {
			p.running.Push(item.Key, item.Tie, item.Value)
		}
	}
}

// reserve ends running jobs in a what-if, soonest first, until j fits. It leaves
// them out of p.running.
func (p *Easy) reserve(e *engine.Engine, j *engine.Job) {
	r, c := &p.plan, e.Cluster
	*r = reservation{job: j, at: model.Never, slots: r.slots[:0], ended: r.ended[:0]}
	t := c.Try()
	defer t.Undo()
	for top := p.running.first(); top != nil && top.Key < int64(model.Never); top = p.running.first() {
		at := max(e.Now(), model.Time(top.Key)) // one that overran may end at any moment
		if at > r.at {
			break
		}
		r.ended = append(r.ended, p.running.Pop())
		slots := r.ended[len(r.ended)-1].Value.Slots
		t.Release(slots...)
		if r.at == model.Never && couldHelp(c, slots, j.Shape) {
			if found := c.FirstFit().Place(j.Shape); found != nil {
				r.at, r.slots = at, append(r.slots, found...)
			}
		}
	}
	if need := j.Shape.Parts[0].Need; r.at < model.Never && len(j.Shape.Parts) == 1 && !need.Exclusive {
		t.Take(r.slots...)
		spare, _ := c.FirstFit().Choose(need)
		r.tight = spare == nil
	}
}

// couldHelp reports whether any node of slots now fits a bundle of the shape.
func couldHelp(c *cluster.Cluster, slots []cluster.Slot, s *cluster.Shape) bool {
	for _, slot := range slots {
		for _, part := range s.Parts {
			if c.Nodes[slot.Node].Fits(part.Need) {
				return true
			}
		}
	}
	return false
}

func (p *Easy) try(e *engine.Engine, c candidate) {
	j, class, window := c.job, c.job.Class, p.plan.at-e.Now()
	slots := p.placer.Place(j.Shape)
	if slots == nil {
		e.NoRoom(class)
		return
	}
	short := p.plan.at == model.Never || j.Estimate() <= window
	if !short {
		slots = p.besideReservation(e.Cluster, j, slots)
	}
	if slots == nil {
		c.shortOnly = true
	} else if e.Start(j, slots); short {
		p.plan.ended = append(p.plan.ended, heap.Item[*engine.Job]{Value: j})
	}
	c.job = class.First
	if c.shortOnly {
		c.job = p.shortlists[class.ID].first(window)
	}
	if c.job != nil {
		p.candidates.Push(0, c.job.Generation, c)
	} else {
		class.Refuse(engine.Reason{Cause: model.Reserved, Ahead: p.plan.job.Job})
	}
}

// besideReservation returns slots on which j can run past the reservation
// without delaying it, or nil. preferred is where the placement would put j.
func (p *Easy) besideReservation(c *cluster.Cluster, j *engine.Job, preferred []cluster.Slot) []cluster.Slot {
	r := &p.plan
	if !shareNode(preferred, r.slots) {
		return preferred
	}
	preferred = slices.Clone(preferred)
	if r.survives(c, preferred) {
		return preferred
	}
	t := c.Try()
	defer t.Undo()
	for _, s := range r.slots {
		t.Hide(s.Node)
	}
	return p.placer.Place(j.Shape)
}

// survives reports whether the reserved job could still start on time if slots
// were held until then, and moves the reservation if it has to.
func (r *reservation) survives(c *cluster.Cluster, slots []cluster.Slot) bool {
	t := c.Try()
	defer t.Undo()
	t.Take(slots...)
	for _, item := range r.ended {
		for i, s := range item.Value.Slots {
			if !r.tight || shareNode(item.Value.Slots[i:i+1], slots) {
				t.Release(s)
			}
		}
	}
	if !r.tight {
		moved := c.FirstFit().Place(r.job.Shape)
		if moved != nil {
			r.slots = append(r.slots[:0], moved...)
		}
		return moved != nil
	}
	for _, s := range slots {
		n, reserved := c.Nodes[s.Node], 0
		for _, held := range r.slots {
			if held.Node == s.Node {
				reserved += int(held.Count)
			}
		}
		if need := r.job.Shape.Parts[0].Need; reserved > 0 && (!n.Admits(need) || n.Copies(need) < reserved) {
			return false
		}
	}
	return true
}

func shareNode(a, b []cluster.Slot) bool {
	for _, x := range a {
		for _, y := range b {
			if x.Node == y.Node {
				return true
			}
		}
	}
	return false
}
