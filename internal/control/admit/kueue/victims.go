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
	mostHastyEvictions         = 20
)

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
	policy := a.queue.Reclaim
	if q == a.queue {
		policy = a.queue.WithinQueue
	}
	if !q.mayHoldVictims(policy, a.priority) || q != a.queue && !q.isOverIn(a.short) {
		return nil
	}
	for _, w := range q.admitted {
		newerEqual := policy == spec.LowerOrNewerEqualPriority && w.priority == a.priority && w.age > a.age
		allowed := policy == spec.Any || w.priority < a.priority || newerEqual
		holds := slices.ContainsFunc(a.short, func(c claim) bool { return amountIn(w.claims, c.cell) > 0 })
		if allowed && holds && w.hasty < mostHastyEvictions {
			found = append(found, w)
		}
	}
	return found
}

// mayHoldVictims is false if, by their priorities, none of the queue's admitted workloads can be evicted.
func (q *queue) mayHoldVictims(policy spec.Preemption, priority int) bool {
	if policy == spec.Never {
		return false
	}
	for held := range q.byPriority {
		if policy == spec.Any || held < priority || held == priority && policy == spec.LowerOrNewerEqualPriority {
			return true
		}
	}
	return false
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

// candidate is one of classical preemption.
type candidate struct {
	victim
	standing standing
}

// standing is by what right a candidate may be evicted. Candidates are taken in this order, but for the middle two.
type standing uint8

const (
	owed           standing = iota // the request is covered below the common ancestor
	withinQuota                    // only if the preemptor ends within its queue's quota
	whileBorrowing                 // by borrowWithinCohort
	ofOwnQueue
)

func (s standing) group() standing {
	if s == whileBorrowing {
		return withinQuota
	}
	return s
}

func (a *attempt) preemptClassically() bool {
	candidates := a.classicalCandidates()
	if candidates == nil {
		return false
	}
	for _, mayBorrow := range a.passes(candidates) {
		for _, c := range candidates {
			if !a.mayEvict(c, mayBorrow) {
				continue
			}
			a.evict(c.victim)
			if a.fits(mayBorrow) {
				a.spare(mayBorrow)
				return true
			}
		}
		restore(a.victims)
		a.victims = nil
	}
	return false
}

func (a *attempt) classicalCandidates() (all []candidate) {
	for _, q := range a.queue.tree.queues {
		workloads := a.candidatesIn(q)
		isOwed := workloads != nil && q != a.queue && a.isCoveredBelow(q)
		for _, w := range workloads {
			c := candidate{victim{w, reclaimed}, withinQuota}
			switch {
			case q == a.queue:
				c.reason, c.standing = inQueue, ofOwnQueue
			case !a.isOverAllTheWay(q):
				continue
			case isOwed:
				c.standing = owed
			case a.queue.BorrowToPreempt && w.priority < a.priority && w.priority <= a.queue.Threshold:
				c.reason, c.standing = reclaimedByBorrower, whileBorrowing
			}
			all = append(all, c)
		}
	}
	slices.SortFunc(all, func(x, y candidate) int {
		return cmp.Or(trueFirst(x.evicted, y.evicted), cmp.Compare(x.standing.group(), y.standing.group()),
			a.inVictimOrder(x.workload, y.workload))
	})
	return all
}

// isCoveredBelow reports whether some member on the way up to the common ancestor with another queue covers the request.
func (a *attempt) isCoveredBelow(other *queue) bool {
	rest := slices.Clone(a.wants)
	for m := a.queue.member; !m.leadsTo(other.member); m = m.parent {
		if !slices.ContainsFunc(rest, func(c claim) bool { return !m.covers(c) }) {
			return true
		}
		for i, c := range rest {
			rest[i].amount = max(0, c.amount-m.own(c.cell))
		}
	}
	return false
}

// isOverAllTheWay reports whether every member from another queue up to the common ancestor borrows a short cell.
func (a *attempt) isOverAllTheWay(other *queue) bool {
	for m := other.member; !m.leadsTo(a.queue.member); m = m.parent {
		if !m.isOverIn(a.short) {
			return false
		}
	}
	return true
}

// passes says, for each pass over the candidates, whether the preemptor may end up borrowing.
func (a *attempt) passes(candidates []candidate) []bool {
	has := func(s standing) bool {
		return slices.ContainsFunc(candidates, func(c candidate) bool { return c.standing.group() == s })
	}
	q := a.queue
	reached := slices.ContainsFunc(a.short, func(c claim) bool { return q.used[c.cell] >= q.quota[c.cell] })
	switch {
	case !has(owed) && !has(withinQuota), !q.BorrowToPreempt && reached:
		return []bool{true}
	case !q.BorrowToPreempt && !has(owed):
		return []bool{false, true}
	}
	return []bool{true, false}
}

func (a *attempt) mayEvict(c candidate, mayBorrow bool) bool {
	if c.standing == ofOwnQueue {
		return true
	}
	return (!mayBorrow || c.standing != withinQuota) && a.isOverAllTheWay(c.queue)
}
