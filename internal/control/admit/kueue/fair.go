package kueue

import (
	"cmp"
	"slices"

	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// nextByFairness returns the position of the bid that wins the contest of the first one's tree.
func (k *kueue) nextByFairness(bids []*bid) int {
	winner := k.champion(bids[0].queue.root(), bids)
	return slices.Index(bids, winner)
}

// champion returns the bid that a member puts up, or nil.
func (k *kueue) champion(m *member, bids []*bid) (best *bid) {
	if m.queue != nil {
		at := slices.IndexFunc(bids, func(b *bid) bool { return b.queue == m.queue })
		if at < 0 {
			return nil
		}
		return bids[at]
	}
	var bestShare share
	var bestOver bool
	for _, child := range m.children {
		b := k.champion(child, bids)
		if b == nil {
			continue
		}
		b.queue.take(b.wants)
		s, over := child.share(k.byResource), child.isOverIn(b.wants)
		b.queue.give(b.wants)
		order := cmp.Or(trueFirst(!over, !bestOver), s.compare(bestShare))
		if best == nil || cmp.Or(order, byTurn(b.workload, best.workload)) < 0 {
			best, bestShare, bestOver = b, s, over
		}
	}
	return best
}

// fairSearch is an attempt under fair sharing. The preemptor's request is on the books while it lasts.
type fairSearch struct {
	*attempt
	byResource [][]cell
	// candidates is by queue, in victim order, and aside those that the first strategy passed over.
	candidates, aside map[*queue][]*workload
}

func (k *kueue) preemptFairly(a *attempt) bool {
	s := &fairSearch{attempt: a, byResource: k.byResource}
	for _, q := range a.queue.tree.queues {
		found := a.candidatesIn(q)
		if found == nil {
			continue
		}
		if s.candidates == nil {
			s.candidates, s.aside = map[*queue][]*workload{}, map[*queue][]*workload{}
		}
		slices.SortFunc(found, a.inVictimOrder)
		s.candidates[q] = found
	}
	if s.candidates == nil {
		return false
	}
	a.queue.take(a.wants)
	found := s.byFirstStrategy(k.FairStrategies[0]) || len(k.FairStrategies) > 1 && s.byInitialShare()
	a.queue.give(a.wants)
	if found {
		a.spare(true)
	}
	return found
}

// evictFor reports whether the request then fits.
func (s *fairSearch) evictFor(w *workload, why reason) bool {
	s.evict(victim{w, why})
	s.queue.give(s.wants)
	defer s.queue.take(s.wants)
	return s.fits(true)
}

func (s *fairSearch) pop(q *queue) *workload {
	w := s.candidates[q][0]
	s.candidates[q] = s.candidates[q][1:]
	return w
}

func (s *fairSearch) byFirstStrategy(strategy string) bool {
	withinQuota := !s.queue.isOverIn(s.short)
	for q := s.target(s.queue.root()); q != nil; q = s.target(s.queue.root()) {
		var w *workload
		why := forFairness
		switch {
		case q == s.queue:
			w, why = s.pop(q), inQueue
		case withinQuota:
			w, why = s.pop(q), reclaimed
		default:
			w = s.firstFair(q, strategy)
		}
		if w != nil && s.evictFor(w, why) {
			return true
		}
	}
	return false
}

// firstFair returns the first of another queue's candidates that a strategy allows, and sets aside those before it.
func (s *fairSearch) firstFair(q *queue, strategy string) *workload {
	ours, theirs := sides(s.queue.member, q.member)
	own, before := ours.share(s.byResource), theirs.share(s.byResource)
	for len(s.candidates[q]) > 0 {
		w := s.pop(q)
		q.give(w.claims)
		after := theirs.share(s.byResource)
		q.take(w.claims)
		if strategy == spec.FinalShare && own.compare(after) <= 0 ||
			strategy == spec.InitialShare && own.compare(before) < 0 {
			return w
		}
		s.aside[q] = append(s.aside[q], w)
	}
	return nil
}

// byInitialShare takes at most one from each queue, of those that were set aside.
func (s *fairSearch) byInitialShare() bool {
	s.candidates = s.aside
	for q := s.target(s.queue.root()); q != nil; q = s.target(s.queue.root()) {
		w := s.pop(q)
		delete(s.candidates, q)
		ours, theirs := sides(s.queue.member, q.member)
		if ours.share(s.byResource).compare(theirs.share(s.byResource)) < 0 && s.evictFor(w, forFairness) {
			return true
		}
	}
	return false
}

// target descends by the highest shares to a queue that has candidates, or returns nil.
func (s *fairSearch) target(m *member) (best *queue) {
	if m.queue != nil && len(s.candidates[m.queue]) > 0 {
		return m.queue
	}
	var bestShare share
	var bestChild *member
	for _, child := range m.children {
		q := s.target(child)
		if q == nil {
			continue
		}
		own := child.share(s.byResource)
		if !own.borrows && !child.leadsTo(s.queue.member) {
			continue
		}
		if best == nil || cmp.Or(bestShare.compare(own), trueFirst(child.queue == nil, bestChild.queue == nil),
			s.inVictimOrder(s.candidates[q][0], s.candidates[best][0])) < 0 {
			best, bestShare, bestChild = q, own, child
		}
	}
	return best
}
