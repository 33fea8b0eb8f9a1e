package decide

import (
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// leastPending is how many nodes of a type v1 may always have on their way.
const leastPending = 5

// slot is a node as first-fit sees it.
type slot struct {
	typ  int
	left Vector
}

// v1 is the state of one round.
type v1 struct {
	*Situation
	resources []Vector // by type, after learning from running nodes
	count     []int    // by type, new nodes included
	size      int
	order     []int // the types in order of first appearance
	slots     []slot
	gpu       int
}

// RayV1 returns the nodes that Ray's autoscaler v1 launches. It removes none:
// v1 does that in an earlier step, which is RayV1Removals.
func RayV1(s *Situation) Decision {
	r := newV1(s)
	d := Decision{Stuck: make([]int, len(s.Groups))}

	var wanted []Pick
	for typ, t := range s.Types {
		for least := min(t.Min, t.Max) + s.Limit(typ) - t.Max; r.count[typ] < least; {
			wanted = append(wanted, Pick{Type: typ, Purpose: ForMinimum})
			r.add(typ)
		}
	}
	if len(s.Requested) > 0 {
		var empty []slot
		for _, typ := range r.order {
			for range r.count[typ] {
				empty = append(empty, r.empty(typ))
			}
		}
		picks, rest := r.choose(firstFit(empty, s.Requested, nil), ForRequest)
		d.RequestUnmet = len(rest) > 0
		for _, typ := range byFirstChoice(picks) {
			r.add(typ)
		}
		wanted = append(wanted, picks...)
	}

	loose := looseBundles(s.Groups)
	for i := range s.Groups {
		g := &s.Groups[i]
		if g.Strategy != model.StrictSpread {
			continue
		}
		bundles := sorted(g.Bundles, bigFirst)
		for n := range g.Count {
			picks, ok := r.reserveSpread(bundles)
			if !ok { // nothing changed, so the rest of the row fails too
				d.Stuck[i] = g.Count - n
				break
			}
			wanted = append(wanted, picks...)
		}
	}

	// Nodes for minimums, requests and groups are exempt from the rate.
	exempt := make([]int, len(s.Types))
	for _, p := range wanted {
		exempt[p.Type]++
	}
	purpose := ForDemand
	if len(loose) > 0 {
		trial := make([]slot, len(r.slots))
		for i, n := range r.slots {
			trial[i] = slot{n.typ, slices.Clone(n.left)}
		}
		picks, _ := r.choose(firstFit(trial, loose, nil), ForGroup)
		for _, p := range picks {
			exempt[p.Type]++
		}
		if len(s.Demands) == 0 {
			purpose = ForGroup
		}
	}
	picks, rest := r.choose(firstFit(r.slots, append(loose, s.Demands...), nil), purpose)
	for _, p := range picks {
		r.count[p.Type]++
	}
	d.Unfulfilled, d.Planned = rest, r.count

	allowed := r.allowance(exempt)
	for _, p := range append(wanted, picks...) {
		allowed[p.Type]--
		if allowed[p.Type] >= 0 {
			d.Launch = append(d.Launch, p)
		} else {
			d.Deferred = append(d.Deferred, p)
		}
	}
	return d
}

// looseBundles returns the bundles of the groups that v1 treats as plain demand:
// all but STRICT_SPREAD.
func looseBundles(groups []Group) (loose []Shape) {
	for i := range groups {
		if g := &groups[i]; g.Strategy != model.StrictSpread {
			for _, u := range g.Units() {
				loose = append(loose, Shape{u.Bundle, u.Count * g.Count})
			}
		}
	}
	return loose
}

func newV1(s *Situation) *v1 {
	r := &v1{Situation: s, resources: learnResources(s), count: make([]int, len(s.Types)), gpu: s.Space.Index(GPU)}
	r.slots = make([]slot, 0, len(s.Nodes))
	books := make(Vector, len(s.Nodes)*len(s.Space))
	for i := range s.Nodes {
		n := &s.Nodes[i]
		left := books[i*len(s.Space):][:len(s.Space)]
		if n.Running {
			copy(left, n.Available)
		} else {
			copy(left, r.resources[n.Type])
		}
		r.join(slot{n.Type, left})
	}
	return r
}

// learnResources returns each type's resources, with CPU, GPU and memory as its
// first running worker reports them, or else a running head.
func learnResources(s *Situation) []Vector {
	resources := make([]Vector, len(s.Types))
	for typ := range s.Types {
		resources[typ] = slices.Clone(s.Types[typ].Resources)
	}
	settled := make([]bool, len(s.Types))
	for i := range s.Nodes {
		n := &s.Nodes[i]
		if !n.Running || settled[n.Type] || !slices.ContainsFunc(n.Total, func(a float64) bool { return a != Absent }) {
			continue
		}
		for _, name := range []string{CPU, GPU, Memory} {
			if at := s.Space.Index(name); at >= 0 && n.Total[at] != Absent {
				resources[n.Type][at] = n.Total[at]
			}
		}
		settled[n.Type] = !n.Head
	}
	return resources
}

func (r *v1) empty(typ int) slot { return slot{typ, slices.Clone(r.resources[typ])} }

func (r *v1) add(typ int) { r.join(r.empty(typ)) }

func (r *v1) join(n slot) {
	if r.count[n.typ] == 0 {
		r.order = append(r.order, n.typ)
	}
	r.count[n.typ]++
	r.size++
	r.slots = append(r.slots, n)
}

// allowance returns how many nodes of each type the launch rate lets through.
func (r *v1) allowance(exempt []int) []int {
	running, pending := make([]int, len(r.Types)), make([]int, len(r.Types))
	for i := range r.Nodes {
		if n := &r.Nodes[i]; n.Running {
			running[n.Type]++
		} else {
			pending[n.Type]++
		}
	}
	allowed := make([]int, len(r.Types))
	for typ := range allowed {
		rate := int(min(r.UpscalingSpeed*float64(max(running[typ], 1)), math.MaxInt32))
		allowed[typ] = max(max(leastPending, rate)-pending[typ], exempt[typ])
	}
	return allowed
}

// firstFit puts bundles, biggest first, each on the first slot with room, and
// returns what is left over. It marks the slots that it uses in touched, if given.
func firstFit(slots []slot, list []Shape, touched []bool) []Shape {
	list = sorted(list, bigFirst)
	for i := range list {
		s := &list[i]
		for j := 0; j < len(slots) && s.Count > 0; j++ {
			if n := s.takeFrom(slots[j].typ, slots[j].left, s.Count); n > 0 {
				s.Count -= n
				if touched != nil {
					touched[j] = true
				}
			}
		}
	}
	return compact(list)
}

// spot is a bundle and the slot meant for it.
type spot struct {
	bundle *Bundle
	slot   int
}

// spreadFit is firstFit with one bundle to a slot, for a list that is already
// in order. It changes nothing.
func spreadFit(slots []slot, list []Shape) (spots []spot, rest []Shape) {
	used := make([]bool, len(slots))
	for _, s := range list {
		for j := 0; j < len(slots) && s.Count > 0; j++ {
			if !used[j] && s.Fits(slots[j].typ, slots[j].left) {
				used[j] = true
				spots = append(spots, spot{s.Bundle, j})
				s.Count--
			}
		}
		if s.Count > 0 {
			rest = append(rest, s)
		}
	}
	return spots, rest
}

// reserveSpread makes room for one STRICT_SPREAD group, or changes nothing.
func (r *v1) reserveSpread(bundles []Shape) (picks []Pick, ok bool) {
	commit := func(slots []slot, spots []spot) {
		for _, at := range spots {
			at.bundle.takeFrom(slots[at.slot].typ, slots[at.slot].left, 1)
		}
	}
	onOld, rest := spreadFit(r.slots, bundles)
	var fresh []slot
	if len(rest) > 0 {
		count := slices.Clone(r.count)
		for _, s := range rest {
			for range s.Count {
				p, found := r.best([]Shape{{s.Bundle, 1}}, count, ForGroup)
				if !found || r.size+len(picks) >= r.maxNodes() {
					return nil, false
				}
				count[p.Type]++
				picks = appendPick(picks, p)
			}
		}
		for _, typ := range byFirstChoice(picks) {
			fresh = append(fresh, r.empty(typ))
		}
		onNew, unplaced := spreadFit(fresh, rest)
		if len(unplaced) > 0 {
			return nil, false
		}
		commit(fresh, onNew)
	}
	commit(r.slots, onOld)
	for _, n := range fresh {
		r.join(n)
	}
	return picks, true
}

// byFirstChoice returns the type of each pick, grouped in order of first choice.
func byFirstChoice(picks []Pick) []int {
	first := map[int]int{}
	types := make([]int, len(picks))
	for i, p := range picks {
		types[i] = p.Type
		if _, seen := first[p.Type]; !seen {
			first[p.Type] = i
		}
	}
	slices.SortFunc(types, func(a, b int) int { return first[a] - first[b] })
	return types
}

// choose picks nodes for a list in big-first order, which it uses up, until the
// list is empty or a limit binds. It does not add them to the round's nodes.
func (r *v1) choose(list []Shape, purpose Purpose) (picks []Pick, rest []Shape) {
	count := slices.Clone(r.count)
	for len(list) > 0 && r.size+len(picks) < r.maxNodes() {
		p, found := r.best(list, count, purpose)
		if !found {
			break
		}
		count[p.Type]++
		picks = appendPick(picks, p)
		left := r.empty(p.Type).left
		for i := range list {
			list[i].Count -= list[i].takeFrom(p.Type, left, list[i].Count)
		}
		list = compact(list)
	}
	return picks, list
}

// best scores an empty node of each type, filled from list.
func (r *v1) best(list []Shape, count []int, purpose Purpose) (p Pick, found bool) {
	in := interest{asked: make([]bool, len(r.Space))}
	for _, s := range list {
		in.add(s.Bundle)
	}
	p = Pick{Purpose: purpose, Rivals: make([]Rival, len(r.Types))}
	left := make(Vector, len(r.Space))
	var held []Shape
	for typ := range r.Types {
		var closed bool
		p.Rivals[typ], closed = r.closed(typ, count[typ])
		if closed {
			continue
		}
		copy(left, r.resources[typ])
		held = held[:0]
		for _, s := range list {
			if n := s.takeFrom(typ, left, s.Count); n > 0 {
				held = append(held, Shape{s.Bundle, n})
			}
		}
		if len(held) == 0 {
			p.Rivals[typ] = misfit(list[0].Bundle, r.resources[typ])
			continue
		}
		score, ok := in.score(r.resources[typ], left, r.gpu, 1)
		if !ok {
			p.Rivals[typ] = Rival{Verdict: NoResources}
			continue
		}
		p.Rivals[typ] = Rival{Score: score}
		c := 1
		if found {
			c = score.compare(p.Rivals[p.Type].Score)
		}
		switch {
		case c > 0:
			p.TieBreak = ""
		case c == 0:
			p.TieBreak = ByName
		}
		if c > 0 || c == 0 && r.Types[typ].Name > r.Types[p.Type].Name {
			p.Type, found = typ, true
			p.Demand, held = held, p.Demand
		}
	}
	return p, found
}
