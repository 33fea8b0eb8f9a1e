package decide

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// v2Node is a node of the Situation or one that the round adds.
type v2Node struct {
	*Node
	source  int     // position in the Situation, or -1
	rank    int     // orders the nodes as Ray's list does
	purpose Purpose // of its first bundle; empty if it has none
	book    *book   // nil until a group is put on it
	pick    *Pick   // if new
	removed bool
}

// v2 is the state of one round.
type v2 struct {
	*Situation
	*v2Memory
	Decision           // Planned counts removed nodes too
	added    []*v2Node // in the order chosen
	front    int       // no rank is lower
}

// v2Memory is the part of a round's state whose memory the next round reuses.
type v2Memory struct {
	existing []v2Node
	nodes    []*v2Node
	unlisted []int // by type: the spent nodes, which are in neither list
	byType   [][]*v2Node
	expired  []*v2Node
	kept     []Hold

	auction    *auction // the one in hand
	forDemands auction  // apart, since its list is much like the last round's
	forOthers  auction
	groupUnits sieve    // the bundles of all groups
	offers     []*offer // of the nodes with room for the work in hand
	supply     supply   // of offers, while groups are placed
	lastEmpty  []*offer // by type: the latest offer of empty nodes
	peers      []peer
	filled     []filling
	shares     []share  // backs those of filled
	members    []*offer // of the crowd being formed

	v2Spares
}

// v2Spares supplies a round with offers and their parts.
type v2Spares struct {
	spareOffers spares[offer]
	spareCrowds spares[crowd]
	spareBooks  spares[book]
}

// RayV2 returns the decision of Ray's autoscaler v2. Its launch rate applies
// afterwards. One defect is not reproduced: Ray treats the nodes that top up a
// minimum as one object, and then launches too many.
func RayV2(s *Situation) Decision {
	r := newV2(s)
	if len(s.Requested) > 0 {
		rest := r.placeAll(batch{bundles: s.Requested, purpose: ForRequest, whole: true})
		r.RequestUnmet = len(rest) > 0
	}
	if len(s.Groups) > 0 {
		r.placeGroups()
	}
	r.Unfulfilled = r.placeAll(batch{bundles: s.Demands, purpose: ForDemand, ordered: s.InV2Order})
	return r.finish()
}

// newV2 starts a round by enforcing the minimums and maximums.
func newV2(s *Situation) *v2 {
	r := &v2{Situation: s, v2Memory: &s.workspace().v2}
	r.Decision = Decision{Stuck: make([]int, len(s.Groups)), Planned: make([]int, len(s.Types))}
	r.spareOffers.used, r.spareCrowds.used, r.spareBooks.used = 0, 0, 0
	r.nodes, r.unlisted = r.nodes[:0], zeroed(r.unlisted, len(s.Types))
	r.enlist(len(s.Requested) > 0)
	if r.mayTrim() {
		r.enlist(true)
	}
	for typ, t := range s.Types {
		for r.Planned[typ] < t.Min {
			r.add(newNode(Pick{Type: typ, Purpose: ForMinimum}))
		}
	}
	for i := range r.existing {
		r.nodes = append(r.nodes, &r.existing[i])
	}
	r.enforceMaximums()
	for rank, n := range r.nodes {
		n.rank = rank
	}
	return r
}

// enlist counts the Situation's nodes, and makes existing of all or of those that are not spent.
// A type's first is always among them, since it gives the type its place in Ray's list.
func (r *v2) enlist(all bool) {
	clear(r.Planned)
	existing, nodes := r.existing[:0], r.Nodes
	for i := range nodes {
		n := &nodes[i]
		if all || !r.isSpent(n) || r.Planned[n.Type] == 0 {
			existing = append(existing, v2Node{Node: n, source: i})
		}
		r.Planned[n.Type]++
	}
	copy(r.unlisted, r.Planned)
	for i := range existing {
		r.unlisted[existing[i].Type]--
	}
	r.existing = existing
}

// mayTrim reports whether a maximum is passed once the minimums are met.
func (r *v2) mayTrim() bool {
	all := 0
	for typ, count := range r.Planned {
		count = max(count, r.Types[typ].Min)
		if count > r.Limit(typ) {
			return true
		}
		all += count
	}
	return all > r.maxNodes()
}

func sum(counts []int) (all int) {
	for _, count := range counts {
		all += count
	}
	return all
}

// finish ends a round by removing the idle nodes that were given nothing.
func (r *v2) finish() Decision {
	r.removeIdle()
	for _, n := range r.added {
		if !n.removed {
			r.Launch = append(r.Launch, *n.pick)
		}
	}
	return r.Decision
}

// hardestFirst returns the order in which v2 takes groups.
func hardestFirst(groups []Group) []int {
	order := make([]int, len(groups))
	size, strictSize := make([]int, len(groups)), make([]int, len(groups))
	for i, g := range groups {
		order[i], size[i] = i, total(g.Bundles)
		if g.Strategy == model.StrictPack || g.Strategy == model.StrictSpread {
			strictSize[i] = size[i]
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(strictSize[b]-strictSize[a], size[b]-size[a]) })
	return order
}

func newNode(p Pick) *v2Node { return &v2Node{Node: &Node{Type: p.Type}, source: -1, pick: &p} }

func (r *v2) add(n *v2Node) {
	n.rank = len(r.nodes)
	r.nodes = append(r.nodes, n)
	r.added = append(r.added, n)
	r.Planned[n.Type]++
}

// enforceMaximums removes the nodes past a limit. Ray leaves them at the front
// of its list, where they go on counting and taking bundles.
func (r *v2) enforceMaximums() {
	r.byType = slices.Grow(r.byType[:0], len(r.Types))[:len(r.Types)]
	byType := r.byType
	for typ := range byType {
		byType[typ] = byType[typ][:0]
	}
	var order []int
	for _, n := range r.nodes {
		if len(byType[n.Type]) == 0 {
			order = append(order, n.Type)
		}
		byType[n.Type] = append(byType[n.Type], n)
	}
	var removed []*v2Node
	staying := r.nodes[:0]
	for _, typ := range order {
		gone, rest := r.trim(byType[typ], r.Limit(typ), OverTypeMax)
		removed, staying = append(removed, gone...), append(staying, rest...)
	}
	gone, staying := r.trim(staying, r.maxNodes(), OverClusterMax)
	r.nodes = staying
	if len(removed)+len(gone) > 0 {
		r.nodes = slices.Concat(removed, gone, staying)
	}
}

// trim removes the least useful nodes until most remain.
func (r *v2) trim(nodes []*v2Node, most int, cause Cause) (gone, rest []*v2Node) {
	if len(nodes) <= most {
		return nil, nodes
	}
	idle := func(n *v2Node) model.Time {
		if !n.Running {
			return math.MaxInt64
		}
		return n.Idle
	}
	slices.SortStableFunc(nodes, func(a, b *v2Node) int {
		return cmp.Or(cmp.Compare(idle(b), idle(a)), cmp.Compare(r.meanUse(a), r.meanUse(b)))
	})
	if at := slices.IndexFunc(nodes, func(n *v2Node) bool { return n.Head }); at >= 0 {
		head := nodes[at]
		nodes = append(slices.Delete(nodes, at, at+1), head)
		most = max(most, 1)
	}
	gone, rest = nodes[:len(nodes)-most], nodes[len(nodes)-most:]
	for _, n := range gone {
		r.remove(n, cause)
	}
	return gone, rest
}

func (r *v2) meanUse(n *v2Node) float64 {
	total, free := r.room(n.Node)
	sum, counted := 0.0, 0
	for i, have := range total {
		if have > 0 && !math.IsInf(have, 1) {
			sum += (have - max(free[i], 0)) / have
			counted++
		}
	}
	return sum / float64(max(counted, 1))
}

func (r *v2) remove(n *v2Node, cause Cause) {
	n.removed = true
	if n.source >= 0 {
		r.Remove = append(r.Remove, Removal{n.source, cause})
	}
}

func (r *v2) removeIdle() {
	staying := slices.Clone(r.Planned)
	r.expired, r.Kept = r.expired[:0], r.kept[:0]
	for _, n := range r.nodes {
		if n.removed {
			staying[n.Type]--
		} else if n.expired(r.Types[n.Type].IdleTimeout) {
			r.expired = append(r.expired, n)
		}
	}
	slices.SortFunc(r.expired, func(a, b *v2Node) int { return a.rank - b.rank })
	for _, n := range r.expired {
		switch {
		case n.purpose != "":
			r.Kept = append(r.Kept, Hold{n.source, n.purpose})
		case staying[n.Type] <= r.Types[n.Type].Min:
			r.Kept = append(r.Kept, Hold{n.source, ForMinimum})
		default:
			staying[n.Type]--
			r.remove(n, Idle)
		}
	}
	r.kept = r.Kept
}
