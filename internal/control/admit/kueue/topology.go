package kueue

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/engine"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
	spec "github.com/rehearse/rehearse/internal/read/kueue"
)

// domain is the nodes that share the labels of a topology down to one level. The lowest ones are single nodes.
type domain struct {
	value    string
	children []*domain // by value
	node     *cluster.Node
	room     int // for the pods in hand
}

// layout is a flavor's domains, level by level, each level in the order of its labels from the top.
type layout struct {
	top    domain
	levels [][]*domain
	asOf   int // the inventory's StateChanges
}

func (k *kueue) layoutOf(f *spec.Flavor) *layout {
	nodes := k.world.Inventory()
	if l := k.layouts[f]; l != nil && l.asOf == nodes.StateChanges {
		return l
	}
	l := &layout{asOf: nodes.StateChanges}
	for _, n := range nodes.Nodes {
		if n.Present() {
			l.add(n, f.Levels)
		}
	}
	for level := l.top.children; level != nil; level = childrenOf(level) {
		l.levels = append(l.levels, level)
	}
	k.layouts[f] = l
	return l
}

// add leaves out a node that lacks the label of a level.
func (l *layout) add(n *cluster.Node, levels []string) {
	var values []string
	for _, label := range levels {
		value, has := n.Group.Labels[label]
		if !has && label != model.Hostname {
			return
		}
		if label != model.Hostname {
			values = append(values, value)
		}
	}
	d := &l.top
	for _, value := range append(values, n.Name()) {
		byValue := func(d *domain, v string) int { return cmp.Compare(d.value, v) }
		at, found := slices.BinarySearchFunc(d.children, value, byValue)
		if !found {
			d.children = slices.Insert(d.children, at, &domain{value: value})
		}
		d = d.children[at]
	}
	d.node = n
}

func childrenOf(domains []*domain) (children []*domain) {
	for _, d := range domains {
		children = append(children, d.children...)
	}
	return children
}

func (d *domain) measure(room func(*cluster.Node) int) int {
	d.room = 0
	if d.node != nil {
		d.room = room(d.node)
	}
	for _, child := range d.children {
		d.room += child.measure(room)
	}
	return d.room
}

// portion is some pods in a domain.
type portion struct {
	*domain
	pods int
}

// place returns how many pods go on each node, or nil. The domains must have been measured.
func (l *layout) place(pods int, wish model.Topology, levels []string) []portion {
	if l.top.room < pods {
		return nil
	}
	if wish.Level == "" {
		nodes := l.levels[len(l.levels)-1]
		if one := tightest(nodes, pods); one != nil {
			return []portion{{one, pods}}
		}
		return fillFromLeast(nodes, pods)
	}
	var chosen []portion
	for level := slices.Index(levels, wish.Level); chosen == nil; level-- {
		switch one := tightest(l.levels[level], pods); {
		case one != nil:
			chosen = []portion{{one, pods}}
		case wish.Required:
			return nil
		case level == 0:
			chosen = fill(l.levels[0], pods)
		}
	}
	for chosen[0].node == nil {
		var pool []*domain
		for _, d := range l.inOrder(chosen) {
			pool = append(pool, d.children...)
		}
		chosen = fill(pool, pods)
	}
	return chosen
}

// inOrder returns the domains of some portions of one level, in the order of their labels.
func (l *layout) inOrder(portions []portion) (domains []*domain) {
	if len(portions) == 1 {
		return []*domain{portions[0].domain}
	}
	for _, d := range slices.Concat(l.levels...) {
		if slices.ContainsFunc(portions, func(p portion) bool { return p.domain == d }) {
			domains = append(domains, d)
		}
	}
	return domains
}

// tightest returns the first domain with the least room that is enough, or nil.
func tightest(domains []*domain, pods int) (best *domain) {
	for _, d := range domains {
		if d.room >= pods && (best == nil || d.room < best.room) {
			best = d
		}
	}
	return best
}

// fill takes whole domains, most room first, until one can hold the rest. Together they must have room.
func fill(domains []*domain, pods int) (portions []portion) {
	domains = slices.SortedStableFunc(slices.Values(domains), func(a, b *domain) int { return b.room - a.room })
	for ; domains[0].room < pods; domains = domains[1:] {
		portions = append(portions, portion{domains[0], domains[0].room})
		pods -= domains[0].room
	}
	return append(portions, portion{tightest(domains, pods), pods})
}

func fillFromLeast(domains []*domain, pods int) (portions []portion) {
	leastRoomFirst := func(a, b *domain) int { return a.room - b.room }
	for _, d := range slices.SortedStableFunc(slices.Values(domains), leastRoomFirst) {
		if taken := min(pods, d.room); taken > 0 {
			portions = append(portions, portion{d, taken})
			pods -= taken
		}
	}
	return portions
}

// topologyOf returns the flavor by whose topology Kueue picks a bid's nodes, or nil if it leaves that to the scheduler.
func topologyOf(b *bid) *spec.Flavor {
	for _, f := range b.flavors {
		if f.Levels != nil {
			return f
		}
	}
	return nil
}

// slotsFor returns the nodes for a bid that has a topology, once some victims have left, or nil.
func (k *kueue) slotsFor(b *bid, victims []victim) (slots []cluster.Slot) {
	flavor, shape := topologyOf(b), k.shapeOf(b)
	l, trial := k.layoutOf(flavor), k.world.Cluster().Try()
	defer trial.Undo()
	for _, v := range victims {
		if v.job.State() == engine.Running {
			trial.Release(v.job.Slots()...)
		}
	}
	for _, part := range shape.Parts {
		l.top.measure(func(n *cluster.Node) int {
			if !n.Fits(part.Need) {
				return 0
			}
			return min(n.Copies(part.Need), part.Count*len(k.world.Inventory().Nodes))
		})
		portions := l.place(part.Count, b.kind.topology, flavor.Levels)
		if portions == nil {
			return nil
		}
		for _, p := range portions {
			slots = append(slots, take(trial, p, part.Need)...)
		}
	}
	return slots
}

// take puts a portion on its node. Shares of a GPU go one by one, since each picks its own.
func take(trial cluster.WhatIf, p portion, need *cluster.Need) (slots []cluster.Slot) {
	atOnce := p.pods
	if need.Share > 0 {
		atOnce = 1
	}
	for range p.pods / atOnce {
		slot := cluster.SlotOn(p.node, need, p.node.Tightest(need.Share), atOnce)
		trial.Take(slot)
		slots = append(slots, slot)
	}
	return slots
}

// checkTopology lowers the grade of a bid whose pods find no nodes. Every resource is then short.
func (k *kueue) checkTopology(b *bid) {
	if topologyOf(b) == nil {
		return
	}
	if b.mode == fit && k.slotsFor(b, nil) != nil {
		return
	}
	if b.mode == fit {
		b.mode, b.short, b.lacks = preempt, append(b.short, b.wants...), noDomain
	}
	var all []victim
	for _, q := range k.queues {
		for _, w := range q.admitted {
			all = append(all, victim{workload: w})
		}
	}
	if k.slotsFor(b, all) == nil {
		b.mode, b.lacks = no, noDomain
	}
}

// placeable returns an attempt's test for a bid, or nil if quota is all that it needs.
func (k *kueue) placeable(b *bid) func([]victim) bool {
	if topologyOf(b) == nil {
		return nil
	}
	return func(victims []victim) bool { return k.slotsFor(b, victims) != nil }
}
