package elastic

import (
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// omissions lets a draft leave out migrations that must fail: a wide gang would try hundreds at every event.
//
// A failed try leaves one trace. The draft lists the jobs that it has touched after the others on their nodes,
// and that order picks later victims. So if victims are sought in a group where a try was left out, the draft
// is spoilt, and must be made again with no try left out there.
type omissions struct {
	omitted, thorough []*cluster.Group
	spoilt            bool

	// The jobs in several slots, whose removal frees more than the node that is being cleared.
	spanning map[span]int // counts those that run
	drafted  []span
}

// span is a kind of job in several slots: one of its groups, and the GPUs of its largest bundle.
type span struct {
	group *cluster.Group
	gpus  model.Amount
}

// spansOf returns a span for each slot of a job that has several, and some GPUs.
func (b *buddy) spansOf(g engine.Grant) (spans []span) {
	if len(g.Slots) < 2 || g.Shape.Sum.GPU == 0 {
		return nil
	}
	for _, s := range g.Slots {
		spans = append(spans, span{b.c.Nodes[s.Node].Group, g.Shape.Parts[0].Need.GPU})
	}
	return slices.Compact(spans)
}

// countRunning notes that a job has started, or with a sign of -1 that it has stopped.
func (b *buddy) countRunning(j *engine.Job, sign int) {
	for _, s := range b.spansOf(engine.Grant{Slots: j.Slots(), Shape: j.Shape()}) {
		b.spanning[s] += sign
		if b.spanning[s] == 0 {
			delete(b.spanning, s)
		}
	}
}

func (b *buddy) noteDrafted(g engine.Grant) { b.drafted = append(b.drafted, b.spansOf(g)...) }

func (o *omissions) noteOrderUsed(g *cluster.Group) {
	if slices.Contains(o.omitted, g) && !slices.Contains(o.thorough, g) {
		o.spoilt = true
		o.thorough = append(o.thorough, g)
	}
}

// forget is for a new draft.
func (o *omissions) forget() { o.omitted, o.drafted, o.spoilt = o.omitted[:0], o.drafted[:0], false }

// omit reports whether migration cannot make room for a shape, and need not be tried. Only nodes with a whole
// GPU free are cleared, so it cannot if those are too few, unless a victim may span others.
func (b *buddy) omit(s *cluster.Shape) bool {
	need, wanted := s.Parts[0].Need, s.Parts[0].Count
	if wanted == 1 || slices.ContainsFunc(b.thorough, s.Uses) || b.victimMaySpan(need) {
		return false
	}
	most := b.c.CopiesUpTo(need, wanted)
	for n := range b.c.Fitting(oneGPU(need)) {
		if most >= wanted {
			return false
		}
		if n.Whole%need.Whole > 0 && !n.Idle() {
			most += mostGained(n, need)
		}
	}
	if most >= wanted {
		return false
	}
	for _, g := range s.Pool.Groups {
		if need.Allowed[g.ID] && !slices.Contains(b.omitted, g) {
			b.omitted = append(b.omitted, g)
		}
	}
	return true
}

// mostGained returns for how many more bundles a node would have room if it were empty.
func mostGained(n *cluster.Node, need *cluster.Need) int {
	gained := n.Group.Blank().Copies(need)
	if n.Fits(need) {
		gained -= n.Copies(need)
	}
	return gained
}

func (o *omissions) victimMaySpan(need *cluster.Need) bool {
	smaller := func(s span) bool { return s.gpus < need.GPU && need.Allowed[s.group.ID] }
	for s := range o.spanning {
		if smaller(s) {
			return true
		}
	}
	return slices.ContainsFunc(o.drafted, smaller)
}
