package decide

import (
	"cmp"
	"math"
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// v2 keeps two books on each node, so that running work does not count against
// request_resources.
const (
	demandBook = iota
	requestBook
)

// book is what one round has put on a node.
type book struct {
	left Vector
	interest
	labels  int     // rank of the selector of the first bundle that has one
	purpose Purpose // of the first bundle; empty if there is none
}

// v2Node is a node of the Situation or one that the round adds.
type v2Node struct {
	*Node
	source  int // position in the Situation, or -1
	total   Vector
	books   [2]book
	pick    *Pick // if new
	removed bool
}

// v2 is the state of one round.
type v2 struct {
	*Situation
	Decision // Planned counts removed nodes too
	nodes    []*v2Node
	added    []*v2Node // in the order chosen
	gpu      int
	scratch  book
	offers   []offer
}

// RayV2 returns the decision of Ray's autoscaler v2. Its launch rate applies
// afterwards. One defect is not reproduced: Ray treats the nodes that top up a
// minimum as one object, and then launches too many.
func RayV2(s *Situation) Decision {
	r := newV2(s)
	if len(s.Requested) > 0 {
		rest := r.place(batch{bundles: s.Requested, book: requestBook, purpose: ForRequest, whole: true})
		r.RequestUnmet = len(rest) > 0
	}
	for _, i := range hardestFirst(s.Groups) {
		g := &s.Groups[i]
		work := batch{bundles: g.Units(), purpose: ForGroup, whole: true, spread: g.Strategy == model.StrictSpread}
		for n := range g.Count {
			rest := r.place(work)
			if len(rest) > 0 { // nothing changed, so the rest of the row fails too
				r.Stuck[i] = g.Count - n
				break
			}
		}
	}
	r.Unfulfilled = r.place(batch{bundles: s.Demands, purpose: ForDemand})
	return r.finish()
}

// newV2 starts a round by enforcing the minimums and maximums.
func newV2(s *Situation) *v2 {
	r := &v2{Situation: s, gpu: s.Space.Index(GPU), nodes: make([]*v2Node, 0, len(s.Nodes))}
	r.Decision = Decision{Stuck: make([]int, len(s.Groups)), Planned: make([]int, len(s.Types))}
	r.scratch = book{left: make(Vector, len(s.Space)), interest: interest{asked: make([]bool, len(s.Space))}}
	existing := make([]v2Node, len(s.Nodes))
	for i := range s.Nodes {
		existing[i] = r.adopt(&s.Nodes[i], i)
		r.Planned[s.Nodes[i].Type]++
	}
	for typ, t := range s.Types {
		for r.Planned[typ] < t.Min {
			r.add(r.newNode(Pick{Type: typ, Purpose: ForMinimum}))
		}
	}
	for i := range existing {
		r.nodes = append(r.nodes, &existing[i])
	}
	r.enforceMaximums()
	return r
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

// adopt opens a node's books. They start out sharing the Situation's vectors.
func (r *v2) adopt(n *Node, source int) v2Node {
	total, free := r.room(n)
	return v2Node{Node: n, source: source, total: total, books: [2]book{{left: free}, {left: total}}}
}

func (r *v2) newNode(p Pick) *v2Node {
	n := r.adopt(&Node{Type: p.Type}, -1)
	n.pick = &p
	return &n
}

func (r *v2) add(n *v2Node) {
	r.nodes = append(r.nodes, n)
	r.added = append(r.added, n)
	r.Planned[n.Type]++
}

// enforceMaximums removes the nodes past a limit. Ray leaves them at the front
// of its list, where they go on counting and taking bundles.
func (r *v2) enforceMaximums() {
	byType := make([][]*v2Node, len(r.Types))
	var order []int
	for _, n := range r.nodes {
		if byType[n.Type] == nil {
			order = append(order, n.Type)
			byType[n.Type] = make([]*v2Node, 0, r.Planned[n.Type])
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
	r.nodes = slices.Concat(removed, gone, staying)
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
		return cmp.Or(cmp.Compare(idle(b), idle(a)), cmp.Compare(a.meanUse(), b.meanUse()))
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

func (n *v2Node) meanUse() float64 {
	sum, counted := 0.0, 0
	for i, have := range n.total {
		if have > 0 && !math.IsInf(have, 1) {
			sum += (have - max(n.books[demandBook].left[i], 0)) / have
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
	staying := make([]int, len(r.Types))
	for _, n := range r.nodes {
		if !n.removed {
			staying[n.Type]++
		}
	}
	for _, n := range r.nodes {
		t := &r.Types[n.Type]
		if n.removed || !n.expired(t.IdleTimeout) {
			continue
		}
		switch purpose := cmp.Or(n.books[requestBook].purpose, n.books[demandBook].purpose); {
		case purpose != "":
			r.Kept = append(r.Kept, Hold{n.source, purpose})
		case staying[n.Type] <= t.Min:
			r.Kept = append(r.Kept, Hold{n.source, ForMinimum})
		default:
			staying[n.Type]--
			r.remove(n, Idle)
		}
	}
}
