package study

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/rehearse/rehearse/internal/base/dense"
	"github.com/rehearse/rehearse/internal/model/parse"
)

// searchBatch is fixed, and not the number of cores, so that the answer is the
// same on every machine.
const searchBatch = 16

// search fills p.tried. In a space that is larger than the budget it spends a
// third on an even spread, and the rest near the best so far, at every distance.
// A calibrated scenario has a best at each end too, and all are followed alike.
// It never assumes that a figure moves one way along an axis.
func (p *planner) search(ctx context.Context) error {
	seen := map[string]bool{}
	var batch []*Candidate
	budget := int(min(float64(p.Budget), p.size()))
	offer := func(position []int) {
		if p.space != nil && p.space.allows != nil && !p.space.allows(p.choiceAt(position)) {
			return
		}
		if key := fmt.Sprint(position); !seen[key] && len(seen) < budget {
			seen[key] = true
			c := &Candidate{Settings: p.choiceAt(position), position: slices.Clone(position)}
			if p.space != nil {
				p.space.keepChanges(c)
			}
			batch = append(batch, c)
		}
	}
	rng := p.Seeds[0].Stream("plan")
	switch {
	case p.size() <= float64(p.Budget):
		for n := range budget {
			offer(p.positionOf(n))
		}
	case p.space != nil: // most of its space is far dearer than today's settings, so the search starts from those
		offer(p.space.present)
	default:
		p.spread(max(2, budget/3), rng, offer)
	}
	for len(batch) > 0 {
		if err := p.try(ctx, batch); err != nil {
			return err
		}
		batch = nil
		var leaders [][]*Candidate // by the runs' own waits, and at each end of their range
		for _, view := range append([]*planner{p}, p.ends()...) {
			leaders = append(leaders, view.leaders())
		}
		if p.space != nil {
			p.space.combine(slices.SortedFunc(slices.Values(p.tried), better), offer)
		}
		for _, peers := range byRank(leaders) {
			if len(batch) < searchBatch {
				p.around(peers, offer)
			}
		}
		for tries := 0; len(batch) == 0 && len(seen) < budget && tries < 1000; tries++ {
			p.spread(searchBatch, rng, offer)
		}
	}
	return nil
}

// try runs a batch. It starts with a few, so that a mistyped requirement does
// not cost the whole search.
func (p *planner) try(ctx context.Context, batch []*Candidate) error {
	if len(p.tried) == 0 && len(batch) > 2 {
		if err := p.try(ctx, []*Candidate{batch[0], batch[len(batch)-1]}); err != nil {
			return err
		}
		batch = batch[1 : len(batch)-1]
	}
	if err := p.run(ctx, batch...); err != nil {
		return err
	}
	p.tried = append(p.tried, batch...)
	for _, r := range p.Requirements {
		if err := r.checkKnown(p.known); err != nil {
			return err
		}
	}
	return nil
}

// spread offers the first and last corners, and a Latin hypercube of the rest.
func (p *planner) spread(count int, rng *rand.Rand, offer func([]int)) {
	position := make([]int, len(p.Axes))
	offer(position)
	strata := make([][]int, len(p.Axes))
	for i, a := range p.Axes {
		strata[i], position[i] = rng.Perm(count), len(a.Values)-1
	}
	last := slices.Clone(position)
	for n := range count - 2 {
		for i, a := range p.Axes {
			position[i] = int((float64(strata[i][n]) + rng.Float64()) / float64(count) * float64(len(a.Values)))
		}
		offer(position)
	}
	offer(last)
}

// leaders orders the candidates by promise: in turn the best one, and the
// nearest miss among those that would be cheaper than the best.
func (p *planner) leaders() []*Candidate {
	p.judge(p.tried...)
	ranked := slices.SortedFunc(slices.Values(p.tried), better)
	misses := slices.DeleteFunc(slices.Clone(ranked), func(c *Candidate) bool {
		return c.Qualifies() || c.Objective >= ranked[0].Objective
	})
	var leaders []*Candidate
	for i, c := range ranked {
		leaders = append(leaders, c)
		if i < len(misses) {
			leaders = append(leaders, misses[i])
		}
	}
	return leaders
}

// around offers the neighbours of several candidates, one of each in turn, so
// that they share what is left of the budget.
func (p *planner) around(peers []*Candidate, offer func([]int)) {
	near := make([][][]int, len(peers))
	for i, c := range peers {
		p.neighbours(c.position, func(position []int) { near[i] = append(near[i], position) })
	}
	for _, position := range slices.Concat(byRank(near)...) {
		offer(position)
	}
}

// byRank returns the first item of every list, then the second of each that has one, and so on.
func byRank[T any](lists [][]T) (ranks [][]T) {
	for _, list := range lists {
		for rank, item := range list {
			peers := dense.At(&ranks, rank)
			*peers = append(*peers, item)
		}
	}
	return ranks
}

// neighbours offers the positions that differ on one axis: by 1, 2, 4 and so on
// along numbers, and by any amount among names. It also trades a step up one
// axis of numbers for a step or two down another.
func (p *planner) neighbours(from []int, offer func([]int)) {
	type move struct{ axis, by int }
	offerAfter := func(moves ...move) {
		position := slices.Clone(from)
		for _, m := range moves {
			position[m.axis] += m.by
			if position[m.axis] < 0 || position[m.axis] >= len(p.Axes[m.axis].Values) {
				return
			}
		}
		offer(position)
	}
	var numeric []int
	for axis, a := range p.Axes {
		_, err := parse.Span(a.Values[0]) // which reads plain numbers too
		if err == nil && p.space == nil { // its axes are so many that the trades would take the whole budget
			numeric = append(numeric, axis)
		}
		for step := 1; step < len(a.Values); step++ {
			if err != nil || step&(step-1) == 0 {
				offerAfter(move{axis, -step})
				offerAfter(move{axis, step})
			}
		}
	}
	for _, up := range numeric {
		for _, down := range numeric {
			if up != down {
				offerAfter(move{up, 1}, move{down, -1})
				offerAfter(move{up, 1}, move{down, -2})
			}
		}
	}
}
