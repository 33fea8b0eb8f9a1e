package slurm

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// willRun is Slurm's estimate of a start. It does not find the earliest one: it
// ends running jobs in batches, each twice as long in time as the last, and
// takes the end of the first batch after which the job fits.
//
// start is Never if the job could not start on the given nodes. cut is the last
// end that it waits for, or 0 if the job fits now.
func (s *Scheduler) willRun(cl *class, among nodeSet, now model.Time) (start, cut model.Time) {
	const firstBatch, killWait = 30 * model.Second, 30 * model.Second
	ends, earliest := s.planned.ends.sorted(), s.earliest(cl, among)
	for _, cut := range [...]model.Time{0, preemptable} {
		if earliest <= cut && (cl.nodes > 0 || s.layOut(cl, among, cut)) {
			return now, cut
		}
	}
	next := func(i int) int {
		for i < len(ends) && !among.has(ends[i].node) {
			i++
		}
		return i
	}
	i := next(search(ends, ending{at: preemptable + 1}))
	if earliest == model.Never || i == len(ends) {
		return model.Never, 0
	}
	base, window := s.clock.onGrid(ends[i].at, firstBatch)+firstBatch, firstBatch
	for i < len(ends) {
		// A batch stops only at a job on the nodes in question, so it may run over.
		last := next(max(i, i+search(ends[i:], ending{at: base + window + 1})-1))
		for last == len(ends) || !among.has(ends[last].node) {
			last--
		}
		cut = ends[last].at
		if cut >= earliest && (cl.nodes > 0 || s.layOut(cl, among, cut)) {
			if cut <= now { // it has overrun its limit
				return max(now+model.Second, cut+killWait), cut
			}
			return cut, cut
		}
		following := ends[min(last+1, len(ends)-1)].at
		if step := s.cfg.BFWindowLinear; step > 0 {
			window += max(step, (following - base - window).Ceil(step))
		} else {
			for window *= 2; following > base+window; {
				window *= 2
			}
		}
		i = next(last + 1)
	}
	return model.Never, 0
}

// earliest returns when enough of the nodes have room for the class's largest
// bundle: 0 for now, or Never.
func (s *Scheduler) earliest(cl *class, among nodeSet) model.Time {
	lacking := among.lacks(cl.leastNodes, s.planned.now(cl.largest).fits)
	if lacking == 0 {
		return 0
	}
	m := s.planned.readinessOf(cl.largest, cl.Shape().Pool)
	for read := 0; m.has(read); read = len(m.list) {
		for _, ready := range m.list[read:] {
			lacking -= among.countIn(ready.run)
			if lacking <= 0 {
				return ready.at
			}
		}
	}
	return model.Never
}

// findUsable makes s.usable the nodes among these that have room for a bundle of the class by cut.
func (s *Scheduler) findUsable(cl *class, among nodeSet, cut model.Time) {
	clear(s.usable)
	for _, part := range cl.Shape().Parts {
		s.usable.addAll(s.planned.now(part.Need).fits)
		s.planned.readinessOf(part.Need, cl.Shape().Pool).addReady(s.usable, cut)
	}
	s.usable.setBoth(s.usable, among)
}

// nodesFor returns the nodes that a job would get, given the cut that willRun found.
func (s *Scheduler) nodesFor(w *waiter, among nodeSet, cut model.Time) []cluster.NodeID {
	if w.class.nodes == 0 {
		s.layOut(w.class, among, cut)
		return s.chosen
	}
	s.findUsable(w.class, among, cut)
	return s.choose(w, s.usable)
}

// layOut fits a gang that is not one of Slurm's own shapes, filling the nodes in
// order as they will be at cut. It leaves them in s.chosen.
func (s *Scheduler) layOut(cl *class, among nodeSet, cut model.Time) bool {
	shape := cl.Shape()
	perNode := shape.Size
	if shape.Request.Strategy == model.StrictSpread {
		perNode = 1
	}
	s.findUsable(cl, among, cut)
	s.chosen, s.left = s.chosen[:0], append(s.left[:0], shape.Parts...)
	for id := range s.usable.all {
		n, taken := s.planned.at(id, cut), 0
		for i := range s.left {
			part := &s.left[i]
			for part.Count > 0 && taken < perNode && part.Need.Allowed[n.Group.ID] && n.HasRoom(part.Need) {
				n.Take(part.Need)
				part.Count--
				taken++
			}
		}
		if taken < shape.Size && shape.Request.Strategy == model.StrictPack {
			copy(s.left, shape.Parts)
		} else if taken > 0 {
			s.chosen = append(s.chosen, id)
		}
		if !slices.ContainsFunc(s.left, func(p cluster.Part) bool { return p.Count > 0 }) {
			return true
		}
	}
	return false
}
