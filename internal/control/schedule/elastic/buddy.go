package elastic

import (
	"cmp"
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/base/heap"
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
	// repeatable is set if the placer answers by the nodes alone. Only then may a
	// placement that is known to fail be left out: another placer may draw lots.
	repeatable bool

	queue *engine.Queue
	// released is set once the draft may have room that the cluster does not.
	released bool
	// era rises, from 1, whenever there may be room that there was not.
	era int
	omissions

	pending []engine.Change
	// nearest is the nodes that may yet be cleared for a need, from the nearest to having room.
	nearest    heap.Heap[*cluster.Node]
	nearestFor *cluster.Need // nil if they must be listed again
	cleared    *cluster.Node // the last, which is not among them
}

// maxDisplaced bounds the migrations made for one bundle.
const maxDisplaced = 64

// open begins a draft for a queue.
func (b *buddy) open(p engine.Pass, q *engine.Queue) {
	b.Draft, b.queue, b.released = schedule.NewDraft(p), q, false
	b.era++
	b.forget()
}

// release lifts a running job for good.
func (b *buddy) release(j *engine.Job) {
	b.Lift(j)
	b.released = true
}

// mayDisplace reports whether there are smaller jobs than those of a shape to move out of their way.
func mayDisplace(s *cluster.Shape) bool { return s.Parts[0].Need.Whole >= 2 }

// place puts a lifted job in the draft on the given terms, or changes nothing.
func (b *buddy) place(j *engine.Job, terms engine.Grant) bool {
	terms.Slots = b.placer.Place(terms.Shape)
	if terms.Slots != nil {
		b.put(j, terms)
		return true
	}
	return b.makeRoom(j, terms)
}

// makeRoom is place for a job that is known to have no room.
func (b *buddy) makeRoom(j *engine.Job, terms engine.Grant) bool {
	if !b.enoughFree(terms.Shape, nil) {
		return false
	}
	omitted := b.repeatable && b.omit(terms.Shape)
	return !omitted && b.displace(engine.Change{Job: j, Grant: terms})
}

func (b *buddy) put(j *engine.Job, g engine.Grant) {
	b.Put(j, g)
	b.noteDrafted(g)
}

// displace places a job that has no room, and then those that it displaces, or changes nothing.
func (b *buddy) displace(next engine.Change) bool {
	mark, allowed := b.Mark(), maxDisplaced*next.Shape.Size
	b.pending, b.nearestFor = b.pending[:0], nil
	for {
		if next.Slots == nil {
			victims := b.victims(next.Shape)
			allowed -= len(victims)
			if victims == nil || allowed < 0 {
				b.Rewind(mark)
				return false
			}
			b.evict(victims)
		} else {
			b.put(next.Job, next.Grant)
			b.nearestFor = nil
			if len(b.pending) == 0 {
				b.released = true
				b.era++
				return true
			}
			next, b.pending = b.pending[0], b.pending[1:]
		}
		next.Slots = b.placer.Place(next.Shape)
	}
}

// evict lifts jobs, which are to be placed again largest first.
func (b *buddy) evict(victims []*engine.Job) {
	for _, v := range victims {
		grant := b.Grant(v)
		grant.Rate = cmp.Or(grant.Rate, v.GrantedRate())
		if len(grant.Slots) > 1 { // other nodes may gain room too
			b.nearestFor = nil
		}
		b.Lift(v)
		at := sort.Search(len(b.pending), func(i int) bool { return largestFirst(grant.Shape, b.pending[i].Shape) < 0 })
		b.pending = slices.Insert(b.pending, at, engine.Change{Job: v, Grant: grant})
	}
}

// largestFirst orders shapes by the GPUs of their largest bundle.
func largestFirst(a, b *cluster.Shape) int {
	return cmp.Compare(b.Parts[0].Need.GPU, a.Parts[0].Need.GPU)
}

// enoughFree reports whether, by the pool's totals, migration could make room for a shape and for some others.
func (b *buddy) enoughFree(s *cluster.Shape, alsoToPlace []engine.Change) bool {
	if !mayDisplace(s) {
		return false
	}
	wanted := s.Sum.GPU
	for _, h := range alsoToPlace {
		wanted += h.Shape.Sum.GPU
	}
	free := b.queue.Pool().Totals()
	return model.Amount(free.Whole)*model.One >= s.Sum.GPU && free.FreeGPU() >= wanted
}

// victims returns the smaller jobs whose removal would most cheaply give one
// node room for one more of the shape's largest bundles, or nil. They must be evicted.
func (b *buddy) victims(s *cluster.Shape) []*engine.Job {
	if !b.enoughFree(s, b.pending) {
		return nil
	}
	need := s.Parts[0].Need
	if b.nearestFor == need {
		b.consider(b.cleared, need)
	} else {
		b.nearest, b.nearestFor = b.nearest[:0], need
		for n := range b.c.Fitting(oneGPU(need)) {
			b.consider(n, need)
		}
	}
	for len(b.nearest) > 0 {
		n := b.nearest.Pop().Value
		victims := b.clear(n, need)
		if victims != nil {
			b.cleared = n
			return victims
		}
	}
	return nil
}

// oneGPU fits the nodes that a need is allowed on and that have a whole GPU free.
func oneGPU(need *cluster.Need) *cluster.Need {
	return &cluster.Need{Resources: model.Resources{GPU: model.One}, Whole: 1, Allowed: need.Allowed}
}

func (b *buddy) consider(n *cluster.Node, need *cluster.Need) {
	if over := n.Whole % need.Whole; over > 0 && n.Open() && n.Group.Blank().Fits(need) {
		b.nearest.Push(-int64(over), uint64(n.Group.ID)<<32|uint64(n.ID), n)
	}
}

// clear returns smaller jobs whose removal would make room on a node for one more bundle, or nil.
func (b *buddy) clear(n *cluster.Node, need *cluster.Need) []*engine.Job {
	shapeOf := func(j *engine.Job) *cluster.Shape { return b.Grant(j).Shape }
	smaller := slices.DeleteFunc(b.On(n), func(j *engine.Job) bool {
		shape := shapeOf(j)
		return shape.Parts[0].Need.GPU >= need.GPU || shape.Sum.GPU == 0 || shape.Pool != b.queue.Pool()
	})
	if len(smaller) == 0 {
		return nil
	}
	b.noteOrderUsed(n.Group)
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
