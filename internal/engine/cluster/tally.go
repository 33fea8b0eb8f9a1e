package cluster

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// tally knows whether a shape fits. For most shapes it counts the bundles that the nodes have
// room for, and corrects the count as nodes change. The others are placed anew after each change.
type tally struct {
	count     int64
	fits      bool
	position  int32 // in tracker.counted
	followers []follower
	inline    [1]follower // backs followers, since most tallies have one
	tallyKey
}

type follower struct {
	Listener
	isOwn bool // the tally is of its shape itself, and not of the shape less a demand
}

// tallyKey is the same for shapes that fit at the same times.
type tallyKey struct {
	need *Need
	// wanted bundles must be found, of which one node counts for at most perNode.
	wanted, perNode int64
	// opaque is set, in place of the rest, if no count decides.
	opaque *Shape
}

func (c *Cluster) tallyKeyOf(s *Shape) tallyKey {
	need, size := s.Parts[0].Need, int64(s.Size)
	switch {
	case len(s.Parts) > 1 || !need.IsBrief() || c.Filters(s):
		return tallyKey{opaque: s}
	case size == 1 || s.Request.Strategy == model.StrictSpread:
		return tallyKey{need: need, wanted: size, perNode: 1}
	case need.Share > 0 || need.takesSlot && s.Request.Strategy == model.StrictPack:
		return tallyKey{opaque: s}
	case s.Request.Strategy == model.StrictPack:
		return tallyKey{need: s.together, wanted: 1, perNode: 1}
	}
	return tallyKey{need: need, wanted: size, perNode: size}
}

// probe is a tally on one group's shelf.
type probe struct {
	Extent
	tally   *tally
	several bool // a node may count for more than one
}

func (t *tally) probe() probe { return probe{t.need.Extent(), t, t.perNode > 1} }

// copiesOn returns what a node counts for.
func (p *probe) copiesOn(room *Extent) int64 {
	if room.Count(&p.Extent) == 0 {
		return 0
	}
	if !p.several {
		return 1
	}
	most := p.tally.perNode
	for _, pair := range [...][2]int64{
		{int64(room.cpu), int64(p.cpu)}, {int64(room.memory), int64(p.memory)}, {int64(room.gpu), int64(p.gpu)},
		{int64(room.slots), int64(p.slots)},
	} {
		if has, wants := pair[0], pair[1]; wants > 0 {
			most = min(most, has/wants)
		}
	}
	return most
}

// follow returns the tally of a shape, which will tell a follower when it changes its answer.
func (c *Cluster) follow(s *Shape, f follower) *tally {
	key := c.tallyKeyOf(s)
	t := c.tracker.tallies[key]
	if t == nil {
		t = &tally{tallyKey: key}
		t.followers = t.inline[:0]
		c.tracker.tallies[key] = t
		c.begin(t)
	}
	t.followers = append(t.followers, f)
	return t
}

func (c *Cluster) begin(t *tally) {
	if t.opaque != nil {
		t.fits = c.Fits(t.opaque)
		c.tracker.opaque = append(c.tracker.opaque, t)
		return
	}
	p := t.probe()
	for n := range c.Fitting(t.need) {
		if room := n.Extent(); !n.Idle() {
			t.count += p.copiesOn(&room)
		}
	}
	for _, g := range c.InUse {
		if blank := g.blank.Extent(); g.follow(p, &blank) {
			t.count += int64(g.idleFor(t.need)) * p.copiesOn(&blank)
		}
	}
	t.fits = t.count >= t.wanted
	t.position = int32(len(c.tracker.counted))
	c.tracker.counted = append(c.tracker.counted, t)
}

// follow shelves a probe if an idle node of the group could count for it, and reports whether it did.
func (g *Group) follow(p probe, blank *Extent) bool {
	if !p.tally.need.Allowed[g.ID] || blank.Count(&p.Extent) == 0 {
		return false
	}
	shelf := &g.probes[p.shelfIn(g)]
	*shelf = append(*shelf, p)
	return true
}

// unfollow does nothing to a nil tally.
func (c *Cluster) unfollow(t *tally, f follower) {
	if t == nil {
		return
	}
	t.followers = removeOne(t.followers, func(other follower) bool { return other == f })
	if len(t.followers) > 0 {
		return
	}
	delete(c.tracker.tallies, t.tallyKey)
	if t.opaque != nil {
		c.tracker.opaque = removeOne(c.tracker.opaque, func(other *tally) bool { return other == t })
		return
	}
	counted := c.tracker.counted
	last := counted[len(counted)-1]
	counted[t.position], last.position = last, t.position
	c.tracker.counted = counted[:len(counted)-1]
	p := t.probe()
	for _, g := range c.InUse {
		if t.need.Allowed[g.ID] && g.Resources.CPU >= p.cpu && g.Resources.Memory >= p.memory {
			shelf := &g.probes[p.shelfIn(g)]
			*shelf = removeOne(*shelf, func(other probe) bool { return other.tally == t })
		}
	}
}

// removeOne fills the place of the last match, if there is one, with the list's last element.
func removeOne[T any](list []T, matches func(T) bool) []T {
	for i, element := range slices.Backward(list) {
		if matches(element) {
			list[i] = list[len(list)-1]
			return list[:len(list)-1]
		}
	}
	return list
}

// recount corrects the tallies for some nodes that had one room and have another.
func (g *Group) recount(was, is Extent, nodes int64) {
	for _, shelf := range g.probes[:max(was.shelfIn(g), is.shelfIn(g))+1] {
		for i := range shelf {
			p := &shelf[i]
			if held := was.Count(&p.Extent) + is.Count(&p.Extent); held == 1 || held == 2 && p.several {
				t := p.tally
				t.count += nodes * (p.copiesOn(&is) - p.copiesOn(&was))
				t.set(t.count >= t.wanted)
			}
		}
	}
}

func (t *tally) set(fits bool) {
	if fits == t.fits {
		return
	}
	t.fits = fits
	for _, f := range t.followers {
		switch {
		case f.Listener == nil:
		case f.isOwn:
			f.FitChanged(fits)
		default:
			f.LackChanged()
		}
	}
}

func (t *tally) tellOfLack() {
	for _, f := range t.followers {
		if f.Listener != nil {
			f.LackChanged()
		}
	}
}
