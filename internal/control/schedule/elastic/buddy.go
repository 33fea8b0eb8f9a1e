package elastic

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// buddy places jobs in a draft, and makes room for one by migrating smaller ones.
//
// The paper releases everything and places largest first. Clearing only the
// nodes that are needed moves far fewer jobs and keeps its guarantee: where
// sizes are powers of two and only GPUs count, a job is placed whenever enough
// GPUs are free in total.
type buddy struct {
	*schedule.Draft
	c      *cluster.Cluster
	placer schedule.Placer
	queue  *engine.Queue
}

// maxDisplaced bounds the migrations made for one bundle.
const maxDisplaced = 64

// place puts a lifted job in the draft on the given terms, or changes nothing.
func (b *buddy) place(j *engine.Job, terms engine.Grant) bool {
	mark, displaced := b.Mark(), 0
	for pending := []engine.Change{{Job: j, Grant: terms}}; len(pending) > 0; {
		next := pending[0]
		next.Slots = b.placer.Place(next.Shape)
		if next.Slots != nil {
			b.Put(next.Job, next.Grant)
			pending = pending[1:]
			continue
		}
		victims := b.victims(next.Shape, pending[1:])
		displaced += len(victims)
		if victims == nil || displaced > maxDisplaced*terms.Shape.Size {
			b.Rewind(mark)
			return false
		}
		for _, v := range victims {
			grant := b.Grant(v)
			grant.Rate = cmp.Or(grant.Rate, v.GrantedRate())
			b.Lift(v)
			pending = append(pending, engine.Change{Job: v, Grant: grant})
		}
		slices.SortStableFunc(pending[1:], func(x, y engine.Change) int { return largestFirst(x.Shape, y.Shape) })
	}
	return true
}

// largestFirst orders shapes by the GPUs of their largest bundle.
func largestFirst(a, b *cluster.Shape) int {
	return cmp.Compare(b.Parts[0].Need.GPU, a.Parts[0].Need.GPU)
}

// victims returns the smaller jobs whose removal would most cheaply give one
// node room for one more of the shape's largest bundles, or nil.
func (b *buddy) victims(s *cluster.Shape, alsoToPlace []engine.Change) []*engine.Job {
	need, wanted := s.Parts[0].Need, s.Sum.GPU
	for _, h := range alsoToPlace {
		wanted += h.Shape.Sum.GPU
	}
	free := b.queue.Pool().Totals()
	if need.Whole < 2 || model.Amount(free.Whole)*model.One < s.Sum.GPU || free.FreeGPU() < wanted {
		return nil
	}
	// Nodes are tried from the nearest to having room.
	var nodes []*cluster.Node
	for _, g := range s.Pool.Groups {
		if g.Blank().Fits(need) {
			nodes = append(nodes, g.Nodes...)
		}
	}
	nodes = slices.DeleteFunc(nodes, func(n *cluster.Node) bool { return !n.Open() || n.Whole%need.Whole == 0 })
	slices.SortStableFunc(nodes, func(x, y *cluster.Node) int { return int(y.Whole%need.Whole - x.Whole%need.Whole) })
	for _, n := range nodes {
		if victims := b.clear(n, need); victims != nil {
			return victims
		}
	}
	return nil
}

// clear returns smaller jobs whose removal would make room on a node for one more bundle, or nil.
func (b *buddy) clear(n *cluster.Node, need *cluster.Need) []*engine.Job {
	shapeOf := func(j *engine.Job) *cluster.Shape { return b.Grant(j).Shape }
	smaller := slices.DeleteFunc(b.On(n), func(j *engine.Job) bool {
		shape := shapeOf(j)
		return shape.Parts[0].Need.GPU >= need.GPU || shape.Sum.GPU == 0 || shape.Pool != b.queue.Pool()
	})
	slices.SortStableFunc(smaller, func(x, y *engine.Job) int { return largestFirst(shapeOf(x), shapeOf(y)) })
	had := n.Copies(need)
	t := b.c.Try()
	defer t.Undo()
	for i, j := range smaller {
		t.Release(b.Grant(j).Slots...)
		if n.Copies(need) > had {
			return smaller[:i+1]
		}
	}
	return nil
}
