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

type unplaced struct {
	job   *engine.Job
	grant engine.Grant
}

// maxDisplaced bounds the migrations made for one bundle.
const maxDisplaced = 64

// place puts a lifted job in the draft on the given terms, or changes nothing.
func (b *buddy) place(j *engine.Job, terms engine.Grant) bool {
	mark, displaced := b.Mark(), 0
	for pending := []unplaced{{j, terms}}; len(pending) > 0; {
		next := pending[0]
		next.grant.Slots = b.placer.Place(next.grant.Shape)
		if next.grant.Slots != nil {
			b.Put(next.job, next.grant)
			pending = pending[1:]
			continue
		}
		victims := b.victims(next.grant.Shape, pending[1:])
		displaced += len(victims)
		if victims == nil || displaced > maxDisplaced*terms.Shape.Size {
			b.Rewind(mark)
			return false
		}
		for _, v := range victims {
			grant := b.Grant(v)
			if grant.Rate == 0 {
				grant.Rate = v.GrantedRate()
			}
			b.Lift(v)
			pending = append(pending, unplaced{v, grant})
		}
		slices.SortStableFunc(pending[1:], func(x, y unplaced) int {
			return cmp.Compare(bundleGPU(y.grant.Shape), bundleGPU(x.grant.Shape))
		})
	}
	return true
}

func bundleGPU(s *cluster.Shape) model.Amount { return s.Parts[0].Need.GPU }

// victims returns the smaller jobs whose removal would most cheaply give one
// node room for one more of the shape's largest bundles, or nil.
func (b *buddy) victims(s *cluster.Shape, alsoToPlace []unplaced) []*engine.Job {
	need, wanted := s.Parts[0].Need, s.Sum.GPU
	for _, h := range alsoToPlace {
		wanted += h.grant.Shape.Sum.GPU
	}
	free := b.queue.Pool().Totals()
	if need.Whole < 2 || model.Amount(free.Whole)*model.One < s.Sum.GPU || free.FreeGPU() < wanted {
		return nil
	}
	// Nodes are tried from the nearest to having room.
	var nodes []*cluster.Node
	for _, g := range s.Pool.Groups {
		if g.Blank().Fits(need) {
			for _, n := range g.Nodes {
				if n.Open() && n.Whole%need.Whole > 0 {
					nodes = append(nodes, n)
				}
			}
		}
	}
	slices.SortStableFunc(nodes, func(x, y *cluster.Node) int { return int(y.Whole%need.Whole - x.Whole%need.Whole) })
	for _, n := range nodes {
		if victims := b.clear(n, need); victims != nil {
			return victims
		}
	}
	return nil
}

func (b *buddy) clear(n *cluster.Node, need *cluster.Need) []*engine.Job {
	smaller := slices.DeleteFunc(b.On(n), func(j *engine.Job) bool {
		shape := b.Grant(j).Shape
		return bundleGPU(shape) >= need.GPU || shape.Sum.GPU == 0 || shape.Pool != b.queue.Pool()
	})
	slices.SortStableFunc(smaller, func(x, y *engine.Job) int {
		return cmp.Compare(bundleGPU(b.Grant(y).Shape), bundleGPU(b.Grant(x).Shape))
	})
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
