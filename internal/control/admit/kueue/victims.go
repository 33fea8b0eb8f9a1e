package kueue

import (
	"cmp"
	"slices"

	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// reason is why a workload is evicted, as Kueue spells it.
type reason string

const (
	inQueue             reason = "InClusterQueue"
	reclaimed           reason = "InCohortReclamation"
	reclaimedByBorrower reason = "InCohortReclaimWhileBorrowing"
	forFairness         reason = "InCohortFairSharing"
	podsNotReadyInTime  reason = "PodsReadyTimeout"
)

// mostHastyEvictions is how many a workload suffers before it is left to run, lest jobs evict each other for ever.
const mostHastyEvictions = 20

type victim struct {
	*workload
	reason reason
}

// attempt is one search for victims. It takes them off the books as it goes.
type attempt struct {
	*workload
	// wants must come to fit. Only the holders of a short cell are candidates.
	wants, short []claim
	// placed, unless nil, reports whether the pods would find nodes without some victims.
	placed  func([]victim) bool
	victims []victim
}

// findVictims returns those whose eviction would make room, or nil. It leaves the books as they were.
func (k *kueue) findVictims(a *attempt) []victim {
	var found bool
	if k.FairStrategies != nil {
		found = k.preemptFairly(a)
	} else {
		found = a.preemptClassically()
	}
	restore(a.victims)
	if !found {
		return nil
	}
	return a.victims
}

func restore(victims []victim) {
	for _, v := range victims {
		v.queue.take(v.claims)
	}
}

func (a *attempt) evict(v victim) {
	v.queue.give(v.claims)
	a.victims = append(a.victims, v)
}

func (a *attempt) fits(mayBorrow bool) bool {
	for _, c := range a.wants {
		if c.amount > a.queue.free(c.cell) || !mayBorrow && !a.queue.covers(c) {
			return false
		}
	}
	return a.placed == nil || a.placed(a.victims)
}

// spare puts back, from the last but one to the first, each victim that is not needed.
func (a *attempt) spare(mayBorrow bool) {
	for i := len(a.victims) - 2; i >= 0; i-- {
		v := a.victims[i]
		v.queue.take(v.claims)
		a.victims = slices.Delete(a.victims, i, i+1)
		if !a.fits(mayBorrow) {
			v.queue.give(v.claims)
			a.victims = slices.Insert(a.victims, i, v)
		}
	}
}

// candidatesIn returns the workloads of a queue that the policy lets the attempt evict, in no order.
func (a *attempt) candidatesIn(q *queue) (found []*workload) {
	if q != a.queue && !q.isOverIn(a.short) {
		return nil
	}
	for _, w := range slices.Backward(q.admitted) {
		if !a.mayOutrank(w) {
			break
		}
		if a.isCandidate(w) {
			found = append(found, w)
		}
	}
	return found
}

func (a *attempt) policyFor(w *workload) spec.Preemption {
	if w.queue == a.queue {
		return a.queue.WithinQueue
	}
	return a.queue.Reclaim
}

func (a *attempt) mayOutrank(w *workload) bool {
	return mayEvict(a.policyFor(w), a.priority, w.priority)
}

func (a *attempt) isCandidate(w *workload) bool {
	isOlderEqual := a.policyFor(w) == spec.LowerOrNewerEqualPriority && w.priority == a.priority && w.age <= a.age
	if !a.mayOutrank(w) || isOlderEqual || w.hasty >= mostHastyEvictions {
		return false
	}
	return slices.ContainsFunc(a.short, func(c claim) bool { return amountIn(w.claims, c.cell) > 0 })
}

// mayEvict is false if their priorities alone keep one workload from evicting another.
func mayEvict(policy spec.Preemption, preemptor, victim int) bool {
	switch policy {
	case spec.Never:
		return false
	case spec.LowerPriority:
		return victim < preemptor
	case spec.LowerOrNewerEqualPriority:
		return victim <= preemptor
	}
	return true
}

// inVictimOrder puts first those that are being evicted, then those of other queues, of low priority, and new.
func (a *attempt) inVictimOrder(x, y *workload) int {
	return cmp.Or(trueFirst(x.evicted, y.evicted), trueFirst(x.queue != a.queue, y.queue != a.queue),
		cmp.Compare(x.priority, y.priority), cmp.Compare(y.admitted, x.admitted))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
