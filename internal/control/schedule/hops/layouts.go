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
	speed   *speed.Model
	placer  schedule.Placer
	byShape map[*cluster.Shape]*options
}

// options is how one shape can be laid out.
type options struct {
	// groups is the types of GPU that could hold the job alone, fastest first.
	// With none, or for a gang whose strategy or mix of bundles the paper does
	// not cover, the placement lays it out.
	groups []group
	// fitsOne is set if some server could hold the whole job.
	fitsOne          bool
	slowest, fastest float64
}

// group is the kinds that have one model and speed of GPU.
type group struct {
	speed  float64
	kinds  []*cluster.Kind
	single *cluster.Shape // the job on one of their servers
}

func newLayouts(m *speed.Model, placer schedule.Placer) *layouts {
	return &layouts{speed: m, placer: placer, byShape: map[*cluster.Shape]*options{}}
}

// meanSlowness is the run time that a job can expect, over its Duration: the
// mean over the pool's GPUs.
func (l *layouts) meanSlowness(s *cluster.Shape) float64 {
	if !l.speed.On() {
		return 1
	}
	sum, gpus := 0.0, 0.0
	for _, k := range s.Pool.Kinds {
		sum, gpus = sum+k.GPU.Float()/l.speed.OfKind(k), gpus+k.GPU.Float()
	}
	if gpus == 0 {
		return 1
	}
	return sum / gpus
}

func (l *layouts) of(c *cluster.Cluster, s *cluster.Shape) *options {
	if o := l.byShape[s]; o != nil {
		return o
	}
	o := &options{}
	l.byShape[s] = o
	need := s.Parts[0].Need
	for _, k := range s.Pool.Kinds {
		if !k.Blank().Fits(need) {
			continue
		}
		factor := l.speed.OfKind(k)
		o.slowest, o.fastest = min(cmp.Or(o.slowest, factor), factor), max(o.fastest, factor)
		o.fitsOne = o.fitsOne || k.Blank().Copies(need) >= s.Size
		at := slices.IndexFunc(o.groups, func(g group) bool {
			return g.speed == factor && (s.Size == 1 || g.kinds[0].GPUModel == k.GPUModel)
		})
		if at < 0 {
			at, o.groups = len(o.groups), append(o.groups, group{speed: factor})
		}
		o.groups[at].kinds = append(o.groups[at].kinds, k)
	}
	if len(s.Parts) > 1 || s.Size > 1 && s.Request.Strategy != model.Pack {
		o.groups = nil
	}
	slices.SortStableFunc(o.groups, func(a, b group) int { return cmp.Compare(b.speed, a.speed) })
	for i := range o.groups {
		g := &o.groups[i]
		g.single = c.Variant(s, model.StrictPack, func(k *cluster.Kind) bool { return slices.Contains(g.kinds, k) })
	}
	return o
}

// best returns the fastest configuration with room for a job, and its speed. Of
// equally fast ones it takes a single server before a run.
func (l *layouts) best(c *cluster.Cluster, en *entry) (slots []cluster.Slot, speed float64) {
	s := en.job.Line.Shape
	o := l.of(c, s)
	consider := func(found []cluster.Slot) {
		if found == nil {
			return
		}
		if v := l.speed.Of(c, en.job, s, found); v > speed {
			slots, speed = slices.Clone(found), v
		}
	}
	for _, g := range o.groups {
		if g.speed > speed && o.fitsOne {
			consider(s.Adopt(l.placer.Place(g.single)))
		}
	}
	alone := false // some group has the servers to hold it
	for _, g := range o.groups {
		alone = alone || g.capacity(s.Parts[0].Need) >= s.Size
		if g.speed > speed && s.Size > 1 && (en.sensitivity <= highSensitivity || !o.fitsOne) {
			consider(shortestRun(c, s, g.kinds))
		}
	}
	if slots == nil && !alone {
		consider(l.placer.Place(s))
	}
	return slots, speed
}

func (g *group) capacity(need *cluster.Need) (bundles int) {
	for _, k := range g.kinds {
		bundles += k.Alive * min(k.Blank().Copies(need), 1<<20)
	}
	return bundles
}

// shortestRun fills the fewest consecutive servers of the kinds that hold the gang.
func shortestRun(c *cluster.Cluster, s *cluster.Shape, kinds []*cluster.Kind) []cluster.Slot {
	need, free := s.Parts[0].Need, model.Amount(0)
	for _, k := range kinds {
		free += k.FreeGPU()
	}
	if free < s.Sum.GPU || c.FirstFit().Place(s) == nil {
		return nil
	}
	type server struct {
		node             *cluster.Node
		position, copies int
	}
	var usable []server
	var run []server
	position, first, held := 0, 0, 0
	for _, n := range c.Nodes {
		if n.State == cluster.Gone || !slices.Contains(kinds, n.Kind) {
			continue
		}
		if position++; !n.Fits(need) {
			continue
		}
		usable = append(usable, server{n, position, min(n.Copies(need), s.Size)})
		for held += usable[len(usable)-1].copies; held-usable[first].copies >= s.Size; first++ {
			held -= usable[first].copies
		}
		if held >= s.Size && (run == nil || position-usable[first].position < run[len(run)-1].position-run[0].position) {
			run = usable[first:]
		}
	}
	var slots []cluster.Slot
	t, left := c.Try(), s.Size
	defer t.Undo()
	for _, sv := range run {
		for count := min(sv.copies, left); count > 0; {
			each := count
			if need.Share > 0 {
				each = 1
			}
			slot := cluster.SlotOn(sv.node, need, sv.node.Tightest(need.Share), each)
			t.Take(slot)
			slots, count, left = append(slots, slot), count-each, left-each
		}
	}
	return slots
}
