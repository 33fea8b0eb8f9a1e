package kueue

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// cycle is one of Kueue's: it takes the head of each queue, and gives each its turn.
type cycle struct {
	// victims is those of the heads so far, and held the quota that is set aside until the cycle ends.
	victims []victim
	held    []heldQuota
	changed bool
}

type heldQuota struct {
	queue  *queue
	claims []claim
}

// settle runs cycles until they change nothing. A head that resumes at another flavor may yet, so each gets its try.
func (k *kueue) settle(t *tree) {
	for idle := 0; idle <= len(k.Flavors); idle++ {
		changed, resumes := k.runCycle(t)
		if changed {
			idle = -1
		} else if !resumes {
			return
		}
	}
}

func (k *kueue) runCycle(t *tree) (changed, resumes bool) {
	bids := k.bids[:0]
	for _, q := range t.queues {
		if w := q.head(); w != nil && !k.blocked() {
			k.assign(w, &q.bid)
			resumes = resumes || w.resume != nil
			bids = append(bids, &q.bid)
		}
	}
	k.bids = bids
	slices.SortFunc(bids, func(a, b *bid) int {
		return cmp.Or(cmp.Compare(a.level, b.level), byTurn(a.workload, b.workload))
	})
	var c cycle
	for len(bids) > 0 {
		next := 0
		if k.FairStrategies != nil {
			next = k.nextByFairness(bids)
		}
		b := bids[next]
		bids = slices.Delete(bids, next, next+1)
		k.turn(&c, b)
		resumes = resumes || b.resume != nil
	}
	for _, h := range c.held {
		h.queue.give(h.claims)
	}
	return c.changed, resumes
}

func (k *kueue) turn(c *cycle, b *bid) {
	b.resume = b.stoppedAt
	switch {
	case b.mode == no:
		k.fail(c, b)
	case b.mode != fit && b.victims == nil:
		if b.queue.Reclaim != spec.Any {
			c.hold(b.queue, b.reservation())
		}
		k.fail(c, b)
	case k.blocked() || !k.stillFits(c, b):
		k.explain(b.workload, model.Limit, b.queue.outbid)
	case b.victims == nil:
		k.admit(b)
		c.changed = true
	default:
		c.hold(b.queue, b.wants)
		c.victims = append(c.victims, b.victims...)
		b.resume, b.queue.sticky = nil, b.workload
		k.explain(b.workload, model.Limit, "its victims are leaving")
		for _, v := range b.victims {
			c.changed = c.changed || !v.evicted
			k.evict(v)
		}
	}
}

func (c *cycle) hold(q *queue, claims []claim) {
	q.take(claims)
	c.held = append(c.held, heldQuota{q, claims})
}

// reservation returns what a head that has no victims keeps from others for the rest of the cycle.
func (b *bid) reservation() []claim {
	q := b.queue
	for i, c := range b.wants {
		most := q.quota[c.cell]
		if b.level > 0 {
			most += q.borrowingLimit[c.cell]
		}
		b.wants[i].amount = max(0, min(c.amount, most-q.used[c.cell]))
	}
	return b.wants
}

// stillFits takes all the victims of the cycle to be gone, but lets no two heads share one.
func (k *kueue) stillFits(c *cycle, b *bid) bool {
	a := attempt{workload: b.workload, wants: b.wants}
	defer func() { restore(a.victims) }()
	for _, v := range c.victims {
		if slices.ContainsFunc(b.victims, func(own victim) bool { return own.workload == v.workload }) {
			return false
		}
		a.evict(v)
	}
	for _, v := range b.victims {
		a.evict(v)
	}
	return a.fits(true) && (topologyOf(b) == nil || k.slotsFor(b, b.victims) != nil)
}

// fail leaves the head of a strict queue where it is, and parks any other that has tried all its flavors.
func (k *kueue) fail(c *cycle, b *bid) {
	why := k.whyNot(b)
	if b.queue.Strict || b.resume != nil {
		b.queue.sticky = nil
		k.explain(b.workload, model.Limit, why)
		return
	}
	c.changed = true
	parked := b.queue.park(b.workload, b.shortage)
	k.explain(b.workload, model.Limit, why)
	if parked[len(parked)-1].why == why { // the lane has been told before
		return
	}
	for _, w := range parked {
		k.explain(w, model.Limit, why)
	}
}

func (k *kueue) whyNot(b *bid) string {
	if b.kind.never != "" {
		return b.kind.never
	}
	q := b.queue
	if q.lackOf == nil {
		q.lackOf = map[cell]string{
			noDomain: "ClusterQueue " + q.name + " finds no nodes in one domain of its topology", noTurn: q.outbid,
		}
	}
	if q.lackOf[b.lacks] == "" {
		name := k.cells[b.lacks]
		q.lackOf[b.lacks] = fmt.Sprintf("ClusterQueue %s has too little quota of %s in flavor %s",
			q.name, name.resource, name.flavor)
	}
	return q.lackOf[b.lacks]
}

func (k *kueue) explain(w *workload, cause model.Cause, why string) {
	if w.why != why && w.job.Held() {
		w.why = why
		k.world.Hold(w.job, engine.Reason{Cause: cause, Detail: why})
	}
}

// wakeParked gives a tree's parked lanes another turn. A head that fails still takes a cycle, which may
// let another queue's go first, so those that would only fail again are passed over only where they are many.
func (k *kueue) wakeParked(t *tree) {
	const many = 64
	parked := 0
	for _, q := range t.queues {
		parked += len(q.parked)
	}
	for _, q := range t.queues {
		switch {
		case len(q.parked) == 0:
		case parked > many:
			q.wake(k.hopelessIn(q))
		default:
			q.wake(func(*lane) bool { return false })
		}
	}
}

// hopelessIn returns a test for the parked lanes of a queue that would only fail again.
func (k *kueue) hopelessIn(q *queue) func(*lane) bool {
	free := make([]units, len(k.cells))
	for c := range free {
		free[c] = q.free(cell(c))
	}
	mayReclaim := func(c claim) bool {
		_, coveredBelowRoot := q.level(c)
		return q.Reclaim != spec.Never && (coveredBelowRoot || k.preemptsToBorrow(q))
	}
	isOut := func(c claim) bool { return c.amount > free[c.cell] && !mayReclaim(c) }
	mayFit := func(o option) bool { return o.claims != nil && !slices.ContainsFunc(o.claims, isOut) }
	mayBeMet := func(c claim) bool { return c.amount > 0 && !isOut(c) }
	return func(l *lane) bool {
		last := len(q.admitted) - 1
		switch {
		case q.WithinQueue != spec.Never && last >= 0 && mayEvict(q.WithinQueue, l.priority, q.admitted[last].priority):
			return l.kind != nil && l.kind.never != ""
		case l.lacked != (shortage{}) && !slices.ContainsFunc(l.lacked[:], mayBeMet):
			return true
		case l.kind == nil:
			return false
		case len(l.kind.choices) == 0 || l.kind.never != "":
			return l.kind.never != ""
		}
		return !slices.ContainsFunc(l.kind.choices[0].options, mayFit)
	}
}
