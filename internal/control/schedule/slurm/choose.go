package slurm

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// line is what the scheduler knows about the jobs of one shape.
type line struct {
	*engine.Line
	// nodes is how many nodes the shape takes if it is one of Slurm's own, which
	// has an equal bundle on each. It is 0 for any other gang.
	nodes int
	// fits holds for the version of the rooms in judged.
	fits   bool
	judged int

	verdict engine.Reason // why the last backfill cycle did not start it
}

func (s *Scheduler) lineOf(l *engine.Line) *line {
	s.lines = append(s.lines, make([]*line, max(0, l.ID+1-len(s.lines)))...)
	if s.lines[l.ID] == nil {
		shape, need := l.Shape, l.Shape.Parts[0].Need
		mayShare := slices.ContainsFunc(shape.Pool.Kinds, func(k *cluster.Kind) bool { return need.Kinds[k.ID] && k.Blank().Copies(need) > 1 })
		s.lines[l.ID] = &line{Line: l, judged: -1}
		if len(shape.Parts) == 1 && (shape.Size == 1 || shape.Request.Strategy == model.StrictSpread || !mayShare) {
			s.lines[l.ID].nodes = shape.Size
		}
	}
	return s.lines[l.ID]
}

// fitsNow reports whether the line's jobs fit, reservations and limits aside.
func (s *Scheduler) fitsNow(l *line) bool {
	if l.judged != s.rooms.version() {
		l.judged = s.rooms.version()
		if l.fits = s.rooms.now(l.Shape.Parts[0].Need).fits.atLeast(max(1, l.nodes)); l.fits && l.nodes == 0 {
			l.fits = s.rooms.cluster.FirstFit().Place(l.Shape) != nil
		}
	}
	return l.fits
}

// place returns slots among the given nodes, or nil. The next call overwrites them.
func (s *Scheduler) place(w *waiter, among nodeSet) []cluster.Slot {
	l, c := w.line, s.rooms.cluster
	if !s.fitsNow(l) {
		return nil
	}
	need := l.Shape.Parts[0].Need
	if s.usable.setBoth(among, s.rooms.now(need).fits); !s.usable.atLeast(max(1, l.nodes)) {
		return nil
	}
	s.slots = s.slots[:0]
	if l.nodes > 0 && s.placer == nil {
		for _, id := range s.choose(w, s.usable) {
			n := c.Nodes[id]
			s.slots = append(s.slots, cluster.SlotOn(n, need, n.Tightest(need.Share), 1))
		}
		return s.slots
	}
	clear(s.usable)
	for _, part := range l.Shape.Parts {
		s.usable.addAll(s.rooms.now(part.Need).fits)
	}
	s.usable.removeAll(among)
	t := c.Try()
	defer t.Undo()
	for n := range s.usable.all {
		t.Hide(n)
	}
	return s.gangPlacer().Place(l.Shape)
}

func (s *Scheduler) gangPlacer() *cluster.Placer { return cmp.Or(s.placer, s.rooms.cluster.FirstFit()) }

// choose picks the nodes of one of Slurm's own shapes from enough usable ones,
// as cons_tres does: lowest Weight first, and within a weight the shortest run
// of consecutive nodes that is long enough, or else the longest.
func (s *Scheduler) choose(w *waiter, usable nodeSet) []cluster.NodeID {
	s.chosen = s.chosen[:0]
	for _, class := range s.rooms.weights {
		if len(s.chosen) == w.line.nodes {
			break
		}
		if s.class.setBoth(usable, class); s.cfg.LLN || w.partition.LLN {
			s.chooseLeastLoaded(w.line.nodes)
		} else {
			s.chooseRuns(w.line.nodes)
		}
	}
	return s.chosen
}

func (s *Scheduler) chooseRuns(total int) {
	for want := total - len(s.chosen); want > 0; want = total - len(s.chosen) {
		var best run
		for r := range s.class.runs {
			if best.length < want && r.length > best.length || r.length >= want && r.length < best.length {
				if best = r; r.length == want {
					break
				}
			}
		}
		if best.length == 0 {
			return
		}
		for i := range cluster.NodeID(min(best.length, want)) {
			s.chosen = append(s.chosen, best.first+i)
			s.class.remove(best.first + i)
		}
	}
}

func (s *Scheduler) chooseLeastLoaded(total int) {
	free := func(id cluster.NodeID) float64 {
		n := s.rooms.cluster.Nodes[id]
		if !n.Kind.LimitsCPU {
			return 1 / float64(n.Bundles+1)
		}
		return float64(n.CPU) / float64(max(1, n.Kind.Resources.CPU))
	}
	start := len(s.chosen)
	s.chosen = slices.AppendSeq(s.chosen, s.class.all)
	slices.SortStableFunc(s.chosen[start:], func(a, b cluster.NodeID) int { return cmp.Compare(free(b), free(a)) })
	s.chosen = s.chosen[:min(total, len(s.chosen))]
}
