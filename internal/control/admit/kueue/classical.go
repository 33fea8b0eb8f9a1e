package kueue

import (
	"cmp"
	"slices"
)

// standing is by what right a queue's workloads may be evicted. Queues are taken in this order.
type standing uint8

const (
	owed        standing = iota // the request is covered below the common ancestor
	withinQuota                 // only if the preemptor ends within its queue's quota, or by borrowWithinCohort
	ofOwnQueue
)

// source is a queue that has candidates. They are found as they are needed, since most searches need few.
type source struct {
	*queue
	standing standing
	// rest is the workloads not yet looked at, the next victim last.
	rest []*workload
}

func (s *source) next() *workload { return s.rest[len(s.rest)-1] }

// advance passes over the workloads that the attempt may not evict, and reports whether any is left.
func (s *source) advance(a *attempt) bool {
	for len(s.rest) > 0 && !a.isCandidate(s.next()) {
		if !a.mayOutrank(s.next()) { // nor any of a higher priority
			return false
		}
		s.rest = s.rest[:len(s.rest)-1]
	}
	return len(s.rest) > 0
}

func (a *attempt) preemptClassically() bool {
	own := source{queue: a.queue, rest: a.queue.admitted}
	if !a.queue.BorrowToPreempt && !own.advance(a) && !a.isCoveredBelow(a.queue.root()) {
		return false // it would have to borrow, and for that it may evict nobody
	}
	var room [8]source
	sources := a.appendSources(room[:0])
	if len(sources) == 0 {
		return false
	}
	for _, mayBorrow := range a.passes(sources) {
		if a.evictInOrder(sources, mayBorrow) {
			a.spare(mayBorrow)
			return true
		}
		restore(a.victims)
		a.victims = nil
	}
	return false
}

func (a *attempt) appendSources(sources []source) []source {
	for _, q := range a.queue.tree.queues {
		s := source{queue: q, standing: ofOwnQueue, rest: q.admitted}
		if q != a.queue && !a.isOverAllTheWay(q) || !s.advance(a) {
			continue
		}
		if q != a.queue {
			s.standing = withinQuota
		}
		if q != a.queue && a.isCoveredBelow(q.member) {
			s.standing = owed
		}
		sources = append(sources, s)
	}
	return sources
}

// passes says, for each pass over the candidates, whether the preemptor may end up borrowing.
func (a *attempt) passes(sources []source) []bool {
	has := func(wanted standing) bool {
		return slices.ContainsFunc(sources, func(s source) bool { return s.standing == wanted })
	}
	q := a.queue
	reached := slices.ContainsFunc(a.short, func(c claim) bool { return q.used[c.cell] >= q.quota[c.cell] })
	beyondQuota := slices.ContainsFunc(a.wants, func(c claim) bool { return !q.covers(c) })
	switch {
	case !has(owed) && !has(withinQuota), !q.BorrowToPreempt && reached:
		return []bool{true}
	case beyondQuota && !has(ofOwnQueue): // no victim could keep it from borrowing
		return []bool{true}
	case !q.BorrowToPreempt && !has(owed):
		return []bool{false, true}
	}
	return []bool{true, false}
}

// evictInOrder takes candidates until the attempt fits: first those that are leaving anyway, then by standing.
func (a *attempt) evictInOrder(sources []source, mayBorrow bool) bool {
	inOrder := func(x, y source) int {
		return cmp.Or(cmp.Compare(x.standing, y.standing), a.inVictimOrder(x.next(), y.next()))
	}
	var leaving, staying []source
	for _, s := range sources {
		if _, allowed := a.reasonFor(&s, mayBorrow); !allowed {
			continue
		}
		staying = append(staying, s)
		for i, w := range s.leaving {
			if a.isCandidate(w) {
				leaving = append(leaving, source{s.queue, s.standing, s.leaving[i : i+1]})
			}
		}
	}
	slices.SortFunc(leaving, inOrder)
	for _, s := range leaving {
		if why, allowed := a.reasonFor(&s, mayBorrow); allowed && a.fitsWithout(victim{s.next(), why}, mayBorrow) {
			return true
		}
	}
	for len(staying) > 0 {
		first := 0
		for i := range staying {
			if comesSooner(&staying[i], &staying[first]) {
				first = i
			}
		}
		s := &staying[first]
		why, allowed := a.reasonFor(s, mayBorrow)
		if allowed && !s.next().evicted && a.fitsWithout(victim{s.next(), why}, mayBorrow) {
			return true
		}
		s.rest = s.rest[:len(s.rest)-1]
		if !allowed || !s.advance(a) {
			staying = slices.Delete(staying, first, first+1)
		}
	}
	return false
}

func comesSooner(x, y *source) bool {
	if x.standing != y.standing {
		return x.standing < y.standing
	}
	return firstVictimLast(x.next(), y.next()) > 0
}

func (a *attempt) fitsWithout(v victim, mayBorrow bool) bool {
	a.evict(v)
	return a.fits(mayBorrow)
}

// reasonFor says why a source's next workload may be evicted. If it may not, neither may any after it.
func (a *attempt) reasonFor(s *source, mayBorrow bool) (why reason, allowed bool) {
	priority := s.next().priority
	switch {
	case s.standing == ofOwnQueue:
		return inQueue, true
	case !a.isOverAllTheWay(s.queue):
		return "", false
	case s.standing == owed:
		return reclaimed, true
	case a.queue.BorrowToPreempt && priority < a.priority && priority <= a.queue.Threshold:
		return reclaimedByBorrower, true
	}
	return reclaimed, !mayBorrow
}

// isCoveredBelow reports whether a member on the way up to the common ancestor with another covers the request.
func (a *attempt) isCoveredBelow(other *member) bool {
	var room [8]claim
	rest := append(room[:0], a.wants...)
	for m := a.queue.member; !m.leadsTo(other); m = m.parent {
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
