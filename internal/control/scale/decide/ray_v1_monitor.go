package decide

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// DemandCap is the most waiting bundles that v1 looks at in one round.
const DemandCap = 1000

// RayV1Demand returns the part of the Situation's demand that v1's monitor
// passes on, and whether that is less than all of it.
func RayV1Demand(s *Situation) (seen []Shape, capped bool) {
	var waiting, infeasible []Shape
	roomWaiting, roomInfeasible := DemandCap, DemandCap
	reported, sizes := 0, runningSizes(s)
	for _, d := range s.Demands {
		list, room := &infeasible, &roomInfeasible
		if slices.ContainsFunc(sizes, func(n *Node) bool { return d.Fits(n.Type, n.Total) }) {
			list, room = &waiting, &roomWaiting
		}
		if n := min(d.Count, *room); n > 0 {
			*list = append(*list, Shape{d.Bundle, n})
			*room -= n
		}
		reported += d.Count
		if reported > DemandCap {
			break
		}
	}
	seen = append(waiting, infeasible...)
	return seen, total(seen) < total(s.Demands)
}

// runningSizes returns running nodes that stand for all: each has the type and the total of one of them.
func runningSizes(s *Situation) (sizes []*Node) {
	last := make([]*Node, len(s.Types))
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if n.Running && (last[n.Type] == nil || !slices.Equal(last[n.Type].Total, n.Total)) {
			last[n.Type] = n
			sizes = append(sizes, n)
		}
	}
	return sizes
}

// RayV1Removals returns the workers that v1 terminates before it launches any.
// Ray compares wall clocks, on which a round always comes a little late, so a
// node goes as soon as its idle time reaches the timeout.
func RayV1Removals(s *Situation) (remove []Removal, kept []Hold) {
	// Workers go from the most recently used. A busy one comes before one that has
	// only just fallen idle, so that time alone keeps the order.
	memory := &s.workspace().v1
	workers, rest := memory.workers[:0], []int(nil)
	for i := range s.Nodes {
		switch n := &s.Nodes[i]; {
		case n.Head:
		case n.Running && n.Busy:
			workers = append(workers, i)
		default:
			rest = append(rest, i)
		}
	}
	unused := func(i int) model.Time {
		if !s.Nodes[i].Running {
			return model.Never
		}
		return s.Nodes[i].Idle
	}
	slices.SortFunc(rest, func(a, b int) int { return cmp.Or(cmp.Compare(unused(a), unused(b)), a-b) })
	workers = append(workers, rest...)
	memory.workers = workers
	needed := memory.neededWorkers(s, workers)

	count := make([]int, len(s.Types))
	unprotected := memory.unprotected[:0]
	for _, i := range workers {
		n := &s.Nodes[i]
		t := &s.Types[n.Type]
		expired, purpose := n.expired(t.IdleTimeout-1), needed[i]
		if count[n.Type] < t.Min {
			purpose = ForMinimum
		}
		switch {
		case count[n.Type] >= t.Max:
			remove = append(remove, Removal{i, OverTypeMax})
			continue
		case expired && purpose == "":
			remove = append(remove, Removal{i, Idle})
			continue
		case expired:
			kept = append(kept, Hold{i, purpose})
		case purpose == "":
			unprotected = append(unprotected, i)
		}
		count[n.Type]++
	}
	memory.unprotected = unprotected
	extra := min(max(len(workers)-len(remove)-s.MaxWorkers-s.Fixed, 0), len(unprotected))
	for _, i := range unprotected[len(unprotected)-extra:] {
		remove = append(remove, Removal{i, OverClusterMax})
	}
	return remove, kept
}

// neededWorkers says, by node, whether waiting groups or requested resources would
// use it if the cluster were empty. They fill the head, and then the workers in order.
func (m *v1Memory) neededWorkers(s *Situation, order []int) []Purpose {
	needed := zeroed(m.needed, len(s.Nodes))
	m.needed = needed
	if len(s.Groups) == 0 && len(s.Requested) == 0 {
		return needed
	}
	if head := slices.IndexFunc(s.Nodes, func(n Node) bool { return n.Head }); head >= 0 {
		order = append([]int{head}, order...)
	}
	slots := m.trial.begin(len(order), len(s.Space))
	for at, i := range order {
		total, _ := s.room(&s.Nodes[i])
		slots[at].typ = s.Nodes[i].Type
		copy(slots[at].left, total)
	}
	for _, g := range s.Groups {
		if g.Strategy != model.StrictSpread {
			continue
		}
		bundles := sorted(g.Bundles, bigFirst)
		for range g.Count {
			spots := layout{}
			rest := spots.spread(slots, bundles)
			if len(rest) > 0 {
				break
			}
			spots.commit()
		}
	}
	m.forKeeping.firstFit(s, slots, append(looseBundles(s.Groups), s.Requested...))
	purpose := ForGroup
	if len(s.Requested) > 0 {
		purpose = ForRequest
	}
	for at, i := range order {
		if slots[at].used {
			needed[i] = purpose
		}
	}
	return needed
}
