package slurm

import (
	"slices"
	"sort"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// plan is backfill's map of which whole nodes are promised when.
type plan struct {
	begin  model.Time
	slices []slice  // in order, up to the end of the window
	words  []uint64 // backs their sets
	made   int      // slices so far, with those that were merged
	// first has each node's earliest reservation, and promised the nodes that have one.
	first    []promise
	promised nodeSet
}

// slice is a stretch of time, up to end, and the nodes that are not promised in it.
type slice struct {
	end  model.Time
	free nodeSet
}

// promise is a reservation: for a waiting job, or else one that has a name.
type promise struct {
	from model.Time
	job  engine.Submission
	name string
}

// reason is what a job that the promise keeps waiting is told.
func (p *promise) reason() engine.Reason {
	return engine.Reason{Cause: model.Reserved, Ahead: p.job, Detail: p.name}
}

func (p *plan) reset(begin, end model.Time, up nodeSet, nodes int) {
	p.words = p.words[:0]
	if len(p.first) != nodes {
		*p = plan{first: make([]promise, nodes), promised: make(nodeSet, len(up))}
	}
	clear(p.promised)
	p.made = 1
	p.begin, p.slices = begin, append(p.slices[:0], slice{max(end, begin+1), p.copyOf(up)})
}

func (p *plan) copyOf(set nodeSet) nodeSet {
	p.words = append(p.words, set...)
	return p.words[len(p.words)-len(set):]
}

// index returns the slice that holds an instant, or the number of slices.
func (p *plan) index(at model.Time) int {
	return sort.Search(len(p.slices), func(i int) bool { return p.slices[i].end > at })
}

// split makes a slice begin at an instant, and returns it.
func (p *plan) split(at model.Time) int {
	i := p.index(at)
	if i == len(p.slices) || at <= p.begin || i > 0 && p.slices[i-1].end == at {
		return i
	}
	p.slices = slices.Insert(p.slices, i, slice{at, p.copyOf(p.slices[i].free)})
	p.made++
	return i + 1
}

func (p *plan) reserve(nodes []cluster.NodeID, why promise, to model.Time) {
	first := p.split(why.from)
	last := p.split(to)
	if first == last {
		return
	}
	for word, mask := range wordsOf(nodes) {
		for _, s := range p.slices[first:last] {
			s.free[word] &^= mask
		}
	}
	for _, n := range nodes {
		if !p.promised.has(n) || why.from < p.first[n].from {
			p.promised.add(n)
			p.first[n] = why
		}
	}
	p.mergeOnce(max(0, first-1), min(last, len(p.slices)-1))
}

// mergeOnce joins the first two neighbours with the same free nodes, from one slice up to another. Slurm
// does no more, and it matters: the search for a later start looks only a few slices ahead.
func (p *plan) mergeOnce(first, last int) {
	for i := first; i < last; i++ {
		if slices.Equal(p.slices[i].free, p.slices[i+1].free) {
			p.slices = slices.Delete(p.slices, i, i+1)
			return
		}
	}
}

// sweep slides a window forward over a plan, and gives the nodes that are free
// throughout it. Each slice is read twice however many windows hold it: the
// window's older part is kept as running intersections from its end backwards,
// and its newer part as one more.
type sweep struct {
	plan           *plan
	all            nodeSet
	low, mid, high int       // the older part is slices low to mid, and the newer mid to high
	older          []nodeSet // by slice
	newer          nodeSet
}

func (w *sweep) begin(p *plan, all nodeSet) {
	if len(w.newer) != len(all) {
		w.older, w.newer = nil, make(nodeSet, len(all))
	}
	for len(w.older) < len(p.slices) {
		w.older = append(w.older, make(nodeSet, len(all)))
	}
	*w = sweep{plan: p, all: all, older: w.older, newer: w.newer}
}

// free sets nodes to those that are promised at no time from one instant up to
// and including another. It returns the first instant near them at which some
// node comes back, which is when it is worth trying again, or 0.
func (w *sweep) free(nodes nodeSet, from, to model.Time) (later model.Time) {
	list := w.plan.slices
	for w.low < len(list) && list[w.low].end <= from {
		w.low++
	}
	rebuild := w.low >= w.mid
	for w.high = max(w.high, w.low); w.high < len(list) && (w.high == 0 || list[w.high-1].end <= to); w.high++ {
		if !rebuild {
			w.newer.setBoth(w.newer, list[w.high].free)
		}
	}
	if w.low == w.high {
		copy(nodes, w.all)
		return 0
	}
	if rebuild {
		w.mid = w.high
		copy(w.newer, w.all)
		for i, after := w.mid-1, w.all; i >= w.low; i, after = i-1, w.older[i] {
			w.older[i].setBoth(after, list[i].free)
		}
	}
	nodes.setBoth(w.older[w.low], w.newer)
	for i := w.low; i <= w.high && i+1 < len(list); i++ {
		for k, next := range list[i+1].free {
			if next&w.all[k]&^list[i].free[k] != 0 {
				return list[i].end
			}
		}
	}
	return 0
}

// clashes reports whether any of the nodes is promised between two instants.
func (p *plan) clashes(nodes []cluster.NodeID, from, to model.Time) bool {
	first := p.index(from)
	for word, mask := range wordsOf(nodes) {
		for i := first; i < len(p.slices) && (i == 0 || p.slices[i-1].end < to); i++ {
			if mask&^p.slices[i].free[word] != 0 {
				return true
			}
		}
	}
	return false
}
