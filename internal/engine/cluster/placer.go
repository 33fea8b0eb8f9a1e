package cluster

import (
	"slices"

	"github.com/rehearse/rehearse/internal/model"
)

// Placer lays out whole gangs, asking a Chooser for one node at a time.
type Placer struct {
	Chooser
	// OneByOne makes a Pack gang ask again for each bundle, and not fill each
	// chosen node first.
	OneByOne bool
	// Begin, if set, is called at the start of each Place.
	Begin func()
	// Gangs, if set, places the gangs and declared groups in this one's stead.
	Gangs *Placer
	// Unfiltered leaves the rules between pods to the Chooser, which applies them itself or overrules them.
	Unfiltered bool
	// Unsteered is for a Chooser whose choice must stand; see Cluster.Steer.
	Unsteered bool
	// Draws is for a Chooser that draws lots. It is not asked about a gang that has no room, so
	// that its luck does not depend on how often a policy tries in vain.
	Draws bool

	c     *Cluster
	shape *Shape // the gang that is being placed
	slots []Slot // where its bundles have gone so far
	left  []Part // those that have yet to go
}

// NewPlacer returns a placer for c.
func NewPlacer(c *Cluster, chooser Chooser) *Placer { return &Placer{Chooser: chooser, c: c} }

// FirstFit returns the cluster's own first-fit placer, for callers with no preference.
func (c *Cluster) FirstFit() *Placer { return c.firstFit }

// Fits reports whether there is room for a shape now.
func (c *Cluster) Fits(s *Shape) bool {
	if s.Size == 1 && s.Parts[0].Need.Pod != nil {
		return c.passesSomewhere(s.Parts[0].Need)
	}
	return c.firstFit.Place(s) != nil
}

// Place returns slots for the whole gang, or nil if it finds no room. It leaves
// the cluster as it was. The result is overwritten by the next call.
//
// For a gang of equal bundles, nil means that no layout exists. A mixed gang, or one with rules
// between its pods, is a bin-packing problem, and only a few orders of its bundles are tried.
func (p *Placer) Place(s *Shape) []Slot {
	if p.Gangs != nil && (s.Size > 1 || s.Request.Group) {
		return p.Gangs.Place(s)
	}
	p.slots, p.shape = p.slots[:0], s
	if p.Begin != nil {
		p.Begin()
	}
	if s.Size == 1 {
		need := s.Parts[0].Need
		n, device := p.choose(need)
		if n == nil {
			return nil
		}
		p.slots = append(p.slots, SlotOn(n, need, device, 1))
		return p.slots
	}
	if !p.c.mayHold(s) || p.Draws && !p.c.Fits(s) {
		return nil
	}
	for first := range min(len(s.Parts), maxOrders) {
		placed := p.attempt(s, first)
		if placed {
			return p.slots
		}
	}
	if (len(s.Parts) > 1 || p.c.Filters(s)) && p != p.c.firstFit {
		// Whether a gang can ever run was judged by first fit, so no rule may
		// be worse at finding it room.
		found := p.c.firstFit.Place(s)
		if found != nil {
			p.slots = append(p.slots[:0], found...)
			return p.slots
		}
	}
	return nil
}

const maxOrders = 4

// Progress tells a Chooser which gang is being placed, and how many of its
// bundles are left, counting the one that it is asked about.
func (p *Placer) Progress() (gang *Shape, left int) {
	if p.shape == nil { // another placer is asking
		return nil, 1
	}
	left = p.shape.Size
	for _, s := range p.slots {
		left -= int(s.Count)
	}
	return p.shape, left
}

// attempt lays out the gang greedily, with the part at first moved to the front.
func (p *Placer) attempt(s *Shape, first int) bool {
	p.reset(s, first)
	t := p.c.Try()
	defer t.Undo()
	switch s.Request.Strategy {
	case model.StrictPack:
		return p.strictPack(t, s, first)
	case model.Spread, model.StrictSpread:
		return p.spread(t, s.Request.Strategy == model.StrictSpread)
	default:
		return p.pack(t)
	}
}

func (p *Placer) reset(s *Shape, first int) {
	p.slots = p.slots[:0]
	p.left = append(p.left[:0], s.Parts[first])
	p.left = append(append(p.left, s.Parts[:first]...), s.Parts[first+1:]...)
}

func (p *Placer) put(t WhatIf, n *Node, part *Part, device Device, count int) {
	slot := SlotOn(n, part.Need, device, count)
	t.Take(slot)
	p.slots = append(p.slots, slot)
	part.Count -= count
}

func (p *Placer) pack(t WhatIf) bool {
	for i := range p.left {
		for part := &p.left[i]; part.Count > 0; {
			n, device := p.choose(part.Need)
			switch {
			case n == nil:
				return false
			case p.OneByOne && !part.Need.Exclusive:
				p.put(t, n, part, device, 1)
			case part.Need.Share > 0:
				p.put(t, n, part, device, 1)
				fallthrough
			default:
				p.fill(t, n)
			}
		}
	}
	return true
}

// fill puts on one node as many of the remaining bundles as it has room for.
func (p *Placer) fill(t WhatIf, n *Node) {
	for i := range p.left {
		part := &p.left[i]
		for part.Count > 0 && p.mayJoin(n, part.Need) {
			if part.Need.Share > 0 || part.Need.Pod.Ruled() {
				p.put(t, n, part, p.DeviceOn(n, part.Need), 1)
			} else {
				p.put(t, n, part, Fresh, min(part.Count, n.Copies(part.Need)))
			}
		}
	}
}

func (p *Placer) strictPack(t WhatIf, s *Shape, first int) bool {
	for {
		n, _ := p.choose(s.together)
		if n == nil {
			return false
		}
		onNode := p.c.Try()
		p.fill(onNode, n)
		onNode.Undo()
		if !slices.ContainsFunc(p.left, func(part Part) bool { return part.Count > 0 }) {
			return true
		}
		t.Hide(n.ID) // the sum fitted, but the shares do not
		p.reset(s, first)
	}
}

// spread gives each bundle a node of its own. If not strict, it starts another
// lap over the same nodes when it runs out.
func (p *Placer) spread(t WhatIf, strict bool) bool {
	lap := 0
	for i := range p.left {
		for part := &p.left[i]; part.Count > 0; {
			n, device := p.choose(part.Need)
			if n != nil {
				p.put(t, n, part, device, 1)
				t.Hide(n.ID)
				continue
			}
			if !strict && part.Need.Exclusive { // the gang has closed its own nodes to the Chooser
				n = p.leastUsed(part.Need)
				if n != nil {
					p.put(t, n, part, n.Tightest(part.Need.Share), 1)
					continue
				}
			}
			if strict || lap == len(p.slots) || part.Need.Exclusive {
				return false
			}
			for _, s := range p.slots[lap:] {
				t.Show(s.Node)
			}
			lap = len(p.slots)
		}
	}
	return true
}

// leastUsed returns the gang's node that has room and the fewest bundles, or nil.
func (p *Placer) leastUsed(need *Need) (least *Node) {
	for _, s := range p.slots {
		n := p.c.Nodes[s.Node]
		if p.mayJoin(n, need) && (least == nil || n.Bundles < least.Bundles) {
			least = n
		}
	}
	return least
}

// mayHold rules out most gangs that do not fit, from the totals alone.
func (c *Cluster) mayHold(s *Shape) bool {
	strict := s.Request.Strategy == model.StrictSpread
	for _, part := range s.Parts {
		if part.Need.Whole == 0 {
			continue
		}
		copies := 0
		for _, g := range c.InUse {
			if !part.Need.Allowed[g.ID] {
				continue
			}
			for free := part.Need.Whole; free <= g.GPUs; free++ {
				each := free / part.Need.Whole
				if strict {
					each = 1
				}
				copies += int(g.byWhole[free] * each)
			}
		}
		if copies < part.Count {
			return false
		}
	}
	var sum reading
	for _, g := range c.InUse {
		if s.Uses(g) {
			sum.add(g.reading(), 1)
		}
	}
	free := sum.levels()
	return free[freeGPU] >= int64(s.Sum.GPU) && free[freeCPU] >= int64(s.Sum.CPU) &&
		free[freeMemory] >= int64(s.Sum.Memory)
}

// Uses reports whether any of the shape's bundles is allowed on a group.
func (s *Shape) Uses(g *Group) bool {
	for i := range s.Parts {
		if s.Parts[i].Need.Allowed[g.ID] {
			return true
		}
	}
	return false
}
