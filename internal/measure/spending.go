package measure

import (
	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/measure/result"
	"github.com/rehearse/rehearse/internal/model"
)

// spending charges jobs for the nodes that they hold, and tells the work that counts from the work that is lost.
// At each instant a node is charged by the resource of which the largest part is held. The rest is packing loss.
type spending struct {
	oracle engine.Oracle
	window window
	tills  []till                        // by node
	tabs   []tab                         // by seat
	ahead  map[*engine.HeadStart]float64 // of those that run, the reading of their tills when they began
	// These are dollars, of the attempts that have ended.
	work, lost float64
	needed     needed
}

// The resources that a node can be charged by. Its named ones follow.
const (
	byCPU = iota
	byMemory
	byGPU
	byBundle // for a node that one job has to itself
	byNamed
)

// till is the running charges of one node.
type till struct {
	since   model.Time
	by      int     // the resource that is charged now
	perHour float64 // dollars for one unit of it
	// charged and named are, by resource, dollars for one unit that was held all along.
	charged [byNamed]float64
	named   []float64
}

// tab is the account of a job that has held nodes and is not over.
type tab struct {
	began    model.Time // its latest attempt
	reading  float64    // of its tills then
	left     model.Time // its work at the latest start or stop
	redo     model.Time // the part of that which it had done before, or which a restart added
	paid     float64    // dollars of its earlier attempts that count as work
	progress float64    // hours at speed 1 that those gained
	resized  bool       // a policy has changed its size or pace, so its hours say nothing of what it needs
}

func newSpending(o Options, w window) *spending {
	return &spending{oracle: o.Oracle, window: w, needed: newNeeded(o), ahead: map[*engine.HeadStart]float64{}}
}

func (s *spending) tabOf(j *engine.Job) *tab { return dense.At(&s.tabs, j.Seat()) }

func (s *spending) observe(v engine.View, ev engine.Event) {
	j := ev.Job
	switch {
	case ev.Kind == engine.Started:
		t, left := s.tabOf(j), s.oracle.Remaining(j)
		if !ev.First {
			t.redo += max(0, left-t.left)
		}
		t.resized = t.resized || j.Shape() != j.Class().Shape() || j.GrantedRate() != 1
		t.began, t.left, t.reading = v.Now(), left, s.read(v, j.Slots())
	case ev.Kind.Stopped():
		s.settle(v, j)
	case ev.Kind == engine.AheadStarted:
		s.ahead[ev.Ahead] = s.read(v, ev.Ahead.Slots)
	case ev.Kind == engine.AheadStopped:
		s.settleAhead(v, j, ev.Ahead)
	case ev.Kind == engine.Dropped:
		t := s.tabOf(j)
		s.work -= t.paid
		s.lost += t.paid
		*t = tab{}
	}
}

// settle ends a job's attempt, because it has stopped or the run is over.
func (s *spending) settle(v engine.View, j *engine.Job) {
	t := s.tabOf(j)
	dollars, held := s.read(v, j.Slots())-t.reading, v.Now()-t.began
	left := s.oracle.Remaining(j)
	counts := 1.0
	// The engine rounds each end up to a microsecond, which is no loss.
	if possible := held.Scale(j.Rate()); !j.Endless() && possible > 0 {
		done := min(t.left-left, possible)
		redone := min(t.redo, done)
		t.redo -= redone
		if wasted := possible - done + redone; wasted > model.Time(1+j.Rate()) {
			counts = 1 - float64(wasted)/float64(possible)
		}
	}
	kept := float64(dollars * counts)
	s.work += kept
	s.lost += dollars - kept
	measured := s.window.clip(v.Now()) - s.window.clip(t.began)
	t.progress += float64(measured.Hours() * counts * s.needed.speedOf(j))
	t.left, t.paid = left, t.paid+kept
	if j.State() == engine.Pending {
		return
	}
	if v.Autoscaled() && !t.resized { // no other run has a lower bound
		s.needed.add(j, t.progress)
	}
	*t = tab{}
}

// settleAhead is settle for pods that ran ahead of the rest of their job. Their work is kept or lost whole.
func (s *spending) settleAhead(v engine.View, j *engine.Job, h *engine.HeadStart) {
	dollars := s.read(v, h.Slots) - s.ahead[h]
	delete(s.ahead, h)
	if h.Lost {
		s.lost += dollars
		return
	}
	s.tabOf(j).paid += dollars
	s.work += dollars
}

// read brings the tills of some slots' nodes up to date, and returns what the slots would owe had they
// always been held.
func (s *spending) read(v engine.View, slots []cluster.Slot) (dollars float64) {
	now := s.window.clip(v.Now())
	for _, slot := range slots {
		n, need := v.Inventory().Nodes[slot.Node], slot.Need
		if n.Group.Price == nil {
			continue
		}
		t := dense.At(&s.tills, n.ID)
		t.update(n, need.Exclusive, now)
		each := float64(t.charged[byCPU]*float64(need.CPU)) + float64(t.charged[byMemory]*float64(need.Memory)) +
			float64(t.charged[byGPU]*float64(need.GPU)) + t.charged[byBundle]
		for _, wanted := range need.Named {
			for i, has := range n.Group.Resources.Named {
				if has.Name == wanted.Name {
					each += float64(t.named[i] * float64(wanted.Amount))
				}
			}
		}
		dollars += float64(each * float64(slot.Count))
	}
	return dollars
}

// update charges for the time up to now, and chooses the resource to charge from now on.
func (t *till) update(n *cluster.Node, exclusive bool, now model.Time) {
	all := &n.Group.Resources
	if t.named == nil && len(all.Named) > 0 {
		t.named = make([]float64, len(all.Named))
	}
	dollars := float64(t.perHour * (now - t.since).Hours())
	if t.by < byNamed {
		t.charged[t.by] += dollars
	} else {
		t.named[t.by-byNamed] += dollars
	}
	t.since, t.perHour = now, 0
	largest := 0.0
	consider := func(by int, capacity, free int64) {
		if capacity == free || capacity >= model.Unlimited {
			return
		}
		if part := float64(capacity-free) / float64(capacity); part > largest {
			largest, t.by, t.perHour = part, by, float64(n.Group.Price.PerHour)/float64(capacity)
		}
	}
	if exclusive {
		consider(byBundle, int64(n.Bundles), 0)
	}
	consider(byGPU, int64(n.Group.Blank().GPU), int64(n.GPU))
	consider(byCPU, int64(all.CPU), int64(n.CPU))
	consider(byMemory, int64(all.Memory), int64(n.Memory))
	for i, named := range all.Named {
		consider(byNamed+i, int64(named.Amount), int64(n.Named[i]))
	}
}

// sum splits a result's cost, which it needs to have by type.
func (s *spending) sum(v engine.View, res *result.Result) {
	if res.CostUSD == nil {
		return
	}
	for _, j := range v.Running() {
		for _, h := range j.Ahead() {
			s.settleAhead(v, j, h)
		}
		s.settle(v, j)
	}
	split := &result.CostByUse{Work: max(0, s.work), LostWork: s.lost}
	busy := 0.0
	for _, t := range res.CostByType {
		busy += t.CostUSD.Busy
		split.Starting += t.CostUSD.Starting
		split.Idle += t.CostUSD.Idle
	}
	const rounding = 1e-9
	if loss := busy - split.Work - split.LostWork; loss > busy*rounding {
		split.PackingLoss = loss
	}
	res.CostByUse = split
	if v.Autoscaled() {
		least := float64(s.needed.leastCost(v, res.Detail.Lives, s.window))
		if least > *res.CostUSD && least < *res.CostUSD*(1+rounding) {
			least = *res.CostUSD
		}
		res.LeastCostUSD = &least
	}
}
