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
	typ   int
	left  Vector
	used  bool // a bundle of this round is on it
	spent bool // it is known to have no room for any of Demands and Groups
}

// take puts up to most bundles on the slot and returns how many.
func (n *slot) take(b *Bundle, most int) int {
	taken := b.takeFrom(n.typ, n.left, most)
	n.used = n.used || taken > 0
	return taken
}

// slotMemory backs a list of slots.
type slotMemory struct {
	slots []slot
	rooms Vector
}

// begin returns n slots with vectors of a width, for the caller to fill in. They replace the last.
func (m *slotMemory) begin(n, width int) []slot {
	m.slots, m.rooms = zeroed(m.slots, n), zeroed(m.rooms, n*width)
	for i := range m.slots {
		m.slots[i].left = m.rooms[i*width:][:width]
	}
	return m.slots
}

// v1Memory is the part of v1's state whose memory the next round reuses.
type v1Memory struct {
	slots, trial slotMemory
	// Each use of first fit has its own, since its list is much like the last round's.
	forKeeping, forRequest, forGroups, forAll packer

	workers, unprotected []int     // positions of nodes
	needed               []Purpose // by node
}

// v1 is the state of one round.
type v1 struct {
	*Situation
	resources []Vector // by type, after learning from running nodes
	count     []int    // by type, new nodes included
	order     []int    // the types in order of first appearance
	slots     []slot
	gpu       int
}

// RayV1 returns the nodes that Ray's autoscaler v1 launches. It removes none:
// v1 does that in an earlier step, which is RayV1Removals.
func RayV1(s *Situation) Decision {
	r, memory := newV1(s), &s.workspace().v1
	d := Decision{Stuck: make([]int, len(s.Groups))}

	var wanted []Pick
	for typ, t := range s.Types {
		for least := min(t.Min, t.Max) + s.Limit(typ) - t.Max; r.count[typ] < least; {
			wanted = append(wanted, Pick{Type: typ, Purpose: ForMinimum})
			r.join(r.empty(typ))
		}
	}
	if len(s.Requested) > 0 {
		var empty []slot
		for _, typ := range r.order {
			for range r.count[typ] {
				empty = append(empty, r.empty(typ))
			}
		}
		picks, rest := r.choose(memory.forRequest.firstFit(s, empty, s.Requested), ForRequest)
		d.RequestUnmet = len(rest) > 0
		r.join(r.slotsFor(picks)...)
		wanted = append(wanted, picks...)
	}

	for i, g := range s.Groups {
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
	loose, purpose := looseBundles(s.Groups), ForDemand
	if len(loose) > 0 {
		trial := memory.trial.begin(len(r.slots), len(s.Space))
		for i := range r.slots {
			trial[i].typ, trial[i].spent = r.slots[i].typ, r.slots[i].spent
			copy(trial[i].left, r.slots[i].left)
		}
		picks, _ := r.choose(memory.forGroups.firstFit(s, trial, loose), ForGroup)
		for _, p := range picks {
			exempt[p.Type]++
		}
		if len(s.Demands) == 0 {
			purpose = ForGroup
		}
	}
	picks, rest := r.choose(memory.forAll.firstFit(s, r.slots, append(loose, s.Demands...)), purpose)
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
	r.slots = s.workspace().v1.slots.begin(len(s.Nodes), len(s.Space))
	for i := range s.Nodes {
		n := &s.Nodes[i]
		r.slots[i].typ, r.slots[i].spent = n.Type, s.isSpent(n)
		if n.Running {
			copy(r.slots[i].left, n.Available)
		} else {
			copy(r.slots[i].left, r.resources[n.Type])
		}
		r.countOne(n.Type)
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

func (r *v1) empty(typ int) slot { return slot{typ: typ, left: slices.Clone(r.resources[typ])} }

func (r *v1) countOne(typ int) {
	if r.count[typ] == 0 {
		r.order = append(r.order, typ)
	}
	r.count[typ]++
}

func (r *v1) join(slots ...slot) {
	for _, n := range slots {
		r.countOne(n.typ)
	}
	r.slots = append(r.slots, slots...)
}

// slotsFor returns an empty slot for each pick, grouped by type in order of first choice.
func (r *v1) slotsFor(picks []Pick) (slots []slot) {
	first := map[int]int{}
	for i, p := range slices.Backward(picks) {
		first[p.Type] = i
		slots = append(slots, r.empty(p.Type))
	}
	slices.SortFunc(slots, func(a, b slot) int { return first[a.typ] - first[b.typ] })
	return slots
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

// layout is the one bundle that is meant for each of some slots.
type layout map[*slot]*Bundle

func (l layout) commit() {
	for n, bundle := range l {
		n.take(bundle, 1)
	}
}

// spread is firstFit with one bundle to a slot, for a list that is already in
// order. It only adds to the layout.
func (l layout) spread(slots []slot, list []Shape) (rest []Shape) {
	for _, s := range list {
		for j := 0; j < len(slots) && s.Count > 0; j++ {
			if n := &slots[j]; s.Fits(n.typ, n.left) && l[n] == nil {
				l[n] = s.Bundle
				s.Count--
			}
		}
		rest = append(rest, s)
	}
	return compact(rest)
}

// reserveSpread makes room for one STRICT_SPREAD group, or changes nothing.
func (r *v1) reserveSpread(bundles []Shape) (picks []Pick, ok bool) {
	spots, count := layout{}, slices.Clone(r.count)
	rest := spots.spread(r.slots, bundles)
	for _, s := range rest {
		for range s.Count {
			p, found := r.best([]Shape{{s.Bundle, 1}}, count, ForGroup)
			if !found || len(r.slots)+len(picks) >= r.maxNodes() {
				return nil, false
			}
			count[p.Type]++
			picks = appendPick(picks, p)
		}
	}
	fresh := r.slotsFor(picks)
	unplaced := spots.spread(fresh, rest)
	if len(unplaced) > 0 {
		return nil, false
	}
	spots.commit()
	r.join(fresh...)
	return picks, true
}

// choose picks nodes for a list in big-first order, which it uses up, until the
// list is empty or a limit binds. It does not add them to the round's nodes.
func (r *v1) choose(list []Shape, purpose Purpose) (picks []Pick, rest []Shape) {
	count := slices.Clone(r.count)
	for len(list) > 0 && len(r.slots)+len(picks) < r.maxNodes() {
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
		if why := r.closed(typ, count[typ]); why != "" {
			p.Rivals[typ].Verdict = why
			continue
		}
		copy(left, r.resources[typ])
		held = held[:0]
		for _, s := range list {
			taken := s.takeFrom(typ, left, s.Count)
			if taken > 0 {
				held = append(held, Shape{s.Bundle, taken})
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
		p.Rivals[typ] = Rival{Verdict: Scored, Score: score}
		c := 1
		if found {
			c = score.compare(&p.Rivals[p.Type].Score)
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
