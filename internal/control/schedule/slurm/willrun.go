package slurm

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// forecast says when a job could start on some of the given nodes.
type forecast struct {
	start model.Time // Never if it could not
	// cut is the last end that the start waits for, or 0 if the job fits now.
	cut model.Time
}

// willRun is Slurm's estimate of a start. It does not find the earliest one: it
// ends running jobs in batches, each twice as long in time as the last, and
// takes the end of the first batch after which the job fits.
func (s *Scheduler) willRun(w *waiter, among nodeSet, now model.Time) forecast {
	const firstBatch, killWait = 30 * model.Second, 30 * model.Second
	cl, ends := w.class, s.rooms.ends
	earliest := s.earliest(cl, among)
	if earliest == 0 && (cl.nodes > 0 || s.layOut(cl, among, 0)) {
		return forecast{start: now}
	}
	next := func(i int) int {
		for i < len(ends) && !among.has(ends[i].node) {
			i++
		}
		return i
	}
	i := next(0)
	if earliest == model.Never || i == len(ends) {
		return forecast{start: model.Never}
	}
	base, window := s.clock.onGrid(ends[i].at, firstBatch)+firstBatch, firstBatch
	for i < len(ends) {
		// A batch stops only at a job on the nodes in question, so it may run over.
		last := next(max(i, i+search(ends[i:], ending{at: base + window + 1})-1))
		if last == len(ends) {
			for last--; !among.has(ends[last].node); {
				last--
			}
		}
		cut := ends[last].at
		if cut >= earliest && (cl.nodes > 0 || s.layOut(cl, among, cut)) {
			if cut <= now { // it has overrun its limit
				return forecast{max(now+model.Second, cut+killWait), cut}
			}
			return forecast{cut, cut}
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
	return forecast{start: model.Never}
}

// earliest returns when enough of the nodes have room for the class's largest
// bundle: 0 for now, or Never.
func (s *Scheduler) earliest(cl *class, among nodeSet) model.Time {
	m, lacking := s.rooms.ahead(cl.Shape().Parts[0].Need), max(1, cl.nodes)
	s.usable.setBoth(among, m.fits)
	for range s.usable.all {
		lacking--
		if lacking == 0 {
			return 0
		}
	}
	for _, e := range m.order {
		if among.has(e.node) {
			lacking--
			if lacking == 0 {
				return e.at
			}
		}
	}
	return model.Never
}

// addReady adds to s.usable the nodes among these that have room for a need by cut.
func (s *Scheduler) addReady(need *cluster.Need, among nodeSet, cut model.Time) {
	ready := s.rooms.ahead(need).readying(s.tier)
	s.usable.addAll(ready.by(cut))
	s.usable.setBoth(s.usable, among)
}

// nodesFor returns the nodes that a forecast job would get.
func (s *Scheduler) nodesFor(w *waiter, among nodeSet, f forecast) []cluster.NodeID {
	if w.class.nodes == 0 {
		s.layOut(w.class, among, f.cut)
		return s.chosen
	}
	clear(s.usable)
	s.addReady(w.class.Shape().Parts[0].Need, among, f.cut)
	return s.choose(w, s.usable)
}

// layOut fits a gang that is not one of Slurm's own shapes, filling the nodes in
// order as they will be at cut. It leaves them in s.chosen.
func (s *Scheduler) layOut(cl *class, among nodeSet, cut model.Time) bool {
	shape := cl.Shape()
	clear(s.usable)
	for _, part := range shape.Parts {
		s.addReady(part.Need, among, cut)
	}
	s.chosen, s.left = s.chosen[:0], append(s.left[:0], shape.Parts...)
	for id := range s.usable.all {
		n, taken := s.rooms.at(id, cut), 0
		for i := range s.left {
			part := &s.left[i]
			for part.Count > 0 && part.Need.Allowed[n.Group.ID] && n.HasRoom(part.Need) && (taken == 0 || shape.Request.Strategy != model.StrictSpread) {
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
