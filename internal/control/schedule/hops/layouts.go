package hops

import (
	"cmp"
	"slices"

	"github.com/rehearse/rehearse/internal/control/schedule"
	"github.com/rehearse/rehearse/internal/control/speed"
	"github.com/rehearse/rehearse/internal/engine/cluster"
	"github.com/rehearse/rehearse/internal/model"
)

// layouts finds the paper's configurations: on one type of GPU, either a single
// server or a run of consecutive ones.
type layouts struct {
	c      *cluster.Cluster
	speed  *speed.Model
	placer schedule.Placer
	kinds  []*kind // by class
	usable []stop  // a buffer
}

// options is how one shape can be laid out.
type options struct {
	// types is the types of GPU that could hold the job alone, fastest first.
	// With none, or for a gang whose strategy or mix of bundles the paper does
	// not cover, the placement lays it out.
	types []gpuType
	// fitsOne is set if some server could hold the whole job.
	fitsOne                  bool
	slowestNode, fastestNode float64
	fewestNodes              int
}

// gpuType is the groups that have one model and speed of GPU.
type gpuType struct {
	speed  float64
	groups []*cluster.Group
	single *cluster.Shape // the job on one of their servers
}

// meanSlowness is the run time that a job can expect, over its Duration: the
// mean over the pool's GPUs.
func (l *layouts) meanSlowness(s *cluster.Shape) float64 {
	if !l.speed.On() {
		return 1
	}
	sum, gpus := 0.0, 0.0
	for _, g := range s.Pool.Groups {
		sum += g.GPU.Float() / l.speed.OfGroup(g, s)
		gpus += g.GPU.Float()
	}
	if gpus == 0 {
		return 1
	}
	return sum / gpus
}

func (l *layouts) optionsOf(s *cluster.Shape) options {
	o := options{fewestNodes: l.speed.FewestNodes(s)}
	need := s.Parts[0].Need
	for _, g := range s.Pool.Groups {
		if !g.Blank().Fits(need) {
			continue
		}
		factor := l.speed.OfGroup(g, s)
		o.slowestNode = min(cmp.Or(o.slowestNode, factor), factor)
		o.fastestNode = max(o.fastestNode, factor)
		o.fitsOne = o.fitsOne || g.Blank().Copies(need) >= s.Size
		at := slices.IndexFunc(o.types, func(typ gpuType) bool {
			return typ.speed == factor && (s.Size == 1 || typ.groups[0].GPUModel == g.GPUModel)
		})
		if at < 0 {
			at = len(o.types)
			o.types = append(o.types, gpuType{speed: factor})
		}
		o.types[at].groups = append(o.types[at].groups, g)
	}
	if len(s.Parts) > 1 || s.Size > 1 && s.Request.Strategy != model.Pack {
		o.types = nil
	}
	slices.SortStableFunc(o.types, func(a, b gpuType) int { return cmp.Compare(b.speed, a.speed) })
	for i := range o.types {
		typ := &o.types[i]
		typ.single = l.c.Variant(s, model.StrictPack, typ.has)
	}
	return o
}

// best returns the fastest configuration with room for a job, and its speed. Of
// equally fast ones it takes a single server before a run.
func (l *layouts) best(en *entry) (slots []cluster.Slot, speed float64) {
	s, o := en.shape, &en.options
	consider := func(found []cluster.Slot) {
		if found == nil {
			return
		}
		if v := l.speed.Of(en.job, s, found); v > speed {
			slots, speed = slices.Clone(found), v
		}
	}
	for _, typ := range o.types {
		if typ.speed > speed && o.fitsOne {
			consider(s.Adopt(l.placer.Place(typ.single)))
		}
	}
	for _, typ := range o.types {
		if typ.speed > speed && en.maySpread() {
			consider(l.shortestRun(s, typ.groups))
		}
	}
	holdsAlone := func(typ gpuType) bool { return typ.capacity(s.Parts[0].Need) >= s.Size }
	if slots == nil && !slices.ContainsFunc(o.types, holdsAlone) {
		consider(l.placer.Place(s))
	}
	return slots, speed
}

func (typ *gpuType) has(g *cluster.Group) bool { return slices.Contains(typ.groups, g) }

func (typ *gpuType) capacity(need *cluster.Need) (bundles int) {
	for _, g := range typ.groups {
		bundles += g.Alive * min(g.Blank().Copies(need), 1<<20)
	}
	return bundles
}

// stop is a server with room for some bundles, and its place among those of its type.
type stop struct {
	node             *cluster.Node
	position, copies int
}

func span(run []stop) int { return run[len(run)-1].position - run[0].position + 1 }

// findRun returns the first of the shortest runs of the groups' servers that hold the gang, or nil.
func (l *layouts) findRun(s *cluster.Shape, groups []*cluster.Group) (run []stop) {
	need, nodes := s.Parts[0].Need, l.c.Nodes
	if len(groups) == 1 {
		nodes = groups[0].Nodes
	}
	most := 1 // bundles on one server
	for _, g := range groups {
		most = max(most, min(g.Blank().Copies(need), s.Size))
	}
	l.usable = l.usable[:0]
	var position, first, held int
	for _, n := range nodes {
		if n.State == cluster.Gone || !slices.Contains(groups, n.Group) {
			continue
		}
		position++
		if !n.Fits(need) {
			continue
		}
		copies := min(n.Copies(need), s.Size)
		l.usable = append(l.usable, stop{n, position, copies})
		for held += copies; held-l.usable[first].copies >= s.Size; first++ {
			held -= l.usable[first].copies
		}
		if held >= s.Size && (run == nil || span(l.usable[first:]) < span(run)) {
			run = l.usable[first:]
		}
		if run != nil && (span(run)-1)*most < s.Size { // none could be shorter
			break
		}
	}
	return run
}

// shortestRun fills the fewest consecutive servers of the groups that hold the gang.
func (l *layouts) shortestRun(s *cluster.Shape, groups []*cluster.Group) []cluster.Slot {
	need, free := s.Parts[0].Need, model.Amount(0)
	for _, g := range groups {
		free += g.FreeGPU()
	}
	if free < s.Sum.GPU || l.c.CopiesUpTo(need, s.Size) < s.Size {
		return nil
	}
	run := l.findRun(s, groups)
	var slots []cluster.Slot
	left := s.Size
	t := l.c.Try()
	defer t.Undo()
	for _, sv := range run {
		for count := min(sv.copies, left); count > 0; {
			each := count
			if need.Share > 0 {
				each = 1
			}
			slot := cluster.SlotOn(sv.node, need, sv.node.Tightest(need.Share), each)
			t.Take(slot)
			slots = append(slots, slot)
			count -= each
			left -= each
		}
	}
	return slots
}
